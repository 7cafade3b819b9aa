package integration

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The nodes of the cluster on which markers are skipped. The first is the controller and the coordinator.
const (
	stayingNode = 1
	leavingNode = 2
)

// A skip is one pipeline, whose first transaction ends while a partition that it wrote to has no leader.
type skip struct {
	name string
	// data and claims are the nodes that hold the two topics.
	data, claims int32
	// interpolated takes the topic from the environment, and gives the next replica another, as the time of day might.
	// That one can learn of the first only from the claim.
	interpolated bool
	// aborts kills the replica before it commits, and dies kills it afterwards.
	aborts, dies bool
	// unprivileged runs the next replica as a user who has no right to the cluster.
	unprivileged bool

	config toKafka
	bridge *harness.Process
	// holding has the pid of a replica that is to be frozen as it asks to end a transaction. The proxy
	// drops that request, and then clears this.
	holding atomic.Int64
}

// run starts a replica, and may have its first transaction held.
func (s *skip) run(t *testing.T, hold bool) {
	first := s.config.name
	if s.bridge != nil {
		first += ".later"
	}
	if s.bridge = harness.Run(t, s.config.String(), "FIRST="+first); hold {
		s.holding.Store(int64(s.bridge.Pid()))
	}
}

func (s *skip) held() bool { return s.holding.Load() == 0 }

// One cluster and one absence of its node serve all of this, since each takes seconds.
func TestKafkaJoinWritesTheMarkersThatTheClusterSkips(t *testing.T) {
	t.Parallel()
	nodes, tg := harness.KafkaCluster(t, harness.Kafka44, 2, 1), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	k, leaving := nodes[stayingNode-1], nodes[leavingNode-1]
	c := skipping{k: k, tg: tg, admin: kadm.NewClient(kafkaClient(t, k))}
	createTopicOn(t, k, "__transaction_state", []int32{stayingNode})
	skips := []*skip{
		{name: "a commit, and the replica lives", data: leavingNode, claims: stayingNode},
		{name: "a commit, and the replica dies", data: leavingNode, claims: stayingNode, dies: true, interpolated: true},
		{name: "a commit, and its mender lacks the right", data: leavingNode, claims: stayingNode, dies: true, unprivileged: true},
		{name: "a commit, for the claim", data: stayingNode, claims: leavingNode, dies: true},
		{name: "an abort", data: leavingNode, claims: stayingNode, aborts: true},
		{name: "an abort, for the claim", data: stayingNode, claims: leavingNode, aborts: true},
	}
	leaving.Proxy(t)
	proxy := k.Proxy(t)
	for _, s := range skips {
		c.start(t, s, proxy.Addr())
	}
	proxy.Hook(func(chunk harness.Chunk) harness.Verdict {
		for _, s := range skips {
			if pid := s.holding.Load(); pid != 0 && isKafkaRequest(chunk, kmsg.EndTxn) && bytes.Contains(chunk.Data, []byte(s.config.name)) {
				assert.NoError(t, syscall.Kill(int(pid), syscall.SIGSTOP))
				s.holding.Store(0)
				return harness.CutBefore
			}
		}
		return harness.Pass
	})
	for _, s := range skips {
		tg.Java(t).SendNumbered(s.config.name, 1)
	}
	for _, s := range skips {
		harness.Eventually(t, "a commit to be held", s.held)
	}

	leaving.Stop(t)
	for _, s := range skips {
		c.end(t, s)
	}
	leaving.Restart(t)
	for _, s := range skips {
		if s.aborts || s.dies {
			require.True(t, c.hangs(t, s), "this Kafka has skipped no marker, so the test proves nothing: %s", s.name)
			if s.unprivileged {
				grant(t, k, kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed).Topics(s.config.name, "jms-claims-"+s.config.name).
					TransactionalIDs("jms-claims-"+s.config.name), kadm.OpRead, kadm.OpWrite, kadm.OpDescribeConfigs)
				s.config.seed = k.SecuredAddr()
				s.config.output += kafkaLogin("PLAIN", harness.KafkaPassword, harness.Certs(t).CA)
			}
			s.run(t, false)
		}
	}

	for _, s := range skips {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			c.audit(t, s)
		})
	}
	t.Run("the user may not look for markers", func(t *testing.T) {
		t.Parallel()
		testKafkaJoinNeedsToRead(t, k, tg)
	})
}

// skipping is what the pipelines of that test share.
type skipping struct {
	k     harness.Kafka
	tg    harness.Target
	admin *kadm.Client
}

func (c skipping) start(t *testing.T, s *skip, seed string) {
	name := c.tg.NewQueue(t)
	createTopicOn(t, c.k, name, []int32{s.data}, "max.message.bytes", "2000")
	createTopicOn(t, c.k, "jms-claims-"+name, []int32{s.claims}, "cleanup.policy", "compact", "min.compaction.lag.ms", "600000")
	s.config = toKafka{
		url: c.tg.URL(), seed: seed, name: name,
		input:  fmt.Sprintf(", redelivery: { dead_letter: %s.dead, backoff: { initial_interval: 10ms, max_interval: 200ms } }", name),
		output: fmt.Sprintf("%s, timeout: 3m, compression: none, claims: { topic: jms-claims-%s }", kafkaJoin, name),
		// The cluster refuses message 1 for its size, so each try of it aborts a transaction.
		processors: `{ mapping: 'root = if @n.int64() == 1 { "1 " + "x".repeat(3000) } else { @n }' }`,
	}
	if s.interpolated {
		s.config.topic = `'${! if @n.int64() == 0 { env("FIRST") } else { "` + name + `" } }'`
	}
	s.run(t, true)
}

// end sees the first transaction to its end, while the node is away.
func (c skipping) end(t *testing.T, s *skip) {
	want := "CompleteCommit"
	if s.aborts {
		s.bridge.Kill()
		// This aborts the transaction just as its timeout would.
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID, request.TransactionTimeoutMillis = new(c.transaction(t, s).TxnID), 1000
		_, err := request.RequestWith(patient(t), kafkaClient(t, c.k))
		require.NoError(t, err)
		want = "CompleteAbort"
	} else {
		s.bridge.Signal(syscall.SIGCONT)
	}
	harness.Eventually(t, "the coordinator to say "+want, func() bool { return c.transaction(t, s).State == want })
	assert.Equal(t, 1, c.tg.Queue(t, s.config.name).Depth, "a message was acked that no reader can see: %s", s.name)
	if s.dies {
		s.bridge.Kill()
	}
}

// transaction describes the one transactional id that the pipeline has used so far.
func (c skipping) transaction(t *testing.T, s *skip) kadm.DescribedTransaction {
	listed, err := c.admin.ListTransactionsByTxPattern(patient(t), nil, nil, "jms-claims-"+s.config.name+".*")
	if len(listed) == 0 {
		require.NoError(t, err) // A node that has just left may still be asked.
	}
	require.Len(t, listed, 1)
	described, err := c.admin.DescribeTransactions(patient(t), listed.TransactionalIDs()...)
	require.NoError(t, err)
	return described.Sorted()[0]
}

// hangs reports whether a reader of committed records would stop short of the end of either topic.
func (c skipping) hangs(t *testing.T, s *skip) (hangs bool) {
	topics := []string{s.config.name, "jms-claims-" + s.config.name}
	harness.Eventually(t, "the topics to have leaders", func() bool {
		ends, err := c.admin.ListEndOffsets(patient(t), topics...)
		stable, stableErr := c.admin.ListCommittedOffsets(patient(t), topics...)
		hangs = stable[topics[0]][0].Offset < ends[topics[0]][0].Offset || stable[topics[1]][0].Offset < ends[topics[1]][0].Offset
		return err == nil && stableErr == nil && ends.Error() == nil && stable.Error() == nil
	})
	return hangs
}

func (c skipping) audit(t *testing.T, s *skip) {
	name := s.config.name
	if s.unprivileged {
		s.bridge.WaitLog("grant this user Alter on the cluster")
		assert.Equal(t, "CompleteCommit", c.transaction(t, s).State, "a timeout of any further transaction would abort the records")
		assert.Equal(t, 1, c.tg.Queue(t, name).Depth)
		checkAsks := func() bool {
			exitCode, report := runCheck(t, s.config.String())
			require.Zero(t, exitCode, report)
			return strings.Contains(report, "Alter on the cluster")
		}
		assert.True(t, checkAsks())
		grant(t, c.k, exactly().Clusters(), kadm.OpAlter)
		harness.Eventually(t, "jms check to see the right", func() bool { return !checkAsks() })
	}
	c.tg.WaitDepth(t, name, 0)
	c.tg.Java(t).SendSeries(name, harness.Series{From: 1, Count: 1})
	c.tg.WaitDepth(t, name+".dead", 1)
	c.tg.Java(t).SendSeries(name, harness.Series{From: 2, Count: 2})
	c.tg.WaitDepth(t, name, 0)
	// What is still missing now is written as the replica stops.
	require.Zero(t, s.bridge.Stop())
	harness.Eventually(t, "readers to go on", func() bool { return !c.hangs(t, s) })
	assert.Equal(t, []int{0, 2, 3}, c.k.Audit(t, name))
	assert.Contains(t, s.bridge.Logs(), "skipped the marker")
}

// On Kafka 4.1, TestKafkaLoginsRightsAndARestart shows that Write is enough.
func testKafkaJoinNeedsToRead(t *testing.T, k harness.Kafka, tg harness.Target) {
	const n = 10
	topic := tg.NewQueue(t)
	claims := "jms-claims-" + topic
	createTopic(t, k, topic, 1)
	grant(t, k, exactly().Topics(topic), kadm.OpWrite)
	grant(t, k, exactly().Topics(claims), kadm.OpCreate, kadm.OpRead, kadm.OpWrite, kadm.OpDescribeConfigs)
	grant(t, k, exactly().Topics("jms-claims"), kadm.OpCreate, kadm.OpRead, kadm.OpWrite)
	grant(t, k, kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed).TransactionalIDs(claims), kadm.OpWrite)
	login := kafkaLogin("PLAIN", harness.KafkaPassword, harness.Certs(t).CA)
	config := toKafka{url: tg.URL(), seed: k.SecuredAddr(), name: topic, output: kafkaJoin + login}.String()
	tg.Java(t).SendNumbered(topic, n)

	const advice = "grant this user Read on the topic"
	bridge := harness.Run(t, config)
	bridge.WaitLog(advice)
	harness.Eventually(t, "jms check to say so too", func() bool {
		exitCode, report := runCheck(t, config)
		return exitCode != 0 && strings.Contains(report, advice)
	})
	assert.Equal(t, n, tg.Queue(t, topic).Depth)

	grant(t, k, exactly().Topics(topic), kadm.OpRead)
	tg.WaitDepth(t, topic, 0)
	assert.Equal(t, harness.Numbers(n), k.Audit(t, topic))
}
