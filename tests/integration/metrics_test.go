package integration

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func runScraped(t *testing.T, config string) served {
	s := serve(t, config)
	harness.Eventually(t, "the metrics", func() bool { return strings.Contains(s.metricsPage(), "jms_reconnects") })
	return s
}

func TestMetricsFollowAnEpochThroughALostConnection(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	inbound, outbound := tg.Proxy(t), tg.Proxy(t)
	s := runScraped(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 10, period: 1h } } }
output: { jms_output: { %s } }`, at(inbound.URL(), in), at(outbound.URL(), out)))
	s.WaitLog("Receiving from")
	outbound.Refuse()
	outbound.Cut()
	s.waitMetric("jms_outage", "", 1)
	tg.Java(t).SendSeries(in, harness.Series{Count: 10, Size: 1000})

	s.waitMetric("jms_epoch_size", "", 10)
	s.waitMetric("jms_window_messages", "", 10)
	assert.InDelta(t, 15_000, s.metric("jms_window_bytes", ""), 5_000)
	assert.Zero(t, s.metric("jms_epochs", ""))

	inbound.Cut()
	s.waitMetric("jms_epochs", `outcome="rolled_back"`, 1)
	outbound.Accept()
	s.waitMetric("jms_committed_messages", "", 10)
	s.waitMetric("jms_window_messages", "", 0)
	s.waitMetric("jms_window_bytes", "", 0)
	s.waitMetric("jms_epochs", `outcome="committed"`, 1)
	s.waitMetric("jms_redeliveries", "", 10)
	s.waitMetric("jms_reconnects", "root.input", 1)
	s.waitMetric("jms_commit_latency_ns_count", "root.input", 1)
	s.waitMetric("jms_commit_latency_ns_count", "root.output", 2)
	s.waitMetric("output_sent", "", 20) // Benthos's own
	assert.Positive(t, s.metric("jms_commit_latency_ns", `quantile="0.99"`))
	tg.WaitDepth(t, in, 0)
}

func TestMetricsCountCommitsInDoubt(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.STOMP)
	in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	loseFirstCommit := func() string {
		proxy, lost := tg.Proxy(t), false
		proxy.Hook(func(c harness.Chunk) harness.Verdict {
			if lost || !bytes.Contains(c.Data, []byte("COMMIT\n")) {
				return harness.Pass
			}
			lost = true
			return harness.CutAfter(len(c.Data))
		})
		return proxy.URL()
	}
	tg.Java(t).SendNumbered(in, 1)
	s := runScraped(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: { jms_output: { %s } }",
		at(loseFirstCommit(), in), at(loseFirstCommit(), out)))
	s.waitMetric("jms_batches_in_doubt", "", 1)
	s.waitMetric("jms_reconnects", "root.output", 1)
	s.waitMetric("jms_epochs", `outcome="in_doubt"`, 1)
}

func TestMetricsCountMessagesThatFail(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	tg.Java(t).Send(in, harness.Text("poison"), harness.Text(strings.Repeat("x", 5000)))
	s := runScraped(t, fmt.Sprintf(`
input: { jms_input: { %s, max_message_bytes: 2KiB, redelivery: { max_attempts: 3, dead_letter: %s } } }
output: { reject: no }`, at(tg.URL(), in), dead))
	s.waitMetric("jms_dead_letters", "", 1)
	s.waitMetric("jms_retries", "", 2)
	s.waitMetric("jms_set_aside", "", 1)
	tg.WaitDepth(t, dead, 1)
}

func TestMetricsOfRequestsAndTheNamesInTheDocs(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, unserved, silent := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	proxy := tg.Proxy(t)
	s := runScraped(t, fmt.Sprintf(`
input: { jms_input: { %s, backlog_interval: 1h } }
pipeline:
  processors:
    - { label: hasty, jms_request: { %s, timeout: 100ms } }
    - catch: []
    - { label: patient, jms_request: { %s, timeout: 1h } }
    - catch: []
    - mutation: meta jms_reply_to = "temp-queue://strict.gone"
output: { jms_output: { urls: [ %q ], reply: true } }`,
		at(tg.URL(), in), at(tg.URL(), silent), at(proxy.URL(), unserved), tg.URL()))

	tg.Java(t).Send(in, harness.Text("hello"))
	s.waitMetric("jms_requests_timed_out", "hasty", 1)
	s.waitMetric("jms_requests_pending", "patient", 1)
	tg.WaitDepth(t, unserved, 1)
	tg.Java(t).Respond(unserved, harness.ByCorrelationID)
	s.waitMetric("jms_requests_pending", "", 0)
	s.waitMetric("jms_replies_dropped", "", 1)
	assert.Zero(t, s.metric("jms_requests_timed_out", "patient"))
	proxy.Cut()
	tg.Java(t).Send(in, harness.Text("hello"))
	s.waitMetric("jms_reconnects", "patient", 1)

	b := newBridge(t, tg, 3)
	mustInit(t, b.String())
	bridging := runScraped(t, b.String())
	bridging.waitMetric("jms_committed_messages", "", 3)
	assert.Positive(t, bridging.metric("jms_token_commits", ""))
	assert.Positive(t, bridging.metric("jms_token_bytes", ""))

	served := slices.Compact(slices.Sorted(slices.Values(captures(`# TYPE (jms_\w+)`, s.metricsPage()+bridging.metricsPage()))))
	assert.ElementsMatch(t, served, captures("(?m)^\\| `(jms_\\w+)` \\| \\w+ \\|", readText(t, harness.Root(), "docs/metrics.md")))
}
