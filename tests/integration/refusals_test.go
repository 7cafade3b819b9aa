package integration

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestARefusedMessageFallsBackWithNoReconnectLoop(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue, proxy := tg.NewQueue(t), tg.Proxy(t)
		p := harness.Run(t, fmt.Sprintf(`
input: { generate: { count: 6, interval: "", mapping: 'root = counter() - 1' } }
output: { fallback: [ { jms_output: { %s } }, { stdout: {} } ] }
logger: { level: none }`,
			at(proxy.URL(), `${! if this % 2 == 0 { "denied." } else { "" } }`+queue)))
		require.Zero(t, p.Wait())
		assert.Equal(t, "0\n2\n4\n", p.Stdout())
		assert.Equal(t, []int{1, 3, 5}, tg.Java(t).Audit(queue))
		assert.LessOrEqual(t, proxy.Connections(), 1+3, "at most one more for each refusal")
	})
}

func TestAMessageThatEndsEveryConnectionFailsItsWrite(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue, proxy := tg.NewQueue(t), tg.Proxy(t)
		cutAt(proxy, "fatal")
		w := newWriter(t, at(proxy.URL(), queue))
		require.ErrorContains(t, w.Write(service.NewMessage([]byte("fatal"))), "may be refusing this batch")
		require.NoError(t, w.Write(numbered(1)...))
		assert.Equal(t, 4, proxy.Connections())
		assert.Equal(t, []int{0}, tg.Java(t).Audit(queue))
	})
}

// withDuplicateIDs makes the messages from to to-1, each with its number as its duplicate id.
func withDuplicateIDs(from, to int) (messages []harness.Message) {
	for _, n := range between(from, to) {
		id := strconv.Itoa(n)
		messages = append(messages, harness.Message{Text: id, Properties: map[string]harness.Value{"_AMQ_DUPL_ID": harness.String(id)}})
	}
	return messages
}

func TestADuplicateIDBlocksNoQueue(t *testing.T) {
	t.Parallel()
	const setsID = `if this == 2 { meta _AMQ_DUPL_ID = "2" }`
	for name, tc := range map[string]struct {
		join            bool
		format, mapping string
		dead            []int
	}{
		"received":                 {false, "body", "root = this", nil},
		"received, joined":         {true, "body", "root = this", nil},
		"received, joined, whole":  {true, "envelope", "root = content()", nil},
		"set by a mapping":         {false, "body", setsID, []int{2}},
		"set by a mapping, joined": {true, "body", setsID, []int{2}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
			in, out, dead, proxy := harness.Name(t), harness.Name(t), tg.NewQueue(t), tg.Proxy(t)
			tg.Java(t).Send(out, withDuplicateIDs(2, 3)...)
			tg.Java(t).ReceiveOne(out)
			if tc.dead == nil {
				tg.Java(t).Send(in, withDuplicateIDs(0, 5)...)
			} else {
				tg.Java(t).SendNumbered(in, 5)
			}
			output, connections := at(proxy.URL(), out), 2
			if tc.join {
				output, connections = "transactions: join, destination: "+out, 1
			}
			p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, format: %s, mode: drain, redelivery: { max_attempts: 2, dead_letter: %s } } }
pipeline: { processors: [ { mutation: '%s' } ] }
output: { jms_output: { %s, format: %[2]s } }`, at(proxy.URL(), in), tc.format, dead, tc.mapping, output))
			require.Zero(t, p.Wait())
			assert.ElementsMatch(t, tc.dead, tg.Java(t).Audit(dead))
			assert.ElementsMatch(t, harness.Numbers(5), append(tg.Java(t).Audit(out), tc.dead...))
			if tg.Kind == harness.Artemis {
				connections += 2 // The drain begins and ends by reading the broker's counters.
			}
			assert.Equal(t, connections, proxy.Connections())
		})
	}
}
