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
	// Unseen, unless it is empty, says why consumers may hold messages that Messages leaves out.
	Unseen string
	// Unscheduled, unless it is empty, says why messages may be scheduled that Scheduled leaves out.
	Unscheduled string
	// Unsorted counts the messages of which the broker cannot say whether they match the selector.
	Unsorted struct{ Held, Scheduled int64 }
	// Paused is set where the queue delivers to nobody, and Reserved where it keeps messages for other consumers.
	Paused, Reserved bool

	// Browsed, unless it is empty, says why Messages is only a count of what a browser was shown.
	Browsed string
	// Partial, unless it is empty, says why that browse was cut short, or may have been.
	Partial string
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
	// Own is how many of the queue's consumers are the caller's.
	Own int64
	// Enough ends a browse that has been shown so much. A zero field sets no limit.
	Enough message.Amount
	// Progress, if set, is told how many messages a browse has counted. It must not block.
	Progress func(messages int64)
	// Refusal, if set, is what the management has answered before. It may log each refusal, so it is not asked again.
	Refusal error
}

// About gives the question about a source that has been fitted to its broker already.
func About(dial Dial, source transport.Source) Question {
	return Question{Dial: dial, Plan: func(transport.Broker) (transport.Source, Filter, error) { return source, nil, nil }}
}

// Depth asks the broker's management, and failing that browses. A queue that the management does not know gives
// ErrNoQueue, and is left uncreated.
func (q *Question) Depth(ctx context.Context) (Depth, error) {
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

	unused := q.Refusal != nil || broker.Management.Form == provider.NoManagement
	counted, selective, why := q.counters(ctx, conn, source)
	switch {
	case errors.Is(why, ErrNoQueue), ctx.Err() != nil:
		return Depth{}, errors.Join(ctx.Err(), why)
	case why == nil && (counted.Messages == 0 || filter == nil && (selective || source.Selector == "")):
		return counted, nil
	case why == nil:
		why = errors.New("its counters take no selector")
	}
	d := Depth{Broker: broker, Exists: counted.Exists, Browsed: why.Error()}
	if !broker.Browses || broker.Contradicted || source.Destination.Kind != message.Queue {
		return Depth{Broker: broker}, fmt.Errorf("%w: %s cannot browse it, and %w", ErrUncountable, broker, why)
	}
	switch {
	case broker.BrowsesHeld:
	case counted.Held == nil:
		d.Unseen = fmt.Sprintf("%s leaves those out of a browse, and %s", broker.Provider.Title, why)
	case *counted.Held > 0:
		d.Unseen = fmt.Sprintf("%s cannot say which of the %d that they hold match the selector", broker.Provider.Title, *counted.Held)
		d.Unsorted.Held = *counted.Held
	}

	// A connection has one subscription, which the question has used up.
	if !unused {
		transport.CloseWithTimeout(ctx, conn, nil)
		conn = nil
	}
	err = q.browse(ctx, conn, source, filter, &d)
	return d, err
}

// Counters is Depth for a caller that wants no browse. It fails where the management cannot be asked, and applies no selector.
func (q *Question) Counters(ctx context.Context) (Depth, error) {
	d, _, err := q.dialCounters(ctx, false)
	return d, err
}

// Matching counts the messages that match the source's selector. It gives 0 where the management cannot tell.
func (q *Question) Matching(ctx context.Context) int64 {
	if d, selective, err := q.dialCounters(ctx, true); selective && err == nil {
		return d.Messages
	}
	return 0
}

func (q *Question) dialCounters(ctx context.Context, withSelector bool) (_ Depth, selective bool, err error) {
	if q.Refusal != nil {
		return Depth{}, false, q.Refusal
	}
	conn, err := q.Dial(ctx)
	if err != nil {
		return Depth{}, false, err
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	source, _, err := q.Plan(conn.Broker())
	if err != nil {
		return Depth{}, false, err
	}
	if !withSelector {
		source.Selector = ""
	}
	return q.counters(ctx, conn, source)
}

// Count is Counters for a single question about a source.
func Count(ctx context.Context, dial Dial, source transport.Source) (Depth, error) {
	q := About(dial, source)
	return q.Counters(ctx)
}

// browse counts into d, on a connection that has not subscribed yet, or with nil on a new one.
func (q *Question) browse(ctx context.Context, conn transport.Conn, source transport.Source, filter Filter, d *Depth) error {
	list := func(source transport.Source, enough func(listing) bool) (_ listing, err error) {
		if conn == nil {
			if conn, err = q.Dial(ctx); err != nil {
				return listing{}, err
			}
		}
		listed, err := browse(ctx, conn, source, filter, enough)
		transport.CloseWithTimeout(ctx, conn, nil)
		conn, d.Exists = nil, d.Exists || listed.all.Messages > 0
		switch {
		case err != nil || d.Partial != "":
		case enough(listed) && (!d.Broker.BrowsesByPage || !d.Broker.Paging.MayFill(listed.all.Amount)):
			d.Partial = fmt.Sprintf("the count was stopped after %d messages", listed.all.Messages)
		case d.Broker.BrowsesByPage && source.Selector == "":
			d.Partial = CutShort(ctx, q.Dial, d.Broker, source.Destination, listed.all)
		}
		return listed, err
	}
	if d.Broker.BrowsesByPage && source.Selector != "" {
		// A selector would end the browse at the first page without a match. A browse without one makes the broker page
		// the queue in, which also brings a consumer the messages that were hidden from it.
		listed, err := list(transport.Source{Destination: source.Destination}, func(l listing) bool { return d.Broker.Paging.MayFill(l.all.Amount) })
		if err != nil || listed.all.Messages == 0 {
			return err
		}
	}
	listed, err := list(source, q.enough)
	d.Messages = listed.selected
	return err
}

func (q *Question) enough(listed listing) bool {
	if q.Progress != nil {
		q.Progress(listed.selected)
	}
	return q.Enough.Messages > 0 && listed.selected >= q.Enough.Messages || q.Enough.Bytes > 0 && listed.all.Bytes >= q.Enough.Bytes
}
