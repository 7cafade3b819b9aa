package amqp

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// CheckRenewal makes conn a transport.RenewalChecker. The broker checks the permission as a sender attaches. It is left
// to the subscription to report a queue that is missing.
func (c *conn) CheckRenewal(ctx context.Context, queue message.Destination) error {
	s, err := c.acquire(ctx, queue)
	if err == nil {
		s.users.Add(-1)
	} else if c.notFound(queue, err) {
		return nil
	}
	return err
}
