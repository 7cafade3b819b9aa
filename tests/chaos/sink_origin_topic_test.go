package chaos

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A topicOrigin is a topic on one node of Kafka, whose partitions the replicas share as a group.
type topicOrigin struct {
	topicSource
	tapped
}

func fromTopic(t *testing.T) func(*testing.T) origin {
	k := harness.PrivateKafka(t, harness.Kafka44)
	return func(t *testing.T) origin {
		via := sharedTap(k.Proxy(t), exchange(kafkaRequest(kmsg.OffsetCommit), acking, anything, acked))
		return &topicOrigin{newTopicSource(t, k, pipelineCell{}), tapped{test: t, server: k, via: taps{via}}}
	}
}

func (o *topicOrigin) tappedInput(replica, window int) string {
	return o.inputAt(o.via[0].Addr(), fmt.Sprintf(", client_id: %s, timeout: %v, checkpoint_limit: %d, batching: { count: %d }",
		replicaName(replica), storeTimeout, window, window/epochsInWindow), sinkBackoff)
}

// supply sends no more than is needed. A replica reads far into one partition before it turns to the next, so with the
// whole backlog there, every replica could wait at the gate with a late number.
func (o *topicOrigin) supply(needed, _ int) { o.sendUpTo(o, needed) }

// faults adds to the rebalances that every kill and freeze brings.
func (o *topicOrigin) faults() []sinkFault {
	evict := func(_ *sinkRun, victim int) { o.evict(victim) }
	return []sinkFault{
		{name: "rebalance", at: claiming, times: 4, heal: evict},
		{name: "rebalance", at: committed, times: 4, heal: evict, slow: true},
		{name: "sigkill-until-session-ends", at: committed, times: 1, strike: signal(syscall.SIGKILL), heal: restartUnnoticed, slow: true},
	}
}

// evict takes the replica out of its group, as the end of its session would do some seconds later. It is not told.
func (o *topicOrigin) evict(replica int) {
	described, err := o.admin.DescribeGroups(o.t.Context(), o.name)
	require.NoError(o.t, err)
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group = o.name
	for _, member := range described[o.name].Members {
		if member.ClientID == replicaName(replica) {
			leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
		}
	}
	if len(leave.Members) > 0 {
		_, err = leave.RequestWith(o.t.Context(), o.client)
		require.NoError(o.t, err)
	}
}

func (o *topicOrigin) restart() {
	o.tapped.restart()
	harness.Eventually(o.t, "the group to be loaded", func() bool {
		described, err := o.admin.DescribeGroups(o.t.Context(), o.name)
		return err == nil && described.Error() == nil
	})
}
