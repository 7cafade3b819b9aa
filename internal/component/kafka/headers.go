package kafka

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
)

// metaOriginID keeps a record's jms_message_id header. That cannot serve as the message's id, since the
// records that one JMS message was split into all have it.
const metaOriginID = "kafka_jms_message_id"

// isHeader leaves out the metadata that describes one delivery or one record, and not the message.
func isHeader(key string) bool {
	switch key {
	case "jms_key", "jms_epoch", convert.MetaRedelivered, convert.MetaDeliveryCount,
		metaKey, metaEmptyKey, metaTopic, metaPartition, metaOffset, metaTimestampUnix, metaTimestampMillis, metaTombstone:
		return false
	}
	return true
}

// eachKey visits a record's headers from the last to the first, with a metadata key of its own for each. That is its
// name, unless a later header has the same, or it would pass for something of ours that it cannot be.
func eachKey(headers []kgo.RecordHeader, visit func(i int, key string)) {
	seen := map[string]int{}
	for i, h := range slices.Backward(headers) {
		key := h.Key
		if key == convert.MetaMessageID {
			key = metaOriginID
		}
		later := seen[key]
		seen[key]++
		unfit := convert.IsHeaderKey(key) && (len(h.Value) == 0 || !convert.IsText(string(h.Value)))
		if later > 0 || unfit || key == "" || !isHeader(key) || strings.HasPrefix(key, convert.AliasPrefix) {
			key = convert.Alias(key, later)
		}
		visit(i, key)
	}
}

// headerBuffer lets the headers of many records share a few allocations.
type headerBuffer struct {
	headers []kgo.RecordHeader
	text    []byte
	// places has, by metadata key, where each header stood in the record that the message was made of. They count from 1.
	places map[string]int
}

// of gives a message's headers. Those that it had as a record come last and in their order, and others by their names.
func (b *headerBuffer) of(msg *service.Message, excluded []string) []kgo.RecordHeader {
	// What is left of a chunk must hold a usual message, or append would copy the whole chunk.
	const headersInChunk, textInChunk, spare = 256, 8 << 10, 8
	if cap(b.headers)-len(b.headers) < headersInChunk/spare {
		b.headers = make([]kgo.RecordHeader, 0, headersInChunk)
	}
	if cap(b.text)-len(b.text) < textInChunk/spare {
		b.text = make([]byte, 0, textInChunk)
	}
	first, aliased := len(b.headers), false
	_ = msg.MetaWalkMut(func(key string, value any) error { // The walk fails only if this function does.
		if isHeader(key) && !convert.LeftOut(msg, key, excluded) {
			b.headers = append(b.headers, kgo.RecordHeader{Key: key, Value: b.textOf(value)})
			aliased = aliased || strings.HasPrefix(key, convert.AliasPrefix)
		}
		return nil
	})
	headers := slices.Clip(b.headers[first:])
	received := headersOf(msg)
	if !aliased && len(received) == 0 {
		slices.SortFunc(headers, func(x, y kgo.RecordHeader) int { return strings.Compare(x.Key, y.Key) })
		return headers
	}
	if clear(b.places); b.places == nil {
		b.places = map[string]int{}
	}
	eachKey(received, func(i int, key string) { b.places[key] = i + 1 })
	slices.SortFunc(headers, b.compare)
	for i := range headers {
		headers[i].Key, _ = convert.Unalias(headers[i].Key)
	}
	return headers
}

func (b *headerBuffer) compare(x, y kgo.RecordHeader) int {
	if order := cmp.Compare(b.places[x.Key], b.places[y.Key]); order != 0 {
		return order
	}
	xName, xLater := convert.Unalias(x.Key)
	yName, yLater := convert.Unalias(y.Key)
	// An alias goes before the metadata of its name, so that a reader who takes the last gets what was set since.
	return cmp.Or(strings.Compare(xName, yName), cmp.Compare(yLater, xLater), cmp.Compare(len(y.Key), len(x.Key)))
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
