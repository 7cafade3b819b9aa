//go:build heavy

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The broker that delivers the messages again has read them from its disk.
func TestAClaimOutlivesAFailover(t *testing.T) {
	messages := []harness.Message{
		{Text: "same", Type: "created", CorrelationID: "c", ReplyTo: "topic://r", GroupID: "g", GroupSeq: 2, Priority: new(7), Properties: map[string]harness.Value{"d": harness.Double(0.1)}},
		{Body: harness.BytesBody, Bytes: make([]byte, 300_000)},
		{Body: harness.MapBody, Map: map[string]harness.Value{"a": harness.Int(1), "b": harness.String("2")}},
	}
	test := func(t *testing.T, b *harness.Broker, failOver func() *harness.Broker) {
		db, queue, proxy, n := numbersDatabase(t), b.NewQueue(t), b.Over(harness.AMQP).Proxy(t), 0
		for _, client := range b.Kind.Clients() {
			n += len(b.Java(t).Using(client).Send(queue, messages...))
		}
		config := intoSQL{url: proxy.URL(), queue: queue, db: db, input: oneEpochOf(n), output: joinedSQL, target: "table: numbers, columns: [ n ], args_mapping: 'root = [ 1 ]'"}
		crashBeforeAcks(t, proxy, func([]byte) bool { return db.Count("numbers") == n }, func() func() { return harness.Run(t, config.String()).Kill })
		b = failOver()
		b.WaitDepth(t, queue, n)

		config.url, config.input = b.Over(harness.AMQP).URL(), drainMode
		drained(t, config)
		assert.Equal(t, n, db.Count("numbers"))
	}
	t.Run("artemis", func(t *testing.T) {
		primary, backup := harness.ArtemisPair(t)
		test(t, primary, func() *harness.Broker {
			primary.Kill(t)
			backup.WaitActive(t)
			return backup
		})
	})
	t.Run("classic", func(t *testing.T) {
		b := harness.Private(t, harness.Classic)
		test(t, b, func() *harness.Broker {
			b.Restart(t)
			return b
		})
	})
}
