package token

import (
	"context"
	"math"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// patience is how long one wait for the token lasts.
const patience = 10 * time.Second

// keptPause spaces the tries with a token that has been kept, for which there is no dial to wait for.
const keptPause = time.Second

// taker receives messages from a state queue one at a time, and only when asked. An idle consumer with any prefetch
// would keep the token from the other replicas. One goroutine at a time may use it.
type taker struct {
	conn   transport.Conn
	source transport.Source
	// attached is set while there is a consumer, and asking while the broker has credit for one message.
	attached, asking bool
	allowed          int64
	arrived          chan transport.Delivery
	// kept is a message that has been taken and is still unsettled, or nil.
	kept *transport.Delivery
}

func newTaker(conn transport.Conn, source transport.Source) *taker {
	return &taker{conn: conn, source: source, arrived: make(chan transport.Delivery, 1)}
}

// take reports false if nothing has come in time. A broker that has been given credit keeps it, so that this replica
// keeps its place among those that wait. The message may then come at any time, which waiting shows.
func (t *taker) take(ctx context.Context, wait time.Duration) (_ transport.Delivery, came bool, _ error) {
	if t.kept != nil {
		select {
		case <-time.After(keptPause):
		case <-ctx.Done():
		}
		d := *t.kept
		t.kept = nil
		return d, true, nil
	}
	if !t.attached {
		if err := t.conn.Subscribe(ctx, t.source, t.receive); err != nil {
			return transport.Delivery{}, false, err
		}
		t.attached = true
	}
	if puller, ok := t.conn.(transport.Puller); ok {
		if n, err := puller.Pull(ctx, message.Amount{Messages: 1, Bytes: 1}, wait); n == 0 {
			return transport.Delivery{}, false, err
		}
		return <-t.arrived, true, nil
	}
	if !t.asking {
		t.asking, t.allowed = true, t.allowed+1
		transport.Allow(t.conn, message.Amount{Messages: t.allowed, Bytes: math.MaxInt64 / 2})
	}
	select {
	case d := <-t.arrived:
		t.asking = false
		return d, true, nil
	case <-t.conn.Done():
		return transport.Delivery{}, false, t.conn.Err()
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return transport.Delivery{}, false, nil
}

// receive drops what comes beyond the credit, which only follows an unreadable message. That ends the connection's use.
func (t *taker) receive(burst transport.Burst) {
	for _, d := range burst.Deliveries {
		select {
		case t.arrived <- d:
		default:
		}
	}
}

// keep has the next take give a message again.
func (t *taker) keep(d transport.Delivery) { t.kept = &d }

// waiting reports whether take has a message to give.
func (t *taker) waiting() bool { return t.kept != nil || len(t.arrived) > 0 }

// rest closes the consumer of a vendor's client, which gives back whatever that has prefetched. Nothing may be held.
func (t *taker) rest(ctx context.Context) error {
	puller, ok := t.conn.(transport.Puller)
	if !ok || !t.attached {
		return nil
	}
	t.attached = false
	return puller.Detach(ctx)
}

// unseen names the message that is waiting, if any, so that giving it back does not count as a delivery.
func (t *taker) unseen() []transport.Held {
	switch {
	case t.kept != nil:
		return []transport.Held{{Tag: t.kept.Tag}}
	case t.waiting():
		return []transport.Held{{Tag: (<-t.arrived).Tag}}
	}
	return nil
}
