package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// topicCells relay from Kafka to a queue. One kind of broker is enough for that.
func topicCells(kind harness.Kind) []pipelineCell {
	if kind != harness.Artemis {
		return nil
	}
	if *size == short {
		return []pipelineCell{{harness.AMQP, plain, true, 1}}
	}
	return []pipelineCell{{harness.AMQP, plain, false, 1}, {harness.AMQP, plain, true, 1}, {harness.AMQP, plain, true, 2}}
}

// storeFaults adds kills to the faults of Kafka or an outbox. A short run leaves out the others that are slow.
func storeFaults(faults []pipelineFault) []pipelineFault {
	return append(slices.DeleteFunc(faults, func(f pipelineFault) bool { return f.slow && *size == short }), killsInARow)
}

// killsInARow stands in for the killer, which Kafka or an outbox would bring back for ever.
var killsInARow = pipelineFault{name: "sigkills", slow: true, inject: func(r *pipelineRun, st stretch) {
	r.send(stretch{from: st.from, to: st.mark})
	r.awaitEmpty()
	r.send(stretch{from: st.mark, to: st.to})
	for range 3 {
		arrived := r.target.Queue(r.t, r.out).Depth
		r.await("some progress", func() bool { return r.target.Queue(r.t, r.out).Depth > arrived || r.backlog() == 0 })
		r.relay().Kill()
		r.replace()
		r.ends++
	}
}}

// firstArrivals leaves out the repeats. A partition is read again from its offset, so more than a key's latest can repeat.
func firstArrivals(arrivals []int) []int {
	seen := map[int]bool{}
	return slices.DeleteFunc(slices.Clone(arrivals), func(number int) bool {
		repeat := seen[number]
		seen[number] = true
		return repeat
	})
}

// topicSource is a topic of Kafka, whose group has the same name.
type topicSource struct {
	pipelineCell
	t      *testing.T
	kafka  harness.Kafka
	client *kgo.Client
	admin  *kadm.Client
	name   string
}

func newTopicSource(t *testing.T, k harness.Kafka, c pipelineCell) topicSource {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Addr()), kgo.DisableClientMetrics())
	require.NoError(t, err)
	t.Cleanup(client.Close)
	s := topicSource{pipelineCell: c, t: t, kafka: k, client: client, admin: kadm.NewClient(client), name: harness.Name(t)}
	created, err := s.admin.CreateTopics(t.Context(), 4, 1, nil, s.name, s.name+".dead")
	require.NoError(t, err)
	require.NoError(t, created.Error())
	harness.Eventually(t, "the topic to have leaders", func() bool {
		ends, err := s.admin.ListEndOffsets(t.Context(), s.name)
		return err == nil && ends.Error() == nil
	})
	return s
}

func (s topicSource) input(redelivery string) string {
	fields := ""
	if s.ordered {
		fields += ", ordering: group"
	}
	if s.replicas == 1 {
		fields += ", instance_id: only" // A restart then needs no rebalance, which takes seconds.
	}
	return s.inputAt(s.kafka.Addr(), fields, redelivery)
}

// inputAt takes further fields, each with a comma before it.
func (s topicSource) inputAt(address, fields, redelivery string) string {
	return fmt.Sprintf(`kafka_input: { seed_brokers: [ %q ], topics: [ %s ], consumer_group: %[2]s, session_timeout: 6s,
    commit_period: 200ms%s, redelivery: { dead_letter: %[2]s.dead, %[4]s } }`, address, s.name, fields, redelivery)
}

func (s topicSource) send(from, to int) {
	var records []*kgo.Record
	for number := from; number < to; number++ {
		records = append(records, &kgo.Record{Topic: s.name, Key: []byte(strconv.Itoa(number % groups)), Value: []byte(strconv.Itoa(number))})
	}
	require.NoError(s.t, s.client.ProduceSync(s.t.Context(), records...).FirstErr())
}

func (s topicSource) backlog() (left int) {
	committed, err := s.admin.FetchOffsets(s.t.Context(), s.name)
	require.NoError(s.t, err)
	ends, err := s.admin.ListEndOffsets(s.t.Context(), s.name)
	require.NoError(s.t, err)
	require.NoError(s.t, ends.Error())
	ends.Each(func(end kadm.ListedOffset) {
		offset, _ := committed.Lookup(end.Topic, end.Partition)
		left += int(end.Offset - max(offset.At, 0))
	})
	return left
}

func (s topicSource) connected(replicas int) bool {
	described, err := s.admin.DescribeGroups(s.t.Context(), s.name)
	return err == nil && described[s.name].State == "Stable" && len(described[s.name].Members) == replicas
}

// deadLetters leaves out repeats, since a record that is read again is moved again.
func (s topicSource) deadLetters() []int { return slices.Compact(s.kafka.Audit(s.t, s.name+".dead")) }

func (s topicSource) uncounted() string { return "from Kafka: it has no delivery count" }
