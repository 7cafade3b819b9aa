package kafka

// A cluster confirms a record once the copies that are in sync have it. At the stock min.insync.replicas of 1, that
// may be the leader's alone, and the record is then lost with that node. This file keeps such a record from being
// committed. It leaves alone a topic that has only one copy, and any setting that was made on the topic itself.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	minInSync       = "min.insync.replicas"
	uncleanElection = "unclean.leader.election.enable"
)

// createOwn creates a topic of ours, as createTopic does. A cluster's default is often one copy, and a lost claim is a repeat.
// Where the cluster keeps these two settings to itself, Claims.verify and awaitCopies still guard the claims.
func (cl *client) createOwn(ctx context.Context, topic string, nodes int, needs map[string]*string, more ...wish) (denied []string, err error) {
	copies := min(3, nodes)
	var wishes []wish
	if copies == 3 {
		wishes = []wish{{minInSync, []string{"2"}}} // It is first, since a policy may refuse any topic that lacks it.
	}
	wishes = append(wishes, wish{uncleanElection, []string{"false"}})
	settings := map[string]*string{"cleanup.policy": new("compact")}
	maps.Copy(settings, needs)
	return cl.createTopic(ctx, topic, copies, settings, append(wishes, more...))
}

// vet refuses a topic whose next leader may lack confirmed records. It reports whether the cluster may confirm a
// record that only one of several copies has.
func (cl *client) vet(ctx context.Context, topic, claimsTopic string) (lax bool, err error) {
	cluster, err := cl.describe(ctx, false, topic)
	if err != nil || !cl.hasCopies(ctx, cluster.Topics[0]) {
		return false, err
	}
	alsoGrant := ""
	s, err := cl.settingsOf(ctx, topic)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		// The user need have no right to these, and the topic of claims shows the cluster's defaults too.
		s, err = cl.settingsOf(ctx, claimsTopic)
		s, alsoGrant = s.defaults(), ", and grant this user DescribeConfigs there"
	}
	if err == nil && s.inherits(uncleanElection, "true") {
		err = fmt.Errorf("the topic %q could lose committed records, since the cluster lets a copy that lacks them become the leader: "+
			"set %s=false on the topic%s", topic, uncleanElection, alsoGrant)
	}
	return s.inherits(minInSync, "1"), err
}

func isCopied(p kmsg.MetadataResponseTopicPartition) bool { return len(p.Replicas) > 1 }

// hasCopies does not count a node to which a partition is being moved, since that can take hours to catch up.
func (cl *client) hasCopies(ctx context.Context, topic kmsg.MetadataResponseTopic) bool {
	var behind kadm.TopicsSet
	for _, p := range topic.Partitions {
		if len(p.ISR) > 1 {
			return true
		} else if isCopied(p) {
			behind.Add(*topic.Topic, p.Partition)
		}
	}
	if len(behind) == 0 {
		return false
	}
	moves, _ := kadm.NewClient(cl.Client).ListPartitionReassignments(ctx, behind) // Without Describe on the cluster, every copy counts.
	return slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool {
		return len(p.Replicas)-len(moves[*topic.Topic][p.Partition].AddingReplicas) > 1
	})
}

// ends has, for some partitions of some topics, the offset after the last record that was written there.
type ends map[string]map[int32]int64

func (e ends) add(topic string, partition int32, end int64) {
	if e[topic] == nil {
		e[topic] = map[int32]int64{}
	}
	e[topic][partition] = max(e[topic][partition], end)
}

func (e ends) partitions() (set kadm.TopicsSet) {
	for topic, partitions := range e {
		set.Add(topic, slices.Collect(maps.Keys(partitions))...)
	}
	return set
}

// loneCopy is the error of a partition whose latest records may be on its leader alone.
type loneCopy struct {
	topic     string
	partition int32
}

func (l loneCopy) Error() string {
	return fmt.Sprintf("partition %d of the topic %q has no second copy in sync, so one node could lose its records: "+
		"bring another of its nodes back, or accept that risk by setting %s=1 on the topic itself, "+
		"which this user needs DescribeConfigs there to see", l.partition, l.topic, minInSync)
}

// awaitCopies is verifyCopies with time for a node to learn that a follower has left.
func (cl *client) awaitCopies(ctx context.Context, written ends) error {
	if len(written) == 0 {
		return nil
	}
	patience := time.Now().Add(time.Second)
	var err error
	_ = until(ctx, func() error {
		if err = cl.verifyCopies(ctx, written); time.Now().After(patience) {
			return nil
		}
		return err
	})
	return err
}

// anyCopy is the replica id with which a client may ask a follower where its log ends.
const anyCopy = -2

// verifyCopies returns nil if a follower of each partition has it up to its end. The list of copies in sync would
// not prove that, since a leader drops a follower, and confirms what was waiting for it, before the list shows so.
func (cl *client) verifyCopies(ctx context.Context, written ends) error {
	cluster, err := cl.describe(ctx, false, slices.Collect(maps.Keys(written))...)
	if err != nil {
		return err
	}
	asked := map[int32]map[string][]kmsg.ListOffsetsRequestTopicPartition{} // This is by node, and then by topic.
	for _, topic := range cluster.Topics {
		for _, p := range topic.Partitions {
			if _, ok := written[*topic.Topic][p.Partition]; !ok || !isCopied(p) {
				continue
			}
			i := slices.IndexFunc(p.ISR, func(node int32) bool { return node != p.Leader })
			if i < 0 || p.Leader < 0 {
				return loneCopy{*topic.Topic, p.Partition}
			}
			if asked[p.ISR[i]] == nil {
				asked[p.ISR[i]] = map[string][]kmsg.ListOffsetsRequestTopicPartition{}
			}
			question := kmsg.NewListOffsetsRequestTopicPartition()
			question.Partition, question.CurrentLeaderEpoch, question.Timestamp = p.Partition, p.LeaderEpoch, latest
			asked[p.ISR[i]][*topic.Topic] = append(asked[p.ISR[i]][*topic.Topic], question)
		}
	}
	for node, topics := range asked {
		request := kmsg.NewPtrListOffsetsRequest()
		request.ReplicaID = anyCopy
		for topic, partitions := range topics {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: partitions})
		}
		response, err := request.RequestWith(ctx, cl.Broker(int(node)))
		if err != nil {
			return cl.explain(err, "")
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 || p.Offset < written[topic.Topic][p.Partition] {
					err = cmp.Or(err, error(loneCopy{topic.Topic, p.Partition}))
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
