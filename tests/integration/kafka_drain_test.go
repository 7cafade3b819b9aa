package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestKafkaDrainEndsOnlyPastEveryTransaction(t *testing.T) {
	t.Parallel()
	const n = 3
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	config, committed := kafkaInput(k, topic, kafkaDrain)+printingNumbers, committedOffsets(t, k, topic)
	require.Zero(t, harness.Run(t, config).Wait(), "an empty topic")

	produceNumbered(t, k, topic, n)
	producer := kafkaClient(t, k, kgo.TransactionalID(topic), kgo.DefaultProduceTopic(topic))
	begin := func(value string) {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(patient(t), kgo.StringRecord(value)).FirstErr())
	}
	begin("3")
	p := harness.Run(t, config)
	p.WaitLog("until its producer ends a transaction")
	require.NoError(t, producer.EndTransaction(patient(t), kgo.TryCommit))
	require.Zero(t, p.Wait())
	assert.ElementsMatch(t, harness.Numbers(n+1), printedNumbers(p))
	assert.EqualValues(t, n+2, committed(), "the marker counts")

	begin("4")
	require.NoError(t, producer.EndTransaction(patient(t), kgo.TryAbort))
	p = harness.Run(t, config)
	require.Zero(t, p.Wait())
	assert.Empty(t, printedNumbers(p))
	assert.EqualValues(t, n+4, committed())
}
