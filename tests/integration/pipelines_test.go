package integration

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These helpers build pipelines that are slow or that fail, around a harness.Service.

// postTo is an output that posts each message, and leaves retries to the input.
func postTo(url string) string {
	return fmt.Sprintf("{ http_client: { url: %q, retries: 0, timeout: 10m } }", url)
}

// passThrough is a processor that posts each message, and flags it if the service refuses it.
func passThrough(url string) string {
	return fmt.Sprintf("{ http: { url: %q, retries: 0, timeout: 10m } }", url)
}

// inTurn is an output that writes to each of several in turn, and retries none of them.
func inTurn(outputs ...string) string {
	return fmt.Sprintf("{ broker: { pattern: fan_out_sequential_fail_fast, outputs: [ %s ] } }", strings.Join(outputs, ", "))
}

// merging is an output that makes the messages of several epochs into one before it writes. It needs harness.MergeCache.
func merging(output, policy string) string {
	return fmt.Sprintf("{ broker: { outputs: [ %s ], batching: { %s, processors: [ %s ] } } }", output, policy, harness.HiddenMerge)
}

// onEveryFullTarget runs a test in parallel on Artemis and Classic, over AMQP and their own protocols. It is for what
// needs credit or a delivery count, neither of which STOMP has.
func onEveryFullTarget(t *testing.T, test func(t *testing.T, tg harness.Target)) {
	onTargetsWhere(t, notSTOMP, test)
}

func notSTOMP(_ harness.Kind, protocol harness.Protocol) bool { return protocol != harness.STOMP }

// onTargetsWhere runs a test in parallel on Artemis, Classic and any further brokers, over the protocols that suit it.
func onTargetsWhere(t *testing.T, suits func(harness.Kind, harness.Protocol) bool, test func(*testing.T, harness.Target), further ...harness.Kind) {
	t.Parallel()
	for _, kind := range append([]harness.Kind{harness.Artemis, harness.Classic}, further...) {
		for _, protocol := range kind.Protocols() {
			if suits(kind, protocol) {
				t.Run(string(kind)+"/"+string(protocol), func(t *testing.T) {
					t.Parallel()
					test(t, harness.Shared(t, kind).Over(protocol))
				})
			}
		}
	}
}

// drainEmbedded runs a config to its end as a Go program would, which leaves the plugins without its shape.
func drainEmbedded(t *testing.T, config string) {
	logs, builder := &logBuffer{}, service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(config))
	builder.SetLogger(slog.New(slog.NewTextHandler(logs, nil)))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(patient(t)), logs.Logs())
}

// linesWith gives the lines of a log that hold a text.
func linesWith(logs, text string) []string {
	return slices.DeleteFunc(strings.Split(logs, "\n"), func(line string) bool { return !strings.Contains(line, text) })
}

// waitEmptied waits for as long as a queue keeps getting shorter.
func waitEmptied(t *testing.T, tg harness.Target, queue string) {
	for depth := tg.Queue(t, queue).Depth; depth > 0; {
		depth = tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Depth <= max(0, depth-2000) }).Depth
	}
}

func assertNoneGivenUp(t *testing.T, tg harness.Target, queue string) {
	t.Helper()
	assert.Zero(t, tg.GivenUp(t, queue), "messages in the broker's own DLQ")
}

// Other tests trust a zero from GivenUp, so it must be able to see a message.
func TestHarnessSeesWhatTheBrokerGivesUpOn(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		queue, doomed := "three."+harness.Name(t), harness.Text("0")
		if tg.Kind == harness.Classic {
			doomed.TTL = time.Millisecond // Classic has no delivery limit of its own, but moves what expires
		}
		tg.Java(t).Send(queue, doomed)
		harness.Eventually(t, "the broker to give up", func() bool {
			p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, redelivery: { %s } } }\noutput: { reject: no }",
				at(tg.URL(), queue), quickRetries))
			harness.Eventually(t, "the message to fail or go", func() bool {
				return strings.Contains(p.Logs(), "Retrying message") || tg.Queue(t, queue).Depth == 0
			})
			p.Kill() // A clean stop would count no delivery.
			return tg.GivenUp(t, queue) == 1
		})
		assert.Zero(t, tg.GivenUp(t, harness.Name(t)))
	})
}
