// Package bench measures benthos-jms against its peers. It needs Linux, and runs only with -bench:
// see docs/performance.md.
package bench

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	product = "benthos-jms"
	// jitMessages is how many messages a JVM gets for its compiler to settle.
	jitMessages = 60_000
)

func TestMain(m *testing.M) {
	if err := os.Setenv("JMS_TEST_JAVA_OPTS", brokerJVM); err != nil {
		panic(err)
	}
	harness.Main(m)
}

// BenchmarkTargets compares with Camel, Qpid JMS and plain AMQP plugins, on Artemis. It prints a table for each
// comparison, and then every ratio.
func BenchmarkTargets(b *testing.B) {
	artemis := harness.Shared(b, harness.Artemis)
	var r ratios
	b.Run("relay", func(b *testing.B) { compareRelays(b, artemis, &r) })
	b.Run("send", func(b *testing.B) { compareSending(b, artemis, &r) })
	b.Run("singles", func(b *testing.B) { compareSingles(b, artemis, &r) })
	b.Run("consume", func(b *testing.B) { compareConsuming(b, artemis, &r) })
	b.Run("large", func(b *testing.B) { weighLargeMessages(b, artemis, &r) })
	r.print()
}

func compareRelays(b *testing.B, artemis *harness.Broker, r *ratios) {
	us := ours(b, product, relaying, artemis, joinedRelay(artemis.Over(harness.AMQP).URL(), ""))
	us.warmUp(b, 2*jitMessages) // the broker too
	loop := startPeer(b, artemis, harness.QpidJMS).loop(epochSize, 1)
	loop.warmUp(b, jitMessages)

	var camels []*contender
	singles := map[*contender]harness.Client{}
	for _, client := range []harness.Client{harness.QpidJMS, harness.Core} {
		jvm := startPeer(b, artemis, client)
		jvm.camel(32).warmUp(b, jitMessages)
		single := jvm.camel(1)
		singles[single], camels = client, append(camels, single, jvm.camel(8), jvm.camel(32))
	}
	ranked := best(b, slowness, camels...)
	tuned := ranked[0]
	// The default route gets a JVM of its own, so that its memory owes nothing to the others.
	faster := ranked[slices.IndexFunc(ranked, func(c *contender) bool { return singles[c] != "" })]
	standard := startPeer(b, artemis, singles[faster]).camel(1)
	standard.warmUp(b, jitMessages)

	interleave(b, us, standard, tuned, loop)
	table("Queue to queue, in one transaction", []*contender{us, loop, tuned, standard}, rateColumn, cpuColumn, memoryColumn, privateColumn, firstColumn)
	r.add("relay_vs_camel_default", us, standard, rate)
	r.add("relay_vs_camel_best", us, tuned, rate)
	r.add("relay_vs_jms_batch_loop", us, loop, rate)
	r.add("rss_vs_camel", us, standard, memory)
	r.add("private_memory_vs_camel", us, standard, private)
}

func sender(b *testing.B, name string, artemis *harness.Broker, batch int, fields string) *contender {
	return ours(b, name, sending, artemis, func(j job) string {
		return generated(j, batch) + fmt.Sprintf("output: { jms_output: { urls: [ %q ], destination: %s, %s } }", artemis.Over(harness.AMQP).URL(), j.out, fields)
	})
}

// inFlight has the limits on sends in flight at which each side is tried.
var inFlight = []int{64, 256, 1024}

// plainSenders gives the baseline at each limit, fed with batches of that size.
func plainSenders(b *testing.B, artemis *harness.Broker, batch int) (all []*contender) {
	for _, limit := range inFlight {
		all = append(all, baseline(b, fmt.Sprintf("baseline, %d in flight, source batches of %d", limit, batch), sending, artemis, func(j job) string {
			return generated(j, batch) + fmt.Sprintf("output: { baseline: { url: %q, queue: %s, limit: %d } }", artemis.Over(harness.AMQP).URL(), j.out, limit)
		}))
	}
	return all
}

func compareSending(b *testing.B, artemis *harness.Broker, r *ratios) {
	us := sender(b, product, artemis, epochSize, "")
	us.warmUp(b, jitMessages)
	plain := best(b, slowness, slices.Concat(plainSenders(b, artemis, 1), plainSenders(b, artemis, 10))...)[0]
	interleave(b, us, plain)
	table("Sending", []*contender{us, plain}, rateColumn, cpuColumn)
	r.add("send_vs_plain_amqp", us, plain, rate)
}

func compareSingles(b *testing.B, artemis *harness.Broker, r *ratios) {
	var candidates []*contender
	for _, limit := range inFlight {
		candidates = append(candidates, sender(b, fmt.Sprintf("%s, %d in flight", product, limit), artemis, 1, fmt.Sprint("max_in_flight: ", limit)))
	}
	baselines := plainSenders(b, artemis, 1)
	for _, c := range []*contender{candidates[1], baselines[1]} {
		c.warmUp(b, jitMessages/2) // The broker has other code for transactions.
	}
	us, plain := best(b, slowness, candidates...)[0], best(b, slowness, baselines...)[0]
	interleave(b, us, plain)
	table("Sending from a source of single messages", []*contender{us, plain}, rateColumn, cpuColumn)
	r.add("send_singles_vs_plain_amqp", us, plain, rate)
}

func consumer(b *testing.B, name string, artemis *harness.Broker) *contender {
	return ours(b, name, consuming, artemis, func(j job) string {
		return jmsInput(artemis.Over(harness.AMQP).URL(), j, "") + "output: { drop: {} }"
	})
}

func compareConsuming(b *testing.B, artemis *harness.Broker, r *ratios) {
	us := consumer(b, product, artemis)
	us.warmUp(b, jitMessages)
	var candidates []*contender
	for _, credit := range []int{64, 500, 2000} {
		candidates = append(candidates, baseline(b, fmt.Sprintf("baseline, credit %d", credit), consuming, artemis, func(j job) string {
			return fmt.Sprintf("input: { baseline: { url: %q, queue: %s, limit: %d } }\noutput: { drop: {} }", artemis.Over(harness.AMQP).URL(), j.in, credit)
		}))
	}
	plain := best(b, cpu, candidates...)[0]
	interleave(b, us, plain)
	table("Consuming", []*contender{us, plain}, rateColumn, cpuColumn)
	r.add("cpu_vs_plain_amqp", us, plain, cpu)
}

// weighLargeMessages relays a backlog of four windows.
func weighLargeMessages(b *testing.B, artemis *harness.Broker, r *ratios) {
	const windowMiB = 64 // the default max_in_flight_bytes
	relay := joinedRelay(artemis.Over(harness.AMQP).URL(), "")
	large := ours(b, "1 MiB messages", relaying, artemis, relay)
	large.size, large.count = 1<<20, 4*windowMiB

	j := job{in: artemis.NewQueue(b), out: artemis.NewQueue(b)}
	pid, stop := large.start(j)
	artemis.WaitConsumers(b, j.in, 1)
	idle := harness.PeakMiB(b, pid)
	stop()

	interleave(b, large)
	table(fmt.Sprintf("Queue to queue, from %.0f MiB when idle", idle), []*contender{large}, rateColumn, cpuColumn, memoryColumn)
	r.set("large_peak_vs_window", (large.median(memory)-idle)/windowMiB)
}
