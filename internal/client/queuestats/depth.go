package queuestats

import (
	"context"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ErrUncountable says that a broker which has answered can neither count a queue nor browse it.
var ErrUncountable = errors.New("cannot count the queue")

// Depth is how much a queue holds. A count that is nil is not known.
type Depth struct {
	Broker transport.Broker
	// Messages counts those that are due and match the selector. It includes the ones that Held counts.
	Messages                   int64
	Held, Scheduled, Consumers *int64

	// Browsed, unless it is empty, says why Messages is only a count of what a browser was shown.
	Browsed string
	// Partial is set where that browse was cut short, or may have been.
	Partial bool
	// Exists is set where the queue is known to exist.
	Exists bool
}

// Filter is a selector that the broker does not apply.
type Filter func(*message.Message) bool

// Question asks for the depth of a queue.
type Question struct {
	Dial Dial
	// Plan gives the source to ask this broker about, and the filter that it needs, if any.
	Plan func(transport.Broker) (transport.Source, Filter, error)
	// Enough ends a browse that has been shown so much. A zero field sets no limit.
	Enough message.Amount
	// Progress, if set, is told how many messages a browse has counted. It must not block.
	Progress func(messages int64)
}

// Depth asks the broker's management, and failing that browses. A queue that the management does not know gives
// ErrNoQueue, and is left uncreated.
func (q Question) Depth(ctx context.Context) (Depth, error) {
	conn, err := q.Dial(ctx)
	if err != nil {
		return Depth{}, err
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	broker := conn.Broker()
	source, filter, err := q.Plan(broker)
	if err != nil {
		return Depth{}, err
	}

	d, selective, why := readCounters(ctx, conn, source)
	d.Broker, d.Exists = broker, why == nil
	switch {
	case errors.Is(why, ErrNoQueue), ctx.Err() != nil:
		return Depth{}, errors.Join(ctx.Err(), why)
	case why == nil && filter == nil && (selective || source.Selector == ""):
		return d, nil
	case why == nil:
		why = errors.New("its counters take no selector")
	}
	d = Depth{Broker: broker, Exists: d.Exists}
	if !broker.Browses || broker.Contradicted {
		return d, fmt.Errorf("%w: %s cannot browse, and %w", ErrUncountable, broker, why)
	}
	if broker.Management.Form != provider.NoManagement { // The question has used up this connection's one subscription.
		if conn, err = q.Dial(ctx); err != nil {
			return Depth{}, err
		}
		defer transport.CloseWithTimeout(ctx, conn, nil)
	}
	listed, err := browse(ctx, conn, source, filter, q.enough)
	d.Messages, d.Browsed, d.Exists = listed.selected, why.Error(), d.Exists || listed.all.Messages > 0
	d.Partial = q.enough(listed) ||
		broker.BrowsesByPage && (broker.Paging.MayFill(listed.all) || listed.all.Messages == broker.Paging.BrowseMessages)
	return d, err
}

func (q Question) enough(listed listing) bool {
	if q.Progress != nil {
		q.Progress(listed.selected)
	}
	return q.Enough.Messages > 0 && listed.selected >= q.Enough.Messages || q.Enough.Bytes > 0 && listed.all.Bytes >= q.Enough.Bytes
}
