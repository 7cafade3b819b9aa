package kafka

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

func TestATimeoutIsTooSlowOnlyWhileTheClusterAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace
		cluster := Cluster{Timeout: 10 * time.Second}
		result := func() sink.Result { return resultOf(p.explain(errors.New("no answer"), cluster)) }
		assert.Equal(t, sink.Unavailable, result().Outcome)

		p.OnProduceBatchWritten(kgo.BrokerMetadata{}, "t", 0, kgo.ProduceBatchMetrics{})
		assert.Equal(t, sink.TooSlow, result().Outcome)
		time.Sleep(cluster.Timeout)
		assert.Equal(t, sink.Unavailable, result().Outcome, "the cluster fell silent")

		p.OnBrokerThrottle(kgo.BrokerMetadata{}, cluster.Timeout, true)
		time.Sleep(cluster.Timeout)
		assert.Equal(t, sink.TooSlow, result().Outcome)
		assert.ErrorContains(t, result().Err, "throttling")
		time.Sleep(cluster.Timeout)
		assert.Equal(t, sink.Unavailable, result().Outcome)
	})
}
