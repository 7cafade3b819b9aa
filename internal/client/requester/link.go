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
	largestReply   = 128 << 20
)

var errClogged = errors.New("replies that cannot be read have filled the consumer's prefetch")

// link is one connection, with its consumer of replies.
type link struct {
	conn    transport.Conn
	replyTo message.Destination
	arrived chan struct{}
	allowed message.Amount // belongs to consume

	mu      sync.Mutex
	unacked []transport.Tag
	bytes   int64 // of unacked
	clogged bool
}

// subscribe shows each reply to handle, on the connection's reader. The caller goes on to consume.
func subscribe(
	ctx context.Context, conn transport.Conn, replyTo message.Destination, filter string, handle func(transport.Delivery),
) (*link, error) {
	window := message.Amount{Messages: windowMessages, Bytes: windowBytes}
	l := &link{conn: conn, replyTo: replyTo, arrived: make(chan struct{}, 1), allowed: window}
	source := transport.Source{Destination: replyTo, Consumers: 1, Window: window, MaxMessageBytes: largestReply}
	if filter != "" {
		var err error
		if source.Selector, err = render(filter, conn.Broker()); err != nil {
			return nil, err
		}
	}
	err := conn.Subscribe(ctx, source, func(burst transport.Burst) {
		l.record(burst) // first, so that a stop which follows the last reply still acks it
		for _, d := range burst.Deliveries {
			handle(d)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot consume replies from %s: %w", replyTo, err)
	}
	conn.Allow(window)
	return l, nil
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

func (l *link) record(burst transport.Burst) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range burst.Deliveries {
		if d.Unreadable == nil {
			l.unacked, l.bytes = append(l.unacked, d.Tag), l.bytes+d.Size
		} else if burst.WindowFull && l.replyTo.Kind == message.TempTopic {
			l.clogged = true // a transport can work around them only on a queue
		}
	}
	select {
	case l.arrived <- struct{}{}:
	default:
	}
}

// consume acks replies until the connection or ctx ends, or none has come for idle unless that is
// zero. It then closes the connection.
func (l *link) consume(ctx context.Context, idle time.Duration) error {
	// The last acks and the goodbye get a little longer than ctx.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(transport.CloseTimeout, cancel) })()
	defer transport.CloseWithTimeout(lasting, l.conn, nil)
	for {
		var quiet <-chan time.Time
		if idle > 0 {
			quiet = time.After(idle)
		}
		select {
		case <-l.arrived:
			if err := l.ack(lasting); err != nil {
				return err
			}
		case <-l.conn.Done():
			return l.conn.Err()
		case <-quiet:
			return l.ack(lasting)
		case <-ctx.Done():
			return l.ack(lasting)
		}
	}
}

func (l *link) ack(ctx context.Context) error {
	l.mu.Lock()
	tags, bytes, clogged := l.unacked, l.bytes, l.clogged
	l.unacked, l.bytes = nil, 0
	l.mu.Unlock()
	if clogged {
		return errClogged
	}
	if len(tags) == 0 {
		return nil
	}
	if err := l.conn.Commit(ctx, transport.Work{Acks: tags}).Err; err != nil {
		return err
	}
	l.allowed.Messages += int64(len(tags))
	l.allowed.Bytes += bytes
	l.conn.Allow(l.allowed)
	return nil
}
