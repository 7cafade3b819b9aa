package integration

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// long200 is what Kafka's LongSerializer makes of 200.
var long200 = []byte{0, 0, 0, 0, 0, 0, 0, 200}

// oddRecords have each kind of key and header that Kafka allows. The last is a tombstone.
func oddRecords() []*kgo.Record {
	text := func(name, value string) kgo.RecordHeader { return kgo.RecordHeader{Key: name, Value: []byte(value)} }
	return []*kgo.Record{
		{Key: long200, Value: []byte("0"), Headers: []kgo.RecordHeader{
			text("twice", "first"), text("binary", "\x00\xc8"), text("twice", "\xff"), {Key: "twice"}, text("twice", "last"),
			{Key: "absent"}, text("empty", ""), text("zero", "a\x00b"), text("lines", "a:b\\c\nd"), text("emoji", "é😀"), text("long", strings.Repeat("x", 5000)),
		}},
		{Key: []byte{0, 0, 0, 1}, Value: []byte("1"), Headers: []kgo.RecordHeader{
			text("kafka_key", "a"), text("kafka_topic", "b"), text("jms_epoch", "c"), text("jms_other", "d"), text("_jms_type", "e"), text("jms_type", "\xff"),
			text("", "f"), text("a\xff", "g"), text("a\x00", "h"), text("JMSXDeliveryCount", "i"), text("_AMQ_ORIG_QUEUE", "j"), text("expires", "k"),
			text("kafka_hex_a", "6c"), text("kafka_header_1_a", "m"), text("dead_letter_note", "n"),
		}},
		{Key: []byte{}, Value: []byte("2")},
		{Value: []byte("3"), Headers: []kgo.RecordHeader{text("padded", " a\t")}},
		{Key: []byte("ada")},
	}
}

// oddTopic writes records to a new topic.
func oddTopic(t *testing.T, k harness.Kafka, records ...*kgo.Record) string {
	topic := harness.Name(t)
	createTopic(t, k, topic, 1)
	require.NoError(t, kafkaClient(t, k, kgo.DefaultProduceTopic(topic)).ProduceSync(patient(t), records...).FirstErr())
	return topic
}

// assertSurvived checks that a topic has the odd records, with whatever further headers. A queue keeps the order only
// of the headers that share a name.
func assertSurvived(t *testing.T, k harness.Kafka, topic string, inOrder bool, except ...string) {
	t.Helper()
	want, got := oddRecords(), k.Records(t, topic)
	require.Len(t, got, len(want))
	slices.SortFunc(got, func(a, b harness.KafkaRecord) int {
		return strings.Compare(cmp.Or(string(a.Value), "9"), cmp.Or(string(b.Value), "9"))
	})
	for i, record := range want {
		record.Headers = slices.DeleteFunc(record.Headers, func(h kgo.RecordHeader) bool { return slices.Contains(except, h.Key) })
		for j, h := range record.Headers {
			record.Headers[j].Key = strings.ToValidUTF8(h.Key, "\uFFFD") // Java reads it so.
		}
		headers := slices.DeleteFunc(got[i].Listed, func(h kgo.RecordHeader) bool {
			return !slices.ContainsFunc(record.Headers, func(w kgo.RecordHeader) bool { return w.Key == h.Key })
		})
		if !inOrder {
			byName := func(a, b kgo.RecordHeader) int { return strings.Compare(a.Key, b.Key) }
			slices.SortStableFunc(headers, byName)
			slices.SortStableFunc(record.Headers, byName)
		}
		assert.Equal(t, record.Key, got[i].Key, "record %d", i)
		assert.Equal(t, record.Value, got[i].Value, "record %d", i)
		if len(record.Headers) > 0 {
			assert.Equal(t, record.Headers, headers, "record %d", i)
		}
	}
}

func drainOf(t *testing.T, config string) {
	t.Helper()
	require.Zero(t, harness.Run(t, config).Wait())
}

// One process writes each record to a topic and to a table, and then fails it.
func TestKafkaKeysAndHeadersReachATopicATableAndADeadLetter(t *testing.T) {
	t.Parallel()
	k, db := harness.SharedKafka(t), harness.NewDatabase(t, harness.SQLite)
	topic := oddTopic(t, k, oddRecords()...)
	createTopic(t, k, topic+".dead", 1)
	db.Query("CREATE TABLE t (n integer, k blob, h blob)")
	drainOf(t, kafkaInput(k, topic, kafkaDrain)+fmt.Sprintf(`
output:
  broker:
    outputs:
      - kafka_output: { seed_brokers: [ %q ], topic: %s.copy }
      - sql_output:
          driver: sqlite
          dsn: %q
          table: t
          columns: [ n, k, h ]
          args_mapping: |
            let key = if @kafka_key != "" || @kafka_empty_key == true { @kafka_key.bytes() } else { null }
            root = [ @kafka_offset, $key, if @binary != null { @binary.bytes() } else { null } ]
`, k.Addr(), topic, db.DSN()))
	assertSurvived(t, k, topic+".copy", true)
	assert.Equal(t, []string{"X'00000000000000C8'\tX'00C8'", "X'00000001'\tNULL", "X''\tNULL", "NULL\tNULL", "X'616461'\tNULL"},
		db.Query("SELECT quote(k), quote(h) FROM t ORDER BY n"))

	drainOf(t, fmt.Sprintf(`
input: { kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %[2]s.again, mode: drain,
  redelivery: { dead_letter: %[2]s.dead, permanent_errors: [ unwanted ] } } }
output: { reject: unwanted }`, k.Addr(), topic))
	assertSurvived(t, k, topic+".dead", true)
}

// testKafkaRoundTrip takes the odd records through a queue, by the fields that reach its broker.
func testKafkaRoundTrip(t *testing.T, b *harness.Broker, sending, receiving string, except ...string) {
	k, queue := harness.SharedKafka(t), b.NewQueue(t)
	topic := oddTopic(t, k, oddRecords()...)
	drainOf(t, kafkaInput(k, topic, kafkaDrain)+fmt.Sprintf("output: { jms_output: { %s, destination: %s } }", sending, queue))
	b.WaitDepth(t, queue, len(oddRecords()))
	harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, destination: %s } }\noutput: { kafka_output: { seed_brokers: [ %q ], topic: %s.back } }",
		receiving, queue, k.Addr(), topic))
	b.WaitDepth(t, queue, 0)
	assertSurvived(t, k, topic+".back", false, except...)
}

func TestKafkaKeysAndHeadersSurviveAQueue(t *testing.T) {
	onOneTarget(t, func(t *testing.T, test func(*testing.T, harness.Target)) {
		harness.EachTarget(t, test, harness.AllKinds()...)
	}, func(t *testing.T, tg harness.Target) {
		if tg.Is(harness.RabbitMQ, harness.STOMP) {
			t.Skip("the broker shows no boolean property, and so no flag of a tombstone or of an empty key")
		}
		testKafkaRoundTrip(t, tg.Broker, fmt.Sprintf("urls: [ %q ]", tg.Sending().URL()), fmt.Sprintf("urls: [ %q ]", tg.URL()))
	})
}

func TestKafkaAHeaderThatABrokerRefusesIsNamed(t *testing.T) {
	t.Parallel()
	k, tg, config := kafkaAndArtemis(t)
	topic := oddTopic(t, k, &kgo.Record{Headers: []kgo.RecordHeader{{Key: "history", Value: []byte(strings.Repeat("x", 600_000))}}})
	harness.Run(t, kafkaInput(k, topic, "")+fmt.Sprintf("output: { jms_output: { urls: [ %q ], destination: %s } }", tg.URL(), config.name)).
		WaitLog(`its largest property is \"history\"`)
}

func TestKafkaSampleDeliversBinaryKeys(t *testing.T) {
	t.Parallel()
	k, tg, config := kafkaAndArtemis(t)
	topic := oddTopic(t, k, oddRecords()[:2]...)
	env := []string{"KAFKA_BROKERS=" + k.Addr(), "TOPIC=" + topic, "GROUP=" + topic, "ORDERS=" + config.name}
	initSample(t, "kafka_to_queue", tg, env...)
	startConfig(t, "kafka_to_queue", tg, env...)
	got := tg.Java(t).Receive(config.name, 2)
	assert.Equal(t, "00000000000000c8", got[0].GroupID)
	assert.Equal(t, "00000001", got[1].GroupID)
	assert.Subset(t, got[0].Properties, map[string]harness.Value{
		"kafka_hex_kafka_key": harness.String("00000000000000c8"), "kafka_hex_absent": harness.String("null"),
		"twice": harness.String("last"), "kafka_header_3_twice": harness.String("first"),
	})
}
