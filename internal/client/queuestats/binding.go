package queuestats

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Binding is what fills a queue.
type Binding struct{ Address, Filter string }

// BindingOf asks a broker with provider.JSONOperations about the queue of exactly that name. It may fail with ErrNoQueue.
func BindingOf(ctx context.Context, dial Dial, name string) (b Binding, err error) {
	conn, err := dial(ctx)
	if err != nil {
		return b, err
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	m, err := newManager(ctx, conn)
	if err != nil {
		return b, err
	}
	queues, err := m.list(ctx, "name", name)
	if err != nil {
		return b, err
	}
	if len(queues) == 0 {
		return b, ErrNoQueue
	}
	// For a queue with no filter, the answer to getFilter could not be told from a failure.
	if b.Address, err = call[string](ctx, m, "queue."+name, "getAddress"); err == nil && queues[0].Filter != "" {
		b.Filter, err = call[string](ctx, m, "queue."+name, "getFilter")
	}
	return b, err
}
