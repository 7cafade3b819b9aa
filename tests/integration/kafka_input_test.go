package integration

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// newKafkaReader starts a kafka_input whose group is named after its topic. Each further field follows a comma.
func newKafkaReader(t *testing.T, k harness.Kafka, topic, fields string) *reader {
	t.Helper()
	res, logs, stop := host(t, fmt.Sprintf(
		"input_resources: [ { label: under_test, kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %[2]s %s } } ]",
		k.Addr(), topic, fields))
	require.NoError(t, res.AccessInput(patient(t), "under_test", func(*service.ResourceInput) {}))
	r := &reader{logBuffer: logs, t: t, res: res, stop: stop}
	t.Cleanup(r.Close)
	return r
}

// committedOffsets returns a function that sums the offsets which the topic's group has committed.
func committedOffsets(t *testing.T, k harness.Kafka, topic string) func() (sum int64) {
	admin := kadm.NewClient(kafkaClient(t, k))
	return func() (sum int64) {
		offsets, _ := admin.FetchOffsets(patient(t), topic) // The group may not exist yet.
		offsets.Each(func(o kadm.OffsetResponse) { sum += max(o.At, 0) })
		return sum
	}
}

func TestKafkaInputReadsCommittedRecordsWithTheirMetadata(t *testing.T) {
	k, topic := harness.SharedKafka(t), harness.Name(t)
	harness.NoLeaks(t)
	createTopic(t, k, topic, 1)
	producer := kafkaClient(t, k, kgo.TransactionalID(topic), kgo.DefaultProduceTopic(topic))
	transact := func(end kgo.TransactionEndTry, records ...*kgo.Record) {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(patient(t), records...).FirstErr())
		require.NoError(t, producer.EndTransaction(patient(t), end))
	}
	transact(kgo.TryAbort, kgo.StringRecord("aborted"))
	record := &kgo.Record{Key: []byte("ada"), Value: []byte("first"), Headers: []kgo.RecordHeader{
		{Key: "region", Value: []byte("eu")}, {Key: "jms_message_id", Value: []byte("ID:1")}, {Key: "kafka_topic", Value: []byte("other")},
	}}
	transact(kgo.TryCommit, record, &kgo.Record{Key: []byte("ada")})

	r := newKafkaReader(t, k, topic, "")
	messages := r.Take(2)
	metadata := map[string]any{}
	require.NoError(t, messages[0].MetaWalkMut(func(key string, value any) error { metadata[key] = value; return nil }))
	assert.Regexp(t, `^ID:kafka:`+topic+`:[\w-]{22}:0:2$`, metadata["jms_message_id"])
	assert.NotContains(t, metadata["jms_message_id"], ":AAAAAAAAAAAAAAAAAAAAAA:")
	delete(metadata, "jms_message_id")
	assert.Equal(t, map[string]any{
		"kafka_key": "ada", "kafka_topic": topic, "kafka_partition": int64(0), "kafka_offset": int64(2), "kafka_tombstone_message": false,
		"kafka_timestamp_unix": record.Timestamp.Unix(), "kafka_timestamp_ms": record.Timestamp.UnixMilli(),
		"region": "eu", "kafka_jms_message_id": "ID:1", "kafka_header_0_kafka_topic": "other",
	}, metadata)
	tombstone, _ := messages[1].MetaGetMut("kafka_tombstone_message")
	assert.Equal(t, true, tombstone)
	r.Close()
	assert.GreaterOrEqual(t, committedOffsets(t, k, topic)(), int64(4), "a stop commits")
}

func TestKafkaInputCommitsNothingPastAFailingRecord(t *testing.T) {
	t.Parallel()
	const n, limit, poison = 200, 40, 25
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	produceNumbered(t, k, topic, n)
	committed := committedOffsets(t, k, topic)

	r := newKafkaReader(t, k, topic, fmt.Sprintf(", checkpoint_limit: %d, commit_period: 10ms, batching: { count: 10 }, redelivery: { max_attempts: 2 }", limit))
	var acked []int
	for alone := 0; alone < 2 || len(acked) < poison+limit-1; {
		batch := r.Next()
		if numbers := batch.Numbers(); !slices.Contains(numbers, poison) {
			acked = append(acked, numbers...)
			batch.Ack()
		} else if batch.Nack(errors.New("no")); len(numbers) == 1 {
			alone++
		}
	}
	assert.ElementsMatch(t, harness.Numbers(poison+limit), append(acked, poison), "the reading stops at the limit")
	r.WaitLog(t, `:0:25\" for ever`)
	r.Close()
	assert.EqualValues(t, poison, committed())

	r = newKafkaReader(t, k, topic, "")
	assert.Equal(t, harness.Numbers(n)[poison:], numbersOf(t, r.Take(n-poison)))
	r.Close()
	assert.EqualValues(t, n, committed())
}

func TestKafkaInputFromTheLatestSkipsNothingOnceItHasJoined(t *testing.T) {
	t.Parallel()
	const old, n = 6, 4
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 2)
	produceNumbered(t, k, topic, old)
	committed := committedOffsets(t, k, topic)

	r := newKafkaReader(t, k, topic, ", start_offset: latest")
	harness.Eventually(t, "the ends to be committed", func() bool { return committed() == old })
	r.Close()
	produceNumbered(t, k, topic, n)

	r = newKafkaReader(t, k, topic, ", start_offset: latest")
	assert.ElementsMatch(t, harness.Numbers(n), numbersOf(t, r.Take(n)))
}

// idsOutside gives the ids of the messages that are not of another's partition, which may be nil.
func idsOutside(other *service.Message, batch service.MessageBatch) (ids []string) {
	var excluded string
	if other != nil {
		excluded, _ = other.MetaGet("kafka_partition")
	}
	for _, msg := range batch {
		if partition, _ := msg.MetaGet("kafka_partition"); partition != excluded {
			id, _ := msg.MetaGet("jms_message_id")
			ids = append(ids, id)
		}
	}
	return ids
}

func TestKafkaInputRepeatsNothingInARebalanceIfThePipelineAnswers(t *testing.T) {
	t.Parallel()
	const n = 600
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 2)
	produceNumbered(t, k, topic, n)
	var shared atomic.Bool
	s := harness.NewService(t, func(p harness.Post) int {
		if p.Caller == "second" {
			shared.Store(true)
		} else if !shared.Load() {
			p.Take(50 * time.Millisecond)
		}
		return http.StatusOK
	})
	start := func(name string) *harness.Process {
		return harness.Run(t, kafkaInput(k, topic, ", session_timeout: 6s")+
			fmt.Sprintf("pipeline: { threads: 1 }\noutput: { http_client: { url: %s/%s, max_in_flight: 1 } }", s.URL, name))
	}
	first := start("first")
	harness.Eventually(t, "a record", func() bool { return s.Seen() > 0 })
	second := start("second")
	harness.Eventually(t, "every record", func() bool { return s.Seen() == n })
	require.Zero(t, first.Stop())
	require.Zero(t, second.Stop())
	assert.True(t, shared.Load())
	assert.Len(t, s.Accepted(), n)
}

func TestKafkaInputHandsOverUnackedRecordsInARebalance(t *testing.T) {
	t.Parallel()
	const n = 200
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 2)
	produceNumbered(t, k, topic, n)
	const fields = ", session_timeout: 6s, commit_period: 10ms, batching: { count: 10 }"

	// The first member never answers for the first record of either partition, and acks all the batches between.
	first := newKafkaReader(t, k, topic, fields)
	var stuck []held
	for read := 0; read < n; {
		batch := first.Next()
		read += len(batch.MessageBatch)
		if slices.Min(batch.Numbers()) < 2 {
			stuck = append(stuck, batch)
		} else {
			batch.Ack()
		}
	}
	second := newKafkaReader(t, k, topic, fields)
	moved := second.Next()
	assert.Less(t, moved.Numbers()[0], 2, "the partition starts again from its first unacked record")

	// Late acks count for nothing. The unacked records of the partition that stayed come again, and no others.
	var unacked []string
	for _, batch := range stuck {
		unacked = append(unacked, idsOutside(moved.MessageBatch[0], batch.MessageBatch)...)
		batch.Ack()
	}
	assert.Equal(t, unacked, idsOutside(nil, first.Take(len(unacked))))
	first.Close()
	assert.EqualValues(t, n/2, committedOffsets(t, k, topic)())
}

func TestKafkaSampleRepeatsNothingOnArtemisAfterAKill(t *testing.T) {
	t.Parallel()
	const n = 1500
	k, tg, config := kafkaAndArtemis(t)
	createTopic(t, k, config.name, 3)
	produceNumbered(t, k, config.name, n)
	committed := committedOffsets(t, k, config.name)
	start := func(commitPeriod string) *harness.Process {
		return harness.Start(t, []string{"run", "--set", "input.kafka_input.instance_id=one", "--set", "input.kafka_input.commit_period=" + commitPeriod,
			"--set", "http.enabled=false", "config/kafka_to_queue.yaml"},
			"KAFKA_BROKERS="+k.Addr(), "TOPIC="+config.name, "GROUP="+config.name, "JMS_URL="+tg.URL(), "ORDERS="+config.name)
	}
	initSample(t, "kafka_to_queue", tg, "ORDERS="+config.name)
	killed := start("1h")
	tg.WaitQueue(t, config.name, func(q harness.QueueStats) bool { return q.Depth > 0 })
	killed.Kill()
	require.Zero(t, committed(), "so all that was sent is read again")

	bridge := start("100ms")
	harness.Eventually(t, "every offset to be committed", func() bool { return committed() == n })
	require.Zero(t, bridge.Stop())
	first := tg.Java(t).Using(harness.QpidJMS).ReceiveOne(config.name)
	assert.Regexp(t, `^ID:kafka:`+config.name+`:.*:0$`, first.MessageID)
	rest := tg.Java(t).Audit(config.name)
	assert.Len(t, rest, n-1)
	assert.Len(t, distinctNumbers(rest), n-1)
}
