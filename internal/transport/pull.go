package transport

import (
	"context"
	"errors"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// ErrTransactionTooLarge marks a connection that ended because a transaction had more receives or sends than the
// broker allows. Nothing took effect, and the same work would fail again.
var ErrTransactionTooLarge = errors.New("the transaction is larger than the broker allows")

// Puller is a Receiver that delivers nothing unasked. Where its Broker has SettlesTogether, the caller never lets a
// commit with acks overlap a Pull. Ping, and a commit with no acks, may overlap anything. After a browse or Detach, it may
// subscribe again.
type Puller interface {
	Receiver

	// Pull receives at most limit.Messages, and stops early once it has limit.Bytes or the source has nothing more
	// ready. It waits up to wait for the first message. The deliveries reach the handler before Pull returns their
	// number. If ctx ends first, Pull stops waiting and still reports what it has received.
	Pull(ctx context.Context, limit message.Amount, wait time.Duration) (int, error)

	// Detach closes the consumer or the browser, and so gives back whatever the client has prefetched. The caller must
	// hold no delivery.
	Detach(ctx context.Context) error
}
