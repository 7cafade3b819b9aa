//go:build vendors

package vendors

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestTheWildFlySampleFindsAllByJNDIAndOutlastsARestart(t *testing.T) {
	server := harness.NewWildFly(t)
	const n = 75
	send := func() {
		require.Zero(t, harness.Run(t, fmt.Sprintf(`
input: { generate: { count: %d, interval: "", mapping: 'root = if counter() == 9 { "no order" } else { {"id": 1, "quantity": 3, "price": 20} }' } }
output: { jms_output: { urls: [ "tcp://tester:tester-1@%s?httpUpgradeEnabled=true" ], destination: jms.queue.orders } }
`, n+1, server.Addr())).Wait())
	}
	start := func(password string, command ...string) *harness.Process {
		return harness.Start(t, append(command, "config/java_wildfly.yaml"), "HTTP_ADDRESS=127.0.0.1:0", "JMS_JARS="+server.ClientJar(),
			"JNDI_URL=http-remoting://"+server.Addr(), "JMS_USER=tester", "JMS_PASSWORD="+password, "INVOICES=jndi:jms/shipped", "DEAD_ORDERS=jndi:jms/DLQ")
	}
	counts := func() [3]int {
		return [3]int{server.Count(t, "orders", ""), server.Count(t, "shipped", ""), server.Count(t, "DLQ", "")}
	}

	send()
	relay := start("tester-1", "run")
	harness.Eventually(t, "the relay", func() bool { return counts() == [3]int{0, n, 1} })
	server.Restart(t)
	send()
	harness.Eventually(t, "the relay after the restart", func() bool { return counts() == [3]int{0, 2 * n, 2} })
	require.Zero(t, relay.Stop())
	assert.NotContains(t, relay.Logs(), "tester-1")

	refused := start(password, "jms", "check")
	assert.Equal(t, 1, refused.Wait())
	assert.NotContains(t, refused.Logs(), password)
	t.Log(relay.Logs(), refused.Logs())
}
