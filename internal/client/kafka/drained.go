package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// drainPause is how long Drained waits for a record before it asks the cluster.
	drainPause = 200 * time.Millisecond
	// drainNotice is how long a drain waits before it says why. A new group takes 3 s to assign its partitions.
	drainNotice = 5 * time.Second
)

// standstill is how long a drain has seen no offset move.
type standstill struct {
	since time.Time
	// own counts the offsets that this member had committed by then, and group is the sum of the group's offsets.
	own, group int64
}

// Drained reports whether the group has committed every record of the topics. It asks about all partitions, and not
// just this member's, since a member that has crashed keeps its own until its session times out, and a new member has
// none at first. It fails once records are left and no offset has moved for long enough to outlast such a member.
// Calls must not overlap, or come before the first session.
func (r *Reader) Drained(ctx context.Context) (bool, error) {
	pause, cancel := context.WithTimeout(ctx, drainPause)
	defer cancel()
	busy := false
	r.await(pause, func() bool {
		busy = r.progress.held > r.progress.committable
		return r.progress.delivered > 0
	})
	if busy || ctx.Err() != nil {
		return false, nil
	}
	now := standstill{since: time.Now(), group: r.standstill.group}
	hindrance := r.commit(ctx)
	if hindrance == nil {
		hindrance = r.findLeft(ctx, &now.group)
	}
	now.own = r.committed.Load()
	switch patience := 2*r.config.SessionTimeout + r.config.CommitPeriod; {
	case hindrance == nil:
		return true, nil
	case r.standstill.since.IsZero() || now.own != r.standstill.own || now.group != r.standstill.group:
		r.standstill = now
	case now.since.Sub(r.standstill.since) >= patience:
		return false, fmt.Errorf("no offset of the group %q has moved for %v, and %w", r.config.Group, patience, hindrance)
	case now.since.Sub(r.standstill.since) >= drainNotice && r.mayComplain("drain"):
		r.config.Log.Infof("The drain waits, since %v", hindrance)
	}
	return false, nil
}

// findLeft returns nil if no partition has a record past the group's offset. Once it knows the offsets, it sets their sum.
func (r *Reader) findLeft(ctx context.Context, sum *int64) error {
	ctx, cancel := context.WithTimeout(ctx, r.config.Timeout)
	defer cancel()
	admin := kadm.NewClient(r.observer.Client)
	// The ends are listed last, so that an offset which was rightly committed is never past one.
	committed, err := admin.FetchOffsets(ctx, r.config.Group)
	if isAny(err, kerr.GroupIDNotFound) {
		err = nil // The member has yet to join, and is the group's first.
	}
	if err == nil {
		err = committed.Error()
	}
	if err != nil {
		return r.observer.explain(err, "")
	}
	*sum = 0
	committed.Each(func(o kadm.OffsetResponse) { *sum += o.At })
	starts, err := r.list(ctx, admin.ListStartOffsets)
	if err != nil {
		return err
	}
	// These ends lie past any open transaction, and so past the committed records that wait behind one.
	ends, err := r.list(ctx, admin.ListEndOffsets)
	if err != nil {
		return err
	}
	for topic, partitions := range ends {
		for number, end := range partitions {
			next := starts[topic][number].Offset
			if offset, ok := committed.Lookup(topic, number); ok && offset.At <= end.Offset {
				next = max(next, offset.At)
			}
			if err := r.findRecord(ctx, partitionID{topic, number}, next, end.Offset); err != nil {
				return err
			}
		}
	}
	return nil
}

// list gives an offset for every partition of every topic, or fails.
func (r *Reader) list(ctx context.Context, request func(context.Context, ...string) (kadm.ListedOffsets, error)) (kadm.ListedOffsets, error) {
	listed, err := request(ctx, r.config.Topics...)
	if err != nil {
		return nil, r.observer.explain(err, "")
	}
	for _, topic := range r.config.Topics {
		if len(listed[topic]) == 0 {
			return nil, MissingTopic(topic)
		}
		for _, partition := range listed[topic] {
			if partition.Err != nil {
				return nil, r.observer.explain(partition.Err, topic)
			}
		}
	}
	return listed, nil
}

// findRecord returns nil if a partition has no record from one offset up to another. Compaction can remove a partition's
// last records, and the group's offset then never reaches the end.
func (r *Reader) findRecord(ctx context.Context, id partitionID, next, end int64) error {
	for next < end {
		batch, after, err := r.fetchBatch(ctx, id, next)
		switch {
		case err != nil:
			return r.observer.explain(err, id.topic)
		case len(batch.Records) == 0 && after > next:
			next = after
		case !r.config.ReadUncommitted && batch.LastStableOffset <= next:
			return fmt.Errorf("partition %d of %q cannot be read past offset %d until its producer ends a transaction", id.number, id.topic, next)
		default:
			return fmt.Errorf("partition %d of %q has records from offset %d on, which another member of the group may hold", id.number, id.topic, next)
		}
	}
	return nil
}

// fetchBatch reads one batch from a partition's leader, and gives the offset after it.
func (r *Reader) fetchBatch(ctx context.Context, id partitionID, offset int64) (batch kgo.FetchPartition, after int64, err error) {
	described, err := r.observer.describe(ctx, false, id.topic)
	if err != nil {
		return batch, offset, err
	}
	topic := described.Topics[0]
	i := slices.IndexFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == id.number && p.Leader >= 0 })
	if i < 0 {
		return batch, offset, kerr.LeaderNotAvailable
	}
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = id.number, offset, 1
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: id.topic, TopicID: topic.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, r.observer.Broker(int(topic.Partitions[i].Leader)))
	if err != nil {
		return batch, offset, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return batch, offset, kerr.ThrottlingQuotaExceeded // That is how a broker answers a fetch that is over its quota.
	}
	batch, after = kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Topic: id.topic, Partition: id.number, Offset: offset, KeepControlRecords: true},
		&response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	return batch, after, batch.Err
}
