package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// kafkaInput gives an input whose group is named after its topic. Each further field follows a comma.
func kafkaInput(k harness.Kafka, topic, fields string) string {
	return fmt.Sprintf("input: { kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %[2]s %s } }\n", k.Addr(), topic, fields)
}

// kafkaRedelivery gives the fields that retry quickly, and then move a record to the topic's name plus ".dead".
func kafkaRedelivery(topic string) string {
	return fmt.Sprintf(", redelivery: { dead_letter: %s.dead, backoff: { initial_interval: 5ms, max_interval: 20ms } }", topic)
}

// postingTo gives an output that posts each message by itself.
func postingTo(s *harness.Service, inFlight int) string {
	return fmt.Sprintf("output: { http_client: { url: %q, retries: 0, max_in_flight: %d } }\n", s.URL, inFlight)
}

const printingNumbers = "pipeline: { processors: [ mapping: 'root = this.number()' ] }\noutput: { reject_errored: { stdout: {} } }\n"

func TestKafkaInputMovesOnlyTheBadRecords(t *testing.T) {
	t.Parallel()
	const n = 5000 // More than checkpoint_limit follow the bad records.
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	createTopic(t, k, topic+".dead", 1)
	bad := &kgo.Record{Topic: topic, Key: []byte{0, 0xff}, Value: []byte("s3cret, not JSON"), Headers: []kgo.RecordHeader{
		{Key: "region", Value: []byte("eu")}, {Key: "dead_letter_rule", Value: []byte("of an earlier move")},
	}}
	require.NoError(t, kafkaClient(t, k).ProduceSync(patient(t), bad, &kgo.Record{Topic: topic, Key: []byte("gone")}).FirstErr())
	produceNumbered(t, k, topic, n)

	p := serve(t, kafkaInput(k, topic, kafkaRedelivery(topic)+", commit_period: 50ms")+printingNumbers)
	p.waitMetric("kafka_committed_offsets", "", n+2)
	assert.EqualValues(t, 2, p.metric("kafka_dead_letters", ""))
	assert.Positive(t, p.metric("kafka_retries", ""))
	require.Zero(t, p.Stop())
	assert.Equal(t, harness.Numbers(n), printedNumbers(p.Process))
	assert.NotContains(t, p.Logs(), "s3cret")

	letters := k.Records(t, topic+".dead")
	require.Len(t, letters, 2)
	slices.SortFunc(letters, func(a, b harness.KafkaRecord) int { return slices.Compare(a.Key, b.Key) })
	assert.Equal(t, []byte("gone"), letters[1].Key)
	assert.Nil(t, letters[1].Value, "a tombstone stays one")
	letter := letters[0]
	assert.Regexp(t, `^ID:kafka:`+topic+`:[\w-]{22}:0:0$`, letter.Headers["dead_letter_message_id"])
	assert.Contains(t, letter.Headers["dead_letter_reason"], "failed assignment")
	delete(letter.Headers, "dead_letter_message_id")
	delete(letter.Headers, "dead_letter_reason")
	letter.Listed, letter.TimestampMS = nil, 0
	assert.Equal(t, harness.KafkaRecord{Key: bad.Key, Value: bad.Value, Headers: map[string]string{
		"region": "eu", "dead_letter_rule": "max_attempts", "dead_letter_attempts": "5", "dead_letter_origin": topic,
		"dead_letter_partition": "0", "dead_letter_offset": "0", "dead_letter_timestamp_ms": fmt.Sprint(bad.Timestamp.UnixMilli()),
	}}, letter)
}

func TestKafkaInputKeepsARecordWhoseLetterIsRefused(t *testing.T) {
	t.Parallel()
	const n = 50
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	config := kafkaInput(k, topic, kafkaRedelivery(topic)) + printingNumbers
	exitCode, report := runCheck(t, config)
	assert.NotZero(t, exitCode)
	missing := fmt.Sprintf(`redelivery.dead_letter: the topic "%s.dead" does not exist`, topic)
	assert.Contains(t, report, missing)
	p := harness.Run(t, config)
	p.WaitLog("redelivery.dead_letter: the topic")

	createTopic(t, k, topic+".dead", 1, "max.message.bytes", "80") // No letter is so small.
	require.NoError(t, kafkaClient(t, k).ProduceSync(patient(t), &kgo.Record{Topic: topic, Value: []byte("bad")}).FirstErr())
	p.WaitLog("a record is too large")
	produceNumbered(t, k, topic, n)
	harness.Eventually(t, "the good records", func() bool { return len(printedNumbers(p)) == n })
	require.Zero(t, p.Stop())
	assert.Zero(t, committedOffsets(t, k, topic)())
}

func TestKafkaInputRefusesToDeadLetterToACompactedTopic(t *testing.T) {
	t.Parallel()
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	createTopic(t, k, topic+".dead", 1, "cleanup.policy", "compact")
	harness.Run(t, kafkaInput(k, topic, kafkaRedelivery(topic))+printingNumbers).WaitLog("set its cleanup.policy to delete")
}

func TestKafkaInputCommitsFinishedRecordsAtAStop(t *testing.T) {
	t.Parallel()
	const n = 1000 // These take longer than shutdown_timeout.
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	produceNumbered(t, k, topic, n)
	s := harness.NewService(t, func(p harness.Post) int {
		p.Take(100 * time.Millisecond)
		return http.StatusOK
	})
	committed := committedOffsets(t, k, topic)
	for range 2 {
		enough := len(s.Accepted()) + 5
		p := harness.Run(t, kafkaInput(k, topic, ", commit_period: 1h")+postingTo(s, 1))
		harness.Eventually(t, "some records", func() bool { return len(s.Accepted()) >= enough })
		require.Zero(t, p.Stop())
		assert.EqualValues(t, len(s.Accepted()), committed())
	}
	assert.Equal(t, s.Seen(), len(s.Accepted()), "the second run repeats nothing")
}

func TestKafkaInputKeepsEachKeysOrderThroughAFailure(t *testing.T) {
	t.Parallel()
	const n, keys, failing = 80, 4, 9
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	var records []*kgo.Record
	for i := range n {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte{byte(i % keys)}, Value: []byte(strconv.Itoa(i))})
	}
	require.NoError(t, kafkaClient(t, k).ProduceSync(patient(t), records...).FirstErr())
	start := func(t *testing.T, fields string, fails func(harness.Post) bool) *harness.Service {
		s := harness.NewService(t, func(p harness.Post) int {
			if p.Has(failing) && fails(p) {
				return http.StatusInternalServerError
			}
			return http.StatusOK
		})
		input := strings.Replace(kafkaInput(k, topic, fields+", redelivery: { backoff: { initial_interval: 5ms, max_interval: 20ms } }"),
			"consumer_group: "+topic, "consumer_group: "+harness.Name(t), 1)
		harness.Run(t, input+"pipeline: { threads: 4 }\n"+postingTo(s, 8))
		return s
	}
	t.Run("group", func(t *testing.T) {
		var mended atomic.Bool
		s := start(t, ", ordering: group", func(harness.Post) bool { return !mended.Load() })
		harness.Eventually(t, "the other keys to pass", func() bool { return s.Posts(n-1) > 0 && s.Posts(failing) > 1 })
		assert.Zero(t, s.Posts(failing+keys))
		mended.Store(true)
		harness.Eventually(t, "every record", func() bool { return s.Seen() == n })
		for key := range keys {
			assert.IsNonDecreasing(t, slices.DeleteFunc(s.Accepted(), func(number int) bool { return number%keys != key }))
		}
	})
	t.Run("strict", func(t *testing.T) {
		s := start(t, ", ordering: strict", func(p harness.Post) bool { return p.Try < 3 })
		harness.Eventually(t, "every record", func() bool { return len(s.Accepted()) >= n })
		assert.Equal(t, harness.Numbers(n), s.Accepted())
	})
}

func TestKafkaInputMovesNothingInAnOutage(t *testing.T) {
	t.Parallel()
	const n = 40
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 2)
	createTopic(t, k, topic+".dead", 1)
	produceNumbered(t, k, topic, n)
	var status atomic.Int64
	status.Store(http.StatusInternalServerError) // No pattern knows this for an outage.
	s := harness.NewService(t, func(harness.Post) int { return int(status.Load()) })

	p := serve(t, kafkaInput(k, topic, kafkaRedelivery(topic)+", commit_period: 50ms")+postingTo(s, 8))
	p.waitMetric("kafka_outage", "", 1)
	enough := s.Refusals() + 20
	harness.Eventually(t, "further tries", func() bool { return s.Refusals() >= enough })
	status.Store(http.StatusOK)
	p.waitMetric("kafka_committed_offsets", "", n)
	assert.Equal(t, harness.Numbers(n), slices.Compact(slices.Sorted(slices.Values(s.Accepted()))))
	assert.Zero(t, p.metric("kafka_dead_letters", ""))
}
