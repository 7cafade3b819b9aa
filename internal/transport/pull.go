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

// Puller is a Receiver whose deliveries can settle only together, as those of a transacted JMS session do.
//
// It delivers nothing unasked, and Allow and Probe do nothing. A commit that has acks must name every delivery that
// has been pulled and not yet committed, the unreadable ones too, or else it rolls back and the connection ends.
// The caller never lets such a commit overlap a Pull. Ping, and a commit with no acks, may overlap anything, and
// settle no delivery. A browser consumes nothing, so its acks leave the unreadable deliveries out.
//
// A send that the broker refuses can be undone only together with the receives. A commit with acks may therefore
// report RolledBack with its Refusals set. The transport reports Refused where it found out beforehand.
type Puller interface {
	// Pull receives at most limit.Messages, and stops early once it has limit.Bytes or the source has nothing more
	// ready. It waits up to wait for the first message. The deliveries reach the sink before Pull returns their
	// number. If ctx ends first, Pull stops waiting and still reports what it has received.
	Pull(ctx context.Context, limit message.Amount, wait time.Duration) (int, error)
}
