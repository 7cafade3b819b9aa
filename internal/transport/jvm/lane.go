package jvm

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// The lanes. Those of the two pools follow these.
const (
	inputLane     = iota // receives, and commits whatever has acks
	controlLane          // pings, and makes temporary queues
	rehearsalLane        // sends, and rolls back
	probeLane            // finds out whether the broker is still there
	firstPooledLane

	poolSize  = 8
	laneCount = firstPooledLane + 2*poolSize
)

// lane is a thread of the helper, with a session that is opened on first use.
type lane struct {
	id         uint8
	transacted bool
	// apart is set where the session has a connection to itself.
	apart bool

	// turn is held for a whole series of calls, and guards open.
	turn    sync.Mutex
	open    bool
	answers chan answer
	// progress counts the deliveries that have come.
	progress atomic.Int64
}

// answer is all that the helper has said to one call.
type answer struct {
	fields
	deliveries []transport.Delivery
	refusals   []refusal
	err        error
}

func (c *conn) makeLanes() {
	for id := range c.lanes {
		c.lanes[id] = &lane{id: uint8(id), answers: make(chan answer, 1)}
	}
	pooled := c.lanes[firstPooledLane:]
	c.transactedLanes, c.plainLanes = newPool(pooled[:poolSize]), newPool(pooled[poolSize:])
	for _, l := range append([]*lane{c.lanes[inputLane], c.lanes[rehearsalLane]}, pooled[:poolSize]...) {
		l.transacted = true
	}
	c.lanes[rehearsalLane].apart = true
}

// open gives a lane its session, unless it has one.
func (c *conn) open(l *lane) error {
	if l.open {
		return nil
	}
	r := newRequest(opOpen, l.id).flag(l.transacted).flag(l.apart).settings(c.settings)
	_, err := c.call(l, r.string(c.broker.Provider.Java.TempQueueClass))
	l.open = err == nil
	return err
}

// shut closes a lane's session. One that fails to close is of no more use either.
func (c *conn) shut(l *lane) {
	if l.open {
		l.open = false
		_, _ = c.call(l, newRequest(opClose, l.id))
	}
}

// call makes a request and waits for its answer. It ends the connection if the client hangs.
func (c *conn) call(l *lane, r *request) (answer, error) {
	ticker := time.NewTicker(c.patience)
	defer ticker.Stop()
	return c.await(l, r, ticker.C)
}

// await is call with a check for a hang at each tick.
func (c *conn) await(l *lane, r *request, ticks <-chan time.Time) (answer, error) {
	if err := c.Err(); err != nil {
		return answer{}, err
	}
	c.write(r)
	for progress := l.progress.Load(); ; {
		select {
		case a := <-l.answers:
			return a, a.err
		case <-c.Done():
			select {
			case a := <-l.answers:
				return a, a.err
			default:
				return answer{}, c.Err()
			}
		case <-ticks:
			before := progress
			if progress = l.progress.Load(); progress == before && !c.heldBack(l) && len(l.answers) == 0 {
				c.End(fmt.Errorf("the vendor's client has not answered within idle_timeout (%v)", c.patience))
			}
		}
	}
}

// heldBack reports whether a call that has not returned may be waiting for room on a broker that is otherwise well. Ending
// the connection would not make room, and would cost every held message an attempt. Such a broker may have stopped reading
// this whole connection, so a new one asks it. That cannot see that this connection alone is lost, which is left
// to the client's own keep-alive. Where the broker keeps reading, this connection asks.
func (c *conn) heldBack(waiting *lane) bool {
	probe := c.lanes[probeLane]
	if waiting == probe || c.sending.Load() == 0 {
		return false
	}
	probe.turn.Lock()
	defer probe.turn.Unlock()
	defer c.shut(probe)
	probe.apart = !c.broker.Provider.Java.KeepsReading
	err := c.open(probe)
	return err == nil || answered(err)
}

// pool lends lanes. It lends the latest first, so that a connection has only as many sessions as it uses at once.
type pool struct {
	tokens chan struct{}
	mu     sync.Mutex
	idle   []*lane
}

func newPool(lanes []*lane) *pool {
	return &pool{tokens: make(chan struct{}, len(lanes)), idle: slices.Clone(lanes)}
}

// borrow gives nil if life ends first.
func (p *pool) borrow(life context.Context) *lane {
	select {
	case p.tokens <- struct{}{}:
	case <-life.Done():
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return l
}

func (p *pool) giveBack(l *lane) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, l)
	<-p.tokens
}
