package requester

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/selector"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Replies are acked as they arrive, so the window need only cover a round trip.
const (
	windowMessages = 1000
	windowBytes    = 64 << 20
	maxReplyBytes  = 128 << 20
)

var errPrefetchFull = errors.New("replies that cannot be read have filled the consumer's prefetch")

// connection is one connection to the broker, with its consumer of replies.
type connection struct {
	conn         transport.Conn
	replies      *transport.Stream
	replyTo      message.Destination
	prefetchFull atomic.Bool
}

// subscribe has the connection's reader call handle with each reply. The caller must then call consume.
func subscribe(
	ctx context.Context, conn transport.Conn, replyTo message.Destination, filter string, handle func(transport.Delivery),
) (*connection, error) {
	window := message.Amount{Messages: windowMessages, Bytes: windowBytes}
	c := &connection{conn: conn, replyTo: replyTo}
	source := transport.Source{Destination: replyTo, Consumers: 1, Window: window, MaxMessageBytes: maxReplyBytes}
	if filter != "" {
		rendered, err := render(filter, conn.Broker())
		if err != nil {
			return nil, err
		}
		source.Selector = rendered
	}
	var err error
	c.replies, err = transport.Receive(ctx, conn, source, func(burst transport.Burst) {
		for _, d := range burst.Deliveries {
			// A transport can work around unreadable messages only on a queue.
			if d.Unreadable != nil && burst.WindowFull && replyTo.Kind == message.TempTopic {
				c.prefetchFull.Store(true)
			}
			handle(d)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot consume replies from %s: %w", replyTo, err)
	}
	return c, nil
}

func canShare(broker transport.Broker) error {
	if broker.Selectors == nil {
		return fmt.Errorf("reply_to cannot be shared safely, because %s has no selectors: remove reply_to to use a temporary queue", broker)
	}
	return nil
}

func render(filter string, broker transport.Broker) (string, error) {
	if err := canShare(broker); err != nil {
		return "", err
	}
	parsed, err := selector.Parse(filter)
	if err != nil {
		return "", err
	}
	return parsed.Render(*broker.Selectors)
}

// consume acks replies until the connection or ctx ends, and then closes the connection. If idle is not
// zero, it also ends when no reply has come for that long.
func (c *connection) consume(ctx context.Context, idle time.Duration) error {
	// The last acks and the close get a little longer than ctx.
	closing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(transport.CloseTimeout, cancel) })()
	defer transport.CloseWithTimeout(closing, c.conn, nil)
	for {
		arrived, err := c.replies.Wait(ctx, idle)
		if err != nil {
			return err
		}
		if c.prefetchFull.Load() {
			return errPrefetchFull
		}
		if err := c.replies.Ack(closing); err != nil || !arrived || ctx.Err() != nil {
			return err
		}
	}
}
