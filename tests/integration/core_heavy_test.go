//go:build heavy

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestCoreFollowsRedirectsAndAnnouncedBackups(t *testing.T) {
	t.Parallel()
	primary, backup := harness.ArtemisCluster(t)
	harness.Eventually(t, "the primary to announce its backup", func() bool {
		c := dialBare(t, primary.Over(harness.OwnCore))
		defer c.Close(patient(t), nil)
		return len(c.Conn.(transport.Announcer).Backups()) > 0
	})
	queue, router := harness.Name(t), "core://"+primary.RouterAddr()
	out, in := newWriter(t, at(router, queue)), newReader(t, at(router, queue))
	require.NoError(t, out.Write(numbered(2)...))
	assert.Equal(t, []int{0, 1}, numbersOf(t, in.Take(2)))
	in.WaitLog(t, "at core://"+primary.NativeAddr())
	primary.WaitDepth(t, queue, 0)

	primary.Kill(t)
	backup.WaitActive(t)
	require.NoError(t, out.Write(numbered(3)[2]))
	assert.Equal(t, []int{2}, numbersOf(t, in.Take(1)))
	in.WaitLog(t, "at core://"+backup.NativeAddr())
	backup.WaitDepth(t, queue, 0)
}

func TestCoreReachesWildFlyByHTTPUpgrade(t *testing.T) {
	t.Parallel()
	server := harness.NewWildFly(t)
	base := "tcp://tester:tester-1@" + server.Addr()
	url := base + "?httpUpgradeEnabled=true&httpUpgradeEndpoint=http-acceptor"
	count := func(queue string) int { return server.Count(t, queue, "kind = 'order' AND JMSPriority = 4") }

	const n = 150
	orders := numbered(n)
	for _, order := range orders {
		order.MetaSetMut("kind", "order")
	}
	require.NoError(t, newWriter(t, at(url, "jms.queue.orders")).Write(orders...))
	require.Equal(t, n, count("orders"))

	relay := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { urls: [ %q ], destination: jms.queue.orders } }
output: { jms_output: { destination: jms.queue.shipped, transactions: join } }
`, base+"?httpUpgradeEnabled=true"))
	harness.Eventually(t, "the relay", func() bool { return count("shipped") == n && count("orders") == 0 })
	require.Zero(t, relay.Stop())
	shipped := newReader(t, at(url, "jms.queue.shipped"))
	assert.ElementsMatch(t, harness.Numbers(n), numbersOf(t, shipped.Take(n)))
	harness.Eventually(t, "the acks", func() bool { return count("shipped") == 0 })

	// The stock role may make no durable queue.
	prices := newReader(t, at(url, "topic://jms.topic.prices")+", subscription: { name: board, durable: false }")
	prices.WaitLog(t, "Receiving from")
	require.NoError(t, newWriter(t, at(url, "topic://jms.topic.prices")).Write(numbered(1)...))
	assert.Equal(t, []int{0}, numbersOf(t, prices.Take(1)))

	assert.ErrorContains(t, newWriter(t, at(url, "orders")).Write(numbered(1)...), "does not exist")
	turnedAway(t, urlField(strings.Replace(url, "tester-1", "wrong", 1)), "refused the login")
	turnedAway(t, urlField(url+"-absent"), "httpUpgradeEndpoint names one of its http-acceptors")
	turnedAway(t, urlField("core://"+server.Addr()), "httpUpgradeEnabled=true")
}
