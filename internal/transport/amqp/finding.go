package amqp

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// HasSubscription is the transport.SubscriptionFinder's.
func (c *conn) HasSubscription(ctx context.Context, s transport.Subscription) (bool, error) {
	if err := c.lockLinks(ctx); err != nil {
		return false, err
	}
	defer c.linkLock.Release(1)
	_, found, err := c.inquire(ctx, subscriptionInquiry(s))
	return found, err
}
