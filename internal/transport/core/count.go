package core

import (
	"context"
	"errors"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
)

// Count makes conn a transport.Counter, by the query that any client may make.
func (c *conn) Count(ctx context.Context, source transport.Source) (_ *transport.Count, err error) {
	var queue *wire.Queue
	text, _, _ := strings.Cut(source.Destination.Name, "?")
	switch n, s := c.nameOf(text), source.Subscription; {
	case source.Destination.Kind == message.Queue || n.qualified:
		queue, _, err = c.existingQueue(ctx, &n, true)
	case s.Durable || s.Shared:
		queue, err = c.storedAs(ctx, &source)
	default:
		return nil, errors.New("the queue of such a subscription has no name that is known")
	}
	switch {
	case errors.Is(err, errMissing) || isNotFound(err) || err == nil && !queue.Exists:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &transport.Count{Messages: queue.Messages, Consumers: int64(queue.Consumers)}, nil
}
