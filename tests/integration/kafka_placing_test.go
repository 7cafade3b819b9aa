package integration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestKafkaPartitionAndTimestamp(t *testing.T) {
	t.Parallel()
	for mode, fields := range kafkaModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			const n, start = 40, 1_700_000_000_000
			k, tg, config := kafkaAndArtemis(t)
			dead := tg.NewQueue(t)
			createTopic(t, k, config.name, 3, "retention.ms", "-1")
			tg.Java(t).SendNumbered(config.name, n)
			// We refuse 5, 12 and 19. The topic lacks the partition of 26, and 33 is past its stock bound of an hour ahead.
			bad := []int{5, 12, 19, 26, 33}
			config.input = fmt.Sprintf(", redelivery: { dead_letter: %s, max_attempts: 2 }", dead)
			config.output = fields + fmt.Sprintf(`, key: same,
			  partition: '${! match @n { 5 => "%s", 12 => -1, 26 => 3, %d => 3, _ => @n %% 3 } }',
			  timestamp_ms: '${! match @n { 19 => null, 33 => timestamp_unix_milli() + 7200000, _ => %d.0 - @n } }'`, secretMarker, n, start)
			config.output = strings.Join(strings.Fields(config.output), " ")
			bridge := harness.Run(t, config.String())
			tg.WaitDepth(t, config.name, 0)
			assert.ElementsMatch(t, bad, tg.Java(t).Audit(dead))

			// A partition that is added later is found.
			growTopic(t, k, config.name, 4)
			tg.Java(t).SendSeries(config.name, harness.Series{From: n, Count: 1})
			tg.WaitDepth(t, config.name, 0)

			var written []int
			for _, record := range k.Records(t, config.name) {
				number, err := strconv.Atoi(record.Headers["n"])
				require.NoError(t, err)
				written = append(written, number)
				assert.EqualValues(t, start-number, record.TimestampMS)
				if number < n {
					assert.Equal(t, number%3, record.Partition)
				} else {
					assert.Equal(t, 3, record.Partition)
				}
			}
			if slices.Sort(written); mode != "join" {
				written = distinctNumbers(written)
			}
			assert.ElementsMatch(t, harness.Numbers(n+1), append(written, bad...))
			for _, cause := range []string{"which has the partitions 0 to 2", "message.timestamp.after.max.ms"} {
				assert.Contains(t, bridge.Logs(), cause)
			}
			assertNoSecret(t, bridge.Logs())
		})
	}
}

func TestKafkaTheSampleOfACopyKeepsPartitionAndTime(t *testing.T) {
	t.Parallel()
	k, tg, config := kafkaAndArtemis(t)
	from, to := config.name, config.name+".copy"
	createTopic(t, k, from, 3)
	createTopic(t, k, to, 3)
	earlier := time.Now().Add(-time.Hour)
	require.NoError(t, kafkaClient(t, k, kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(patient(t),
		&kgo.Record{Topic: from, Partition: 2, Timestamp: earlier, Value: []byte("first")}).FirstErr())
	require.Zero(t, startConfig(t, "kafka_to_kafka", tg, "KAFKA_BROKERS="+k.Addr(), "TOPIC="+from, "COPY="+to, "GROUP="+from, "MODE=drain").Wait())
	copies := k.Records(t, to)
	require.Len(t, copies, 1)
	assert.Equal(t, 2, copies[0].Partition)
	assert.Equal(t, earlier.UnixMilli(), copies[0].TimestampMS)
}

func TestKafkaAFixedPartitionThatIsMissingIsTheConfigsFault(t *testing.T) {
	t.Parallel()
	k, _, config := kafkaAndArtemis(t)
	createTopic(t, k, config.name, 2)
	config.output = ", partition: 2"
	exitCode, report := runCheck(t, config.String())
	assert.NotZero(t, exitCode)
	assert.Contains(t, report, "has only the partitions 0 to 1")
	bridge := harness.Run(t, config.String())
	bridge.WaitLog("has only the partitions 0 to 1")
	assert.NotContains(t, bridge.Logs(), "kafka_output is now active")
}

// Each record fits its topic, and so does the claim of one message. Those of a full commit do not.
func TestKafkaSmallLimitsMoveNoMessage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ ofRecords, ofClaims string }{
		"records": {"4000", "1000000"},
		"claims":  {"1000000", "2000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const n = 300
			k, tg, config := kafkaAndArtemis(t)
			createTopic(t, k, config.name, 1, "max.message.bytes", c.ofRecords)
			createTopic(t, k, "jms-claims-"+config.name, 1, "max.message.bytes", c.ofClaims, "cleanup.policy", "compact", "min.compaction.lag.ms", "600000")
			tg.Java(t).SendNumbered(config.name, n)
			config.input = fmt.Sprintf("%s, batching: { count: %d, period: 1s }, redelivery: { dead_letter: %s, max_attempts: 1 }", kafkaDrain, n/2, tg.NewQueue(t))
			config.output = kafkaJoin + ", compression: none"
			require.Zero(t, harness.Run(t, config.String()).Wait())
			assert.Equal(t, harness.Numbers(n), k.Audit(t, config.name))

			// Each commit leaves a claim, a marker and a tombstone. Without the portions, there would be dozens of commits.
			if name == "records" {
				ends, err := kadm.NewClient(kafkaClient(t, k)).ListEndOffsets(patient(t), "jms-claims-"+config.name)
				require.NoError(t, err)
				assert.Less(t, ends["jms-claims-"+config.name][0].Offset, int64(30))
			}
		})
	}
}

// franz-go keeps its list of partitions for minutes, and would write only the record for the old one.
func TestKafkaWriterFindsANewPartitionAtOnce(t *testing.T) {
	t.Parallel()
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	writer := kafka.NewWriter(kafka.Producing{Cluster: kafka.Cluster{Seeds: []string{k.Addr()}, Timeout: time.Minute}, Topic: topic, MaxMessageBytes: 1 << 20, ByPartition: true})
	defer writer.Close()
	require.NoError(t, writer.Write(patient(t), []*kafka.Record{{Topic: topic, Value: []byte("0")}}))
	growTopic(t, k, topic, 2)
	require.NoError(t, writer.Write(patient(t), []*kafka.Record{{Topic: topic, Value: []byte("1")}, {Topic: topic, Value: []byte("2"), Partition: 1}}))
	assert.Equal(t, harness.Numbers(3), k.Audit(t, topic))
}

func growTopic(t *testing.T, k harness.Kafka, topic string, partitions int) {
	t.Helper()
	_, err := kadm.NewClient(kafkaClient(t, k)).UpdatePartitions(patient(t), partitions, topic)
	require.NoError(t, err)
	harness.Eventually(t, "the new partition", func() bool {
		ends, err := kadm.NewClient(kafkaClient(t, k)).ListEndOffsets(patient(t), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
	})
}

// The second write is refused in its first portion, which then passes record by record. The rest must follow.
func TestKafkaWriterLosesNothingWhenALimitIsLowered(t *testing.T) {
	t.Parallel()
	const n = 40
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	admin := kadm.NewClient(kafkaClient(t, k))
	writer := kafka.NewWriter(kafka.Producing{Cluster: kafka.Cluster{Seeds: []string{k.Addr()}, Timeout: time.Minute}, Topic: topic, MaxMessageBytes: 1 << 20})
	defer writer.Close()
	for i, limit := range []string{"4000", "1000"} {
		_, err := admin.AlterTopicConfigs(patient(t), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &limit}}, topic)
		require.NoError(t, err)
		harness.Eventually(t, "the new limit", func() bool {
			described, err := admin.DescribeTopicConfigs(patient(t), topic)
			return err == nil && slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == "max.message.bytes" && c.MaybeValue() == limit })
		})
		records := make([]*kafka.Record, n)
		for j := range records {
			records[j] = &kafka.Record{Topic: topic, Value: fmt.Appendf(nil, "%-200d", i*n+j)}
		}
		require.NoError(t, writer.Write(patient(t), records))
	}
	assert.Equal(t, harness.Numbers(2*n), distinctNumbers(k.Audit(t, topic)))
}
