//go:build heavy

package integration

import (
	"bytes"
	"io"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The network holds back the first request to commit, which the client then repeats. The first arrives when it would
// do most harm: as a later transaction of its id has written its records, and not yet its claim.
func TestKafkaJoinSurvivesADelayedCommitBeforeKafka4(t *testing.T) {
	t.Parallel()
	const n = 8
	k, tg := harness.PrivateKafka(t, harness.Kafka39), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	proxy := k.Proxy(t)
	config := toKafka{url: tg.URL(), seed: proxy.Addr(), name: tg.NewQueue(t), output: kafkaJoin + ", compression: none"}
	var delayed, id []byte
	var held, delivered atomic.Bool
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		switch {
		case delayed == nil && isKafkaRequest(c, kmsg.EndTxn):
			delayed = bytes.Clone(c.Data)
			id = regexp.MustCompile(config.name + `-\w+`).Find(delayed)
			held.Store(true)
			return harness.CutBefore
		case delayed != nil && isKafkaRequest(c, kmsg.Produce) && bytes.Contains(c.Data, id) && bytes.Contains(c.Data, []byte("claim/")) && !delivered.Swap(true):
			conn, err := net.Dial("tcp", k.Addr())
			if assert.NoError(t, err) {
				defer conn.Close()
				_, _ = conn.Write(delayed) // The read fails too if this does.
				_, err = io.ReadFull(conn, make([]byte, 4))
				assert.NoError(t, err)
			}
		}
		return harness.Pass
	})
	bridge := harness.Run(t, config.String())
	for i := range n {
		tg.Java(t).SendSeries(config.name, harness.Series{From: i, Count: 1})
		tg.WaitDepth(t, config.name, 0)
	}
	require.Zero(t, bridge.Stop())
	require.True(t, held.Load())
	assert.Equal(t, harness.Numbers(n), k.Audit(t, config.name))
	assert.False(t, delivered.Load(), "the id was used again")
}

func TestKafkaJoinCommitsOnlyWhatTwoNodesHave(t *testing.T) {
	for _, release := range []string{harness.Kafka44, harness.Kafka39} {
		t.Run(release, func(t *testing.T) { testKafkaCopies(t, release) })
	}
}

func testKafkaCopies(t *testing.T, release string) {
	const n, unclean = 10, "unclean.leader.election.enable"
	nodes, tg := harness.KafkaCluster(t, release, 3, 1), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	k, follower := nodes[0], nodes[1]
	client := kafkaClient(t, k)
	admin := kadm.NewClient(client)
	createTopicOn(t, k, "__transaction_state", []int32{1})
	// pipeline gives a config whose topic has a copy on each of the first two nodes.
	pipeline := func(settings ...kmsg.CreateTopicsRequestTopicConfig) toKafka {
		name, request := tg.NewQueue(t), kmsg.NewPtrCreateTopicsRequest()
		request.Topics = []kmsg.CreateTopicsRequestTopic{{
			Topic: name, NumPartitions: -1, ReplicationFactor: -1, Configs: settings,
			ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1, 2}}},
		}}
		response, err := request.RequestWith(patient(t), client)
		require.NoError(t, err)
		require.NoError(t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
		tg.Java(t).SendNumbered(name, n)
		return toKafka{url: tg.URL(), seed: k.Addr(), name: name, input: ", redelivery: { backoff: { max_interval: 200ms } }", output: kafkaJoin}
	}
	// blind runs a config as a user who may not see the settings of its topic.
	blind := func(c toKafka) toKafka {
		grant(t, k, exactly().Topics(c.name), kadm.OpRead, kadm.OpWrite)
		c.seed, c.output = k.SecuredAddr(), c.output+kafkaLogin("PLAIN", harness.KafkaPassword, harness.Certs(t).CA)
		return c
	}
	grant(t, k, kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed).Topics("jms-claims").TransactionalIDs("jms-claims"),
		kadm.OpCreate, kadm.OpRead, kadm.OpWrite, kadm.OpDescribeConfigs)

	stock, unseen, accepting := pipeline(), blind(pipeline()), pipeline(kmsg.CreateTopicsRequestTopicConfig{Name: "min.insync.replicas", Value: new("1")})
	bridges := map[string]*harness.Process{}
	for _, c := range []toKafka{stock, unseen, accepting} {
		bridges[c.name] = harness.Run(t, c.String())
		tg.WaitDepth(t, c.name, 0)
		assert.NotContains(t, bridges[c.name].Logs(), "no second copy")
	}
	own, err := admin.DescribeTopicConfigs(patient(t), "jms-claims", "jms-claims-"+stock.name)
	require.NoError(t, err)
	for _, topic := range own {
		for _, setting := range topic.Configs {
			assert.True(t, setting.Key != "min.insync.replicas" || setting.MaybeValue() == "2", topic.Name)
		}
	}

	follower.Stop(t)
	for name := range bridges {
		tg.Java(t).SendSeries(name, harness.Series{From: n, Count: n})
	}
	tg.WaitDepth(t, accepting.name, 0)
	for _, c := range []toKafka{stock, unseen} {
		harness.Eventually(t, "the messages to wait or to go", func() bool {
			return strings.Contains(bridges[c.name].Logs(), "no second copy in sync") || tg.Queue(t, c.name).Depth == 0
		})
		require.Equal(t, n, tg.Queue(t, c.name).Depth, "messages were acked that only one node has")
	}

	// The log's advice is enough for a user who could not see the topic's settings.
	assert.Contains(t, bridges[unseen.name].Logs(), "needs DescribeConfigs")
	_, err = admin.AlterTopicConfigs(patient(t), []kadm.AlterConfig{{Name: "min.insync.replicas", Value: new("1")}}, unseen.name)
	require.NoError(t, err)
	seeing := exactly().Topics(unseen.name)
	grant(t, k, seeing, kadm.OpDescribeConfigs)
	tg.WaitDepth(t, unseen.name, 0)
	_, err = admin.DeleteACLs(patient(t), seeing)
	require.NoError(t, err)

	// A topic with one copy goes on while that is being moved, which here cannot end.
	moving := toKafka{url: tg.URL(), seed: k.Addr(), name: tg.NewQueue(t), output: kafkaJoin + ", claims: { topic: jms-claims-" + stock.name + " }"}
	createTopic(t, k, moving.name, 1)
	_, err = admin.AlterPartitionAssignments(patient(t), kadm.AlterPartitionAssignmentsReq{moving.name: {0: {2}}})
	require.NoError(t, err)
	harness.Eventually(t, "the move to begin", func() bool {
		topics, err := kadm.NewClient(kafkaClient(t, k)).ListTopics(patient(t), moving.name)
		return err == nil && len(topics[moving.name].Partitions[0].Replicas) == 2
	})
	tg.Java(t).SendNumbered(moving.name, n)
	mover := harness.Run(t, moving.String())
	tg.WaitDepth(t, moving.name, 0)
	require.Zero(t, mover.Stop())

	follower.Restart(t)
	for name, bridge := range bridges {
		tg.WaitDepth(t, name, 0)
		require.Zero(t, bridge.Stop())
		assert.Equal(t, harness.Numbers(2*n), k.Audit(t, name))
	}

	_, err = admin.AlterBrokerConfigs(patient(t), []kadm.AlterConfig{{Name: unclean, Value: new("true")}})
	require.NoError(t, err)
	const advice = "set " + unclean + "=false on the topic"
	for _, c := range []toKafka{stock, unseen} {
		harness.Eventually(t, "jms check to refuse the topic", func() bool {
			exitCode, report := runCheck(t, c.String())
			return exitCode != 0 && strings.Contains(report, advice)
		})
	}
	tg.Java(t).SendSeries(stock.name, harness.Series{From: 2 * n, Count: 1})
	harness.Run(t, stock.String()).WaitLog(advice)
	assert.Equal(t, 1, tg.Queue(t, stock.name).Depth)
	_, err = admin.AlterTopicConfigs(patient(t), []kadm.AlterConfig{{Name: unclean, Value: new("false")}}, stock.name)
	require.NoError(t, err)
	tg.WaitDepth(t, stock.name, 0)
}
