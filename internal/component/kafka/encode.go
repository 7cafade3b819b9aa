package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// encoder makes records of messages.
type encoder struct {
	kafka.Producing
	topic, key *fields.Interpolated // key is nil if the records have none.
	excluded   []string
	// claimsTopic is closed to messages, since one could pass for a claim and stop every replica.
	claimsTopic string
}

// encode fails a batch whole, before any of it is written.
func (e *encoder) encode(batch service.MessageBatch) ([]*kafka.Record, error) {
	var topics, keys *fields.Texts
	if e.Topic == "" {
		topics = e.topic.In(batch)
	}
	if e.key != nil {
		keys = e.key.In(batch)
	}
	records, pointers := make([]kafka.Record, len(batch)), make([]*kafka.Record, len(batch))
	var headers headerBuffer
	for i, msg := range batch {
		pointers[i], records[i].Headers = &records[i], headers.of(msg, e.excluded)
		if err := e.fill(&records[i], msg, i, topics, keys); err != nil {
			return nil, failure.Error{Err: fmt.Errorf("cannot write %s: %w", nameOf(msg, i), err), Kind: failure.Ordinary}
		}
	}
	return pointers, nil
}

// fill leaves out the causes of its errors, since they may quote the message.
func (e *encoder) fill(r *kafka.Record, msg *service.Message, i int, topics, keys *fields.Texts) (err error) {
	if r.Topic = e.Topic; topics != nil {
		if r.Topic, err = topics.TryString(i); err != nil {
			return err
		}
		if err := kafka.CheckTopic(r.Topic); err != nil {
			return fmt.Errorf("what topic gives %w", err)
		}
		if r.Topic == e.claimsTopic {
			return errors.New("what topic gives is the name of claims.topic")
		}
	}
	if keys != nil {
		if r.Key, err = keys.TryBytes(i); err != nil {
			return err
		}
		if len(r.Key) == 0 {
			r.Key = nil
		}
	}
	if r.Value, err = msg.AsBytes(); err != nil {
		return errors.New("its payload cannot be written as JSON")
	}
	// A record with no value deletes its key from a compacted topic, which an empty body must not do by chance.
	if len(r.Value) == 0 {
		r.Value = []byte{}
		if tombstone, _ := msg.MetaGetMut(metaTombstone); tombstone == true {
			r.Value = nil
		}
	}
	return e.Fits(r)
}

func nameOf(msg *service.Message, i int) string {
	if id, ok := msg.MetaGet(convert.MetaMessageID); ok {
		return fmt.Sprintf("message %q", id)
	}
	return fmt.Sprintf("message %d of the batch", i+1)
}

// isHeader leaves out the metadata that describes one delivery or one record, and not the message.
func isHeader(key string, excluded []string) bool {
	switch key {
	case "jms_key", "jms_epoch", convert.MetaRedelivered, convert.MetaDeliveryCount,
		metaKey, metaTopic, metaPartition, metaOffset, metaTimestampUnix, metaTimestampMillis, metaTombstone:
		return false
	}
	return !slices.ContainsFunc(excluded, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// headerBuffer lets the headers of many records share a few allocations.
type headerBuffer struct {
	headers []kgo.RecordHeader
	text    []byte
}

// of gives a message's headers, in the order of their names.
func (b *headerBuffer) of(msg *service.Message, excluded []string) []kgo.RecordHeader {
	// What is left of a chunk must hold a usual message, or append would copy the whole chunk.
	const headersInChunk, textInChunk, spare = 256, 8 << 10, 8
	if cap(b.headers)-len(b.headers) < headersInChunk/spare {
		b.headers = make([]kgo.RecordHeader, 0, headersInChunk)
	}
	if cap(b.text)-len(b.text) < textInChunk/spare {
		b.text = make([]byte, 0, textInChunk)
	}
	first := len(b.headers)
	_ = msg.MetaWalkMut(func(key string, value any) error { // The walk fails only if this function does.
		if isHeader(key, excluded) {
			b.headers = append(b.headers, kgo.RecordHeader{Key: key, Value: b.textOf(value)})
		}
		return nil
	})
	headers := slices.Clip(b.headers[first:])
	slices.SortFunc(headers, func(a, b kgo.RecordHeader) int { return strings.Compare(a.Key, b.Key) })
	return headers
}

func (b *headerBuffer) textOf(value any) []byte {
	start := len(b.text)
	switch value := value.(type) {
	case nil:
		return nil
	case int64:
		b.text = strconv.AppendInt(b.text, value, 10)
	case int:
		b.text = strconv.AppendInt(b.text, int64(value), 10)
	default:
		b.text = append(b.text, convert.HeaderText(value)...)
	}
	return slices.Clip(b.text[start:])
}
