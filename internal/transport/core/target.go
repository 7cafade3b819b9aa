package core

import (
	"context"
	"errors"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
)

const (
	// maxTargets bounds what a connection remembers, which an interpolated destination could grow without end.
	maxTargets = 1024
	// roomSize is how much may be sent to an address before we ask again whether it is full. It is the default window of
	// Artemis's own client.
	roomSize = 64 << 10
)

// target is a destination that has been found. It does not change.
type target struct {
	to message.Destination
	// name is what a message states, and address is its first part.
	name, address string
	routing       wire.Routing
	// queue is one that our messages reach. It is empty for a topic and for a temporary destination.
	queue string
}

// look asks whether the target is still there.
func (t *target) look(r *request) {
	if t.queue != "" {
		r.expect(wire.TypeQueue).QueryQueue(t.queue)
	} else {
		r.expect(wire.TypeAddress).QueryAddress(t.address)
	}
}

// seenIn reads the answer to look.
func (t *target) seenIn(a *answer) bool {
	switch q := a.queue; {
	case a.err != nil:
		return false
	case q != nil:
		return q.Exists && q.Address == t.address && (t.routing != wire.Anycast || q.Routing == wire.Anycast || q.Consumers < 0)
	case t.to.Kind.Temporary(): // In a cluster, its queue may be on another node.
		return len(a.address.Queues) > 0
	}
	return a.address.Exists
}

// targets is what a connection knows of the destinations that it sends to.
type targets struct {
	mu    sync.Mutex
	found map[message.Destination]*target
	rooms map[string]*room // These are by address.
}

// room says whether an address takes more. The broker never holds a send back, whatever its address-full-policy, but
// relies on the sender to ask. We ask along with one commit's sends, so that the next seldom has to wait.
type room struct {
	// answered is closed once the broker has answered the last question.
	answered chan struct{}
	// owed is set until the broker has granted that. It does so once there is room, even if it has first said no.
	owed bool
	// sent counts the bytes since the last question.
	sent int
}

// target finds a destination, or says why nothing can be sent to it. With afresh it does not trust what it remembers.
func (c *conn) target(ctx context.Context, to message.Destination, afresh bool) (*target, error) {
	if to.Kind.Temporary() {
		// With a routing, the broker would make a lasting queue in place of one that has gone.
		return &target{to: to, name: to.Name, address: to.Name, routing: wire.AnyRouting}, nil
	}
	c.targets.mu.Lock()
	t := c.targets.found[to]
	c.targets.mu.Unlock()
	if t != nil && afresh {
		r := c.main.request()
		t.look(r)
		if err := c.exchange(ctx, r); err != nil || t.seenIn(&r.answers[0]) {
			return t, err
		}
	} else if t != nil {
		return t, nil
	}
	t, err := c.findTarget(ctx, to)
	c.targets.mu.Lock()
	defer c.targets.mu.Unlock()
	if c.targets.found == nil || len(c.targets.found) >= maxTargets {
		c.targets.found = map[message.Destination]*target{}
	}
	c.targets.found[to] = t
	return t, err
}

func (c *conn) findTarget(ctx context.Context, to message.Destination) (_ *target, err error) {
	if to.IsZero() {
		return nil, errors.New("the message has no destination")
	}
	names := c.Broker().Names
	if err := names.CheckTarget(to); err != nil {
		return nil, err
	}
	n, t := c.nameOf(to.Name), &target{to: to, routing: routingOf(to.Kind)}
	if to.Kind == message.Topic && !n.qualified {
		_, err = c.findTopic(ctx, &n)
	} else {
		t.queue, err = c.findQueue(ctx, &n, t.routing, false)
	}
	if err != nil {
		return nil, err
	}
	if t.name, t.address = n.address, n.address; n.qualified {
		// The broker drops a message whose routing is not that of the queue.
		t.name, t.routing = n.address+names.QueueSeparator+n.queue, wire.AnyRouting
	}
	return t, nil
}

func (t *targets) forget(gone *target) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.found, gone.to)
}

// awaitRoom waits while the address is full and asks senders to wait. One that refuses instead is left to refuse the send.
// A temporary destination is not asked, since the broker would keep a record of each name for good.
func (c *conn) awaitRoom(ctx context.Context, to *target) error {
	if to.to.Kind.Temporary() {
		return nil
	}
	t := &c.targets
	t.mu.Lock()
	r := t.rooms[to.address]
	if r == nil {
		r = t.newRoom(to.address)
		w := newWriter(c.main.channel)
		r.ask(w, to.address)
		c.out.Queue(w.Batch)
	}
	answered := r.answered
	t.mu.Unlock()
	select {
	case <-answered:
		return nil
	case <-c.Done():
		return c.Err()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *targets) newRoom(address string) *room {
	if t.rooms == nil {
		t.rooms = map[string]*room{}
	}
	if len(t.rooms) >= maxTargets {
		for other, r := range t.rooms {
			if !r.owed {
				delete(t.rooms, other)
			}
		}
	}
	t.rooms[address] = &room{}
	return t.rooms[address]
}

func (r *room) ask(w wire.Writer, address string) {
	*r = room{answered: make(chan struct{}), owed: true}
	w.AskForRoom(address, roomSize)
}

// spend counts what a request sends to a target, and has it ask for more room if that is due.
func (t *targets) spend(request *request, to *target, bytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.rooms[to.address]; r != nil {
		if r.sent += bytes; r.sent >= roomSize && !r.owed {
			r.ask(request.Writer, to.address)
		}
	}
}

func (t *targets) answerRoom(address string, granted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.rooms[address]; r != nil {
		r.owed = r.owed && !granted
		select {
		case <-r.answered:
		default:
			close(r.answered)
		}
	}
}
