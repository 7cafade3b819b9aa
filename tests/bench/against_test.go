package bench

import (
	"os"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// BenchmarkAgainst runs the default relay of BenchmarkTargets with this build and another in turn,
// to show what a change costs.
func BenchmarkAgainst(b *testing.B) {
	binary := os.Getenv("JMS_BENCH_OTHER")
	if binary == "" {
		b.Skip("set JMS_BENCH_OTHER to the absolute path of another build of benthos-jms")
	}
	artemis := harness.Shared(b, harness.Artemis)
	relay := joinedRelay(artemis.Over(harness.AMQP).URL(), "")
	us, other := ours(b, "this build", relaying, artemis, relay), benthos(b, binary, "the other build", relaying, artemis, relay)
	us.warmUp(b, 2*jitMessages) // the broker too
	other.count = us.count
	other.run(b, other.count)

	interleave(b, us, other)
	table("Queue to queue, in one transaction", []*contender{us, other}, rateColumn, cpuColumn, memoryColumn, firstColumn)
	var r ratios
	r.add("relay_vs_other", us, other, rate)
	r.add("cpu_vs_other", us, other, cpu)
	r.print()
}
