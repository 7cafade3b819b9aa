//go:build heavy

package integration

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestAJoinOnSeveralQueuesOfClassicOutlivesKills(t *testing.T) {
	const n, kills = 1500, 4
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	root, out := sendTwins(t, tg, n), tidyQueue(t, tg.Broker)
	config := "input: { jms_input: { " + at(tg.URL(), root+".*") + ", max_in_flight_messages: 100 } }\n" +
		"output: { jms_output: { destination: " + out + ", transactions: join } }"
	for kill := 1; kill <= kills; kill++ {
		p := harness.Run(t, config)
		tg.WaitQueue(t, out, func(q harness.QueueStats) bool { return q.Depth >= kill*n/kills })
		p.Kill()
	}
	harness.Run(t, config)
	tg.WaitDepth(t, root+".a", 0)
	tg.WaitDepth(t, root+".b", 0)
	assert.Equal(t, twice(harness.Numbers(n)), slices.Sorted(slices.Values(tg.Java(t).Audit(out))))
}
