package requester

import (
	"context"
	"errors"
	"fmt"
	"sync"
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
	conn    transport.Conn
	puller  transport.Puller // This is conn again, or nil.
	replyTo message.Destination
	arrived chan struct{}
	allowed message.Amount // only consume touches it

	mu           sync.Mutex
	unacked      []transport.Tag
	bytes        int64 // the size of the unacked replies
	prefetchFull bool
}

// subscribe has the connection's reader call handle with each reply. The caller must then call consume.
func subscribe(
	ctx context.Context, conn transport.Conn, replyTo message.Destination, filter string, handle func(transport.Delivery),
) (*connection, error) {
	window := message.Amount{Messages: windowMessages, Bytes: windowBytes}
	c := &connection{conn: conn, replyTo: replyTo, arrived: make(chan struct{}, 1), allowed: window}
	c.puller, _ = conn.(transport.Puller)
	source := transport.Source{Destination: replyTo, Consumers: 1, Window: window, MaxMessageBytes: maxReplyBytes}
	if filter != "" {
		rendered, err := render(filter, conn.Broker())
		if err != nil {
			return nil, err
		}
		source.Selector = rendered
	}
	err := conn.Subscribe(ctx, source, func(burst transport.Burst) {
		c.record(burst) // before handle, so that a stop which follows the last reply still acks it
		for _, d := range burst.Deliveries {
			handle(d)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot consume replies from %s: %w", replyTo, err)
	}
	conn.Allow(window)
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

func (c *connection) record(burst transport.Burst) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range burst.Deliveries {
		// A Puller settles its deliveries only together. The request of an unreadable reply has failed, and says why.
		if d.Unreadable == nil || c.puller != nil {
			c.unacked, c.bytes = append(c.unacked, d.Tag), c.bytes+d.Size
		} else if burst.WindowFull && c.replyTo.Kind == message.TempTopic {
			c.prefetchFull = true // a transport can work around unreadable messages only on a queue
		}
	}
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// consume acks replies until the connection or ctx ends, and then closes the connection. If idle is not
// zero, it also ends when no reply has come for that long.
func (c *connection) consume(ctx context.Context, idle time.Duration) error {
	// The last acks and the close get a little longer than ctx.
	closing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(transport.CloseTimeout, cancel) })()
	defer transport.CloseWithTimeout(closing, c.conn, nil)
	if c.puller != nil {
		return c.pull(ctx, closing, c.puller, idle)
	}
	for {
		var quiet <-chan time.Time
		if idle > 0 {
			quiet = time.After(idle)
		}
		select {
		case <-c.arrived:
			if err := c.ack(closing); err != nil {
				return err
			}
		case <-c.conn.Done():
			return c.conn.Err()
		case <-quiet:
			return c.ack(closing)
		case <-ctx.Done():
			return c.ack(closing)
		}
	}
}

func (c *connection) ack(ctx context.Context) error {
	c.mu.Lock()
	tags, bytes, prefetchFull := c.unacked, c.bytes, c.prefetchFull
	c.unacked, c.bytes = nil, 0
	c.mu.Unlock()
	if prefetchFull {
		return errPrefetchFull
	}
	if len(tags) == 0 {
		return nil
	}
	if err := c.conn.Commit(ctx, transport.Work{Acks: tags, Transacted: c.puller != nil}).Err; err != nil {
		return err
	}
	c.allowed.Messages += int64(len(tags))
	c.allowed.Bytes += bytes
	c.conn.Allow(c.allowed)
	return nil
}
