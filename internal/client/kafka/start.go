package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// latest stands for the end of a partition, in a request for offsets and in a kgo.Offset.
const latest = -1

// pinEnds commits the end of each partition that is new to the group, before anything is read there. Otherwise a crash or
// a rebalance before the first commit would start from a later end, and skip the records in between.
// After an error, franz-go joins the group afresh and calls this again.
func (r *Reader) pinEnds(ctx context.Context, starts map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	<-r.ready
	request := kmsg.NewPtrListOffsetsRequest()
	if !r.config.ReadUncommitted {
		request.IsolationLevel = 1 // The end is then the start of the oldest open transaction.
	}
	for topic, partitions := range starts {
		asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for number, start := range partitions {
			if start.EpochOffset().Offset == latest {
				partition := kmsg.NewListOffsetsRequestTopicPartition()
				partition.Partition, partition.Timestamp = number, latest
				asked.Partitions = append(asked.Partitions, partition)
			}
		}
		if len(asked.Partitions) > 0 {
			request.Topics = append(request.Topics, asked)
		}
	}
	if len(request.Topics) == 0 {
		return starts, nil
	}
	response, err := request.RequestWith(ctx, r.client)
	if err != nil {
		return nil, err
	}
	ends := offsets{}
	for _, topic := range response.Topics {
		ends[topic.Topic] = map[int32]kgo.EpochOffset{}
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, err
			}
			ends[topic.Topic][partition.Partition] = kgo.EpochOffset{Epoch: -1, Offset: partition.Offset}
			starts[topic.Topic][partition.Partition] = kgo.NewOffset().At(partition.Offset)
		}
	}
	return starts, r.client.commitOffsets(ctx, ends)
}
