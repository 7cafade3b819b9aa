package chaos

import (
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// An endPair is a source and the stores that it is written to, each on a server of its own.
type endPair struct {
	name string
	from originOpener
	to   []opener
	// messages is how many go through each full run.
	messages int
	// short has the runs that a short run has time for.
	short []variant
}

var (
	mixedVariants = []variant{mixedJoining, mixedUnjoined}
	toPostgres    = tablesOn(harness.Postgres, alone)
)

var endPairs = []endPair{
	// Of the brokers, Classic is the first to drop a frozen client.
	{name: "queue-to-classic", from: fromQueue, to: []opener{queuesOn(harness.Classic, harness.AMQP, frozenHolder)}, messages: 100_000},
	{name: "kafka-to-artemis", from: fromTopic, to: []opener{queuesOn(harness.Artemis, harness.AMQP)}, messages: 100_000, short: []variant{mixedJoining}},
	{name: "queue-to-openwire", from: fromQueue, to: []opener{queuesOn(harness.Classic, harness.OwnOpenWire, frozenHolder)}, messages: 100_000},
	{name: "kafka-to-core", from: fromTopic, to: []opener{queuesOn(harness.Artemis, harness.OwnCore)}, messages: 100_000},
	{name: "kafka-to-postgres", from: fromTopic, to: []opener{toPostgres}, messages: 100_000},
	{name: "kafka-to-kafka", from: fromTopic, to: []opener{startKafka}, messages: 100_000},
	{name: "outbox-to-qpid", from: fromOutbox, to: []opener{queuesOn(harness.Qpid, harness.AMQP)}, messages: 100_000},
	{name: "outbox-to-postgres", from: fromOutbox, to: []opener{toPostgres}, messages: 100_000, short: mixedVariants},
	{name: "outbox-to-kafka", from: fromOutbox, to: []opener{startKafka}, messages: 100_000},
	{name: "queue-to-java", from: fromQueue, to: []opener{queuesThroughCore}, messages: 20_000},
	{name: "kafka-to-several", from: fromTopic, to: []opener{toPostgres, startKafka, queuesOn(harness.Artemis, harness.AMQP)}, messages: 40_000},
}

// TestPairs is TestSinks for the other pairs of ends. Some messages of each run are split, and some are poison.
func TestPairs(t *testing.T) {
	t.Parallel()
	for _, p := range endPairs {
		runs := mixedVariants
		if *size == short {
			runs = p.short
		}
		p.play(t, runs)
	}
}

// play starts the servers in a parallel subtest, and has the runs take turns on them.
func (p endPair) play(t *testing.T, runs []variant) {
	if len(runs) == 0 {
		return
	}
	t.Run(p.name, func(t *testing.T) {
		t.Parallel()
		from := p.from(t)
		var opens []func(*testing.T, variant) store
		for _, start := range p.to {
			opens = append(opens, start(t))
		}
		for _, v := range runs {
			t.Run(v.name, func(t *testing.T) {
				var stores []store
				for _, open := range opens {
					stores = append(stores, open(t, v))
				}
				playSink(t, from(t), stores, v, p.messages)
			})
		}
	})
}
