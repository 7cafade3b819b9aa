package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// Origin names the group in the ids that a sink claims, which are a stored format.
func (c ReaderConfig) Origin() sink.Origin {
	return sink.Origin{Name: "kafka\x00" + c.Group, Exact: true}
}

// Identify is the engine.Claimable's. An offset alone would not do. It is used again by a topic that is made anew, which
// has another id, and after a leader has lost the end of its log, which begins another epoch. A cluster that tells
// neither leaves only the record's content.
func (s *session) Identify(m engine.Message, _ string) (sink.Identity, error) {
	f := m.(*Fetched)
	if f.TopicID == [16]byte{} || f.LeaderEpoch < 0 {
		return sink.OfContent(f.Name(), strconv.AppendInt(nil, f.Timestamp.UnixMilli(), 10), f.Key, f.Value), nil
	}
	return sink.OfPlace(sink.Log{Topic: f.TopicID, Partition: f.Partition, Epoch: f.LeaderEpoch}, f.Offset), nil
}

// Confirm is the engine.Claimable's. A member keeps its partitions until it gives them up or is put out of the group, so
// it is enough that the group answers a heartbeat. If the member has been out and has joined again, it has another id, or
// the session has ended.
func (s *session) Confirm(ctx context.Context) error {
	cl := s.reader.client
	ctx, cancel := context.WithTimeout(ctx, cl.cluster.Timeout)
	defer cancel()
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = s.reader.config.Group
	request.MemberID, request.Generation = cl.GroupMetadata()
	if err := s.reader.member.verify(request.MemberID); err != nil {
		return err
	}
	if id := s.reader.config.InstanceID; id != "" {
		request.InstanceID = &id
	}
	response, err := request.RequestWith(ctx, cl)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil && !errors.Is(err, kerr.RebalanceInProgress) {
		return cmp.Or(s.Err(), fmt.Errorf("the group %q has not confirmed this member: %w", request.Group, cl.explain(err, "")))
	}
	return s.Err()
}

// onOffsetsFetched notes the partitions in which this member goes on from where another has stopped. A member writes its
// id beside each offset that it commits, and the tools that rewind a group write nothing there.
func (r *Reader) onOffsetsFetched(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	r.change(func() {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if p.Offset >= 0 && p.Metadata != nil && *p.Metadata != "" {
					r.progress.of(partitionID{topic.Topic, p.Partition}).resuming = r.config.Limit
				}
			}
		}
	})
	return nil
}
