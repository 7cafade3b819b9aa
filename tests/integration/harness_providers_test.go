package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestHarnessJudgesAndCountsOnEveryProvider(t *testing.T) {
	t.Parallel()
	harness.EachProvider(t, func(t *testing.T, p harness.Provider) {
		queue, java := harness.Name(t), p.Java(t)
		require.NotEmpty(t, p.Classpath(t))
		require.False(t, p.Queue(t, queue).Exists)
		java.SendNumbered(queue, 150)
		p.WaitDepth(t, queue, 150)
		require.Equal(t, 150, java.Count(queue))
		require.Equal(t, harness.Numbers(150), java.Audit(queue))
		p.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Acknowledged == 150 && q.Consumers == 0 })

		topic := harness.Name(t)
		subscriber := java.Subscribe("topic://"+topic, harness.Subscription{Name: "s", ClientID: topic, Durable: true})
		java.Send("topic://"+topic, harness.Message{Body: harness.BytesBody, Bytes: []byte{1}})
		require.Equal(t, []byte{1}, subscriber.Receive(1)[0].Bytes)
		require.Len(t, p.Subscriptions(t, topic), 1)
		require.Positive(t, p.Totals(t).Consumers)
	})
}
