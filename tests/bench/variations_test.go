package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// BenchmarkVariations measures benthos-jms alone, in other settings than the targets'.
func BenchmarkVariations(b *testing.B) {
	artemis := harness.Shared(b, harness.Artemis)
	url := artemis.Over(harness.AMQP).URL()

	b.Run("relay", func(b *testing.B) {
		classic := harness.Shared(b, harness.Classic).Tuned() // OpenWire checks what we send
		relay := func(name string, broker *harness.Broker, yaml func(job) string, filler harness.Client, size, count int, env ...string) *contender {
			c := ours(b, name, relaying, broker, yaml, env...)
			c.filler, c.size, c.count = filler, size, count
			return c
		}
		stomp := artemis.Over(harness.STOMP).URL()
		unjoined := func(j job) string {
			return jmsInput(stomp, j, "") + fmt.Sprintf("output: { jms_output: { urls: [ %q ], destination: %s } }", stomp, j.out)
		}
		distant := delayed(b, artemis.Over(harness.AMQP), 5*time.Millisecond)
		measure(b, "Queue to queue", []column{rateColumn, cpuColumn, memoryColumn, firstColumn},
			relay("1 consumer", artemis, joinedRelay(url, ""), harness.QpidJMS, bodySize, 30_000),
			relay("4 consumers", artemis, joinedRelay(url, "consumers: 4"), harness.QpidJMS, bodySize, 30_000),
			relay("window of 600, GOGC=50", artemis, joinedRelay(url, "max_in_flight_messages: 600"), harness.QpidJMS, bodySize, 30_000, "GOGC=50"),
			relay("100-byte messages", artemis, joinedRelay(url, ""), harness.QpidJMS, 100, 30_000),
			relay("5 ms more round trip", artemis, joinedRelay(distant, ""), harness.QpidJMS, bodySize, 30_000),
			relay("the same, window of 8,000", artemis, joinedRelay(distant, "max_in_flight_messages: 8000"), harness.QpidJMS, bodySize, 30_000),
			relay("Artemis, STOMP, no join", artemis, unjoined, harness.Core, bodySize, 10_000),
			relay("Classic, AMQP", classic, joinedRelay(classic.Over(harness.AMQP).URL(), ""), harness.OpenWire, bodySize, 3000),
		)
	})

	b.Run("send", func(b *testing.B) {
		defaults, batching := sender(b, "defaults", artemis, 1, ""), sender(b, "batching 500 or 10 ms", artemis, 1, "batching: { count: 500, period: 10ms }")
		defaults.count, batching.count = 2000, 30_000
		measure(b, "Sending from a source of single messages", []column{rateColumn, cpuColumn}, defaults, batching)
	})

	b.Run("request", func(b *testing.B) {
		service := artemis.NewQueue(b)
		harness.Run(b, jmsInput(url, job{in: service}, "")+"output: { jms_output: { reply: true, transactions: join } }")
		caller := func(name string, batch, count int) *contender {
			c := ours(b, name, sending, artemis, func(j job) string {
				return generated(j, batch) + fmt.Sprintf(`pipeline: { threads: 1, processors: [ { jms_request: { urls: [ %[1]q ], destination: %[2]s } } ] }
output: { reject_errored: { jms_output: { urls: [ %[1]q ], destination: %[3]s, batching: { count: 100, period: 10ms } } } }`, url, service, j.out)
			})
			c.count = count
			return c
		}
		measure(b, "jms_request round trips to a joined service", []column{rateColumn, cpuColumn},
			caller("one at a time", 1, 1000), caller("batches of 100", 100, 10_000))
	})

	b.Run("backlog", func(b *testing.B) {
		short, long := consumer(b, "backlog", artemis), consumer(b, "ten times the backlog", artemis)
		short.count, long.count = 30_000, 300_000
		short.run(b, short.count)
		interleave(b, short, long)
		table("Consuming", []*contender{short, long}, rateColumn, cpuColumn, memoryColumn)
	})
}

// delayed gives the URL of a proxy that holds the broker's every answer back.
func delayed(b *testing.B, tg harness.Target, by time.Duration) string {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()) // it never listens
	proxy := toxiproxy.NewProxy(server, b.Name(), harness.FreeAddr(b), tg.Addr())
	require.NoError(b, proxy.Start())
	b.Cleanup(proxy.Stop)
	_, err := proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": "latency", "attributes": {"latency": %d}}`, by.Milliseconds())))
	require.NoError(b, err)
	return string(tg.Protocol) + "://" + proxy.Listen
}

func measure(b *testing.B, title string, columns []column, contenders ...*contender) {
	for _, c := range contenders {
		c.run(b, c.count) // to warm the broker up
	}
	interleave(b, contenders...)
	table(title, contenders, columns...)
}
