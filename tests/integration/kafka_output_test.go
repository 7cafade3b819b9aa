package integration

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// kafkaModes has the fields of an output that joins, and of one that does not.
var kafkaModes = map[string]string{"join": kafkaJoin, "auto": ""}

func TestKafkaSampleCarriesKeysHeadersAndProperties(t *testing.T) {
	t.Parallel()
	k, tg, config := kafkaAndArtemis(t)
	createTopic(t, k, config.name, 7)
	ids := tg.Java(t).Using(harness.QpidJMS).Send(config.name,
		harness.Message{Text: "größe", GroupID: "foobar", CorrelationID: "c-1", Type: "order", Properties: map[string]harness.Value{
			"region": harness.String("eu"), "count": harness.Int(7),
		}},
		harness.Message{Body: harness.BytesBody})
	bridge := startConfig(t, "queue_to_kafka", tg,
		"ORDERS="+config.name, "DEAD_ORDERS="+config.name+"_dead", "TOPIC="+config.name, "KAFKA_BROKERS="+k.Addr(), "MODE=drain")
	require.Zero(t, bridge.Wait())
	assert.NotContains(t, bridge.Logs(), "level=warn")

	byID := map[string]harness.KafkaRecord{}
	for _, record := range k.Records(t, config.name) {
		byID[record.Headers["jms_message_id"]] = record
	}
	require.Len(t, byID, 2)
	order, empty := byID[ids[0]], byID[ids[1]]
	assert.Equal(t, "größe", string(order.Value))
	assert.Equal(t, "foobar", string(order.Key))
	assert.Subset(t, order.Headers, map[string]string{
		"jms_correlation_id": "c-1", "jms_type": "order", "jms_group_id": "foobar", "jms_priority": "4", "region": "eu", "count": "7",
	})
	assert.NotContains(t, order.Headers, "jms_delivery_count")
	assert.Nil(t, empty.Key)
	assert.Equal(t, []byte{}, empty.Value, "an empty body is no tombstone")
}

func TestKafkaOutputCompressesToInterpolatedTopics(t *testing.T) {
	t.Parallel()
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"} // They are in the order of Kafka's numbers for them.
	for i, codec := range codecs {
		writer := harness.Run(t, fmt.Sprintf(`
input: { generate: { count: 1, interval: "", mapping: 'root = "%d" + " ".repeat(2000)' } }
output: { kafka_output: { seed_brokers: [ %q ], topic: '${! %q.trim() }', compression: %s } }`, i, k.Addr(), topic, codec))
		require.Zero(t, writer.Wait())
	}
	assert.Equal(t, harness.Numbers(len(codecs)), k.Audit(t, topic))
	client := kafkaClient(t, k, kgo.ConsumeTopics(topic))
	for i := range codecs {
		assert.EqualValues(t, i, client.PollRecords(patient(t), 1).Records()[0].Attrs.CompressionType())
	}
}

func TestKafkaARefusedRecordMovesAlone(t *testing.T) {
	t.Parallel()
	for mode, fields := range kafkaModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			const n, secret = 40, "s3cr3t"
			k, tg, config := kafkaAndArtemis(t)
			dead := tg.NewQueue(t)
			createTopic(t, k, config.name, 1, "cleanup.policy", "compact", "max.message.bytes", "20000")
			tg.Java(t).SendNumbered(config.name, n)
			// We refuse 7. The cluster refuses 18 for its size, and 29 for having no key.
			config.processors = fmt.Sprintf(`{ mapping: 'root = "%%v %s".format(@n) + " ".repeat(match @n { 7 => 70000, 18 => 30000, _ => 0 })' }`, secret)
			config.input = fmt.Sprintf("%s, redelivery: { dead_letter: %s, max_attempts: 2 }", kafkaDrain, dead)
			config.output = fields + fmt.Sprintf(`, max_in_flight: 4, compression: none, max_message_bytes: 64KiB,
			  key: '${! if @n != 29 { "%s%%v".format(@n) } else { "" } }'`, secret)
			config.output = strings.Join(strings.Fields(config.output), " ")
			bridge := harness.Run(t, config.String())
			require.Zero(t, bridge.Wait())

			assert.ElementsMatch(t, []int{7, 18, 29}, tg.Java(t).Audit(dead))
			written := k.Audit(t, config.name)
			if mode != "join" {
				written = distinctNumbers(written)
			}
			assert.ElementsMatch(t, harness.Numbers(n), append(written, 7, 18, 29))
			assert.Contains(t, bridge.Logs(), "max_message_bytes")
			assert.NotContains(t, bridge.Logs(), secret)
		})
	}
}

func testKafkaOutage(t *testing.T) {
	const n = 100
	k := harness.SharedKafka(t)
	proxy := k.Proxy(t)
	var recovered []func()
	var bridges []served
	var tg harness.Target
	var queues []string
	for mode, fields := range kafkaModes {
		var config toKafka
		_, tg, config = kafkaAndArtemis(t)
		dead := tg.NewQueue(t)
		config.seed, config.output = proxy.Addr(), fields+", timeout: 2s"
		config.input = fmt.Sprintf(", redelivery: { dead_letter: %s, max_attempts: 1 }", dead)
		bridge := serve(t, config.String())
		bridge.WaitLog("Output type kafka_output is now active")
		bridges, queues = append(bridges, bridge), append(queues, config.name)
		recovered = append(recovered, func() {
			tg.WaitDepth(t, config.name, 0)
			assert.Zero(t, tg.Queue(t, dead).Depth)
			written := k.Audit(t, config.name)
			if mode != "join" {
				written = distinctNumbers(written)
			}
			assert.Equal(t, harness.Numbers(n), written)
		})
	}

	proxy.BlackHole(harness.BothWays)
	for _, queue := range queues {
		tg.Java(t).SendNumbered(queue, n)
	}
	for _, bridge := range bridges {
		bridge.WaitLog("Kafka at " + proxy.Addr())
		bridge.waitMetric("jms_outage", "", 1)
	}
	proxy.Cut()
	proxy.Restore()
	for _, check := range recovered {
		check()
	}
}

func TestKafkaOutputCarriesOnAfterItsTopicsAreDeleted(t *testing.T) {
	t.Parallel()
	for mode, fields := range kafkaModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			k, tg, config := kafkaAndArtemis(t)
			config.output = fields + ", timeout: 3s"
			harness.Run(t, config.String())
			tg.Java(t).SendSeries(config.name, harness.Series{From: 100, Count: 1})
			tg.WaitDepth(t, config.name, 0)

			admin := kadm.NewClient(kafkaClient(t, k))
			_, err := admin.DeleteTopics(patient(t), config.name, "jms-claims-"+config.name)
			require.NoError(t, err)
			harness.Eventually(t, "the topic to be gone", func() bool {
				topics, err := kadm.NewClient(kafkaClient(t, k)).ListTopics(patient(t))
				return err == nil && !topics.Has(config.name)
			})
			tg.Java(t).SendNumbered(config.name, 10)
			tg.WaitDepth(t, config.name, 0)
			assert.Equal(t, harness.Numbers(10), k.Audit(t, config.name))
		})
	}
}

func TestKafkaAMissingTopicIsOneClearError(t *testing.T) {
	t.Parallel()
	_, _, config := kafkaAndArtemis(t)
	config.output = kafkaJoin
	exitCode, report := runCheck(t, config.String())
	require.Zero(t, exitCode, report)
	assert.Contains(t, report, "exactly once, for read_committed readers")
	assert.Contains(t, report, "will be created")

	// The check has created nothing.
	config.output += ", allow_auto_topic_creation: false"
	exitCode, report = runCheck(t, config.String())
	assert.NotZero(t, exitCode)
	assert.Contains(t, report, fmt.Sprintf("the topic %q does not exist: create it", config.name))
	harness.Run(t, config.String()).WaitLog("does not exist: create it")
	harness.Run(t, fmt.Sprintf("input: { kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: g } }",
		config.seed, config.name)).WaitLog("does not exist: create it")
}

// One node serves all of this, since each takes seconds to start. It ends by killing that node.
func TestKafkaLoginsRightsAndARestart(t *testing.T) {
	t.Parallel()
	const n = 50
	k, tg := harness.SecuredKafka(t, harness.Kafka41), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	topic := tg.NewQueue(t)
	claims := "jms-claims-" + topic
	createTopic(t, k, topic, 1)
	certs := harness.Certs(t)
	config := func(fields string) string {
		return toKafka{url: tg.URL(), seed: k.SecuredAddr(), name: topic, output: kafkaJoin + fields}.String()
	}

	for fields, want := range map[string]string{
		kafkaLogin("PLAIN", "wr0ng-password", certs.CA):                "refuses the login",
		kafkaLogin("SCRAM-SHA-256", "wr0ng-password", certs.CA):        "refuses the login",
		kafkaLogin("PLAIN", harness.KafkaPassword, certs.StrangerCert): "certificate signed by unknown authority",
	} {
		exitCode, report := runCheck(t, config(fields))
		assert.NotZero(t, exitCode)
		assert.Contains(t, report, want)
		assert.NotContains(t, report, "wr0ng")
	}

	// These are the rights that docs/kafka.md lists, and each is missed in its turn.
	tg.Java(t).SendNumbered(topic, n)
	bridge := harness.Run(t, config(kafkaLogin("SCRAM-SHA-512", harness.KafkaPassword, certs.CA)))
	lacks := func(topic string) string {
		return strings.Trim(strconv.Quote(fmt.Sprintf("lacks a right to the topic %q", topic)), `"`)
	}
	bridge.WaitLog(lacks(topic))
	grant(t, k, exactly().Topics(topic), kadm.OpWrite)
	bridge.WaitLog(lacks(claims))
	grant(t, k, exactly().Topics(claims), kadm.OpCreate, kadm.OpRead, kadm.OpWrite, kadm.OpDescribeConfigs)
	bridge.WaitLog(lacks("jms-claims"))
	grant(t, k, exactly().Topics("jms-claims"), kadm.OpCreate, kadm.OpRead, kadm.OpWrite)
	bridge.Kill() // An outage's cause is logged only once a minute.
	bridge = harness.Run(t, config(kafkaLogin("SCRAM-SHA-512", harness.KafkaPassword, certs.CA)))
	bridge.WaitLog("grant it Write on the transactional ids")
	grant(t, k, kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed).TransactionalIDs(claims), kadm.OpWrite)
	tg.WaitDepth(t, topic, 0)

	grant(t, k, exactly().Topics(topic), kadm.OpRead)
	reader := harness.Run(t, fmt.Sprintf("input: { kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: g %s } }",
		k.SecuredAddr(), topic, kafkaLogin("PLAIN", harness.KafkaPassword, certs.CA)))
	reader.WaitLog("may not join the consumer_group")
	grant(t, k, exactly().Groups("g"), kadm.OpRead)
	reader.WaitLog("\n49\n")
	exitCode, report := runCheck(t, config(kafkaLogin("SCRAM-SHA-256", harness.KafkaPassword, certs.CA)))
	assert.Zero(t, exitCode, report)

	k.Kill(t)
	tg.Java(t).SendSeries(topic, harness.Series{From: n, Count: n})
	reader.WaitLog("Cannot connect")
	k.Restart(t)
	tg.WaitDepth(t, topic, 0)
	reader.WaitLog("\n99\n")
	assert.Equal(t, harness.Numbers(2*n), k.Audit(t, topic))
	assert.NotContains(t, bridge.Logs()+reader.Logs()+report, harness.KafkaPassword)
}
