//go:build heavy

package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// On a slow link, the portions of one write take longer than timeout. If it failed for that, so would each repeat.
// The test is not parallel, since the shared node has one proxy at a time.
func TestKafkaWriterGivesEachPortionItsOwnTime(t *testing.T) {
	const n, timeout = 25, 4 * time.Second
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1, "max.message.bytes", "1000")
	proxy := k.Proxy(t)
	writer := kafka.NewWriter(kafka.Producing{Cluster: kafka.Cluster{Seeds: []string{proxy.Addr()}, Timeout: timeout}, Topic: topic, MaxMessageBytes: 1 << 20})
	defer writer.Close()
	records := make([]*kafka.Record, n)
	for i := range records {
		records[i] = &kafka.Record{Topic: topic, Value: fmt.Appendf(nil, "%-600d", i)}
	}
	require.NoError(t, writer.Write(patient(t), records[:2]), "this one shows it the limit")
	proxy.Hook(func(harness.Chunk) harness.Verdict {
		time.Sleep(timeout / 40)
		return harness.Pass
	})
	require.NoError(t, writer.Write(patient(t), records[2:]))
	assert.Equal(t, harness.Numbers(n), k.Audit(t, topic))
}
