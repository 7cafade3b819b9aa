package amqp

import (
	"context"
	"errors"
	"sync/atomic"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
)

// maxSenders bounds the cache of sender links, which an interpolated destination could grow without end. It also
// bounds the links that one commit uses at a time.
const maxSenders = 64

type sender struct {
	client   *goamqp.Sender
	link     *engine.Link
	users    atomic.Int32 // commits with a send still unanswered
	starved  atomic.Bool  // the last send gave up waiting for credit
	lastUsed int64        // guarded by conn.linkLock
}

// anonymousRelay stands for the link with no address, on which each message goes to its own To.
var anonymousRelay message.Destination

type senderCache map[message.Destination]*sender

// acquire returns a link to a destination, which stays attached while it has users. An error on a
// connection that is still alive is the broker's refusal.
func (c *conn) acquire(ctx context.Context, to message.Destination) (*sender, error) {
	if err := c.lockLinks(ctx); err != nil {
		return nil, err
	}
	defer c.linkLock.Release(1)
	s := c.senders[to]
	if s == nil || c.adapter.Ended(s.link) != nil {
		delete(c.senders, to)
		if err := c.broker.Names.CheckTarget(to); err != nil {
			return nil, err
		}
		if err := c.evict(ctx); err != nil {
			return nil, err
		}
		address, options := "", &goamqp.SenderOptions{DesiredCapabilities: []string{delayedDelivery}}
		if to != anonymousRelay && !c.relays(to) {
			address, options.TargetCapabilities = c.dialect.Address(to), []string{capabilities[to.Kind]}
		}
		if c.broker.Names.Qualified(to) {
			if err := c.findQualified(ctx, to); err != nil {
				return nil, err
			}
			options.TargetCapabilities = nil
		}
		attached, err := c.attachSender(ctx, engine.Sender, address, options)
		if err != nil {
			return nil, err
		}
		s, c.senders[to] = attached, attached
	}
	s.users.Add(1)
	s.lastUsed = c.linkNumber.Add(1)
	return s, nil
}

// evict makes room for one more link, by detaching the idle ones that were used longest ago.
func (c *conn) evict(ctx context.Context) error {
	for len(c.senders) >= maxSenders {
		var oldest message.Destination
		for to, s := range c.senders {
			if to != anonymousRelay && s.users.Load() == 0 && (oldest.IsZero() || s.lastUsed < c.senders[oldest].lastUsed) {
				oldest = to
			}
		}
		if oldest.IsZero() {
			return nil
		}
		s := c.senders[oldest]
		delete(c.senders, oldest)
		if err := c.detach(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) detach(ctx context.Context, s *sender) error {
	ctx, cancel := c.answerTimeout(ctx)
	defer cancel()
	if err := s.client.Close(ctx); err != nil && c.adapter.Ended(s.link) == nil {
		return c.adapter.Fail(err)
	}
	return nil
}

func (c *conn) attachSender(ctx context.Context, role engine.Role, address string, options *goamqp.SenderOptions) (*sender, error) {
	ctx, cancel := c.answerTimeout(ctx)
	defer cancel()
	options.Name = c.linkName("sender")
	link := c.adapter.Expect(options.Name, role, 0)
	client, err := c.session.NewSender(ctx, address, options)
	if err == nil {
		return &sender{client: client, link: link}, nil
	}
	if refusal := c.adapter.Ended(link); refusal != nil {
		return nil, refusal
	}
	return nil, c.adapter.Fail(err)
}

func (c *conn) TempQueue(ctx context.Context) (message.Destination, error) {
	return c.temporary(ctx, message.TempQueue)
}

func (c *conn) TempTopic(ctx context.Context) (message.Destination, error) {
	return c.temporary(ctx, message.TempTopic)
}

func (c *conn) temporary(ctx context.Context, kind message.Kind) (message.Destination, error) {
	if err := c.lockLinks(ctx); err != nil {
		return message.Destination{}, err
	}
	defer c.linkLock.Release(1)
	// The destination lasts as long as this link, so the link stays out of the cache.
	s, err := c.attachSender(ctx, engine.Sender, "", &goamqp.SenderOptions{
		DynamicAddress:     true,
		TargetCapabilities: []string{capabilities[kind]},
		TargetExpiryPolicy: goamqp.ExpiryPolicyLinkDetach,
	})
	if err != nil {
		return message.Destination{}, err
	}
	if s.client.Address() == "" {
		return message.Destination{}, errors.New("the broker made no temporary queue")
	}
	return c.dialect.Destination(s.client.Address(), kind), nil
}
