//go:build heavy

package integration

import (
	"hash/crc32"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestKafkaDrainWaitsForTheOtherMembersPartitions(t *testing.T) {
	t.Parallel()
	const n, fields = 20, ", session_timeout: 6s, commit_period: 100ms"
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 2)
	produceNumbered(t, k, topic, n)
	stuck := harness.Run(t, kafkaInput(k, topic, fields)+"output: { reject: no }")
	admin := kadm.NewClient(kafkaClient(t, k))
	harness.Eventually(t, "the first member to join", func() bool {
		groups, err := admin.DescribeGroups(patient(t), topic)
		return err == nil && groups[topic].State == "Stable"
	})

	config := kafkaInput(k, topic, fields+kafkaDrain) + printingNumbers
	first := harness.Run(t, config)
	assert.Equal(t, 1, first.Wait())
	assert.Contains(t, first.Logs(), "another member of the group may hold")
	assert.Len(t, printedNumbers(first), n/2)

	stuck.Kill()
	second := harness.Run(t, config)
	require.Zero(t, second.Wait(), "it outlasts the session of a member that has crashed")
	assert.ElementsMatch(t, harness.Numbers(n), printedNumbers(first, second))
}

// produceAs writes one record with the given sequence number and time, as an idempotent producer.
func produceAs(t *testing.T, k harness.Kafka, topic string, sequence int32, at time.Time, record kmsg.Record) {
	client := kafkaClient(t, k)
	topics, err := kadm.NewClient(client).ListTopics(patient(t), topic)
	require.NoError(t, err)
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{
		Magic: 2, FirstTimestamp: at.UnixMilli(), MaxTimestamp: at.UnixMilli(), ProducerID: 1 << 40, FirstSequence: sequence,
		NumRecords: 1, Records: record.AppendTo(nil),
	}
	const afterLength, afterCRC = 12, 21
	raw := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(raw)-afterLength), int32(crc32.Checksum(raw[afterCRC:], crc32.MakeTable(crc32.Castagnoli)))
	request := kmsg.NewPtrProduceRequest()
	request.Topics = []kmsg.ProduceRequestTopic{{
		Topic: topic, TopicID: topics[topic].ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}},
	}}
	response, err := request.RequestWith(patient(t), client.Broker(1))
	require.NoError(t, err)
	require.Zero(t, response.Topics[0].Partitions[0].ErrorCode)
}

func TestKafkaDrainEndsThoughCompactionTookTheLastRecord(t *testing.T) {
	t.Parallel()
	k, topic := harness.PrivateKafka(t, harness.Kafka44), harness.Name(t)
	createTopic(t, k, topic, 1, "cleanup.policy", "compact", "delete.retention.ms", "0", "segment.ms", "1000", "min.cleanable.dirty.ratio", "0")
	earlier, tombstone := time.Now().Add(-time.Minute), kmsg.Record{Key: []byte("b")}
	produceAs(t, k, topic, 0, earlier, kmsg.Record{Key: []byte("a"), Value: []byte("9")})
	produceAs(t, k, topic, 1, earlier, kmsg.Record{Key: []byte("a"), Value: []byte("0")})
	produceAs(t, k, topic, 2, earlier, tombstone)
	// Kafka never compacts its newest segment. This repeat makes it start another, and is then dropped.
	produceAs(t, k, topic, 2, time.Now(), tombstone)
	waitRecords := func(n int) {
		harness.Eventually(t, "the topic to be compacted", func() bool { return len(k.Records(t, topic)) == n })
	}
	waitRecords(2)
	k.CompactAgain(t) // A tombstone goes only at its second compaction.
	waitRecords(1)

	p := harness.Run(t, kafkaInput(k, topic, kafkaDrain)+printingNumbers)
	require.Zero(t, p.Wait())
	assert.Equal(t, []int{0}, printedNumbers(p))
	assert.EqualValues(t, 2, committedOffsets(t, k, topic)(), "the group's offset stays short of the end")
}

func TestKafkaDrainFailsOnARecordThatKeepsFailing(t *testing.T) {
	t.Parallel()
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	produceNumbered(t, k, topic, 3)
	require.NoError(t, kafkaClient(t, k).ProduceSync(patient(t), &kgo.Record{Topic: topic, Value: []byte("bad")}).FirstErr())
	p := harness.Run(t, kafkaInput(k, topic, kafkaDrain+", redelivery: { backoff: { initial_interval: 5ms, max_interval: 20ms } }")+printingNumbers)
	assert.Equal(t, 1, p.Wait())
	assert.EqualValues(t, 3, committedOffsets(t, k, topic)())
}
