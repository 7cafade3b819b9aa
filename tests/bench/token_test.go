package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// BenchmarkToken measures exactly once into a broker that is not the source, which takes a token.
func BenchmarkToken(b *testing.B) {
	artemis := harness.Shared(b, harness.Artemis)
	var r ratios
	b.Run("plain", func(b *testing.B) { compareBridges(b, artemis, &r) })
	b.Run("camel", func(b *testing.B) { compareFromKafka(b, artemis, &r) })
	r.print()
}

// compareBridges moves a queue from one Artemis to another.
func compareBridges(b *testing.B, artemis *harness.Broker, r *ratios) {
	target := harness.Private(b, harness.Artemis)
	s := &store{
		create: func(j job) { target.CreateQueue(b, j.target()) },
		drop:   func(j job) { target.DeleteQueue(b, j.target()) },
		count:  func(j job) int { return target.Queue(b, j.target()).Depth },
		output: func(j job, fields string) string { return queueOutput(target.Over(harness.AMQP), j.target(), fields) },
	}
	joined := withToken(b, product+", join", consuming, artemis, target, func(j job, fields string) string {
		return jmsInput(artemis.Over(harness.AMQP).URL(), j, "") + "output: { " + s.output(j, fields) + " }"
	})
	joined.store = s
	joined.warmUp(b, 2**warmth) // This warms both brokers too.
	plain := best(b, slowness,
		oursInto(b, product+", plain", artemis, s, withoutJoin),
		oursInto(b, product+", plain, 4 in flight", artemis, s, withoutJoin+", max_in_flight: 4"))[0]
	interleave(b, joined, plain)
	table("Queue to a queue on another broker", []*contender{joined, plain}, rateColumn, cpuColumn)
	r.add("token_vs_plain", joined, plain, rate)
}

func compareFromKafka(b *testing.B, artemis *harness.Broker, r *ratios) {
	source := newTopicSource(b)
	joined := source.feeding(1, withToken(b, product+", join", sending, artemis, artemis, func(j job, fields string) string {
		return source.input(j) + "output: { " + queueOutput(artemis.Over(harness.OwnCore), j.out, fields) + " }"
	}))
	joined.warmUp(b, 2**warmth) // This warms Kafka and the broker too.
	tuned, single := bestCamelsFrom(b, source, artemis)
	interleave(b, joined, tuned, single)
	table("Kafka to a queue", []*contender{joined, tuned, single}, rateColumn, cpuColumn)
	r.add("kafka_to_queue_vs_camel_best", joined, fastest([]*contender{tuned, single}), rate)
	r.add("kafka_to_queue_vs_camel_single", joined, single, rate)
}

// bestCamelsFrom gives the fastest route that batches its sends, and the fastest that does not. A single send waits
// for the broker's disk, so those routes get the most consumers.
func bestCamelsFrom(b *testing.B, source *topicSource, artemis *harness.Broker) (batched, single *contender) {
	var batching, singles []*contender
	for _, client := range []harness.Client{harness.QpidJMS, harness.Core} {
		jvm := startPeer(b, artemis, client, roomyHeap)
		usual := jvm.from(source, "batched", 4)
		usual.warmUp(b, 2**warmth)
		batching = append(batching, jvm.from(source, "batched", 1), usual, jvm.from(source, "batched", 16))
		singles = append(singles, jvm.from(source, "single", sourcePartitions))
	}
	return best(b, slowness, batching...)[0], best(b, slowness, singles...)[0]
}

// from is the peer's Camel route from a topic.
func (p *peer) from(source *topicSource, sends string, consumers int) *contender {
	return source.feeding(consumers, &contender{
		name: fmt.Sprintf("Camel, %s, %s sends, %s", clientTitles[p.client], sends, counted(consumers, "consumer")),
		work: sending, broker: p.broker,
		start: func(j job) (int, func()) {
			p.ask("topic", j.in, j.out, consumers, sends, source.address)
			return p.pid, func() { p.ask("stop") }
		},
	})
}

func queueOutput(tg harness.Target, queue, fields string) string {
	return fmt.Sprintf("jms_output: { urls: [ %q ], destination: %s, %s }", tg.URL(), queue, fields)
}

// withToken is ours with a new token on the target for each job. yaml is given the fields that join the output.
func withToken(b *testing.B, name string, w work, broker, target *harness.Broker, yaml func(j job, fields string) string) *contender {
	state := func(j job) string { return j.out + ".state" }
	config := func(j job) string { return yaml(j, withJoin+", state_queue: "+state(j)) }
	c := ours(b, name, w, broker, config)
	start := c.start
	c.start = func(j job) (int, func()) {
		require.Zero(b, harness.Start(b, []string{"jms", "init", harness.WriteFile(b, "config.yaml", config(j))}).Wait())
		pid, stop := start(j)
		return pid, func() {
			stop()
			target.DeleteQueue(b, state(j))
		}
	}
	return c
}
