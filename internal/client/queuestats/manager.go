package queuestats

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// manager sends requests to a broker's management, one at a time.
type manager struct {
	conn    transport.Conn
	stream  *transport.Stream
	replyTo message.Destination
	replies chan *message.Message
}

// maxReplies is how many replies may wait to be read. One request gets several only if it names several queues.
const maxReplies = 10_000

func newManager(ctx context.Context, conn transport.Conn) (*manager, error) {
	replyTo, err := conn.TempQueue(ctx)
	if err != nil {
		return nil, err
	}
	m := &manager{conn: conn, replyTo: replyTo, replies: make(chan *message.Message, maxReplies)}
	source := transport.Source{Destination: replyTo, Consumers: 1, Window: wide, MaxMessageBytes: 16 << 20}
	m.stream, err = transport.Receive(ctx, conn, source, func(burst transport.Burst) {
		for _, d := range burst.Deliveries {
			select {
			case m.replies <- d.Message:
			default: // The handler must not block.
			}
		}
	})
	return m, err
}

// ask sends a request, and waits for its first reply.
func (m *manager) ask(ctx context.Context, request *message.Message) (*message.Message, error) {
	request.ReplyTo, request.Priority = m.replyTo, message.DefaultPriority
	if err := m.conn.Commit(ctx, transport.Work{Sends: []*message.Message{request}}).Err; err != nil {
		return nil, err
	}
	return m.next(ctx)
}

// next waits for a reply.
func (m *manager) next(ctx context.Context) (*message.Message, error) {
	for len(m.replies) == 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if _, err := m.stream.Wait(ctx, 0); err != nil {
			return nil, err
		}
	}
	return <-m.replies, nil
}
