package harness

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

// QueueStats are a broker's own counters for a queue or a subscription. They
// can trail what a client has seen, so wait for a value with [Broker.WaitQueue].
type QueueStats struct {
	Name    string
	Exists  bool
	Routing string // ANYCAST for a queue, MULTICAST for a subscription
	Durable bool

	Depth        int // includes Delivering
	Delivering   int // sent to a consumer and not yet acknowledged
	Consumers    int
	Acknowledged int // since the broker started; -1 on RabbitMQ, which keeps no count
}

// Totals are a broker's counters over all its clients, other tests included.
type Totals struct {
	Active                           bool // false for a backup that stands by
	Connections, Sessions, Consumers int
}

// Queue returns a queue's counters. Asking does not create it.
func (b *Broker) Queue(t testing.TB, name string) (stats QueueStats) {
	t.Helper()
	b.admin(t, http.MethodGet, "queue", name, &stats)
	return stats
}

// WaitQueue waits until a queue's counters meet the condition, and returns them.
func (b *Broker) WaitQueue(t testing.TB, name string, condition func(QueueStats) bool) (stats QueueStats) {
	t.Helper()
	if !Poll(Timeout, func() bool { stats = b.Queue(t, name); return condition(stats) }) {
		t.Fatalf("timed out waiting on a queue, last seen as %+v", stats)
	}
	return stats
}

// WaitDepth waits until a queue holds exactly that many messages.
func (b *Broker) WaitDepth(t testing.TB, name string, depth int) {
	t.Helper()
	b.WaitQueue(t, name, func(q QueueStats) bool { return q.Depth == depth })
}

// WaitConsumers waits until a queue has exactly that many consumers.
func (b *Broker) WaitConsumers(t testing.TB, name string, consumers int) {
	t.Helper()
	b.WaitQueue(t, name, func(q QueueStats) bool { return q.Consumers == consumers })
}

// Subscriptions lists the subscriptions to a topic, given by its bare name. On
// Classic they include the consumer queues of a virtual topic.
func (b *Broker) Subscriptions(t testing.TB, topic string) (stats []QueueStats) {
	t.Helper()
	b.admin(t, http.MethodGet, "subscriptions", topic, &stats)
	return stats
}

// Totals returns the broker's overall counters.
func (b *Broker) Totals(t testing.TB) (totals Totals) {
	t.Helper()
	b.admin(t, http.MethodGet, "totals", "", &totals)
	return totals
}

// CreateQueue creates a durable queue, unless it exists.
func (b *Broker) CreateQueue(t testing.TB, name string) {
	t.Helper()
	b.admin(t, http.MethodPost, "create-queue", name, nil)
}

// NewQueue creates a queue with a new [Name], and returns the name.
func (b *Broker) NewQueue(t testing.TB) string {
	t.Helper()
	name := Name(t)
	b.CreateQueue(t, name)
	if b.Kind == RabbitMQ && !b.private {
		// Each quorum queue updates its counters ten times a second, so those of past tests would keep a core busy.
		t.Cleanup(func() { b.DeleteQueue(t, name) })
	}
	return name
}

// DeleteQueue deletes a queue with its messages, even if it has consumers.
func (b *Broker) DeleteQueue(t testing.TB, name string) {
	t.Helper()
	b.admin(t, http.MethodPost, "delete-queue", name, nil)
}

// CloseConsumers has Artemis or Classic end a queue's consumers. An AMQP client sees its
// link detached on a live connection. STOMP has no frame for that, and Classic
// drops the subscription in silence.
func (b *Broker) CloseConsumers(t testing.TB, queue string) {
	t.Helper()
	b.admin(t, http.MethodPost, "close-consumers", queue, nil)
}

// An idle connection would look like a leaked goroutine.
var adminClient = &http.Client{Timeout: Timeout, Transport: &http.Transport{DisableKeepAlives: true}}

func (b *Broker) admin(t testing.TB, method, route, name string, result any) {
	t.Helper()
	req, err := http.NewRequest(method, "http://"+address(b.port+adminOffset)+"/"+route+"?name="+url.QueryEscape(name), nil)
	require.NoError(t, err)
	res, err := adminClient.Do(req)
	require.NoError(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, res.StatusCode, "%s %s: %s", route, name, body)
	if result != nil {
		require.NoError(t, json.Unmarshal(body, result))
	}
}
