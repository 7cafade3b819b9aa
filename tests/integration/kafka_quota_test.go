//go:build heavy

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestKafkaJoinKeepsGoingUnderAQuota(t *testing.T) {
	const n, size, bytesPerSecond = 1500, 40_000, 1 << 20
	k, tg, config := kafkaAndArtemis(t)
	createTopic(t, k, config.name, 3)
	altered, err := kadm.NewClient(kafkaClient(t, k)).AlterClientQuotas(patient(t), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &config.name}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: bytesPerSecond}},
	}})
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)
	tg.Java(t).SendSeries(config.name, harness.Series{Count: n, Size: size})

	config.output = kafkaJoin + ", compression: none, client_id: " + config.name
	bridge := serve(t, config.String())
	for left := n; left > 0; {
		left = tg.WaitQueue(t, config.name, func(q harness.QueueStats) bool { return q.Depth < left }).Depth
	}
	t.Logf("commits that were too slow: %v", bridge.metric("kafka_commits", `outcome="too_slow"`))
	require.Zero(t, bridge.Stop())
	assert.Equal(t, harness.Numbers(n), k.Audit(t, config.name))
	assert.NotContains(t, bridge.Logs(), "did not answer")
	assert.Contains(t, bridge.Logs(), "is throttling this client")
}
