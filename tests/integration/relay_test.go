package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestDrainRelaysInOrderAndExits(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n = 2500 // more than the default window
		in, out := harness.Name(t), harness.Name(t)
		if tg.Kind == harness.RabbitMQ {
			in, out = tg.NewQueue(t), tg.NewQueue(t)
		}
		tg.Java(t).SendSeries(in, harness.Series{Count: n, Size: 1024})

		relay := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { urls: [ %[1]q ], destination: %s, mode: drain } }
pipeline: { threads: 1 }
output: { reject_errored: { jms_output: { urls: [ %[4]q ], destination: %[3]s } } }
`, tg.URL(), in, out, tg.Sending().URL()))
		require.Equal(t, emptiedCode(tg), relay.Wait())

		tg.WaitDepth(t, in, 0)
		assert.Equal(t, "ANYCAST", tg.Queue(t, out).Routing, "a new name makes a queue")
		assert.Equal(t, harness.Numbers(n), tg.Java(t).Audit(out))
		assert.Len(t, linesWith(relay.Logs(), "level=error"), len(linesWith(relay.Logs(), "outcome=unfinished")))
		assert.NotContains(t, relay.Logs(), "level=warn")
		if tg.Is(harness.Artemis, harness.STOMP) || tg.Kind == harness.RabbitMQ {
			assert.Contains(t, relay.Logs(), "settled message by message")
		} else {
			assert.Contains(t, relay.Logs(), "each epoch commits in a transaction")
		}
	}, harness.AllKinds()...)
}
