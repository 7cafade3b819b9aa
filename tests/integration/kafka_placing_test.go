package integration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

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
			admin := kadm.NewClient(kafkaClient(t, k))
			_, err := admin.UpdatePartitions(patient(t), 4, config.name)
			require.NoError(t, err)
			harness.Eventually(t, "the new partition", func() bool {
				ends, err := kadm.NewClient(kafkaClient(t, k)).ListEndOffsets(patient(t), config.name)
				return err == nil && ends.Error() == nil && len(ends[config.name]) == 4
			})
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

// Each record fits its topic, and each claim of one message does. Those of a full commit do not.
func TestKafkaSmallLimitsMoveNoMessage(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string][2]string{"records": {"4000", "1000000"}, "claims": {"1000000", "1000"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const n = 300
			k, tg, config := kafkaAndArtemis(t)
			dead := tg.NewQueue(t)
			createTopic(t, k, config.name, 1, "max.message.bytes", limits[0])
			createTopic(t, k, "jms-claims-"+config.name, 1, "max.message.bytes", limits[1], "cleanup.policy", "compact", "min.compaction.lag.ms", "600000")
			tg.Java(t).SendNumbered(config.name, n)
			config.input = fmt.Sprintf("%s, batching: { count: %d, period: 1s }, redelivery: { dead_letter: %s, max_attempts: 1 }", kafkaDrain, n, dead)
			config.output = kafkaJoin + ", compression: none"
			require.Zero(t, harness.Run(t, config.String()).Wait())
			assert.Equal(t, harness.Numbers(n), k.Audit(t, config.name))
		})
	}
}
