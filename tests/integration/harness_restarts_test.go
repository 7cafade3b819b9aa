//go:build heavy

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A test that finds a message lost may blame us only if the broker keeps what it confirmed.
func TestHarnessBrokersSurviveAKill(t *testing.T) {
	t.Parallel()
	for _, kind := range harness.AllKinds() {
		t.Run(string(kind), func(t *testing.T) {
			b := harness.Private(t, kind)
			// The first send warms the client up, so that the kill comes while the second queue is new.
			b.Java(t).SendNumbered(b.NewQueue(t), 1)
			queue := b.NewQueue(t)
			b.Java(t).SendNumbered(queue, 50)
			b.Pause(t)
			b.Resume(t)
			b.Restart(t)
			b.WaitDepth(t, queue, 50)
			assert.Equal(t, harness.Numbers(50), b.Java(t).Audit(queue))

			b.Java(t).Send(queue, harness.Text("held"))
			b.Java(t).Subscribe(queue, harness.Subscription{})
			b.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Consumers == 1 && q.Delivering == 1 })
			totals := b.Totals(t)
			assert.Equal(t, 1, totals.Consumers)
			assert.Positive(t, totals.Connections)
			assert.Positive(t, totals.Sessions)
			assert.Empty(t, b.Subscriptions(t, queue))
			b.DeleteQueue(t, queue)
			assert.False(t, b.Queue(t, queue).Exists)
		})
	}
}

func TestHarnessBackupTakesOver(t *testing.T) {
	t.Parallel()
	primary, backup := harness.ArtemisPair(t)
	queue := harness.Name(t)
	primary.Java(t).SendNumbered(queue, 50)
	require.False(t, backup.Totals(t).Active)

	primary.Kill(t)
	backup.WaitActive(t)
	backup.Java(t).SendSeries(queue, harness.Series{From: 50, Count: 50})

	primary.Restart(t)
	require.False(t, primary.Totals(t).Active)
	backup.Kill(t)
	primary.WaitActive(t)
	assert.Equal(t, harness.Numbers(100), primary.Java(t).Audit(queue))
}
