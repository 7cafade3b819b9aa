package queuestats

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var errNoManagement = errors.New("it has no counters that this protocol can ask for")

// counterTimeout bounds the wait for counters that the broker has at hand.
const counterTimeout = 10 * time.Second

var (
	errNoPermission = errors.New("its management refused the request, as it does for a user without the manage permission")
	errNoPlugin     = errors.New("its statisticsBrokerPlugin is off")
)

// counters asks the broker's management, in whichever form it has. It reports whether they apply the selector.
func (q *Question) counters(ctx context.Context, conn transport.Conn, source transport.Source) (d Depth, selective bool, err error) {
	broker, queue := conn.Broker(), source.Destination
	management, subscription := broker.Management, source.Subscription
	if management.SharedQueue != nil && subscription.Global && subscription.Durable {
		queue, selective = message.Destination{Name: management.SharedQueue(subscription.Name)}, true
	}
	brief, cancel := context.WithTimeout(ctx, counterTimeout)
	defer cancel()
	switch form := management.Form; {
	case q.Refusal != nil:
		err = q.Refusal
	case queue.Lookup:
		err = errors.New("no management knows a name in JNDI")
	case form == provider.JSONOperations:
		selective = true
		if d, err = byOperations(ctx, conn, source, q.Own); errors.As(err, new(transport.Refusals)) {
			err = errNoPermission // The broker's own words for this are of no help.
		}
	case queue.Kind != message.Queue:
		err = errors.New("its management does not show which queue is the subscription's")
	case form == provider.ManagementNode:
		d, err = byNode(brief, conn, queue)
	case form == provider.StatisticsPlugin:
		d, err = byPlugin(brief, conn, queue)
	case form == provider.HTTPOverAMQP:
		d, err = byHTTP(brief, conn, queue)
	default:
		err = errNoManagement
	}
	if errors.Is(err, errNoPermission) || errors.Is(err, errNoPlugin) {
		q.Refusal = err
	}
	if counter, able := conn.(transport.Counter); able && errors.Is(err, errNoPermission) {
		d, err = byCounter(brief, counter, source)
		if selective = true; errors.Is(err, errNoPermission) {
			return Depth{Exists: d.Exists}, false, err
		}
	}
	if err != nil {
		return Depth{}, false, err
	}
	d.Broker, d.Exists = broker, true
	if d.Held == nil && (d.Consumers == nil || *d.Consumers > q.Own) {
		d.Unseen = broker.Provider.Title + " does not count those, and the queue has other consumers"
	}
	return d, selective, nil
}

// byCounter stands in for a management that has refused. It cannot tell held or scheduled messages from the rest, so it
// answers only for a queue that is empty or missing.
func byCounter(ctx context.Context, counter transport.Counter, source transport.Source) (Depth, error) {
	switch count, err := counter.Count(ctx, source); {
	case err != nil:
		return Depth{}, errNoPermission
	case count == nil:
		return Depth{}, ErrNoQueue
	case count.Messages > 0:
		return Depth{Exists: true}, errNoPermission
	default:
		return Depth{Held: new(int64), Scheduled: new(int64), Consumers: &count.Consumers}, nil
	}
}

// pathEscapes keeps a name from being read as a path of several parts.
var pathEscapes = strings.NewReplacer(`\`, `\\`, "/", `\/`)

func byNode(ctx context.Context, conn transport.Conn, queue message.Destination) (Depth, error) {
	m, err := newManager(ctx, conn)
	if err != nil {
		return Depth{}, err
	}
	status, reply, err := m.askNode(ctx, queue, "getStatistics")
	if err != nil {
		return Depth{}, err
	}
	entry, _ := reply.(message.Map)
	return fromEntry(status, entry, "queueDepthMessages", "unacknowledgedMessages", "consumerCount")
}

// askNode runs an operation on a queue, at a provider.ManagementNode. It gives the reply's status and its body.
func (m *manager) askNode(ctx context.Context, queue message.Destination, operation string, arguments ...message.Entry) (string, message.Value, error) {
	management := m.conn.Broker().Management
	reply, err := m.ask(ctx, &message.Message{
		To: message.Destination{Name: management.Address}, Body: message.Text(nil),
		Properties: append(message.Map{
			{Key: "type", Value: management.QueueType}, {Key: "operation", Value: operation},
			{Key: "index", Value: "object-path"}, {Key: "key", Value: pathEscapes.Replace(queue.Name)},
		}, arguments...),
	})
	if err != nil {
		return "", nil, err
	}
	status, _ := reply.Properties.Get("statusCode")
	return fmt.Sprint(status), reply.Body.Value, nil
}

func byHTTP(ctx context.Context, conn transport.Conn, queue message.Destination) (Depth, error) {
	describer, able := conn.(transport.Describer)
	if !able {
		return Depth{}, errNoManagement
	}
	status, entry, err := describer.Describe(ctx, queue)
	if err != nil {
		return Depth{}, err
	}
	return fromEntry(status, entry, "message_count", "", "consumer_count")
}

// byPlugin sends its request to a temporary topic, whose name the plugin reads like any other. A broker without the
// plugin then refuses it at once. It would make a queue of any other name, and keep the request there.
func byPlugin(ctx context.Context, conn transport.Conn, queue message.Destination) (Depth, error) {
	m, err := newManager(ctx, conn)
	if err != nil {
		return Depth{}, err
	}
	// The plugin answers once for each queue that the name matches. This ending asks for an empty reply after those.
	prefix := conn.Broker().Management.Address
	to := message.Destination{Kind: message.TempTopic, Name: prefix + queue.String() + prefix + ".List.End.With.Null"}
	reply, err := m.ask(ctx, &message.Message{To: to, Body: message.Text(nil)})
	if refusals, refused := errors.AsType[transport.Refusals](err); refused && refusals[0].NotFound {
		return Depth{}, errNoPlugin
	}
	total, found := Depth{Held: new(int64), Consumers: new(int64)}, false
	for ; err == nil; reply, err = m.next(ctx) {
		entry, _ := reply.Body.Value.(message.Map)
		size, held, consumers := number(entry, "size"), number(entry, "inflightCount"), number(entry, "consumerCount")
		if size == nil || held == nil || consumers == nil {
			break
		}
		found, total.Messages = true, total.Messages+*size
		*total.Held += max(0, min(*held, *size)) // That counter also counts what browsers hold.
		*total.Consumers += *consumers
	}
	if err == nil && !found {
		err = ErrNoQueue
	}
	return total, err
}

// fromEntry reads a reply that has a status of HTTP's, and a map with the counters under these keys.
func fromEntry(status string, entry message.Map, messages, held, consumers string) (Depth, error) {
	n := number(entry, messages)
	switch {
	case status == "404":
		return Depth{}, ErrNoQueue
	case status != "200" || n == nil:
		return Depth{}, fmt.Errorf("its management gave no counters, with status %.10q", status)
	}
	return Depth{Messages: *n, Held: number(entry, held), Consumers: number(entry, consumers)}, nil
}

// number gives the whole number under a key, of whichever width, or nil.
func number(entry message.Map, key string) *int64 {
	value, _ := entry.Get(key)
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return new(v.Int())
	case v.CanUint():
		return new(int64(v.Uint()))
	}
	return nil
}
