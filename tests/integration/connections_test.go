package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestConnectionsShareADrain(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		const n = 600
		in := backlog(t, tg, n)
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, connections: 3, mode: drain, batching: { count: 10 } } }
pipeline: { processors: [ mapping: 'root = "epoch %%v".format(@jms_epoch)' ] }
output: { reject_errored: { stdout: {} } }`, at(tg.URL(), in)))
		require.Zero(t, p.Wait())

		tg.WaitDepth(t, in, 0)
		sizes := map[string]int{}
		for _, line := range linesWith(p.Printed(), "epoch ") {
			sizes[line]++
			require.LessOrEqual(t, sizes[line], 10, "two connections gave an epoch the same number")
		}
		assert.Len(t, linesWith(p.Logs(), "Receiving from"), 3)
		assert.Len(t, linesWith(p.Logs(), fmt.Sprintf("Finished draining queue://%s: %d messages", in, n)), 1)
		assert.NotRegexp(t, "level=(warn|error)", p.Logs())
	})
}

func TestJoinedConnectionsSendOnceThroughAKillAndAStop(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		const n = 900
		in, out := backlog(t, tg, n), tg.NewQueue(t)
		var limit atomic.Int64
		gate := harness.NewService(t, func(p harness.Post) int {
			p.HoldUntil(func() bool { return int64(p.Numbers[0]) < limit.Load() })
			return http.StatusOK
		})
		config := fmt.Sprintf("input: { jms_input: { %s, connections: 3, batching: { count: 10 } } }\noutput: %s", at(tg.URL(), in),
			inTurn(fmt.Sprintf("{ jms_output: { destination: %s, transactions: join } }", out), postTo(gate.URL)))
		start := func(upTo int) *harness.Process {
			limit.Store(int64(upTo))
			p := harness.Run(t, config)
			tg.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Consumers == 3 && q.Depth <= n-upTo+n/6 })
			return p
		}

		start(n / 3).Kill()
		tg.WaitConsumers(t, in, 0)
		stopped := start(2 * n / 3)
		stopped.Signal(syscall.SIGTERM)
		limit.Store(n)
		require.Zero(t, stopped.Wait())
		assert.NotRegexp(t, "abandons|come again|level=error", stopped.Logs())

		start(n)
		assert.Equal(t, n, tg.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Depth == 0 }).Acknowledged)
		tg.WaitDepth(t, out, n)
		assert.ElementsMatch(t, harness.Numbers(n), tg.Java(t).Audit(out))
	})
}

// cutAcks cuts so many connections in place of their acks, by which time a sink has written those messages.
func cutAcks(proxy *harness.Proxy, cuts int) {
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		const disposition = "\x00\x53\x15"
		if c.Direction != harness.ToBroker || !bytes.Contains(c.Data, []byte(disposition)) || cuts == 0 {
			return harness.Pass
		}
		cuts--
		return harness.CutBefore
	})
}

func TestConnectionsShareASink(t *testing.T) {
	t.Parallel()
	const n, input = 600, "connections: 3, batching: { count: 20 }"
	tg := artemisOverAMQP(t)
	relay := func(t *testing.T, queue string, config func(url string) string) {
		proxy := tg.Proxy(t)
		cutAcks(proxy, 3)
		p := serve(t, config(proxy.URL()))
		tg.WaitDepth(t, queue, 0)
		assert.Positive(t, p.metric("jms_already_written", ""))
		require.Zero(t, p.Stop())
	}
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		k, queue := harness.SharedKafka(t), backlog(t, tg, n)
		relay(t, queue, func(url string) string {
			return toKafka{url: url, seed: k.Addr(), name: queue, input: ", " + input, output: kafkaJoin, processors: reshaping}.String()
		})
		assert.Equal(t, reshaped(n), slices.Sorted(slices.Values(k.Audit(t, queue))))
	})
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		queue := backlog(t, tg, n)
		db.Query(partsTable)
		relay(t, queue, func(url string) string {
			return intoSQL{url: url, queue: queue, db: db, input: input, processors: splitAndFilter, target: partsTarget, output: joinedSQL}.String()
		})
		assert.Equal(t, partsOf(n), db.Numbers(allNumbers))
	})
}

func TestConnectionsReportAsOneInput(t *testing.T) {
	t.Parallel()
	tg := artemisOverAMQP(t)
	in, proxy := backlog(t, tg, 100), tg.Proxy(t)
	var up atomic.Bool
	web := harness.NewService(t, func(harness.Post) int {
		if up.Load() {
			return http.StatusOK
		}
		return http.StatusServiceUnavailable
	})
	p := serve(t, fmt.Sprintf("input: { jms_input: { %s, connections: 3, max_in_flight_messages: 30, redelivery: { %s } } }\noutput: %s",
		at(proxy.URL(), in), quickRetries, postTo(web.URL)))
	p.waitMetric("jms_window_messages", "", 30)
	p.waitMetric("jms_outage", "", 1)
	assert.Equal(t, 30, tg.Queue(t, in).Delivering)
	up.Store(true)
	tg.WaitDepth(t, in, 0)
	p.waitMetric("jms_window_messages", "", 0)
	p.waitMetric("jms_committed_messages", "", 100)
	p.waitMetric("jms_outage", "", 0)
	assert.Len(t, linesWith(p.Logs(), "Outage began"), 1)
	assert.Len(t, linesWith(p.Logs(), "Outage ended"), 1)

	// One connection is lost and cannot come back, and the others go on.
	p.waitReady(http.StatusOK)
	proxy.Refuse()
	cutAcks(proxy, 1)
	tg.Java(t).SendNumbered(in, 20)
	tg.WaitDepth(t, in, 0)
	p.waitReady(http.StatusServiceUnavailable, " of 3: ")
	p.WaitLog("while other connections go on")
	proxy.Accept()
	p.waitReady(http.StatusOK)
	tg.WaitConsumers(t, in, 3)
}

func TestGroupsKeepTheirOrderAcrossConnections(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		const n, groups = 120, 8
		in, web := tg.NewQueue(t), harness.NewService(t, unevenly)
		harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, connections: 3, ordering: group, redelivery: { %s } } }\noutput: %s",
			at(tg.URL(), in), quickRetries, postTo(web.URL)))
		tg.WaitConsumers(t, in, 3)
		sendGroups(t, tg, in, n, groups)
		tg.WaitDepth(t, in, 0)
		assert.Equal(t, byGroup(harness.Numbers(n), groups), byGroup(web.Accepted(), groups))
	})
}

func TestConnectionsGetOneCopyOfATopicOrAreRefused(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		topic, out := "topic://"+harness.Name(t), tg.NewQueue(t)
		p := supportRelay(t, tg, topic, "connections: 2, subscription: { name: "+harness.Name(t)+" }", out, "transactions: join")
		if tg.Kind == harness.Classic {
			p.WaitLog("cannot share a subscription between connections")
			return
		}
		p.WaitLogCount("Receiving from", 2)
		tg.Java(t).SendNumbered(topic, 20)
		tg.WaitQueue(t, out, func(q harness.QueueStats) bool { return q.Depth >= 20 })
		require.Zero(t, p.Stop())
		assert.ElementsMatch(t, harness.Numbers(20), tg.Java(t).Audit(out))
	})
}

// A program that embeds the plugins has no shape, so nothing shows that its pipeline does not merge.
func TestAnEmbedderCannotJoinSeveralConnections(t *testing.T) {
	t.Parallel()
	tg := artemisOverAMQP(t)
	in := backlog(t, tg, 1)
	r := newReader(t, at(tg.URL(), in)+", connections: 2")
	err := newWriter(t, "destination: "+tg.NewQueue(t)+", transactions: join").Write(r.Next().MessageBatch...)
	require.ErrorContains(t, err, "set connections to 1")
	assert.Equal(t, []int{0}, leftAfter(t, tg, r, in))
}

func TestJavaConnectionsRelayPastPoison(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		const n, poison = 300, 150
		in, out, dead := harness.Name(t), harness.Name(t), harness.Name(t)
		p.Java(t).SendNumbered(in, n)
		relay := javaJob{from: through(t, p, in), input: ", connections: 2", dead: dead, output: joinedOutput(out),
			processors: fmt.Sprintf(`{ mapping: 'root = if this == %d { throw("poison") }' }`, poison)}.run(t)
		assert.Len(t, linesWith(relay.Logs(), "Receiving from"), 2)
		assert.ElementsMatch(t, without(harness.Numbers(n), poison), p.Java(t).Audit(out))
		assert.Equal(t, []int{poison}, p.Java(t).Audit(dead))
		p.WaitDepth(t, in, 0)
	}, harness.OpenMQProvider)
}
