//go:build heavy

package integration

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestMemoryFollowsTheDecompressedSizeOfKafkaRecords(t *testing.T) {
	const n, size, window = 30_000, 50_000, 64 << 20
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 3)
	producer := kafkaClient(t, k, kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	padding := bytes.Repeat([]byte("x"), size)
	for numbers := range slices.Chunk(harness.Numbers(n), 1000) {
		var records []*kgo.Record
		for _, number := range numbers {
			records = append(records, &kgo.Record{Topic: topic, Key: fmt.Append(nil, number), Value: padding})
		}
		require.NoError(t, producer.ProduceSync(patient(t), records...).FirstErr())
	}

	// The output holds each message for up to a second, so the window fills.
	p := serve(t, kafkaInput(k, topic, ", commit_period: 100ms")+
		"output: { broker: { outputs: [ stdout: {} ], batching: { period: 1s, processors: [ mapping: 'root = @kafka_key' ] } } }")
	harness.Eventually(t, "the window to fill", func() bool { return p.metric("kafka_window_bytes", "") >= window })
	p.waitMetric("kafka_committed_offsets", "", n)
	peak := harness.PeakMiB(t, p.Pid())
	t.Logf("peak resident memory: %.0f MiB", peak)
	assert.Less(t, peak, allowanceMiB(window))
	assert.Equal(t, harness.Numbers(n), printedNumbers(p.Process))
	assert.NotContains(t, p.Logs(), "Cannot read")
}
