package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var javaOptions = flag.String("java-options", "", "the java.options with which BenchmarkJava runs our child JVM")

// BenchmarkJava compares our relay through a vendor's client with a bare loop and with Camel. All three use Artemis's
// Core client and one session. Our figures for CPU and memory are those of both processes together.
func BenchmarkJava(b *testing.B) {
	p := harness.SharedProvider(b, harness.ArtemisCore)
	block := p.JavaBlock(b)
	block["options"] = append([]string{}, strings.Fields(*javaOptions)...)
	// The loop sets its client up so too, but with four times the stock prefetch, which gains us nothing.
	block["connection_factory_properties"] = map[string]any{
		"brokerURL": "tcp://" + p.Addr() + "?producerWindowSize=-1&cacheDestinations=true",
	}
	java, err := json.Marshal(block)
	require.NoError(b, err)
	us := ours(b, product+", Core in a child JVM", relaying, p.Broker, func(j job) string {
		return fmt.Sprintf(`input: { jms_input: { java: %s, destination: %s, redelivery: { dead_letter: DLQ } } }
output: { reject_errored: { jms_output: { destination: %s, transactions: join } } }`, java, j.in, j.out)
	})
	us.filler = harness.Core
	// The peers stay warm between runs, but each of our runs has a new JVM. So the clock starts once that has warmed up.
	us.lead, us.count = jitMessages/2, jitMessages

	var r ratios
	compare := func(b *testing.B, peer *contender) {
		us.samples = nil
		interleave(b, us, peer)
		table("Queue to queue through Artemis's Core client", []*contender{us, peer}, rateColumn, cpuColumn, memoryColumn, privateColumn)
	}
	b.Run("loop", func(b *testing.B) {
		loop := startPeer(b, p.Broker, harness.Core, roomyHeap).loop(epochSize, 1)
		loop.warmUp(b, 2*jitMessages)
		loop.lead, loop.count = us.lead, us.count
		compare(b, loop)
		r.add("jvm_vs_java_loop", us, loop, rate)
	})
	b.Run("camel", func(b *testing.B) {
		camel := startPeer(b, p.Broker, harness.Core).camel(1)
		camel.warmUp(b, jitMessages/6)
		compare(b, camel)
		r.add("jvm_vs_camel_default", us, camel, rate)
		r.add("jvm_rss_vs_camel", us, camel, memory)
		r.add("jvm_private_memory_vs_camel", us, camel, private)
	})
	r.print()
}
