package consumer

import (
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// strictKey is the one ordering key of epoch.Strict.
const strictKey = "all"

// receive is the connection's sink.
func (c *Consumer) receive(conn *connection, burst transport.Burst) {
	now, redelivered := time.Now(), 0
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.over {
		return
	}
	conn.arrivals++
	if c.config.Drain {
		c.config.Group.noteArrivals(conn, burst.Deliveries)
	}
	for _, d := range burst.Deliveries {
		conn.received.Messages++
		conn.received.Bytes += d.Size
		if d.Message.Redeliveries > 0 {
			redelivered++
		}
		c.noteReturns(conn, d, now)
		switch {
		case d.Unreadable == nil && !c.quota.admit(): // The broker gets it back unseen.
		case d.Unreadable == nil:
			c.warnOfBlobs(conn, d.Message)
			c.admit(d, now)
		case conn.puller != nil && !conn.browsing:
			c.admit(d, now)
			c.noteUnreadable(conn, d)
		default:
			conn.setAside++
			conn.setAsideBytes += d.Size
			c.setAside(d, now)
		}
	}
	if burst.WindowFull {
		c.ledger.Exhausted()
	}
	c.config.Metrics.Redeliveries(redelivered)
	c.allow(conn)
	signal(c.changed)
	if c.config.DeadLetter != nil && redelivered > 0 {
		signal(conn.deadLettersDue) // One of them may have been delivered too often.
	}
}

// warnOfBlobs is all that can be done about them, since a message without a body is just as likely to be meant so.
func (c *Consumer) warnOfBlobs(conn *connection, m *message.Message) {
	if m.Body.Type == message.NoBody && conn.Broker().BlanksBlobs {
		c.blobWarning.Do(func() {
			c.config.Log.Warnf("Message %q has no body, and is acked like any other. A BlobMessage arrives like this too, "+
				"without its URL: if this destination has those, have the sender put the URL in a property", m.ID.MessageID())
		})
	}
}

func (c *Consumer) admit(d transport.Delivery, now time.Time) {
	c.keyTime = max(c.keyTime, ulid.Timestamp(now)) // The clock may be set back.
	record, excused := c.records.of(d.Message)
	c.ledger.Deliver(epoch.Item[Delivery]{
		Delivery: Delivery{Message: d.Message, Key: ulid.MustNew(c.keyTime, c.keys), tag: d.Tag},
		Size:     d.Size, BodySize: bodySize(d),
		Redeliveries: max(0, int(d.Message.Redeliveries)-c.holding.takeBacks-excused), Key: c.keyOf(d.Message),
		Unreadable: d.Unreadable, Record: record,
	}, now)
}

func (c *Consumer) setAside(d transport.Delivery, now time.Time) {
	c.config.Metrics.SetAside()
	id := d.Message.ID.MessageID()
	if key := c.keyOf(d.Message); key != "" || c.config.OrderingKey != nil {
		c.ledger.SetAside(key, now)
		c.config.Log.Errorf("Message %q stays on the broker, set aside, and ordering holds back the messages that must not overtake it: %v",
			id, d.Unreadable)
		return
	}
	c.config.Log.Errorf("Message %q stays on the broker, set aside, while the rest flows: %v", id, d.Unreadable)
}

// keyOf gives a message's ordering key, unless only the user's code can.
func (c *Consumer) keyOf(m *message.Message) string {
	switch ordering := c.config.Ledger.Ordering; {
	case ordering == epoch.Strict:
		return strictKey
	case ordering == epoch.ByKey && c.config.OrderingKey == nil:
		return m.GroupID
	}
	return ""
}

// inspect runs the user's code on the deliveries that wait for it. The caller holds the lock, which
// inspect lets go of meanwhile, so that a slow mapping holds up neither the socket nor the commits.
func (c *Consumer) inspect(conn *connection) {
	for {
		item, first, ok := c.ledger.Uninspected()
		if !ok {
			return
		}
		c.mu.Unlock()
		if c.config.OrderingKey != nil {
			item.Key = c.config.OrderingKey(item.Delivery)
		}
		seals := c.config.Check != nil && c.config.Check(item.Delivery, first)
		c.mu.Lock()
		if conn.over {
			return
		}
		c.ledger.Inspected(item.Key, seals, time.Now())
		// The item may have become a dead letter, which a Puller's one committer moves too.
		if conn.puller != nil {
			signal(conn.epochsDue)
		} else if item.Redeliveries > 0 {
			signal(conn.deadLettersDue)
		}
	}
}

// bodySize is exact for text and bytes. A structured body has no size yet, so the wire's stands in.
func bodySize(d transport.Delivery) int64 {
	if body := &d.Message.Body; body.Value == nil || body.Section == message.DataSection {
		return int64(len(body.Data))
	}
	return d.Size - d.Expansion
}

// allow passes the room in the window on to the broker. The caller holds the lock.
func (c *Consumer) allow(conn *connection) {
	held := c.ledger.Held()
	c.config.Group.addHeld(c.held, held, c.config.Metrics)
	c.held = held
	if conn.subscribed && !conn.over {
		transport.Allow(conn.Receiver, c.quota.bound(c.ledger.Allowance()))
	}
}
