package kafka

import (
	"context"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/reading"
)

// The metadata that kafka_input gives a message, under the names that Redpanda Connect uses.
const (
	metaKey             = "kafka_key"
	metaTopic           = "kafka_topic"
	metaPartition       = "kafka_partition"
	metaOffset          = "kafka_offset"
	metaTimestampUnix   = "kafka_timestamp_unix"
	metaTimestampMillis = "kafka_timestamp_ms"
	metaTombstone       = "kafka_tombstone_message"
)

// metaOriginID keeps a record's jms_message_id header. That cannot serve as the message's id, since the
// records that one JMS message was split into all have it.
const metaOriginID = "kafka_jms_message_id"

// decode makes the message of a record, afresh for each try.
func decode(ctx context.Context, d *engine.Delivery, _ int64) *service.Message {
	r := d.Message.(*kafka.Fetched)
	msg := service.NewMessage(slices.Clip(r.Value)).WithContext(ctx)
	for _, header := range r.Headers {
		key := header.Key
		if key == convert.MetaMessageID {
			key = metaOriginID
		}
		if key != "" {
			msg.MetaSetMut(key, string(header.Value))
		}
	}
	// These come last, so that no header can pass for one of them.
	msg.MetaSetMut(metaKey, string(r.Key))
	msg.MetaSetMut(metaTopic, r.Topic)
	msg.MetaSetMut(metaPartition, int64(r.Partition))
	msg.MetaSetMut(metaOffset, r.Offset)
	msg.MetaSetMut(metaTimestampUnix, r.Timestamp.Unix())
	msg.MetaSetMut(metaTimestampMillis, r.Timestamp.UnixMilli())
	msg.MetaSetMut(metaTombstone, r.Value == nil)
	return reading.Mark(convert.WithStableID(msg, r.Name()))
}
