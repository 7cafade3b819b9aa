package transport

import (
	"context"
	"time"
)

// blockedAfter is how long a commit may wait before that is worth a warning.
const blockedAfter = 5 * time.Second

// CommitPatiently is Conn.Commit with a warning if the broker holds the sends back. A full broker
// does so for as long as it likes, and waiting is the back-pressure that it asks for.
func CommitPatiently(ctx context.Context, conn Conn, work Work, warnf func(format string, args ...any)) error {
	if len(work.Sends) > 0 {
		defer time.AfterFunc(blockedAfter, func() {
			warnf("The broker has held back a send to %s for %v, and it goes on waiting: the destination or the broker's disk may be full",
				work.Sends[0].To, blockedAfter)
		}).Stop()
	}
	return conn.Commit(ctx, work)
}

// GoodbyeTimeout bounds the closing of a connection, for which Benthos gives no deadline.
const GoodbyeTimeout = 2 * time.Second

// Goodbye is Conn.Close within GoodbyeTimeout.
func Goodbye(ctx context.Context, conn Conn, held []Held) {
	ctx, cancel := context.WithTimeout(ctx, GoodbyeTimeout)
	defer cancel()
	conn.Close(ctx, held)
}
