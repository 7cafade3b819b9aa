package integration

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests run the config with which each guide opens. Only its addresses and names are changed.

const guideOrder = `{"id":7,"price":20,"quantity":3}`

// A guide has queues of its own in place of the manual's orders and orders.dead.
type guide struct {
	harness.Target
	t            *testing.T
	orders, dead string
}

func newGuide(t *testing.T) guide {
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	return guide{tg, t, tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)}
}

// firstBlock returns a page's first code block in a language.
func firstBlock(t *testing.T, page, language string) string {
	match := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)
	require.NotNil(t, match, "no %s block", language)
	return match[1]
}

// run starts a page's first config, given pairs of a text that it must hold and that text's replacement.
func (g guide) run(page string, pairs ...string) *harness.Process {
	config := firstBlock(g.t, readText(g.t, harness.Root(), page), "yaml")
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(g.t, config, pairs[i])
	}
	pairs = append(pairs, "amqp://localhost:5672", g.URL(), "destination: orders", "destination: "+g.orders, "orders.dead", g.dead)
	config = strings.NewReplacer(pairs...).Replace(config)
	require.NotContains(g.t, config, "localhost", "the config must reach only the test's servers")
	return harness.Run(g.t, config)
}

// send has Java send messages, and waits until the pipeline has taken them off the queue.
func (g guide) send(messages ...harness.Message) (ids []string) {
	ids = g.Java(g.t).Using(harness.QpidJMS).Send(g.orders, messages...)
	g.WaitQueue(g.t, g.orders, func(q harness.QueueStats) bool { return q.Acknowledged == len(messages) })
	return ids
}

func TestGuideToGettingStarted(t *testing.T) {
	t.Parallel()
	g := newGuide(t)
	invoices := tidyQueue(t, g.Broker)
	g.run("docs/get-started.md", "destination: invoices", "destination: "+invoices)
	g.send(harness.Text("no order"), harness.Text(guideOrder))
	assert.JSONEq(t, `{"order":7,"total":60}`, g.Java(t).ReceiveOne(invoices).Text)
	assert.Equal(t, "no order", g.Java(t).ReceiveOne(g.dead).Text)
}

func TestGuidesToADatabase(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, page, dsn string }{
		{harness.SQLite, "README.md", "orders.db"},
		{harness.Postgres, "docs/sql.md", "postgres://postgres@localhost:5432/postgres"},
	} {
		t.Run(c.kind, func(t *testing.T) {
			t.Parallel()
			g, db := newGuide(t), harness.NewDatabase(t, c.kind)
			g.run(c.page, "dsn: "+c.dsn, fmt.Sprintf("dsn: %q", db.DSN()))
			g.send(harness.Text(guideOrder))
			assert.Equal(t, []int{7}, db.Numbers("SELECT id FROM orders WHERE price = 20"))
		})
	}
}

func TestGuideToKafka(t *testing.T) {
	t.Parallel()
	g, k, topic := newGuide(t), harness.SharedKafka(t), harness.Name(t)
	g.run("docs/kafka.md", "localhost:9092", k.Addr(), "topic: orders", "topic: "+topic)
	g.send(harness.Message{Text: guideOrder, GroupID: "ada"})
	records := k.Records(t, topic)
	require.Len(t, records, 1)
	assert.Equal(t, "ada", string(records[0].Key))
	assert.JSONEq(t, guideOrder, string(records[0].Value))
}

func TestGuideToALake(t *testing.T) {
	t.Parallel()
	g, s3, directory := newGuide(t), harness.SharedS3(t), harness.Name(t)
	// The period is shortened too, so as not to wait for it.
	g.run("docs/lake.md", "localhost:9000", s3.Addr(), "path: orders", "path: "+directory, "period: 30s", "period: 10ms")
	ids := g.send(harness.Text(guideOrder))
	objects := s3.Objects(t, directory)
	require.Len(t, objects, 1)
	for _, object := range objects {
		unzipped, err := gzip.NewReader(bytes.NewReader(object))
		require.NoError(t, err)
		line, err := io.ReadAll(unzipped)
		require.NoError(t, err)
		assert.JSONEq(t, fmt.Sprintf(`{"id":7,"price":20,"quantity":3,"message_id":%q}`, ids[0]), string(line))
	}
}

func TestGuideToCallingAnAPI(t *testing.T) {
	t.Parallel()
	g, keys := newGuide(t), make(chan string, 100)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != guideOrder {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		keys <- r.Header.Get("Idempotency-Key")
	}))
	t.Cleanup(service.Close)
	g.run("docs/call-an-api.md", "http://localhost:8080", service.URL)
	ids := g.send(harness.Text("no order"), harness.Text(guideOrder))
	require.Len(t, keys, 1)
	assert.Equal(t, ids[1], <-keys)
	assert.Equal(t, harness.String("permanent_errors"), g.Java(t).ReceiveOne(g.dead).Properties["dead_letter_rule"])
}

func TestGuideToKeepingOrder(t *testing.T) {
	t.Parallel()
	g := newGuide(t)
	service := harness.NewService(t, func(p harness.Post) int {
		if p.Has(0) && p.Try <= 2 {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	g.run("docs/order.md", "http://localhost:8080", service.URL)
	g.send(harness.Message{Text: "0", GroupID: "ada"}, harness.Message{Text: "1", GroupID: "ada"}, harness.Message{Text: "2", GroupID: "ada"})
	assert.Equal(t, []int{0, 1, 2}, service.Accepted())
}

func TestGuideToRequestAndReply(t *testing.T) {
	t.Parallel()
	g := newGuide(t)
	g.run("docs/request-reply.md", "destination: hello", "destination: "+g.orders)
	_, replies := g.Java(t).Request(g.orders, harness.TempQueue, harness.Text("Ada"))
	assert.Equal(t, []string{"Hello, Ada"}, harness.Texts(replies))
}

func TestGuideToMovingBetweenBrokers(t *testing.T) {
	t.Parallel()
	g, classic := newGuide(t), harness.Shared(t, harness.Classic).Over(harness.AMQP)
	classic.CreateQueue(t, g.orders)
	t.Cleanup(func() { classic.DeleteQueue(t, g.orders) })
	classic.Java(t).Send(g.orders, harness.Message{Text: guideOrder, CorrelationID: "order-7"})
	state := harness.Name(t)
	mustInit(t, "output: { "+tokenOutput(urlField(g.URL()), g.orders, state)+" }")
	g.run("docs/bridge.md", "amqp://localhost:5690", classic.URL(), "orders.state", state)
	got := g.Java(t).ReceiveOne(g.orders)
	assert.JSONEq(t, guideOrder, got.Text)
	assert.Equal(t, "order-7", got.CorrelationID)
	classic.WaitDepth(t, g.orders, 0)
}

func TestGuideToTopics(t *testing.T) {
	t.Parallel()
	g, topic := newGuide(t), "topic://"+harness.Name(t)
	p := g.run("docs/topics.md", "topic://prices", topic)
	p.WaitLog("Receiving from")
	g.Java(t).Send(topic, harness.Text("a price"))
	p.WaitLog("a price")
}

func TestGuideToAVendorsClient(t *testing.T) {
	t.Parallel()
	g, classic, invoices := newGuide(t), harness.SharedProvider(t, harness.Classic5Provider), harness.Name(t)
	classic.Java(t).Send(g.orders, harness.Text(guideOrder))
	g.run("docs/vendor-client.md", "./lib", harness.LibDir(t, classic.Classpath(t)), "localhost:61616", classic.Addr(),
		"destination: invoices", "destination: "+invoices)
	assert.JSONEq(t, guideOrder, classic.Java(t).ReceiveOne(invoices).Text)
	classic.WaitDepth(t, g.orders, 0)
}
