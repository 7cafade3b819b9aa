package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// toKafka is the config of a pipeline from a queue to the topic of the same name.
type toKafka struct {
	url, seed, name string
	// input and output are further fields, each after a comma.
	input, output string
	processors    string
}

func (c toKafka) String() string {
	return fmt.Sprintf(`
input: { jms_input: { urls: [ %q ], destination: %s %s } }
pipeline: { processors: [ %s ] }
output: { reject_errored: { kafka_output: { seed_brokers: [ %q ], topic: %[2]s %[6]s } } }
`, c.url, c.name, c.input, c.processors, c.seed, c.output)
}

const (
	kafkaDrain = ", mode: drain"
	kafkaJoin  = ", transactions: join"
)

func TestKafkaJoinDrainsEveryBroker(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n = 2500
		name := tg.NewQueue(t)
		tg.Java(t).SendNumbered(name, n)
		config := toKafka{url: tg.URL(), seed: k.Addr(), name: name, input: kafkaDrain, output: kafkaJoin}
		if tg.Is(harness.Artemis, harness.STOMP) {
			config.input += `, identity: "${! @n }"` // Artemis does not pass a Java sender's JMSMessageID on over STOMP.
		}
		bridge := harness.Run(t, config.String())
		require.Zero(t, bridge.Wait())
		tg.WaitDepth(t, name, 0)
		assert.Equal(t, harness.Numbers(n), k.Audit(t, name))
		assert.NotContains(t, bridge.Logs(), "level=error")
		assert.NotContains(t, bridge.Logs(), "level=warn")
	}, harness.Artemis, harness.RabbitMQ)
}
