package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Group is the engines of one input, which read one source on a session each. Each has its own ledger and its own
// transactions. They share only what must be said once for them all: the epoch numbers, the gauges and an outage.
//
// An engine may call its group while it holds its own lock, and the group never calls an engine.
type Group struct {
	size int
	// epochs numbers the epochs of all members, so that a number can name a file.
	epochs atomic.Int64

	mu   sync.Mutex
	held message.Amount
	// outages counts the members that are in one, and outageBegan is when the first of them entered it.
	outages     int
	outageBegan time.Time
}

// NewGroup returns a group for so many engines, each of which names it in its Config.
func NewGroup(size int) *Group { return &Group{size: size} }

// addHeld follows a change in what a member holds.
func (g *Group) addHeld(before, after message.Amount, metrics Metrics) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held = g.held.Plus(after).Minus(before)
	metrics.Window(g.held)
}

// outage records that a member has entered or left one. It reports whether that begins or ends the group's, and when that began.
func (g *Group) outage(entered bool, metrics Metrics) (news bool, began time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if entered {
		g.outages++
	} else {
		g.outages--
	}
	if entered && g.outages == 1 {
		g.outageBegan = time.Now()
	} else if g.outages > 0 {
		return false, g.outageBegan
	}
	metrics.Outage(entered)
	return true, g.outageBegan
}
