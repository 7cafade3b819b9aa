package chaos

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A cell is one way to relay through a broker.
type cell struct {
	protocol harness.Protocol
	mode     mode
	messages int // in each round of a full run, weighted by speed
}

var cells = map[harness.Kind][]cell{
	harness.Artemis: {
		{harness.AMQP, joined, 120_000}, {harness.AMQP, plain, 120_000}, {harness.STOMP, plain, 40_000},
		{harness.OwnCore, joined, 120_000}, {harness.OwnCore, plain, 120_000},
	},
	harness.Classic: {
		{harness.AMQP, joined, 40_000}, {harness.AMQP, plain, 40_000}, {harness.STOMP, joined, 40_000}, {harness.STOMP, plain, 40_000},
		{harness.OwnOpenWire, joined, 40_000}, {harness.OwnOpenWire, plain, 40_000},
	},
	harness.Qpid:     {{harness.AMQP, joined, 15_000}, {harness.AMQP, plain, 15_000}},
	harness.RabbitMQ: {{harness.AMQP, plain, 20_000}, {harness.STOMP, plain, 20_000}},
}

// cellsOf gives those of a broker's cells whose protocol this run covers.
func cellsOf(kind harness.Kind) []cell {
	return slices.DeleteFunc(slices.Clone(cells[kind]), func(c cell) bool { return !c.protocol.Wanted() })
}

// eachPrivate runs a parallel subtest on a private broker of each kind.
func eachPrivate(t *testing.T, kinds []harness.Kind, test func(*testing.T, *harness.Broker)) {
	t.Parallel()
	for _, kind := range kinds {
		if len(kind.Protocols()) == 0 {
			continue
		}
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, harness.Private(t, kind))
		})
	}
}

func TestFaults(t *testing.T) {
	eachPrivate(t, harness.AllKinds(), func(t *testing.T, b *harness.Broker) {
		// The deck is what a short run deals out.
		deck := shuffled(newRandom(*seed, t.Name()), allFaults)
		switch b.Kind {
		case harness.Classic: // A broker that is killed is started anyway.
			deck = slices.DeleteFunc(deck, func(f fault) bool { return f.name == brokerRestart.name })
		case harness.Qpid, harness.RabbitMQ: // These cost the most to run, so each of their two cells gets four faults.
			deck = []fault{brokerKill, partition, fullFails, latency, sigkill, cutAtCommit, fullBlocks, sliced}
		}
		for i, c := range cellsOf(b.Kind) {
			name, p := fmt.Sprintf("%s-%s", c.protocol, c.mode), plan{target: b.Over(c.protocol), mode: c.mode, faults: allFaults}
			switch *size {
			case short: // the broker's cells share one of each fault
				n := len(cellsOf(b.Kind))
				p.faults = deck[i*len(deck)/n : (i+1)*len(deck)/n]
			case full:
				p.messages = c.messages
				t.Run(name+"-again", func(t *testing.T) { play(t, p) })
			}
			t.Run(name, func(t *testing.T) { play(t, p) })
		}
		for _, f := range flaws {
			if f.kind == b.Kind && *size != short {
				t.Run("java-repeats-too", func(t *testing.T) { f.prove(t, b) })
			}
		}
	})
}

func TestExactlyOnce(t *testing.T) {
	crashes := []fault{sigkill, cut, killAtCommit, cutAtCommit}
	eachPrivate(t, []harness.Kind{harness.Artemis, harness.Classic}, func(t *testing.T, b *harness.Broker) {
		for _, c := range cellsOf(b.Kind) {
			if c.mode != joined {
				continue
			}
			spread := plan{target: b.Over(c.protocol), mode: joined, faults: []fault{killAtCommit, cutAtCommit}, connections: 3}
			if *size != short {
				spread.faults, spread.messages = allFaults, 10_000
			}
			if *size != short || c.protocol == harness.AMQP {
				t.Run(fmt.Sprintf("%s-connections", c.protocol), func(t *testing.T) { play(t, spread) })
			}
			modes := []mode{joined, plain, merged}
			if *size == short && !spread.target.Is(harness.Artemis, harness.AMQP) {
				modes = modes[:1] // The broker plays no part in merging, and one control shows that the faults bite.
			}
			for _, mode := range modes {
				t.Run(fmt.Sprintf("%s-%s", c.protocol, mode), func(t *testing.T) {
					p := plan{target: b.Over(c.protocol), mode: mode, faults: crashes, messages: 2000}
					if *size == full {
						p.faults, p.messages = slices.Repeat(crashes, 3), 10_000
						if b.Kind == harness.Artemis && mode != merged {
							p.faults, p.messages = slices.Repeat(crashes, 10), 100_000
						}
					}
					if res := play(t, p); mode == plain {
						assert.Positive(t, res.repeats, "these faults repeat nothing even without join, so they prove nothing")
					}
				})
			}
		}
	})
}

// TestReplicas restarts three replicas in turn, and kills the active broker of a pair under them.
func TestReplicas(t *testing.T) {
	t.Parallel()
	active, standby := harness.ArtemisPair(t)
	ways, dead := cellsOf(harness.Artemis), false
	if *size == short {
		ways = ways[:1]
	}
	for _, c := range ways {
		for _, source := range []string{"queue", "subscription"} {
			t.Run(fmt.Sprintf("%s-%s-%s", source, c.protocol, c.mode), func(t *testing.T) {
				if dead {
					active, standby = standby, active
					standby.Restart(t)
				}
				p := plan{
					target: active.Over(c.protocol), backup: standby.Over(c.protocol), mode: c.mode,
					faults: []fault{sigterm, sigterm, sigterm, failover}, replicas: 3, subscription: source == "subscription",
				}
				if *size == full {
					p.messages = 10_000
				}
				dead = true
				play(t, p)
			})
		}
	}
}
