package requester

import (
	"cmp"
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	// repliesPerPull is within the transaction limit of every known provider.
	repliesPerPull = 100
	// pullWait only sets how often an idle connection asks again.
	pullWait = time.Second
)

// pull is the loop of consume for a connection that delivers nothing unasked. The acks use closing, which outlasts ctx.
func (c *connection) pull(ctx, closing context.Context, from transport.Puller, idle time.Duration) error {
	for {
		n, err := from.Pull(ctx, message.Amount{Messages: repliesPerPull, Bytes: windowBytes}, cmp.Or(idle, pullWait))
		if err != nil && ctx.Err() == nil {
			return err
		}
		if err := c.ack(closing); err != nil || ctx.Err() != nil || n == 0 && idle > 0 {
			return err
		}
	}
}
