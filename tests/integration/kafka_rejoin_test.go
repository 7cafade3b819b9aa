package integration

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A member that is put out of its group in the middle of a rebalance hears of it only in the answer to its request to join.
func TestAKafkaInputThatIsPutOutDuringARebalanceGoesOnFromTheGroupsOffset(t *testing.T) {
	t.Parallel()
	k, topic := harness.PrivateKafka(t, harness.Kafka44), harness.Name(t)
	createTopic(t, k, topic, 1)
	createTopic(t, k, "other", 1)
	produceNumbered(t, k, topic, 2)
	client, proxy := kafkaClient(t, k), k.Proxy(t)
	admin := kadm.NewClient(client)
	other := kafkaClient(t, k, kgo.ConsumerGroup(topic), kgo.ConsumeTopics("other"))

	// The first record fails for ever, so the replica commits nothing while it holds that.
	relay := harness.Run(t, `
input: { kafka_input: { seed_brokers: [ "`+proxy.Addr()+`" ], topics: [ `+topic+` ], consumer_group: `+topic+`,
  session_timeout: 6s, commit_period: 50ms } }
pipeline: { processors: [ mapping: 'root = if @kafka_offset == 0 { throw("held back") }' ] }
output: { drop: {} }`)
	relay.WaitLog("held back")
	harness.Eventually(t, "both members to be in the group", func() bool {
		groups, err := admin.DescribeGroups(patient(t), topic)
		return err == nil && groups[topic].State == "Stable" && len(groups[topic].Members) == 2
	})

	// The test then does what another replica would: it settles the first record, and commits its offset.
	putOut := sync.OnceFunc(func() {
		groups, err := admin.DescribeGroups(patient(t), topic)
		assert.NoError(t, err)
		leave := kmsg.NewPtrLeaveGroupRequest()
		leave.Group = topic
		for _, member := range groups[topic].Members {
			leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
		}
		_, err = leave.RequestWith(patient(t), client)
		assert.NoError(t, err)
		var settled kadm.Offsets
		settled.AddOffset(topic, 0, 1, -1)
		assert.NoError(t, admin.CommitAllOffsets(patient(t), topic, settled))
	})
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if isKafkaRequest(c, kmsg.JoinGroup) {
			putOut()
		}
		return harness.Pass
	})
	other.LeaveGroup()

	committed := committedOffsets(t, k, topic)
	harness.Eventually(t, "the replica to commit the second record", func() bool { return committed() == 2 })
}
