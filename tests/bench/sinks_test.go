package bench

import (
	"flag"
	"fmt"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var (
	warmth  = flag.Int("warmth", jitMessages, "messages that warm each JVM up, in BenchmarkPeers, BenchmarkOrders, BenchmarkSinks and BenchmarkLatency")
	backlog = flag.Int("backlog", 20_000, "the smallest backlog at which BenchmarkSinks compares memory")
)

const (
	withJoin    = "transactions: join"
	withoutJoin = "transactions: auto"
	// roomyHeap spares Camel most collections, since its memory is not what is compared here.
	roomyHeap = "-Xms1g -Xmx1g"
	// kafkaWarmth is large because Kafka runs its code for transactions only once for some 800 of our messages.
	// Until that has been compiled, the compiler takes a good part of the machine.
	kafkaWarmth = 2_000_000
)

// BenchmarkSinks moves a queue into Kafka and into PostgreSQL, beside Camel's routes.
func BenchmarkSinks(b *testing.B) {
	artemis := harness.Shared(b, harness.Artemis)
	var r ratios
	b.Run("kafka", func(b *testing.B) {
		s := kafkaStore(b)
		compareSinks(b, artemis, s, kafkaWarmth, &r)
		b.Run("avro", func(b *testing.B) { compareAvro(b, artemis, s, jsonToAvro, &r) })
		b.Run("xml", func(b *testing.B) { compareAvro(b, artemis, s, xmlToAvro, &r) })
		b.Run("memory", func(b *testing.B) {
			compareBacklogs(b, artemis, s, &r, "plain", withoutJoin, 1, 10)
			// Claims take memory up to a bound, which the second backlog reaches.
			compareBacklogs(b, artemis, s, &r, "join", withJoin, 1, 10, 100)
		})
	})
	b.Run("sql", func(b *testing.B) {
		s := postgresStore(b)
		compareSinks(b, artemis, s, 0, &r)
		b.Run("memory", func(b *testing.B) { compareBacklogs(b, artemis, s, &r, "join", withJoin, 1, 10) })
	})
	r.print()
}

// compareSinks has a part for each peer, since finding Camel's best takes most of the time. Whichever
// part runs first gives the store storeWarmth messages more to warm up on.
func compareSinks(b *testing.B, artemis *harness.Broker, s *store, storeWarmth int, r *ratios) {
	against := func(part, ratio string, peer func(*testing.B) *contender) {
		b.Run(part, func(b *testing.B) {
			joined := oursInto(b, "benthos-jms, join", artemis, s, withJoin)
			joined.warmUp(b, 2**warmth+storeWarmth) // This warms the broker and the store too.
			storeWarmth = 0
			other := peer(b)
			interleave(b, joined, other)
			table("Queue to "+s.title, []*contender{joined, other}, rateColumn, cpuColumn)
			r.add(s.name+ratio, joined, other, rate)
		})
	}
	against("plain", "_join_vs_plain", func(b *testing.B) *contender {
		return best(b, slowness,
			oursInto(b, "benthos-jms, plain", artemis, s, withoutJoin),
			oursInto(b, "benthos-jms, plain, 4 in flight", artemis, s, withoutJoin+", max_in_flight: 4"))[0]
	})
	against("camel", "_vs_camel_best", func(b *testing.B) *contender {
		return bestCamel(b, artemis, func(p *peer, acks string, consumers int) *contender { return p.into(s, acks, consumers) })
	})
}

// bestCamel finds the fastest client and kind of acks, and then the best concurrency for those.
func bestCamel(b *testing.B, artemis *harness.Broker, route func(p *peer, acks string, consumers int) *contender) *contender {
	const usual = 32
	var candidates []*contender
	variations := map[*contender][]*contender{}
	for _, client := range []harness.Client{harness.QpidJMS, harness.Core} {
		jvm := startPeer(b, artemis, client, roomyHeap)
		route(jvm, "client", usual).warmUp(b, *warmth)
		for _, acks := range []string{"client", "transacted"} {
			c := route(jvm, acks, usual)
			candidates, variations[c] = append(candidates, c), []*contender{route(jvm, acks, usual/4), c, route(jvm, acks, usual*4)}
		}
	}
	return best(b, slowness, variations[best(b, slowness, candidates...)[0]]...)[0]
}

// compareBacklogs runs once at each multiple of the backlog, since peak memory varies little.
func compareBacklogs(b *testing.B, artemis *harness.Broker, s *store, r *ratios, mode, fields string, multiples ...int) {
	var rows []*contender
	for _, multiple := range multiples {
		c := oursInto(b, fmt.Sprintf("backlog × %d", multiple), artemis, s, fields)
		c.count = multiple * *backlog
		c.samples, rows = []sample{c.run(b, c.count)}, append(rows, c)
	}
	table(fmt.Sprintf("Queue to %s, %s", s.title, mode), rows, rateColumn, cpuColumn, memoryColumn)
	for i, c := range rows[1:] {
		r.add(fmt.Sprintf("%s_%s_rss_%d_vs_%d", s.name, mode, c.count, rows[i].count), c, rows[i], memory)
	}
}

func oursInto(b *testing.B, name string, broker *harness.Broker, s *store, fields string) *contender {
	c := ours(b, name, consuming, broker, func(j job) string {
		return jmsInput(broker.Over(harness.AMQP).URL(), j, "") + fmt.Sprintf("output: { reject_errored: { %s } }", s.output(j, fields))
	})
	c.store = s
	return c
}

// into is the peer's Camel route to a store.
func (p *peer) into(s *store, acks string, consumers int) *contender {
	return &contender{
		name: fmt.Sprintf("Camel, %s, %s acks, concurrency %d", p.client, acks, consumers),
		work: consuming, broker: p.broker, filler: p.client, size: bodySize, store: s,
		start: func(j job) (int, func()) {
			p.ask(s.name, j.in, j.target(), consumers, acks, s.address)
			return p.pid, func() { p.ask("stop") }
		},
	}
}
