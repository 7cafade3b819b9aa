package kafka

// A transaction ends in two steps. Its coordinator records the outcome, and then writes a marker to each
// partition, which tells readers what to do with the producer's records there.
//
// From 4.3, Kafka skips the marker of a partition that has no leader at that moment (KAFKA-20734). The records
// then hang: readers stop at them, and the producer's next marker decides their fate, whatever it says.
// This file has the questions that find such records, and mender.go writes their markers.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// opening is where a producer's records begin in a partition that has had no marker for them.
type opening struct {
	topic     string
	partition int32
	producer  int64
	offset    int64
	// epoch is the producer's, as it wrote the records, and coordinatorEpoch is that of its latest marker there.
	epoch            int16
	coordinatorEpoch int32
}

// maySkipMarkers reports whether any node is of Kafka 4.3 or later, since any may be a coordinator.
func (cl *client) maySkipMarkers(ctx context.Context) (bool, error) {
	cluster, err := cl.describe(ctx, false)
	if err != nil {
		return false, err
	}
	var failure error
	answered := false
	for _, node := range cluster.Brokers {
		response, err := versionsOf(ctx, cl.Broker(int(node.NodeID)))
		if err == nil && from43(response) {
			return true, nil
		}
		failure, answered = cmp.Or(failure, err), answered || err == nil
	}
	if answered {
		return false, nil // A node that is down coordinates nothing, and the mender asks again.
	}
	return false, cl.explain(failure, "")
}

// from43 goes by the only request that changed in that release, since a node does not give its version.
func from43(response *kmsg.ApiVersionsResponse) bool {
	return slices.ContainsFunc(response.ApiKeys, func(request kmsg.ApiVersionsResponseApiKey) bool {
		return request.ApiKey == kmsg.DescribeLogDirs.Int16() && request.MaxVersion >= 5
	})
}

// checkRead fails unless the user may ask a topic for its openings. No message is to blame for that.
func checkRead(topic kmsg.MetadataResponseTopic) error {
	if topic.AuthorizedOperations&(1<<kmsg.ACLOperationRead) != 0 {
		return nil
	}
	return fmt.Errorf("from 4.3, Kafka can leave a transaction unfinished, and only a reader of the topic can find that out: "+
		"grant this user Read on the topic %q", *topic.Topic)
}

func (cl *client) requireRead(ctx context.Context, topic string) error {
	cluster, err := cl.describe(ctx, false, topic)
	if err != nil {
		return err
	}
	return checkRead(cluster.Topics[0])
}

// openingsIn gives the openings in those of the topics that exist. If some partitions cannot be asked, it also returns an error.
func (cl *client) openingsIn(ctx context.Context, topics []string) ([]opening, error) {
	ctx, cancel := context.WithTimeout(ctx, cl.cluster.Timeout)
	defer cancel()
	cluster, err := cl.describe(ctx, false, topics...)
	if cluster == nil {
		return nil, err
	}
	var partitions kadm.TopicsSet
	var unseen error
	for _, topic := range cluster.Topics {
		if topic.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			continue
		}
		if err := cmp.Or(cl.explain(kerr.ErrorForCode(topic.ErrorCode), *topic.Topic), checkRead(topic)); err != nil {
			unseen = err
			continue
		}
		for _, p := range topic.Partitions {
			if p.Leader < 0 {
				unseen = fmt.Errorf("partition %d of the topic %q has no leader", p.Partition, *topic.Topic)
			} else {
				partitions.Add(*topic.Topic, p.Partition)
			}
		}
	}
	open, err := cl.openings(ctx, partitions)
	return open, cmp.Or(unseen, err)
}

// openings asks the leaders of the partitions. If some do not answer, it returns an error and what the others said.
func (cl *client) openings(ctx context.Context, partitions kadm.TopicsSet) (open []opening, _ error) {
	if len(partitions) == 0 {
		return nil, nil // kadm would ask about every topic.
	}
	described, err := kadm.NewClient(cl.Client).DescribeProducers(ctx, partitions)
	for _, topic := range described {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, partition.Err)
			for _, p := range partition.ActiveProducers {
				if p.CurrentTxnStartOffset >= 0 {
					open = append(open, opening{p.Topic, p.Partition, p.ProducerID, p.CurrentTxnStartOffset, p.ProducerEpoch, p.CoordinatorEpoch})
				}
			}
		}
	}
	if err != nil {
		return open, fmt.Errorf("cannot see whether a transaction has ended in every partition: %w", cl.explainAdmin(err))
	}
	return open, nil
}

// commitOpening has the leader write a commit marker, which takes the right Alter on the cluster. latest is the epoch that
// the coordinator has for the producer.
func (cl *client) commitOpening(ctx context.Context, o opening, latest int16) error {
	// If this request is delayed, it must not end a later transaction. From Kafka 4.0 that has a later epoch, for which
	// the leader refuses the marker. Otherwise it is the marker that has the later epoch, and the records that are refused.
	marker := kadm.TxnMarkers{ProducerID: o.producer, ProducerEpoch: o.epoch, Commit: true, CoordinatorEpoch: max(o.coordinatorEpoch, 0)}
	if latest == o.epoch {
		marker.ProducerEpoch++
	}
	marker.Topics.Add(o.topic, o.partition)
	written, err := kadm.NewClient(cl.Client).WriteTxnMarkers(ctx, marker)
	if refusal, ok := errors.AsType[*kadm.AuthError](err); ok {
		return refusal.Err
	}
	written.EachPartition(func(p kadm.TxnMarkersPartitionResponse) { err = cmp.Or(err, p.Err) })
	return err
}

// mayCommitOpenings reports whether the user has the right that commitOpening takes, or true if the cluster does not say.
func (cl *client) mayCommitOpenings(ctx context.Context) bool {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeClusterAuthorizedOperations = true
	response, err := request.RequestWith(ctx, cl)
	return err != nil || response.ErrorCode != 0 || response.ClusterAuthorizedOperations&(1<<kmsg.ACLOperationAlter) != 0
}

// explainAdmin is explain for an error that may concern any of several topics, and so is no message's fault.
func (cl *client) explainAdmin(err error) error {
	if cause, ok := errors.AsType[*kerr.Error](err); ok && cl.explainLogin(err) == nil {
		return fmt.Errorf("%s answers %s", cl.cluster, cause.Message)
	}
	return cl.explain(err, "")
}

var errUnmarked = errors.New("a transaction has ended, but a partition has yet to get the marker that says so")

// marked fails if any of the producers has an opening.
func marked(open []opening, producers ...int64) error {
	if i := slices.IndexFunc(open, func(o opening) bool { return slices.Contains(producers, o.producer) }); i >= 0 {
		return fmt.Errorf("%w: partition %d of the topic %q", errUnmarked, open[i].partition, open[i].topic)
	}
	return nil
}

// verifyEnd returns nil once the producer's transaction has its marker in each of the partitions.
func (cl *client) verifyEnd(ctx context.Context, p producer, partitions kadm.TopicsSet) error {
	// The coordinator is asked first. Until it is done, a leader may show a marker that its followers lack.
	err := until(ctx, func() error {
		txn, err := cl.transactionOf(ctx, p.id)
		switch {
		case err != nil:
			return fmt.Errorf("cannot see whether a transaction has ended: %w", cl.explainAdmin(err))
		case !over(txn.State):
			return errUnmarked
		}
		return nil
	})
	if err != nil {
		return err
	}
	open, err := cl.openings(ctx, partitions)
	return cmp.Or(err, marked(open, p.number))
}

// until repeats a try, at once and then less often, until it succeeds or ctx ends. It returns the last failure.
func until(ctx context.Context, try func() error) (err error) {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(time.Millisecond),
		backoff.WithMaxInterval(250*time.Millisecond), backoff.WithMaxElapsedTime(0))
	_ = backoff.Retry(func() error {
		// A try that ctx has cut short says less than the one before it.
		if failure := try(); failure == nil || err == nil || ctx.Err() == nil {
			err = failure
		}
		return err
	}, backoff.WithContext(pauses, ctx))
	return err
}
