package kafka

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
)

// Fetched is a record that has been read. It is an engine.Message.
type Fetched struct {
	kgo.Record
	// TopicID tells a topic from any other of its name. It is zero before Kafka 3.1.
	TopicID [16]byte

	slot *slot
}

// newFetched copies a record's bytes. franz-go gives slices of a whole response or batch, all of which a small
// record would otherwise keep in memory for as long as it waits.
func newFetched(record *kgo.Record, topicID [16]byte) *Fetched {
	f := &Fetched{Record: *record, TopicID: topicID}
	f.Key, f.Value = bytes.Clone(f.Key), bytes.Clone(f.Value)
	for i := range f.Headers {
		f.Headers[i].Value = bytes.Clone(f.Headers[i].Value)
	}
	return f
}

// Name gives the message id. That is a stored format, since brokers and tables keep these ids to tell repeats. It has
// the topic's id as Kafka spells it, because a topic that is deleted and created again has the same offsets again.
func (f *Fetched) Name() string {
	return fmt.Sprintf("ID:kafka:%s:%s:%d:%d", f.Topic, base64.RawURLEncoding.EncodeToString(f.TopicID[:]), f.Partition, f.Offset)
}

// Mentions implements engine.Message.
func (f *Fetched) Mentions(text string) bool {
	part := []byte(text)
	return bytes.Contains(f.Value, part) || bytes.Contains(f.Key, part) ||
		slices.ContainsFunc(f.Headers, func(h kgo.RecordHeader) bool { return strings.Contains(h.Key, text) || bytes.Contains(h.Value, part) })
}

// size is what the record counts against the window.
func (f *Fetched) size() int64 {
	return (&Record{Key: f.Key, Value: f.Value, Headers: f.Headers}).Footprint()
}

// arrival has no redeliveries, since Kafka does not count them.
func (f *Fetched) arrival() engine.Arrival {
	return engine.Arrival{Message: f, Size: f.size(), BodySize: int64(len(f.Value)), Key: string(f.Key), Resumed: f.slot.resumed}
}
