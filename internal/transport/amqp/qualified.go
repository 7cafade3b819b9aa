package amqp

import (
	"context"
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
)

var errNotOfAddress = errors.New("the address has no such queue: check both parts of the name")

// findQualified makes sure of the queue behind a name such as prices::billing, before a sender attaches to it.
//
// The broker confirms and drops a message whose queue belongs to another address, or is of another kind than the
// sender states. So the sender states no kind, and this asks for the queue as a consumer would. That creates it where
// a consumer would too. Any other refusal, such as one for want of permission to consume, comes after those checks.
func (c *conn) findQualified(ctx context.Context, to message.Destination) error {
	q := engine.Inquiry{Name: c.linkName("inquiry"), Address: c.dialect.Address(to), Capability: capabilities[to.Kind]}
	if _, found, err := c.inquire(ctx, q); !found && err == nil {
		return errNotOfAddress
	}
	return c.Err()
}
