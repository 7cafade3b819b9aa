package kafka

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
)

// deadLetterPrefix begins the headers that a record gains when it is dead-lettered.
const deadLetterPrefix = "dead_letter_"

// deadLetter copies a record for the dead-letter topic, less the headers of any earlier move. Its timestamp becomes a
// header, since retention would otherwise count from the first writing.
func (s inputSettings) deadLetter(letter engine.Letter) *kafka.Record {
	r := letter.Delivery.Message.(*kafka.Fetched)
	headers := slices.Clone(r.Headers)
	add := func(name, value string) {
		name = deadLetterPrefix + name
		headers = slices.DeleteFunc(headers, func(h kgo.RecordHeader) bool { return h.Key == name })
		headers = append(headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
	add("reason", convert.Printable(letter.Reason()))
	add("rule", string(letter.Rule))
	add("attempts", strconv.Itoa(letter.Attempts))
	add("origin", r.Topic)
	add("partition", strconv.Itoa(int(r.Partition)))
	add("offset", strconv.FormatInt(r.Offset, 10))
	add("timestamp_ms", strconv.FormatInt(r.Timestamp.UnixMilli(), 10))
	add("message_id", r.Name())
	return &kafka.Record{Topic: s.DeadLetter, Key: r.Key, Value: r.Value, Headers: headers}
}
