package chaos

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const clusterNodes = 3

// A clusterTopic has one partition on each node, with no other copy, so a node's death leaves one without
// a leader. The claims and the transactions' own log have three copies, so their leaders move instead.
type clusterTopic struct {
	topic
	admin *kadm.Client
}

func startCluster(release string) opener {
	return func(t *testing.T) func(*testing.T, variant) store {
		nodes := harness.KafkaCluster(t, release, clusterNodes, clusterNodes)
		var seeds []string
		for _, node := range nodes {
			seeds = append(seeds, node.Addr())
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(seeds...), kgo.DisableClientMetrics(), kgo.MetadataMinAge(10*time.Millisecond))
		require.NoError(t, err)
		t.Cleanup(client.Close)
		return func(t *testing.T, v variant) store {
			c := clusterTopic{newTopic(t, v, nodes...), kadm.NewClient(client)}
			c.await("every node to join", func(m kadm.Metadata) bool { return len(m.Brokers) == clusterNodes })
			_, err := c.admin.CreateTopic(t.Context(), clusterNodes, 1, nil, c.name)
			require.NoError(t, err)
			return c
		}
	}
}

func (c clusterTopic) faults() []sinkFault {
	var down int // This is the index of the node that the present fault has killed.
	killNode := func(r *sinkRun, _ int) {
		down = r.random.IntN(clusterNodes)
		c.nodes[down].Kill(r.t)
	}
	reviveNode := func(r *sinkRun, _ int) {
		c.await("the cluster to miss its node", func(m kadm.Metadata) bool { return len(m.Brokers) < clusterNodes })
		r.last(pastTimeout) // Transactions end meanwhile, by their commit or by their timeout.
		c.nodes[down].Restart(r.t)
		c.await("every copy to catch up", settled)
	}
	killBoth := func(r *sinkRun, victim int) { killNode(r, victim); signal(syscall.SIGKILL)(r, victim) }
	reviveBoth := func(r *sinkRun, victim int) { restart(r, victim); reviveNode(r, victim) }
	move := func(topic string) func(*sinkRun, int) { return func(*sinkRun, int) { c.moveLeaders(topic) } }

	return append(onceEach(sinkFaults),
		sinkFault{name: "node-sigkill", at: claiming, times: 1, strike: killNode, heal: reviveNode},
		sinkFault{name: "node-sigkill", at: committing, times: 2, strike: killNode, heal: reviveNode},
		sinkFault{name: "node-and-replica-sigkill", at: claiming, times: 1, strike: killBoth, heal: reviveBoth},
		sinkFault{name: "node-and-replica-sigkill", at: committing, times: 2, strike: killBoth, heal: reviveBoth},
		sinkFault{name: "records-move", at: claiming, times: 2, heal: move(c.name)},
		sinkFault{name: "claims-move", at: claiming, times: 2, heal: move(c.claimsTopic())},
		sinkFault{name: "coordinators-move", at: committing, times: 2, heal: move("__transaction_state")},
	)
}

// moveLeaders gives each partition of a topic to the node after its leader.
func (c clusterTopic) moveLeaders(topic string) {
	var assignments kadm.AlterPartitionAssignmentsReq
	var want []int32
	for _, p := range c.await("every copy to catch up", settled).Topics[topic].Partitions.Sorted() {
		copies := make([]int32, len(p.Replicas))
		for i := range copies {
			copies[i] = (p.Leader+int32(i))%clusterNodes + 1
		}
		assignments.Assign(topic, p.Partition, copies)
		want = append(want, copies[0])
	}
	_, err := c.admin.AlterPartitionAssignments(c.t.Context(), assignments)
	require.NoError(c.t, err)
	c.await("the leaders to move", func(m kadm.Metadata) bool {
		// An election that comes too early does nothing, and the next one follows.
		_, _ = c.admin.ElectLeaders(c.t.Context(), kadm.ElectPreferredReplica, kadm.TopicDetails{topic: m.Topics[topic]}.TopicsSet())
		return settled(m) && slices.Equal(leadersIn(m, topic), want)
	})
}

func leadersIn(m kadm.Metadata, topic string) (leaders []int32) {
	for _, p := range m.Topics[topic].Partitions.Sorted() {
		leaders = append(leaders, p.Leader)
	}
	return leaders
}

// settled reports whether every node is up, and every copy of every partition is in step with its leader.
func settled(m kadm.Metadata) bool {
	all := len(m.Brokers) == clusterNodes
	m.Topics.EachPartition(func(p kadm.PartitionDetail) { all = all && p.Leader > 0 && len(p.ISR) == len(p.Replicas) })
	return all
}

// await returns the first description of the cluster that meets the condition.
func (c clusterTopic) await(what string, condition func(kadm.Metadata) bool) (m kadm.Metadata) {
	harness.Eventually(c.t, what, func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), storeTimeout)
		defer cancel()
		var err error
		m, err = c.admin.Metadata(ctx)
		return err == nil && condition(m)
	})
	return m
}

// mendings says how often the replicas have had to write a marker that Kafka skipped.
func (r *sinkRun) mendings() (notes []string) {
	for _, outcome := range []string{"committed", "aborted"} {
		if n := count(r.logs(), "skipped the marker.*the records are "+outcome); n > 0 {
			notes = append(notes, fmt.Sprintf("in %s, replicas wrote %d missing markers for records that were %s", r.result.name, n, outcome))
		}
	}
	return notes
}
