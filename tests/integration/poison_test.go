package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const quickRetries = "backoff: { initial_interval: 1ms, max_interval: 20ms }"

func without(numbers []int, n int) []int {
	return slices.DeleteFunc(numbers, func(other int) bool { return other == n })
}

func TestOnePoisonMessageAmongAThousandIsDeadLetteredAlone(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n, poison = 1000, 617
		in, out, dead := tg.NewQueue(t), tg.NewQueue(t), tg.NewQueue(t)
		sent := make([]harness.Message, n)
		for i := range sent {
			sent[i] = harness.Message{Body: harness.BytesBody, Bytes: fmt.Append(nil, i), NonPersistent: i != poison}
		}
		sent[poison].Properties = map[string]harness.Value{"colour": harness.String("red")}
		sent[poison].CorrelationID, sent[poison].Type, sent[poison].TTL = "order-7", "order", time.Hour
		tg.Java(t).Send(in, sent...)

		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, redelivery: { max_attempts: 3, dead_letter: %s, %s } } }
pipeline:
  processors: [ { mapping: 'root = if this == %d { throw("no such customer") } else { content() }' } ]
output: { reject_errored: { jms_output: { %s } } }
`, at(tg.URL(), in), dead, quickRetries, poison, at(tg.Sending().URL(), out)))
		require.Equal(t, emptiedCode(tg), p.Wait())
		tg.WaitDepth(t, in, 0)

		arrivals := map[int]int{}
		for _, number := range tg.Java(t).Audit(out) {
			arrivals[number]++
		}
		for _, number := range without(harness.Numbers(n), poison) {
			require.Contains(t, []int{1, 2, 3, 4}, arrivals[number], "arrivals of neighbour %d", number)
		}
		assert.Zero(t, arrivals[poison])

		tg.WaitDepth(t, dead, 1)
		letter := tg.Java(t).ReceiveOne(dead)
		assert.Equal(t, sent[poison].Bytes, letter.Bytes)
		assert.Equal(t, "order-7", letter.CorrelationID)
		assert.Zero(t, letter.Expiration, "it would expire from the dead-letter queue")
		assert.Equal(t, "red", letter.Properties["colour"].Text)
		assert.Contains(t, letter.Properties["dead_letter_reason"].Text, "no such customer")
		assert.Equal(t, "3", letter.Properties["dead_letter_attempts"].Text)
		assert.Equal(t, "queue://"+in, letter.Properties["dead_letter_origin"].Text)
	}, harness.Artemis, harness.Classic, harness.Qpid, harness.RabbitMQ)
}

// The output batches retries together with whatever else is running, and fails them together.
func TestAJoinedSendThatIsRefusedIsDeadLetteredAlone(t *testing.T) {
	onEveryJoinTarget(t, func(t *testing.T, tg harness.Target) {
		const n, poison = 200, 25
		in, out, dead := backlog(t, tg, n), harness.Name(t), harness.Name(t)
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, batching: { count: 50 }, redelivery: { max_attempts: 2, dead_letter: %s, %s } } }
output:
  jms_output:
    destination: '${! if this == %d { "denied." } else { "" } }%s'
    transactions: join
    batching: { count: 100, period: 10ms }
`, at(tg.URL(), in), dead, quickRetries, poison, out))
		require.Zero(t, p.Wait())
		assert.Equal(t, without(harness.Numbers(n), poison), sortedAudit(t, tg, out), "each exactly once")
		assert.Equal(t, []int{poison}, tg.Java(t).Audit(dead))
	})
}

func TestAMessageStaysWhereItWasIfTheMoveFails(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		in := harness.Name(t)
		tg.Java(t).Send(in, harness.Text("7 PAYLOAD"))
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 1, dead_letter: denied.%s, backoff: { initial_interval: 1s } } } }
output: { reject: 'cannot use ${! content() }' }
`, at(tg.URL(), in), in))
		p.WaitLog("which stays on the broker")
		require.Zero(t, p.Stop())
		assert.Equal(t, "7 PAYLOAD", tg.Java(t).ReceiveOne(in).Text)

		ours := regexp.MustCompile(`(?m)^.*path=root\.input.*$`).FindAllString(p.Logs(), -1)
		require.NotEmpty(t, ours)
		assert.NotContains(t, strings.Join(ours, "\n"), "PAYLOAD")
	})
}

func TestRetriesUseUpNoRedeliveryLimit(t *testing.T) {
	t.Parallel()
	harness.Shared(t, harness.Artemis).EachProtocol(t, func(t *testing.T, tg harness.Target) {
		const n, poison = 50, 25
		in := "three." + harness.Name(t)
		tg.Java(t).SendNumbered(in, n)
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: %d }, redelivery: { %s } } }
output: { switch: { cases: [ { check: 'this == %d', output: { reject: poison } }, { output: { drop: {} } } ] } }
`, at(tg.URL(), in), n, quickRetries, poison))
		p.WaitLog("for ever, as it has failed 5 times")
		tg.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Depth == 1 && q.Acknowledged == n-1 })

		tg.Java(t).SendSeries(in, harness.Series{From: n, Count: n})
		tg.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Depth == 1 && q.Acknowledged == 2*n-1 })
		require.Zero(t, p.Stop())
		assert.Equal(t, []int{poison}, tg.Java(t).Audit(in))
	})
}

func TestAnOutageFillsTheWindowAndLosesNothing(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		const n, window = 500, 100
		in := backlog(t, tg, n)
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, max_in_flight_messages: %d } }
output: { reject: down }
`, at(tg.URL(), in), window))
		p.WaitLog("Receiving waits for the pipeline")
		stats := tg.Queue(t, in)
		assert.Positive(t, stats.Delivering)
		assert.LessOrEqual(t, stats.Delivering, window)
		require.Zero(t, p.Stop())
		assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, in))
	})
}
