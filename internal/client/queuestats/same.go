package queuestats

import (
	"context"
	"errors"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// SameBroker reports whether two connections have their queues in common, which no comparison of URLs can tell. It makes
// a temporary queue through one, which must not have subscribed, and looks whether the other can send to that.
func SameBroker(ctx context.Context, one, other transport.Conn) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, counterTimeout)
	defer cancel()
	m, err := newManager(ctx, one)
	if err != nil {
		return false, err
	}
	const fromOther = "other"
	send := func(conn transport.Conn, text string) error {
		// A broker that creates a queue of any name would otherwise keep the message for ever.
		expires := time.Now().Add(time.Hour).UnixMilli()
		probe := &message.Message{To: m.replyTo, Body: message.Text([]byte(text)), Priority: message.DefaultPriority, Expiration: expires}
		return conn.Commit(ctx, transport.Work{Sends: []*message.Message{probe}}).Err
	}
	if err := send(other, fromOther); errors.As(err, new(transport.Refusals)) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// Some brokers accept what they cannot route. A second message then comes first, so there is no need to wait.
	if err := send(one, "own"); err != nil {
		return false, err
	}
	first, err := m.next(ctx)
	return err == nil && string(first.Body.Data) != "own", err
}
