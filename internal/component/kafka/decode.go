package kafka

import (
	"context"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/reading"
	"github.com/benthos-jms/benthos-jms/internal/host"
)

// The metadata that kafka_input gives a message, under the names that Redpanda Connect uses.
const (
	metaKey             = "kafka_key"
	metaTopic           = convert.MetaKafkaTopic
	metaPartition       = "kafka_partition"
	metaOffset          = "kafka_offset"
	metaTimestampUnix   = "kafka_timestamp_unix"
	metaTimestampMillis = "kafka_timestamp_ms"
	metaTombstone       = convert.MetaKafkaTombstone
)

// metaEmptyKey is set only on a record whose key is empty and not null, since metaKey is empty for both.
const metaEmptyKey = "kafka_empty_key"

// ownKeys is how many keys of metadata a record has besides its headers.
const ownKeys = 8

type fetchedKey struct{}

// headersOf gives the headers of the record that msg was made of, if any.
func headersOf(msg *service.Message) []kgo.RecordHeader {
	if r, ok := msg.Context().Value(fetchedKey{}).(*kafka.Fetched); ok {
		return r.Headers
	}
	return nil
}

// decode makes the message of a record, afresh for each try.
func decode(ctx context.Context, d *engine.Delivery, _ int64) *service.Message {
	r := d.Message.(*kafka.Fetched)
	if len(r.Headers) > 0 {
		ctx = context.WithValue(ctx, fetchedKey{}, r)
	}
	msg := host.NewMessage(ctx, slices.Clip(r.Value), ownKeys+len(r.Headers))
	eachKey(r.Headers, func(i int, key string) {
		if value := r.Headers[i].Value; value != nil {
			msg.MetaSetMut(key, string(value))
		} else {
			msg.MetaSetMut(key, nil)
		}
	})
	if r.Key != nil && len(r.Key) == 0 {
		msg.MetaSetMut(metaEmptyKey, true)
	}
	msg.MetaSetMut(metaKey, string(r.Key))
	msg.MetaSetMut(metaTopic, r.Topic)
	msg.MetaSetMut(metaPartition, int64(r.Partition))
	msg.MetaSetMut(metaOffset, r.Offset)
	msg.MetaSetMut(metaTimestampUnix, r.Timestamp.Unix())
	msg.MetaSetMut(metaTimestampMillis, r.Timestamp.UnixMilli())
	msg.MetaSetMut(metaTombstone, r.Value == nil)
	return reading.Mark(convert.WithStableID(msg, r.Name()))
}
