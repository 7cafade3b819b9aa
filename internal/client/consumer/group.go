package consumer

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Group is the consumers of one input, which read one source on a connection each. Each has its own ledger and its
// own transactions. They share only what must be said once for them all: the gauges, an outage, and the end of a drain.
//
// A consumer may call its group while it holds its own lock, and the group never calls a consumer.
type Group struct {
	size int
	// epochs numbers the epochs of all members, so that a number can name a file.
	epochs atomic.Int64

	mu   sync.Mutex
	held message.Amount
	// outages counts the members that are in one, and outageBegan is when the first of them entered it.
	outages     int
	outageBegan time.Time

	// Only a drain uses the rest. activity counts the arrivals and the ends of connections, of every member.
	activity int64
	losses   []loss
	// returned has the connection to which each message was last delivered again, by its id.
	returned map[string]*connection
	// empty has the members that have found the source empty, by a look that began after the latest activity.
	empty map[*Consumer]leftovers
	// concluding is set while a member finds out what the drain has left, and end once it has.
	concluding bool
	end        error
}

// leftovers is what members still hold when nothing more arrives.
type leftovers struct {
	setAside message.Amount
	// blocked is set if ordering holds messages behind one that was set aside.
	blocked bool
}

// NewGroup returns a group for so many consumers, each of which names it in its Config.
func NewGroup(size int) *Group {
	return &Group{size: size, returned: map[string]*connection{}, empty: map[*Consumer]leftovers{}}
}

// addHeld follows a change in what a member holds.
func (g *Group) addHeld(before, after message.Amount, metrics Metrics) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held.Messages += after.Messages - before.Messages
	g.held.Bytes += after.Bytes - before.Bytes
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

// stir records activity, after which every member must find the source empty anew. The caller holds the group's lock.
func (g *Group) stir() {
	g.activity++
	clear(g.empty)
}

func (g *Group) latestActivity() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.activity
}

// foundEmpty records that a member has found the source empty, by a look that began at some activity. The last member
// to do so is to conclude the drain: it gets the leftovers of all, and must then call concluded. Once the drain has
// ended, every member gets that end.
func (g *Group) foundEmpty(c *Consumer, activity int64, own leftovers) (all leftovers, concludes bool, end error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if activity == g.activity {
		g.empty[c] = own
	}
	if g.end != nil || g.concluding || activity != g.activity || len(g.empty) < g.size {
		return all, false, g.end
	}
	for _, left := range g.empty {
		all.setAside.Messages += left.setAside.Messages
		all.setAside.Bytes += left.setAside.Bytes
		all.blocked = all.blocked || left.blocked
	}
	g.concluding = true
	return all, true, nil
}

// concluded records how the drain has ended, or with nil that it goes on.
func (g *Group) concluded(end error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.concluding, g.end = false, end
}
