package amqp

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// capabilities tell the broker the kind of a destination. Without one, some take it for a topic.
var capabilities = [...]string{
	message.Queue:     "queue",
	message.Topic:     "topic",
	message.TempQueue: "temporary-queue",
	message.TempTopic: "temporary-topic",
}

type subscription struct {
	source  transport.Source
	handler transport.Handler
	burst   []transport.Delivery // reused by receive, which never overlaps itself

	mu       sync.Mutex
	garbling garbling
	closing  bool
	unseen   []uint32 // deliveries that are unreadable or came during Close, and that the caller does not hold
}

func (c *conn) Subscribe(ctx context.Context, source transport.Source, handler transport.Handler) error {
	c.subscription.Store(&subscription{source: source, handler: handler})
	ctx, cancel := c.answerTimeout(ctx)
	defer cancel()
	if err := c.lockLinks(ctx); err != nil {
		return err
	}
	defer c.linkLock.Release(1)
	source, err := c.asStored(ctx, source)
	if err != nil {
		return c.adapter.Fail(err)
	}
	if source.DispatchAll {
		c.adapter.DispatchAll()
	}
	for n := range source.Consumers {
		if err := c.attachReceiver(ctx, source, n+1); err != nil {
			return c.adapter.Fail(err)
		}
	}
	return nil
}

var _ interface {
	transport.Pusher
	transport.Creditor
} = (*conn)(nil)

func (c *conn) Allow(total message.Amount) { c.adapter.Allow(total) }

func (c *conn) Probe(ctx context.Context) error { return c.adapter.Drain(ctx) }
func (c *conn) Ping(ctx context.Context) error  { return c.adapter.Ping(ctx) }

func (c *conn) receive(arrived []engine.Incoming) {
	s := c.subscription.Load()
	s.mu.Lock()
	for _, in := range arrived {
		if s.closing {
			s.unseen = append(s.unseen, in.ID)
			continue
		}
		d := c.decode(&s.source, in)
		if s.garbling.shownBy(d.Unreadable) {
			s.closing = true // Nothing more on this connection can be trusted.
			_ = c.adapter.Fail(errGarbled)
			continue
		}
		if d.Unreadable != nil {
			s.unseen = append(s.unseen, in.ID)
			c.adapter.SetAside(d.Size)
		} else if c.dialect.LockAnnotation != "" {
			c.watchLock(in.ID, d.Message)
		}
		s.burst = append(s.burst, d)
	}
	s.mu.Unlock()
	if len(s.burst) > 0 {
		s.handler(transport.Burst{Deliveries: s.burst})
	}
	clear(s.burst)
	s.burst = s.burst[:0]
}

func (c *conn) decode(source *transport.Source, in engine.Incoming) transport.Delivery {
	decode := amqpcodec.DecodeMessage
	if in.Spared {
		decode = amqpcodec.DecodeToCopy
	}
	m, err := decode(in.Payload, source.Destination, c.dialect)
	copiable := in.Spared && err == nil
	switch {
	case in.Size > source.MaxMessageBytes:
		err = transport.TooLarge(in.Size, source.MaxMessageBytes)
	case in.Excess > 0:
		err = transport.TooLargeDecoded(source.MaxMessageBytes+in.Excess, source.MaxMessageBytes)
	case in.Size == 0:
		err = errNoBytes
	case in.Format != 0:
		err = errors.New("it is in a vendor's own message format")
	case err == nil:
		err = c.mendConverted(m)
	}
	d := transport.Delivery{
		Tag: transport.Tag(in.ID), Size: in.Size + in.Expansion, Expansion: in.Expansion,
		Message: m, Returns: c.returns(m), Unreadable: err,
	}
	if copiable {
		d.Unreadable, d.Packed = nil, err
	}
	d.CheckWrapper(c.dialect.Wrapper, source)
	return d
}

func (c *conn) returns(m *message.Message) uint32 {
	if c.dialect.ReturnsAnnotation == "" {
		return 0
	}
	value, _ := m.Annotations.Get(c.dialect.ReturnsAnnotation)
	n, _ := value.(int64)
	return uint32(max(0, n))
}

// giveBack returns the unsettled deliveries to the broker. It counts a delivery attempt against those that the
// pipeline has seen, which Artemis would not do by itself. It releases the rest uncounted, so that restarts do not use
// up the broker's redelivery limit.
func (c *conn) giveBack(ctx context.Context, held []transport.Held) {
	s := c.subscription.Load()
	if s == nil || s.source.Browse || c.Err() != nil {
		return
	}
	// A detach cannot tell one delivery from another, so it serves only if none is to be counted.
	detach := c.dialect.DetachCountsNothing && s.source.Destination.Kind == message.Queue &&
		!slices.ContainsFunc(held, func(h transport.Held) bool { return h.Seen })
	if !detach && !c.dialect.ReleaseRequeues {
		return
	}
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	// While there is credit, a released message would come straight back.
	if c.adapter.Stop(ctx) != nil {
		return
	}
	if detach {
		c.detachReceivers(ctx)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var seen []uint32
	for _, h := range held {
		if h.Seen {
			seen = append(seen, uint32(h.Tag))
		} else {
			s.unseen = append(s.unseen, uint32(h.Tag))
		}
	}
	c.adapter.Return(seen, s.unseen)
	s.unseen = nil
}

func deliveryIDs(tags []transport.Tag) []uint32 {
	ids := make([]uint32, len(tags))
	for i, tag := range tags {
		ids[i] = uint32(tag)
	}
	return ids
}
