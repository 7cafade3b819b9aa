package queuestats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ErrNoQueue says that the broker has no queue of that name.
var ErrNoQueue = errors.New("there is no such queue")

// answerTimeout bounds each answer. With a selector, the broker reads the whole queue from its disk first.
const answerTimeout = 2 * time.Minute

// byOperations asks a management that has provider.JSONOperations. So many of the queue's consumers are the caller's own.
func byOperations(ctx context.Context, conn transport.Conn, source transport.Source, own int64) (Depth, error) {
	m, err := newManager(ctx, conn)
	if err != nil {
		return Depth{}, err
	}
	q, err := m.queueOf(ctx, source)
	if err != nil {
		return Depth{}, err
	}
	count := func(operation string, arguments ...any) (n int64) {
		if err == nil {
			n, err = call[int64](ctx, m, "queue."+q.Name, operation, arguments...)
		}
		return n
	}

	ready, held := max(0, q.Messages-q.Scheduled-q.Delivering), q.Delivering
	d := Depth{Held: &held, Scheduled: &q.Scheduled, Consumers: &q.Consumers, Paused: q.Paused}
	if source.Selector != "" && source.Destination.Kind == message.Queue { // A subscription has only what its selector matches.
		d.Scheduled, d.Unsorted.Scheduled = nil, q.Scheduled
		if ready > 0 {
			ready = count("countMessages", source.Selector)
		}
		if held > 0 {
			held = count("countDeliveringMessages", source.Selector)
		}
	}
	d.Messages = ready + held
	d.Reserved = ready > 0 && q.Consumers > own && (q.Exclusive || count("getGroupCount") > 0)
	return d, err
}

// queueOf finds the queue that a consumer of the source reads.
func (m *manager) queueOf(ctx context.Context, source transport.Source) (queue, error) {
	name := source.Destination.Name
	find := m.find
	if source.Destination.Kind == message.Topic {
		find = func(ctx context.Context, topic string) (queue, error) {
			return m.findSubscription(ctx, topic, source.Subscription)
		}
	}
	q, err := find(ctx, name)
	if bare, cut := strings.CutPrefix(name, m.conn.Broker().Management.LegacyPrefix); cut && errors.Is(err, ErrNoQueue) {
		q, err = find(ctx, bare)
	}
	return q, err
}

// findSubscription returns the queue of a subscription that has a consumer.
func (m *manager) findSubscription(ctx context.Context, topic string, s transport.Subscription) (queue, error) {
	queues, err := m.list(ctx, "address", topic)
	if queues = spelling(queues, s); len(queues) != 1 {
		return queue{}, cmp.Or(err, errors.New("its management does not show which queue is the subscription's"))
	}
	return queues[0], nil
}

// spelling gives the queues in use that may be the subscription's. Each protocol spells the name in its own way: a note
// such as ":global" may follow, and a backslash may come before each dot. The client id comes first. Any prefix will do
// if no queue has the one that we know, since a vendor's client may have an id of its own.
func spelling(queues []queue, s transport.Subscription) (found []queue) {
	plain := func(name string) string { return strings.ReplaceAll(name, `\`, "") }
	exact := "^"
	if s.ClientID != "" {
		exact += regexp.QuoteMeta(plain(s.ClientID) + ".")
	}
	for _, prefix := range []string{exact, `(^|\.)`} {
		pattern := regexp.MustCompile(prefix + regexp.QuoteMeta(plain(s.Name)) + `(:shared-volatile)?(:global)?$`)
		found = slices.DeleteFunc(slices.Clone(queues), func(q queue) bool { return q.Consumers == 0 || !pattern.MatchString(plain(q.Name)) })
		if len(found) > 0 {
			break
		}
	}
	return found
}

// queue is a row of the answer to listQueues, in which every value is a string.
type queue struct {
	Name        string `json:"name"`
	RoutingType string `json:"routingType"`
	Filter      string `json:"filter"`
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
