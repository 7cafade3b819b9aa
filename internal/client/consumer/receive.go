package consumer

import (
	"context"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// receive is the connection's sink.
func (c *Consumer) receive(l *link, burst transport.Burst) {
	now, redelivered := time.Now(), 0
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.over {
		return
	}
	l.arrivals++
	for _, d := range burst.Deliveries {
		if d.Message.Redeliveries > 0 {
			redelivered++
		}
		if d.Unreadable != nil {
			l.setAside++
			c.config.Metrics.SetAside()
			c.config.Log.Errorf("Message %q stays on the broker, set aside, while the rest flows: %v", d.Message.ID.MessageID(), d.Unreadable)
		} else {
			c.admit(d, now)
		}
	}
	if burst.WindowFull {
		c.ledger.Exhausted()
	}
	c.config.Metrics.Redeliveries(redelivered)
	c.allow(l)
	signal(c.changed)
}

func (c *Consumer) admit(d transport.Delivery, now time.Time) {
	c.keyTime = max(c.keyTime, ulid.Timestamp(now)) // the clock may be set back
	delivery := Delivery{Message: d.Message, Key: ulid.MustNew(c.keyTime, c.keys), tag: d.Tag}
	check := c.config.Check != nil && c.config.Check(delivery, c.ledger.Open() == 0)
	c.ledger.Deliver(epoch.Item[Delivery]{Delivery: delivery, Size: d.Size, BodySize: bodySize(d)}, now)
	if check {
		c.ledger.Seal()
	}
}

// bodySize is exact for text and bytes. A structured body has no size yet, so the wire's stands in.
func bodySize(d transport.Delivery) int64 {
	if body := &d.Message.Body; body.Value == nil || body.Section == message.DataSection {
		return int64(len(body.Data))
	}
	return d.Size
}

// allow passes the room in the window on to the broker. The caller holds the lock.
func (c *Consumer) allow(l *link) {
	c.config.Metrics.Window(c.ledger.Held())
	if l.subscribed {
		l.conn.Allow(c.ledger.Allowance())
	}
}

// emptyFor is how long a broker gets to page messages in before we believe that it has none.
const emptyFor = time.Second

// confirmEmpty reports whether nothing arrives, into an empty window, from one round trip to another
// some time later. Silence alone could be a frozen broker.
func (c *Consumer) confirmEmpty(ctx context.Context, l *link, arrivals int64) (bool, error) {
	still := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return l.arrivals == arrivals && !l.over
	}
	// A probe may end only after a commit, which needs Next to hand out what has arrived. And one that
	// is given up ends the connection. So it is left running, for the next call to wait for.
	probe := func() error {
		if l.probe == nil {
			result := make(chan error, 1)
			go func() { result <- l.conn.Probe(context.WithoutCancel(ctx)) }()
			l.probe = result
		}
		for still() {
			select {
			case err := <-l.probe:
				l.probe = nil
				return err
			case <-c.changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
	// One left from before says nothing about now, and Artemis may answer the next with its late reply.
	stale := l.probe != nil
	if err := probe(); err != nil || stale || !still() {
		return false, err
	}
	// A browser has caught up as soon as the broker says so, or a busy queue would keep it for ever.
	for until := time.Now().Add(emptyFor); !l.browsing && time.Now().Before(until); c.wait(ctx, l, until) {
		if !still() || ctx.Err() != nil || l.conn.Err() != nil {
			return false, nil
		}
	}
	err := probe()
	return err == nil && still(), err
}
