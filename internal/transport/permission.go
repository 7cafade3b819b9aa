package transport

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// RenewalChecker is a connection that can find out whether its user may renew the messages of a queue.
type RenewalChecker interface {
	// CheckRenewal returns the broker's refusal, which may end the connection. It puts nothing on any queue.
	CheckRenewal(ctx context.Context, queue message.Destination) error
}
