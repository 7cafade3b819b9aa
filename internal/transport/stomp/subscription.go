package stomp

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// describeSource adds the selector, the subscription and the wish to browse to a SUBSCRIBE frame.
func (c *conn) describeSource(f *frame.Frame, src transport.Source) {
	if src.Browse {
		f.Header.Add(c.codec.BrowseHeader, "true")
		f.Header.Set(frame.Destination, c.codec.BrowseAddress(f.Header.Get(frame.Destination)))
	}
	if src.Selector != "" {
		f.Header.Add(c.codec.SelectorHeader, src.Selector)
	}
	if src.Subscription.NoLocal && c.codec.NoLocalHeader != "" {
		f.Header.Add(c.codec.NoLocalHeader, "true")
	}
	c.nameSubscription(f, src.Subscription)
}

func (c *conn) nameSubscription(f *frame.Frame, s transport.Subscription) {
	switch {
	case s.Name != "" && c.broker.Topics.NamedQueues:
		f.Header.Add(c.codec.SubscriptionHeader, s.Name)
		// It is auto-delete that ends the queue with its last consumer: RabbitMQ refuses a transient one.
		f.Header.Add("durable", "true")
		f.Header.Add("auto-delete", strconv.FormatBool(!s.Durable))
	case s.Durable:
		f.Header.Add(c.codec.SubscriptionHeader, s.Name)
	}
}

// Unsubscribe deletes a durable subscription, by naming it in an UNSUBSCRIBE frame. No other UNSUBSCRIBE of ours names
// one.
func (c *conn) Unsubscribe(ctx context.Context, src transport.Source) error {
	if c.broker.Topics.NamedQueues {
		// Such a queue can be deleted only through a consumer of it.
		src.Consumers, src.Window = 1, message.Amount{Messages: 1, Bytes: 1}
		if err := c.Subscribe(ctx, src, func(transport.Burst) {}); err != nil {
			return err
		}
	}
	f := frame.New(frame.UNSUBSCRIBE, frame.Id, subscriptionID(0))
	c.nameSubscription(f, src.Subscription)
	err := c.confirm(ctx, f)
	if err != nil && provider.NoSubscription(err.Error()) {
		return transport.ErrNoSubscription
	}
	return err
}

// Is lets callers see transport.ErrNoSource in an ERROR frame.
func (e *brokerError) Is(target error) bool {
	return target == transport.ErrNoSource && e.cause.NotFound
}

var errBlocked = fmt.Errorf("the subscription cannot go on, as %w: "+
	"remove them, use an amqp:// URL, or raise max_message_bytes or max_in_flight_messages", transport.ErrBlocked)

// failIfBlocked ends the connection if its only consumer is blocked. Otherwise nothing more would arrive, and the
// subscription would seem to be empty. While a commit is under way it does nothing, since that would put the commit in
// doubt; Commit calls it again afterwards.
func (c *conn) failIfBlocked() {
	if c.consumers.blocked() && c.committing.Load() == 0 {
		_ = c.Fail(errBlocked)
	}
}

// blocked reports whether a subscription's only consumer is blocked. Browsers are left to awaitBrowser, because a
// blocked browser may have reached its end.
func (cs *consumers) blocked() bool {
	if src := cs.source.Load(); src == nil || src.Browse || competing(src) {
		return false
	}
	_, blocked := cs.holding()
	return blocked
}

// browsePoll is how often awaitBrowser checks for deliveries and for the end of the browse.
const browsePoll = 20 * time.Millisecond

// awaitBrowser returns once there is more to read, or the broker has marked the end.
func (c *conn) awaitBrowser(ctx context.Context) error {
	for !c.browsed.Load() {
		unacked, setAside := c.consumers.holding()
		if unacked {
			break
		}
		if setAside {
			_ = c.Fail(fmt.Errorf("the browse cannot go on, as %w: use an amqp:// URL, or raise max_in_flight_messages", transport.ErrBlocked))
		}
		select {
		case <-time.After(browsePoll):
		case <-c.Done():
			return c.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return c.roundTrip(ctx)
}

// holding reports whether any delivery awaits its ack, and whether the first consumer is blocked.
func (cs *consumers) holding() (unacked, blocked bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.unacked) > 0, cs.active[0].blocked()
}
