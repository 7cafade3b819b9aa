package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// encoder makes records of messages.
type encoder struct {
	kafka.Producing
	topic, key           *fields.Interpolated // key is nil if each record keeps the one that it came with.
	partition, timestamp *number              // Each is nil unless it is set.
	excluded             []string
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
	partitions, timestamps := e.partition.in(batch), e.timestamp.in(batch)
	records, pointers := make([]kafka.Record, len(batch)), make([]*kafka.Record, len(batch))
	var headers headerBuffer
	for i, msg := range batch {
		pointers[i], records[i].Headers = &records[i], headers.of(msg, e.excluded)
		if err := cmp.Or(e.fill(&records[i], msg, i, topics, keys), place(&records[i], i, partitions, timestamps)); err != nil {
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
	keyed := keys != nil
	if keyed {
		if r.Key, err = keys.TryBytes(i); err != nil {
			return err
		}
	} else if key, found := msg.MetaGetMut(metaKey); found && !convert.LeftOut(msg, metaKey, e.excluded) {
		r.Key, keyed = []byte(convert.HeaderText(key)), true
	}
	// All records with an empty key share a partition, which those whose key is unknown must not do by chance.
	if len(r.Key) == 0 {
		if r.Key = nil; keyed && convert.IsSet(msg, metaEmptyKey) {
			r.Key = []byte{}
		}
	}
	if r.Value, err = convert.Payload(msg); err != nil {
		return errors.New("its payload cannot be written as JSON")
	}
	// A record with no value deletes its key from a compacted topic, which an empty body must not do by chance.
	if len(r.Value) == 0 {
		r.Value = []byte{}
		if convert.IsSet(msg, metaTombstone) {
			r.Value = nil
		}
	}
	return e.Fits(r)
}

// place gives a record its partition and its time, where the config has a say in those.
func place(r *kafka.Record, i int, partitions, timestamps numbers) error {
	if partitions != nil {
		partition, err := partitions(i)
		if err != nil {
			return err
		}
		r.Partition = int32(partition)
	}
	if timestamps == nil {
		return nil
	}
	milliseconds, err := timestamps(i)
	r.Timestamp = time.UnixMilli(milliseconds)
	return err
}

func nameOf(msg *service.Message, i int) string {
	if id, ok := msg.MetaGet(convert.MetaMessageID); ok {
		return fmt.Sprintf("message %q", id)
	}
	return fmt.Sprintf("message %d of the batch", i+1)
}
