package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// While the registry is down, the even numbers still succeed, since their schema is cached. That is the evidence on which a
// message that fails for a reason of its own would be dead-lettered.
func TestRegistryThatIsDownDeadLettersNothing(t *testing.T) {
	t.Parallel()
	registry, tg := harness.SharedRegistry(t), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	for _, cutOff := range []string{"encode", "decode"} {
		t.Run(cutOff, func(t *testing.T) {
			t.Parallel()
			const failedRequests = 6
			in, out, dead, proxy := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), registry.Proxy(t)
			for parity := range 2 {
				registry.Register(t, fmt.Sprint(in, parity), sr.Schema{
					Schema: fmt.Sprintf(`{ "type": "record", "name": "Number%d", "fields": [ { "name": "n", "type": "int" } ] }`, parity),
				})
			}
			urls := map[string]string{"encode": registry.URL(), "decode": registry.URL()}
			urls[cutOff] = registry.URLVia(proxy.Addr())
			p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 2, dead_letter: %s, %s } } }
pipeline:
  processors:
    - mapping: root.n = @n
    - schema_registry_encode: { url: %q, subject: '%s${! this.n %% 2 }' }
    - schema_registry_decode: { url: %q }
    - mapping: root = this.n.string()
output: { jms_output: { destination: %s, transactions: join } }
http: { enabled: false }`, at(tg.URL(), in), dead, quickRetries, urls["encode"], in, urls["decode"], out))

			sent := 0
			send := func(count int) {
				tg.Java(t).SendSeries(in, harness.Series{From: sent, Count: count})
				sent += count
			}
			send(1)
			tg.WaitDepth(t, out, 1)
			proxy.Refuse()
			proxy.Cut()
			before := proxy.Connections()
			harness.Eventually(t, "several requests to fail, while other messages succeed", func() bool {
				require.Zero(t, tg.Queue(t, dead).Depth, "healthy messages were dead-lettered")
				if sent < 200 {
					send(2)
				}
				return proxy.Connections() >= before+failedRequests && tg.Queue(t, out).Depth > 1
			})
			proxy.Accept()

			tg.WaitDepth(t, in, 0)
			require.Zero(t, p.Stop())
			assert.Zero(t, tg.Queue(t, dead).Depth)
			assert.ElementsMatch(t, harness.Numbers(sent), tg.Java(t).Audit(out))
			assertNoneGivenUp(t, tg, in)
		})
	}
}
