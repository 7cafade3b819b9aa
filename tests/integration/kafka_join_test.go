package integration

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// reshaping drops every fifth number, and splits each other n into 3n, 3n+1 and 3n+2, each with a random tail.
const reshaping = `
  { mapping: 'root = if @n.int64() % 5 == 4 { deleted() } else { range(0, 3).map_each(i -> "%v %v".format(@n.int64() * 3 + i, uuid_v4())) }' },
  { unarchive: { format: json_array } }, { mapping: 'root = this' }`

// reshaped gives what reshaping makes of the numbers 0 to n-1.
func reshaped(n int) []int {
	return slices.DeleteFunc(harness.Numbers(3*n), func(i int) bool { return i/3%5 == 4 })
}

func TestKafkaJoinWritesOnceThoughAcksAreCut(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	test := func(t *testing.T, tg harness.Target, input string) {
		t.Parallel()
		const n, cuts = 1000, 2
		proxy := tg.Proxy(t)
		config := toKafka{url: proxy.URL(), seed: k.Addr(), name: tg.NewQueue(t), input: input, output: kafkaJoin + kafkaKeeps, processors: reshaping}
		tg.Java(t).SendNumbered(config.name, n)
		cut := 0
		proxy.Hook(func(c harness.Chunk) harness.Verdict {
			acks := bytes.Contains(c.Data, []byte("ACK\n")) || bytes.Contains(c.Data, []byte("\x00\x53\x15")) // or an AMQP disposition
			if c.Direction != harness.ToBroker || !acks || cut == cuts {
				return harness.Pass
			}
			cut++
			return harness.CutBefore
		})
		bridge := serve(t, config.String())
		tg.WaitDepth(t, config.name, 0)
		assert.Positive(t, bridge.metric("jms_already_written", ""))
		require.Zero(t, bridge.Stop())
		assert.Equal(t, reshaped(n), k.Audit(t, config.name))
	}
	t.Run("artemis/amqp", func(t *testing.T) { test(t, harness.Shared(t, harness.Artemis).Over(harness.AMQP), "") })
	t.Run("artemis/amqp/no transactions", func(t *testing.T) {
		test(t, harness.Shared(t, harness.Artemis).Over(harness.AMQP), ", transactions: none")
	})
	// Artemis does not pass a Java sender's JMSMessageID on over STOMP.
	t.Run("artemis/stomp", func(t *testing.T) { test(t, harness.Shared(t, harness.Artemis).Over(harness.STOMP), kafkaKeyed) })
	t.Run("rabbitmq/amqp", func(t *testing.T) { test(t, harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP), "") })
}

// The node has one proxy at a time, so these take turns.
func TestKafkaThroughAFaultyNetwork(t *testing.T) {
	t.Parallel()
	t.Run("a commit or its reply is lost", testKafkaCommitsInDoubt)
	t.Run("an outage dead-letters nothing", testKafkaOutage)
}

func testKafkaCommitsInDoubt(t *testing.T) {
	const n = 600
	k, tg, config := kafkaAndArtemis(t)
	proxy := k.Proxy(t)
	config.seed, config.output, config.processors = proxy.Addr(), kafkaJoin+", timeout: 3s", reshaping
	tg.Java(t).SendNumbered(config.name, n)

	// A commit is sent again on a new connection. So the first id loses every reply, and the second every request.
	var ids []string
	transactionalID := regexp.MustCompile(config.name + `-\w+`)
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if !isKafkaRequest(c, kmsg.EndTxn) {
			return harness.Pass
		}
		id := string(transactionalID.Find(c.Data))
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
		switch slices.Index(ids, id) {
		case 0:
			return harness.SwallowReplies
		case 1:
			return harness.CutBefore
		}
		return harness.Pass
	})
	bridge := serve(t, config.String())
	tg.WaitDepth(t, config.name, 0)
	assert.GreaterOrEqual(t, bridge.metric("kafka_commits", `"unavailable"`), 2.0)
	assert.Positive(t, bridge.metric("kafka_commits", `"conflict"`), "the commit whose reply was lost took effect")
	require.Zero(t, bridge.Stop())
	assert.Equal(t, reshaped(n), k.Audit(t, config.name))

	aborted := map[int64]bool{}
	for _, record := range claimsLog(t, k, config.name) {
		require.False(t, aborted[record.ProducerID], "a producer goes on after a claim that did not commit")
		aborted[record.ProducerID] = record.Attrs.IsControl() && record.Key[3] == byte(kmsg.ControlRecordKeyTypeAbort)
	}
	assert.Contains(t, slices.Collect(maps.Values(aborted)), true)
}

// A frozen replica has deliveries in its socket's buffer. The broker gives them to another replica, and
// the frozen one wakes with no way of knowing that.
func TestKafkaJoinSurvivesAFrozenReplica(t *testing.T) {
	t.Parallel()
	const n = 20
	test := func(t *testing.T, input, output string, meanwhile func(harness.Kafka, harness.Target, string) int, woken func(served)) {
		k, tg, config := kafkaAndArtemis(t)
		config.input, config.output = input, kafkaJoin+output
		proxy, distant := tg.Proxy(t), config
		distant.url = proxy.URL()
		frozen := serve(t, distant.String())
		frozen.WaitLog("Input type jms_input is now active")

		// A replica that was frozen any sooner might not have asked for messages yet.
		var passed atomic.Bool
		proxy.Hook(func(c harness.Chunk) harness.Verdict {
			const transfer = "\x00\x53\x14"
			if c.Direction == harness.ToClient && bytes.Contains(c.Data, []byte(transfer)) && !passed.Swap(true) {
				assert.NoError(t, syscall.Kill(frozen.Pid(), syscall.SIGSTOP))
			}
			return harness.Pass
		})
		tg.Java(t).SendNumbered(config.name, n)
		harness.Eventually(t, "a delivery to reach the frozen replica", passed.Load)
		proxy.BlackHole(harness.BothWays)
		tg.CloseConsumers(t, config.name)

		other := harness.Run(t, config.String())
		tg.WaitDepth(t, config.name, 0)
		total := meanwhile(k, tg, config.name)
		require.Zero(t, other.Stop())
		frozen.Signal(syscall.SIGCONT)
		woken(frozen)
		frozen.Kill()
		assert.Equal(t, harness.Numbers(total), k.Audit(t, config.name))
	}

	t.Run("the claims are remembered", func(t *testing.T) {
		t.Parallel()
		test(t, "", "", func(harness.Kafka, harness.Target, string) int { return n }, func(frozen served) {
			harness.Eventually(t, "a verdict", func() bool {
				return frozen.metric("jms_already_written", "")+frozen.metric("kafka_records_written", "") > 0
			})
		})
	})
	t.Run("the claims are forgotten and compacted away", func(t *testing.T) {
		t.Parallel()
		test(t, kafkaKeyed, ", timeout: 3s, claims: { retention: 1s }", func(k harness.Kafka, tg harness.Target, name string) int {
			// Kafka compacts only while records keep coming.
			total, first := n, claimsLog(t, k, name)
			end := first[len(first)-1].Offset
			harness.Eventually(t, "the first claims to be compacted away", func() bool {
				tg.Java(t).SendSeries(name, harness.Series{From: total, Count: 1})
				total++
				tg.WaitDepth(t, name, 0)
				return !slices.ContainsFunc(claimsLog(t, k, name), func(r *kgo.Record) bool { return isClaim(r) && r.Offset <= end })
			})
			return total
		}, func(frozen served) {
			harness.Eventually(t, "a verdict", func() bool {
				return frozen.metric("kafka_records_written", "") > 0 || strings.Contains(frozen.Logs(), "Lost the connection")
			})
		})
	})
}

// claimsLog reads the claims of a topic as they stand, with their markers and tombstones.
func claimsLog(t *testing.T, k harness.Kafka, topic string) (records []*kgo.Record) {
	topic = "jms-claims-" + topic
	client := kafkaClient(t, k, kgo.ConsumeTopics(topic), kgo.KeepControlRecords())
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(patient(t), topic)
	require.NoError(t, err)
	for len(records) == 0 || records[len(records)-1].Offset < ends[topic][0].Offset-1 {
		fetches := client.PollFetches(patient(t))
		require.NoError(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

func isClaim(r *kgo.Record) bool { return r.Value != nil && !r.Attrs.IsControl() }

func TestKafkaJoinReleasesEveryClaimAndLeavesNothingRunning(t *testing.T) {
	const n = 3000
	k, tg, config := kafkaAndArtemis(t)
	tg.Java(t).SendNumbered(config.name, n)
	harness.NoLeaks(t)
	config.input, config.output = kafkaDrain, kafkaJoin
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(config.String()+"logger: { level: off }\nhttp: { enabled: false }"))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(patient(t)))

	ids, unreleased := 0, map[string]bool{}
	for _, record := range claimsLog(t, k, config.name) {
		if isClaim(record) {
			ids, unreleased[string(record.Key)] = ids+len(record.Value)/16, true
		} else {
			delete(unreleased, string(record.Key))
		}
	}
	assert.Equal(t, idsPerMessage*n, ids)
	assert.Empty(t, unreleased)
}

func TestKafkaJoinDropsARepeatedIdentityForTheRetention(t *testing.T) {
	t.Parallel()
	k, tg, config := kafkaAndArtemis(t)
	send := func() {
		tg.Java(t).SendNumbered(config.name, 10)
		tg.Java(t).SendNumbered(config.name, 10)
	}
	config.input, config.output = kafkaKeyed+kafkaDrain, kafkaJoin+kafkaKeeps
	for range 2 { // The second process learns of the keys from the topic alone.
		send()
		bridge := harness.Run(t, config.String())
		require.Zero(t, bridge.Wait())
		assert.NotContains(t, bridge.Logs(), "level=error")
	}

	config.input, config.output = kafkaKeyed, kafkaJoin+", claims: { retention: 1s }"
	bridge := serve(t, config.String())
	bridge.waitMetric("kafka_claimed_ids", "", 0)
	tg.Java(t).SendNumbered(config.name, 1)
	bridge.waitMetric("kafka_records_written", "", 1)
	bridge.waitMetric("kafka_claimed_ids", "", 0)
	assert.Equal(t, append([]int{0}, harness.Numbers(10)...), k.Audit(t, config.name))
}

func TestKafkaJoinRefusesAnUnsafeTopicForClaims(t *testing.T) {
	t.Parallel()
	k, tg, config := kafkaAndArtemis(t)
	claims := config.name + "_claims"
	createTopic(t, k, claims, 2, "unclean.leader.election.enable", "true")
	tg.Java(t).SendNumbered(config.name, 1)
	config.output = fmt.Sprintf("%s, claims: { topic: %s }", kafkaJoin, claims)
	faults := []string{"it has 2 partitions", "cleanup.policy is", "min.compaction.lag.ms is", "unclean.leader.election.enable is"}

	exitCode, report := runCheck(t, config.String())
	assert.NotZero(t, exitCode)
	bridge := harness.Run(t, config.String())
	for _, fault := range faults {
		assert.Contains(t, report, fault)
		bridge.WaitLog(fault)
	}
	bridge.Kill()

	// This topic takes each record's time from its writer.
	createTopic(t, k, claims+"2", 1, "cleanup.policy", "compact", "min.compaction.lag.ms", "600000")
	config.input, config.output = kafkaKeyed, fmt.Sprintf("%s, claims: { topic: %s2, retention: 10m }", kafkaJoin, claims)
	harness.Run(t, config.String()).WaitLog("set its message.timestamp.type to LogAppendTime")
	assert.Equal(t, 1, tg.Queue(t, config.name).Depth)
}
