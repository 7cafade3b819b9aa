package jvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	// maxReceive is how soon a pull notices that its context has ended, since JMS cannot interrupt a receive.
	maxReceive = 100 * time.Millisecond
	// lull is how long a busy source gets for its next message. Some clients give none without a wait, even from a full queue.
	lull = 5 * time.Millisecond
)

var errNoSharing = errors.New("a shared subscription needs JMS 2.0, and this client has JMS 1.1: set subscription.shared to false, or use a newer client")

// input is what a connection has received. The input lane's turn guards it.
type input struct {
	handler  transport.Handler
	browsing bool
	// The deliveries with tags above committed, and up to received, are held.
	committed, received transport.Tag
	// redelivered is set if one of those has been delivered before.
	redelivered bool
	// busy is set if the last pull found more than one message. A lone request is then not kept waiting for a second.
	busy bool
}

// holdsExactly reports whether tags names each held delivery once, and nothing else.
func (in *input) holdsExactly(tags []transport.Tag) bool {
	named := make([]bool, in.received-in.committed)
	for _, tag := range tags {
		if tag <= in.committed || tag > in.received || named[tag-in.committed-1] {
			return false
		}
		named[tag-in.committed-1] = true
	}
	return len(tags) == len(named)
}

// Subscribe opens one consumer, whatever src asks for: a session serves one at a time.
func (c *conn) Subscribe(ctx context.Context, src transport.Source, handler transport.Handler) error {
	s := src.Subscription
	if s.Shared && !c.jms2 {
		return errNoSharing
	}
	defer c.endWith(ctx)()
	l := c.lanes[inputLane]
	l.turn.Lock()
	defer l.turn.Unlock()
	c.input = input{handler: handler, browsing: src.Browse, busy: true}
	if err := c.open(l); err != nil {
		return fmt.Errorf("cannot open a transacted session: %w", err)
	}
	limit := src.MaxMessageBytes
	if limit <= 0 || limit > maxSendBytes {
		limit = maxSendBytes
	}
	if src.Browse && c.broker.Provider.Java.ListsCreateNothing && !src.Destination.Lookup {
		src.Destination.Name = provider.ListOfItself(src.Destination.Name)
	}
	r := newRequest(opSubscribe, l.id)
	c.writeDestination(r, src.Destination)
	r.string(src.Selector).int64(limit).string(provider.JavaOtherBodies).flag(src.Browse)
	_, err := c.call(l, r.string(s.Name).flag(s.Durable).flag(s.Shared).flag(s.NoLocal))
	return err
}

func (c *conn) Detach(ctx context.Context) error {
	defer c.endWith(ctx)()
	l := c.lanes[inputLane]
	l.turn.Lock()
	defer l.turn.Unlock()
	_, err := c.call(l, newRequest(opDetach, l.id))
	return err
}

func (c *conn) Pull(ctx context.Context, limit message.Amount, wait time.Duration) (int, error) {
	l, in := c.lanes[inputLane], &c.input
	l.turn.Lock()
	defer l.turn.Unlock()
	for deadline := time.Now().Add(wait); ctx.Err() == nil && limit.Messages > 0; {
		first, next := min(max(0, time.Until(deadline)), maxReceive), time.Duration(0)
		if in.busy {
			next = lull
		}
		r := newRequest(opPull, l.id).int32(int(min(limit.Messages, math.MaxInt32))).int64(max(1, limit.Bytes))
		a, err := c.call(l, r.int32(millisUp(first)).int32(millisUp(next)))
		if err != nil {
			return 0, c.fail(c.explainReceive(err))
		}
		if n := len(a.deliveries); n > 0 {
			in.record(a.deliveries)
			in.handler(transport.Burst{Deliveries: a.deliveries})
			return n, nil
		}
		if in.browsing { // A browser does not wait, and one that has ended gives nothing more.
			select {
			case <-time.After(time.Until(deadline)):
			case <-ctx.Done():
			case <-c.Done():
			}
			break
		}
		if !time.Now().Before(deadline) {
			break
		}
	}
	return 0, c.Err()
}

// explainReceive adds advice to an exception of receive, unless the broker has gone. The client has then kept a message
// to itself. The session may hold it, so nothing can be committed, and the next connection will meet it again.
func (c *conn) explainReceive(err error) error {
	e, thrown := errors.AsType[*exception](err)
	if !thrown || e.known != (provider.JavaCause{}) || c.Err() != nil {
		return err
	}
	// Ping itself would end the connection with its own error in place of this one.
	if _, lost := c.control(c.Context(), newRequest(opPing, controlLane)); lost != nil && !answered(lost) {
		return err
	}
	advice := cmp.Or(c.broker.Provider.Java.ReceiveAdvice, "move the queue's first messages aside with the broker's own tools, and check the user's rights")
	return fmt.Errorf("the client's receive has failed although the broker answers: %w; if this repeats, a message that dead_letter cannot reach "+
		"may be holding up the queue; %s", err, advice)
}

func (in *input) record(deliveries []transport.Delivery) {
	in.received, in.busy = deliveries[len(deliveries)-1].Tag, len(deliveries) > 1
	for _, d := range deliveries {
		in.redelivered = in.redelivered || d.Message.Redeliveries > 0
	}
}

// millisUp rounds up, since a wait of 0 is none at all.
func millisUp(d time.Duration) int { return int((d + time.Millisecond - 1).Milliseconds()) }
