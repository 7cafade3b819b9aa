package bench

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// sourcePartitions lets Camel have as many consumers as it has from a queue.
const sourcePartitions = 32

// A topicSource gives each job a topic and a group, which are named as its input queue is.
type topicSource struct {
	b        *testing.B
	address  string
	producer *kgo.Client
	admin    *kadm.Client
}

func newTopicSource(b *testing.B) *topicSource {
	address := harness.SharedKafka(b).Addr()
	producer := kafkaClient(b, address, kgo.TransactionalID(harness.Name(b)), kgo.TransactionTimeout(5*time.Minute),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	return &topicSource{b: b, address: address, producer: producer, admin: kadm.NewClient(producer)}
}

func (s *topicSource) input(j job) string {
	return fmt.Sprintf("input: { kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %[2]s } }\n", s.address, j.in)
}

// feeding gives a contender its backlogs in a topic. Each is written in a transaction that commits only once the group
// has all of its members, so that no rebalance is timed, and none repeats a record.
func (s *topicSource) feeding(members int, c *contender) *contender {
	start := c.start
	c.fill, c.gated = s.fill, true
	c.start = func(j job) (int, func()) {
		pid, stop := start(j)
		harness.Eventually(s.b, "the group to form", func() bool {
			groups, err := s.admin.DescribeGroups(s.b.Context(), j.in)
			return err == nil && groups[j.in].State == "Stable" && len(groups[j.in].Members) == members &&
				len(groups.AssignedPartitions()[j.in]) == sourcePartitions
		})
		require.NoError(s.b, s.producer.EndTransaction(s.b.Context(), kgo.TryCommit))
		return pid, func() {
			stop()
			s.producer.PurgeTopicsFromClient(j.in)
			_, err := s.admin.DeleteTopics(s.b.Context(), j.in)
			require.NoError(s.b, err)
		}
	}
	return c
}

func (s *topicSource) fill(j job) {
	_, err := s.admin.CreateTopic(s.b.Context(), sourcePartitions, 1, nil, j.in)
	require.NoError(s.b, err)
	body, records := bytes.Repeat([]byte("x"), bodySize), make([]*kgo.Record, j.count)
	for i := range records {
		records[i] = &kgo.Record{Topic: j.in, Value: body}
	}
	require.NoError(s.b, s.producer.BeginTransaction())
	require.NoError(s.b, s.producer.ProduceSync(s.b.Context(), records...).FirstErr())
}
