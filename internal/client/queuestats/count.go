package queuestats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ErrNoQueue says that the broker has no queue of that name.
var ErrNoQueue = errors.New("there is no such queue")

// Counts are a broker's own counters for a queue.
type Counts struct {
	// Ready counts the messages that match the selector and are due, and that no consumer holds.
	Ready int64
	// Scheduled and Delivering count the messages that are not due, and those that consumers hold, of any selector.
	Scheduled, Delivering int64
	Consumers             int64
	Paused                bool
	// Reserved is set where other consumers are attached, and the queue keeps messages for particular ones.
	Reserved bool
}

// answerTimeout bounds each answer. With a selector, the broker reads the whole queue from its disk first.
const answerTimeout = 2 * time.Minute

// Count asks the broker's management about the source's queue, which does not create it. It fails where the broker
// has no provider.JSONOperations, or the user may not use it.
func Count(ctx context.Context, dial Dial, source transport.Source) (Counts, error) {
	conn, err := dial(ctx)
	if err != nil {
		return Counts{}, err
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	return count(ctx, conn, source)
}

func count(ctx context.Context, conn transport.Conn, source transport.Source) (Counts, error) {
	m, err := newManager(ctx, conn)
	if err != nil {
		return Counts{}, err
	}
	name := source.Destination.Name
	q, err := m.find(ctx, name)
	if bare, cut := strings.CutPrefix(name, conn.Broker().Management.LegacyPrefix); cut && errors.Is(err, ErrNoQueue) {
		q, err = m.find(ctx, bare)
	}
	if err != nil {
		return Counts{}, err
	}

	counts := Counts{
		Ready: max(0, q.Messages-q.Scheduled-q.Delivering), Scheduled: q.Scheduled, Delivering: q.Delivering,
		Consumers: q.Consumers, Paused: q.Paused,
	}
	if counts.Ready > 0 && source.Selector != "" {
		counts.Ready, err = call[int64](ctx, m, "queue."+q.Name, "countMessages", source.Selector)
	}
	if err == nil && counts.Ready > 0 && q.Consumers > int64(source.Consumers) {
		var groups int64
		groups, err = call[int64](ctx, m, "queue."+q.Name, "getGroupCount")
		counts.Reserved = q.Exclusive || groups > 0
	}
	return counts, err
}

// queue is a row of the answer to listQueues, in which every value is a string.
type queue struct {
	Name        string `json:"name"`
	RoutingType string `json:"routingType"`
	Messages    int64  `json:"messageCount,string"`
	Scheduled   int64  `json:"scheduledCount,string"`
	Delivering  int64  `json:"deliveringCount,string"`
	Consumers   int64  `json:"consumerCount,string"`
	Paused      bool   `json:"paused,string"`
	Exclusive   bool   `json:"exclusive,string"`
}

// find returns the queue that a consumer of the name would get: the one that the name spells out, or else the
// address's queue of the same name, or else its first that is no subscription, or else a queue of that name on any address.
func (m *manager) find(ctx context.Context, name string) (queue, error) {
	name, _, _ = strings.Cut(name, "?") // Options follow.
	address, wanted, qualified := strings.Cut(name, m.conn.Broker().Names.QueueSeparator)
	if !qualified {
		wanted = address
	}
	queues, err := m.list(ctx, "address", address)
	named := func(q queue) bool { return q.Name == wanted }
	i := slices.IndexFunc(queues, named)
	if i < 0 && !qualified {
		i = slices.IndexFunc(queues, func(q queue) bool { return q.RoutingType == "ANYCAST" })
	}
	if i < 0 && !qualified && err == nil {
		queues, err = m.list(ctx, "name", wanted)
		i = slices.IndexFunc(queues, named)
	}
	if i < 0 {
		return queue{}, cmp.Or(err, ErrNoQueue)
	}
	return queues[i], nil
}

// list gives the queues that have a value in a field.
func (m *manager) list(ctx context.Context, field, value string) ([]queue, error) {
	filter, err := json.Marshal(map[string]string{"field": field, "operation": "EQUALS", "value": value})
	if err != nil {
		return nil, err
	}
	const firstPage, pageSize = 1, 10_000
	text, err := call[string](ctx, m, "broker", "listQueues", string(filter), firstPage, pageSize)
	if err != nil {
		return nil, err
	}
	var page struct{ Data *[]queue }
	if json.Unmarshal([]byte(text), &page) != nil || page.Data == nil {
		return nil, errors.New("the broker's management gave no list of queues")
	}
	return *page.Data, nil
}

// call runs an operation. Its arguments and its result travel as JSON arrays. A failure has its reason in place of
// the result.
func call[Result any](ctx context.Context, m *manager, resource, operation string, arguments ...any) (none Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	body, err := json.Marshal(append([]any{}, arguments...))
	if err != nil {
		return none, err
	}
	request := &message.Message{
		To: message.Destination{Name: m.conn.Broker().Management.Address}, Body: message.Text(body),
		Properties: message.Map{{Key: provider.ResourceProperty, Value: resource}, {Key: provider.OperationProperty, Value: operation}},
	}
	reply, err := m.ask(ctx, request)
	if err != nil {
		return none, err
	}
	var results []Result
	if json.Unmarshal(reply.Body.Data, &results) != nil || len(results) != 1 {
		return none, fmt.Errorf("the broker's management did not carry out %s", operation)
	}
	return results[0], nil
}
