package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// If each try rolled the input back, its messages would pass max_deliveries, or the broker's own limit.
func TestJavaWaitsForAFullQueueWithoutSpendingDeliveries(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		if p.Kind == harness.Classic5 {
			p = harness.PrivateProvider(t, p.Name) // It can only be filled as a whole.
		}
		const n = 20
		java, proxy, in, dead := p.Java(t), p.Proxy(t), harness.Name(t), harness.Name(t)
		out, fill, makeRoom := fillable(t, p, harness.Fail)
		var release atomic.Bool
		gate := harness.NewService(t, func(post harness.Post) int {
			post.HoldUntil(func() bool { return post.Has(0) || release.Load() })
			return http.StatusOK
		})
		java.SendNumbered(in, n)
		relay := harness.Run(t, javaJob{from: through(t, p.At(proxy.Addr()), in), dead: dead, output: joinedOutput(out),
			processors: fmt.Sprintf(`{ http: { url: %q, timeout: 10m } }, { mutation: 'meta deliveries = @jms_delivery_count' }`, gate.URL)}.String())
		java.ReceiveOne(out) // The queue has now taken a send, so the next goes without a rehearsal.
		fill()
		release.Store(true)

		relay.WaitLog("Cannot commit")
		var chunks atomic.Int64
		proxy.Hook(func(harness.Chunk) harness.Verdict { chunks.Add(1); return harness.Pass })
		// Over AMQP, Artemis soon gives no more credit, and the next try waits instead of failing.
		harness.Eventually(t, "many more tries, or one that waits", func() bool {
			return chunks.Load() > 300 || p.Name == harness.ArtemisQpid && strings.Contains(relay.Logs(), "held back a send")
		})
		makeRoom()
		require.Zero(t, relay.Wait())

		var got []string
		for _, m := range java.Receive(out, p.Queue(t, out).Depth) {
			if deliveries, ours := m.Properties["deliveries"]; ours {
				got = append(got, m.Text)
				assert.Contains(t, []string{"1", "2"}, deliveries.Text)
			}
		}
		assert.Len(t, got, n-1)
		assert.Zero(t, p.Queue(t, dead).Depth)
	}, harness.OpenMQProvider)
}
