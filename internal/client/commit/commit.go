// Package commit holds the policy that the consumer, the producer and the requester share around a commit.
package commit

import (
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Logger is where the users of a connection report. Benthos's logger is one.
type Logger interface {
	Debugf(format string, args ...any)
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
	Errorf(format string, args ...any)
}

// blockedAfter is how long a commit may wait before that is worth a warning.
const blockedAfter = 5 * time.Second

// WithWarning commits, and warns if the broker holds the sends back. A full broker does so for as
// long as it likes, and waiting is the back-pressure that it asks for.
func WithWarning(ctx context.Context, conn transport.Sender, work transport.Work, log Logger) transport.Result {
	if len(work.Sends) > 0 {
		defer time.AfterFunc(blockedAfter, func() {
			log.Warnf("The broker has held back a send to %s for %v, and it goes on waiting: the destination or the broker's disk may be full",
				work.Sends[0].To, blockedAfter)
		}).Stop()
	}
	return conn.Commit(ctx, work)
}
