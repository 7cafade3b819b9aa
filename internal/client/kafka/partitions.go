package kafka

import (
	"context"
	"errors"
	"fmt"
)

// badRecord is a refusal that Kafka's code alone would not show to be a record's fault.
type badRecord struct{ error }

// checkPartitions fails if a record names a partition that its topic lacks. It comes before any writing, so that the
// other records are neither repeated nor aborted.
func (p Producing) checkPartitions(ctx context.Context, cl *client, records []*Record) error {
	if !p.ByPartition {
		return nil
	}
	highest := map[string]int32{}
	for _, r := range records {
		highest[r.Topic] = max(highest[r.Topic], r.Partition)
	}
	for topic, partition := range highest {
		if err := p.findPartition(ctx, cl, topic, partition); err != nil {
			return err
		}
		if err := cl.catchUp(ctx, topic, partition); err != nil {
			return err
		}
	}
	return nil
}

func (p Producing) findPartition(ctx context.Context, cl *client, topic string, partition int32) error {
	if known, met := cl.partitions.Load(topic); met && int(partition) < known.(int) {
		return nil
	}
	// The topic may have grown since it was last seen.
	count, err := p.countPartitions(ctx, cl, topic)
	if err != nil {
		return p.blameTopic(err)
	}
	cl.partitions.Store(topic, count)
	return p.lacks(topic, partition, count)
}

// catchUp waits until franz-go knows of a partition that was added after it first wrote to the topic. By itself it
// would not look for minutes, and would fail that partition's records while it wrote the others.
func (cl *client) catchUp(ctx context.Context, topic string, partition int32) error {
	knows := func(partition int32) bool {
		leader, _, err := cl.PartitionLeader(topic, partition)
		return leader >= 0 || err != nil
	}
	return until(ctx, func() error {
		if !knows(0) || knows(partition) {
			return nil
		}
		cl.ForceMetadataRefresh()
		return fmt.Errorf("%s does not yet list partition %d of the topic %q on every node", cl.cluster, partition, topic)
	})
}

func (p Producing) countPartitions(ctx context.Context, cl *client, topic string) (count int, err error) {
	err = untilKnown(ctx, p.CreateTopics, func() error {
		cluster, err := cl.describe(ctx, p.CreateTopics, topic)
		if err == nil {
			count = len(cluster.Topics[0].Partitions)
		}
		return err
	})
	if err == nil && count == 0 {
		err = fmt.Errorf("the topic %q is still being created", topic)
	}
	return count, err
}

// lacks gives the error of a partition that is past a topic's count, or nil. If the config alone has named both, no
// message is to blame.
func (p Producing) lacks(topic string, partition int32, count int) error {
	switch {
	case int(partition) < count:
		return nil
	case p.Topic != "" && p.Partition != nil:
		return fmt.Errorf("partition is %d, and the topic %q has only the partitions 0 to %d", partition, topic, count-1)
	}
	return badRecord{fmt.Errorf("what partition gives is not in the topic %q, which has the partitions 0 to %d", topic, count-1)}
}

// CheckPartition fails if the topic, of which Check has found so many partitions, lacks the one that the config names.
func (p Producing) CheckPartition(found Findings) error {
	if count := found.Partitions[p.Topic]; p.Partition != nil && count > 0 {
		return p.lacks(p.Topic, *p.Partition, count)
	}
	return nil
}

func isBadRecord(err error) bool { return errors.As(err, new(badRecord)) }
