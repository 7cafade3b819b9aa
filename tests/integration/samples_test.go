package integration

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestSamplesOfTheDemo(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	orders, invoices := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	env := []string{"ORDERS=" + orders, "INVOICES=" + invoices, "QUEUE=" + invoices, "COUNT=200", "MODE=drain"}

	require.Zero(t, startConfig(t, "generate_orders", tg, env...).Wait())
	tg.WaitDepth(t, orders, 200)
	relay := startConfig(t, "relay", tg, env...)
	require.Zero(t, relay.Wait())
	assert.Regexp(t, "Finished draining queue://"+orders+`: 200 messages in \S+, \d+ a second`, relay.Logs())
	assert.Equal(t, 200, tg.Java(t).Count(invoices))

	printer := startConfig(t, "print_queue", tg, env...)
	require.Zero(t, printer.Wait())
	assert.Equal(t, 200, strings.Count(printer.Stdout(), `{"body":{"order":`))
	assert.Contains(t, printer.Stdout(), `{"order":7,"total":60}`)
	tg.WaitDepth(t, invoices, 0)
}

func TestSampleReplaysWhatTheRelayDeadLettered(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	orders, dead, other := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	bad := harness.Message{Text: `{ "id": 1 }`, CorrelationID: "order-1", Properties: map[string]harness.Value{"shard": harness.Short(3)}}
	first := tg.Java(t).Send(orders, bad)[0]
	relay := func() {
		require.Zero(t, startConfig(t, "relay", tg, "ORDERS="+orders, "DEAD_ORDERS="+dead, "MODE=drain").Wait())
	}
	relay()
	require.Zero(t, startConfig(t, "replay_dead_letters", tg, "DEAD_ORDERS="+dead).Wait())
	relay() // The message fails again, now under another id.
	bad.Properties["replayed_message_id"] = harness.String(first)
	tg.Java(t).Send(dead, harness.Text("of no origin"))
	tg.WaitDepth(t, dead, 2)

	require.Zero(t, startConfig(t, "replay_dead_letters", tg, "DEAD_ORDERS="+dead, "ORDERS="+other).Wait())
	got := tg.Java(t).ReceiveOne(orders)
	assert.Equal(t, bad, harness.Message{Text: got.Text, CorrelationID: got.CorrelationID, Properties: got.Properties})
	assert.Equal(t, "of no origin", tg.Java(t).ReceiveOne(other).Text)
	tg.WaitDepth(t, dead, 0)
}

func TestSampleWritesOnlyValidOrdersToAFile(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	orders, invalid, file := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), filepath.Join(t.TempDir(), "orders.jsonl")
	const first, second, bad = `{"id":1,"price":2,"quantity":3}`, `{"id":3,"price":2,"quantity":1}`, `{"id":2,"quantity":3}`
	tg.Java(t).Send(orders, harness.Text(first), harness.Text(bad), harness.Text(second))

	require.Zero(t, startConfig(t, "queue_to_file", tg, "ORDERS="+orders, "INVALID_ORDERS="+invalid, "ORDERS_FILE="+file, "MODE=drain").Wait())
	assert.ElementsMatch(t, []string{first, second}, strings.Fields(readText(t, file)))
	got := tg.Java(t).ReceiveOne(invalid)
	assert.Equal(t, bad, got.Text)
	assert.Contains(t, got.Properties["invalid_because"].Text, "price")
	tg.WaitDepth(t, orders, 0)
}

func TestSamplePostsUntilTheServiceAccepts(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	orders := tidyQueue(t, tg.Broker)
	replayed := harness.Message{Text: "b", Properties: map[string]harness.Value{"replayed_message_id": harness.String("ID:first")}}
	ids := tg.Java(t).Using(harness.QpidJMS).Send(orders, harness.Text("a"), replayed)
	var mu sync.Mutex
	posts := map[string][]string{}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		key := r.Header.Get("Idempotency-Key")
		mu.Lock()
		defer mu.Unlock()
		if posts[key] = append(posts[key], string(body)); string(body) == "a" && len(posts[key]) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(service.Close)

	startConfig(t, "queue_to_http", tg, "ORDERS="+orders, "SERVICE_URL="+service.URL)
	tg.WaitQueue(t, orders, func(q harness.QueueStats) bool { return q.Acknowledged == 2 })
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, map[string][]string{ids[0]: {"a", "a"}, "ID:first": {"b"}}, posts)
}

func TestSampleSendsEachPostToAQueue(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	orders, addr := tidyQueue(t, tg.Broker), harness.FreeAddr(t)
	startConfig(t, "http_to_queue", tg, "ORDERS="+orders, "HTTP_ADDRESS="+addr).WaitLog("Sending to")

	header := http.Header{"X-Request-Id": {"7"}, "Authorization": {"Bearer example"}, "Traceparent": {javaParent}}
	harness.Eventually(t, "the post to be accepted", func() bool {
		status, _ := tryHTTP(t, http.MethodPost, "http://"+addr+"/orders", `{"id":7}`, header)
		return status == http.StatusOK
	})
	got := tg.Java(t).ReceiveOne(orders)
	assert.Equal(t, `{"id":7}`, got.Text)
	assert.Equal(t, "7", got.CorrelationID)
	assert.Equal(t, map[string]harness.Value{"traceparent": harness.String(javaParent)}, got.Properties)
}

func TestSampleBridgesArtemisOverAMQPToClassicOverSTOMP(t *testing.T) {
	t.Parallel()
	from, to := harness.Shared(t, harness.Artemis).Over(harness.AMQP), harness.Shared(t, harness.Classic).Over(harness.STOMP)
	source, dead, target := tidyQueue(t, from.Broker), tidyQueue(t, from.Broker), tidyQueue(t, to.Broker)
	ids := from.Java(t).Using(harness.QpidJMS).Send(source,
		harness.Message{Text: `{ "id": 7 }`, CorrelationID: "7", Properties: map[string]harness.Value{"region": harness.String("eu")}},
		harness.Message{Body: harness.MapBody, Map: map[string]harness.Value{"id": harness.Int(8)}})

	require.Zero(t, startConfig(t, "bridge", from,
		"ORDERS="+source, "DEAD_ORDERS="+dead, "TARGET_URL="+to.URL(), "TARGET_QUEUE="+target, "MODE=drain").Wait())
	got := to.Java(t).ReceiveOne(target)
	assert.Equal(t, `{ "id": 7 }`, got.Text)
	assert.Equal(t, "7", got.CorrelationID)
	assert.Equal(t, map[string]harness.Value{"region": harness.String("eu"), "origin_id": harness.String(ids[0])}, got.Properties)
	assert.Equal(t, harness.MapBody, from.Java(t).ReceiveOne(dead).Body)
	from.WaitDepth(t, source, 0)
}
