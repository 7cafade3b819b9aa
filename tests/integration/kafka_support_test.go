package integration

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	_ "github.com/benthos-jms/benthos-jms/plugins/kafka"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// toKafka is the config of a pipeline from a queue to the topic of the same name.
type toKafka struct {
	url, seed, name string
	// topic replaces the topic's name, if it is set.
	topic string
	// input and output are further fields, each after a comma.
	input, output string
	processors    string
}

func (c toKafka) String() string {
	return fmt.Sprintf(`
input: { jms_input: { urls: [ %q ], destination: %s %s } }
pipeline: { processors: [ %s ] }
output: { reject_errored: { kafka_output: { seed_brokers: [ %q ], topic: %s %s } } }
`, c.url, c.name, c.input, c.processors, c.seed, cmp.Or(c.topic, c.name), c.output)
}

const (
	kafkaDrain = ", mode: drain"
	kafkaJoin  = ", transactions: join"
	kafkaKeyed = `, identity: "${! @n }"`
	// kafkaKeeps is what an output needs behind kafkaKeyed.
	kafkaKeeps = ", claims: { retention: 10m }"
)

// kafkaAndArtemis gives the shared servers, and a config from a new queue to a new topic.
func kafkaAndArtemis(t *testing.T) (harness.Kafka, harness.Target, toKafka) {
	k, tg := harness.SharedKafka(t), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	return k, tg, toKafka{url: tg.URL(), seed: k.Addr(), name: tg.NewQueue(t)}
}

// kafkaClient sets a test up. Kafka's Java consumer is the judge of what we write.
func kafkaClient(t *testing.T, k harness.Kafka, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(k.Addr()), kgo.DisableClientMetrics())...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// createTopic takes settings as pairs of a name and a value.
func createTopic(t *testing.T, k harness.Kafka, name string, partitions int32, settings ...string) {
	t.Helper()
	createTopicOn(t, k, name, slices.Repeat([]int32{1}, int(partitions)), settings...)
}

// createTopicOn gives the topic a partition for each of the nodes, whose only copy is there.
func createTopicOn(t *testing.T, k harness.Kafka, name string, nodes []int32, settings ...string) {
	t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for i, node := range nodes {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: []int32{node}})
	}
	for pair := range slices.Chunk(settings, 2) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: pair[0], Value: &pair[1]})
	}
	request, client := kmsg.NewPtrCreateTopicsRequest(), kafkaClient(t, k)
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(patient(t), client)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	admin := kadm.NewClient(client)
	harness.Eventually(t, "the topic to have leaders", func() bool {
		ends, err := admin.ListEndOffsets(patient(t), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == len(nodes)
	})
}

// kafkaLogin gives the fields with which the one user of a secured node logs in.
func kafkaLogin(mechanism, password, ca string) string {
	return fmt.Sprintf(", tls: { enabled: true, root_cas_file: %q }, sasl: [ { mechanism: %s, username: %s, password: %q } ]",
		ca, mechanism, harness.KafkaUser, password)
}

// grant gives that user rights.
func grant(t *testing.T, k harness.Kafka, acl *kadm.ACLBuilder, operations ...kadm.ACLOperation) {
	t.Helper()
	_, err := kadm.NewClient(kafkaClient(t, k)).CreateACLs(patient(t),
		acl.Allow("User:"+harness.KafkaUser).AllowHosts().Operations(operations...))
	require.NoError(t, err)
}

func exactly() *kadm.ACLBuilder { return kadm.NewACLs().ResourcePatternType(kadm.ACLPatternLiteral) }

// produceNumbered spreads the numbers 0 to n-1 over a topic's partitions.
func produceNumbered(t *testing.T, k harness.Kafka, topic string, n int) {
	t.Helper()
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Value: []byte(strconv.Itoa(i))}
	}
	client := kafkaClient(t, k, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	require.NoError(t, client.ProduceSync(patient(t), records...).FirstErr())
}

// isKafkaRequest reports whether a chunk starts a request of that kind.
func isKafkaRequest(c harness.Chunk, kind kmsg.Key) bool {
	return c.Direction == harness.ToBroker && len(c.Data) >= 6 &&
		int(binary.BigEndian.Uint32(c.Data)) == len(c.Data)-4 && kmsg.Key(binary.BigEndian.Uint16(c.Data[4:])) == kind
}
