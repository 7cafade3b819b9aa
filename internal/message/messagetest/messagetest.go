// Package messagetest draws random messages for property tests, and compares them exactly.
package messagetest

import (
	"fmt"
	"math"
	"strings"

	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Few and alike, so that keys collide with each other and with the names made up for them.
var awkward = []string{"", "a", "a#1", "#0", "1", "null", "NaN", "jms_type", "_jms_type", "\xff", "/w==", "\r\n\u2028", "topic://t"}

func text() *rapid.Generator[string] { return rapid.OneOf(rapid.SampledFrom(awkward), rapid.String()) }

func data() *rapid.Generator[[]byte] { return rapid.SliceOfN(rapid.Byte(), 0, 12) }

func uuid() *rapid.Generator[message.UUID] {
	return rapid.Map(rapid.SliceOfN(rapid.Byte(), 16, 16), func(b []byte) message.UUID { return message.UUID(b) })
}

var scalar = rapid.OneOf(
	rapid.SampledFrom([]any{
		nil, true, false, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1),
		math.Float64frombits(0x7ff8 << 48), math.Float32frombits(0x7fc00000), math.Float32frombits(0x7f800001),
		float32(math.Inf(-1)), message.Char(0xD800),
	}),
	rapid.Int8().AsAny(), rapid.Int16().AsAny(), rapid.Int32().AsAny(), rapid.Int64().AsAny(),
	rapid.Uint8().AsAny(), rapid.Uint16().AsAny(), rapid.Uint32().AsAny(), rapid.Uint64().AsAny(),
	rapid.Float32().AsAny(), rapid.Float64().AsAny(), text().AsAny(), data().AsAny(), uuid().AsAny(),
	rapid.Map(text(), func(s string) any { return message.Symbol(s) }),
	rapid.Map(rapid.Rune(), func(r rune) any { return message.Char(r) }),
	rapid.Map(rapid.Int64(), func(ms int64) any { return message.Timestamp(ms) }),
	rapid.Map(data(), func(b []byte) any { return append(message.Opaque{0}, b...) }),
)

func value(t *rapid.T, depth int) message.Value {
	switch kind := rapid.IntRange(0, 7).Draw(t, "kind"); {
	case depth > 0 && kind == 6:
		return list(t, depth-1)
	case depth > 0 && kind == 7:
		return entries(t, depth-1, nil)
	}
	return scalar.Draw(t, "scalar")
}

func list(t *rapid.T, depth int) message.List {
	l := make(message.List, rapid.IntRange(0, 4).Draw(t, "items"))
	for i := range l {
		l[i] = value(t, depth)
	}
	return l
}

// entries draws a map, with keys of any type if keys is nil.
func entries(t *rapid.T, depth int, keys *rapid.Generator[any]) message.Map {
	m := make(message.Map, rapid.IntRange(0, 4).Draw(t, "entries"))
	for i := range m {
		switch {
		case keys != nil:
			m[i].Key = keys.Draw(t, "key")
		case rapid.Bool().Draw(t, "named"):
			m[i].Key = text().Draw(t, "key")
		default:
			m[i].Key = value(t, depth)
		}
		m[i].Value = value(t, depth)
	}
	return m
}

// ID draws an id of any wire type, or none.
func ID(t *rapid.T) message.ID {
	prefix := rapid.SampledFrom([]string{
		"", "ID:", "ID:AMQP_UUID:", "ID:AMQP_ULONG:1", "ID:AMQP_BINARY:", "ID:AMQP_STRING:", "ID:AMQP_NO_PREFIX:",
	}).Draw(t, "prefix")
	prefixed := rapid.Map(text(), func(s string) any { return prefix + s })
	return message.ID{Value: rapid.OneOf(rapid.Just[any](nil), prefixed, rapid.Uint64().AsAny(), uuid().AsAny(), data().AsAny()).Draw(t, "id")}
}

func destination(t *rapid.T) message.Destination {
	d := message.Destination{Name: text().Draw(t, "name")}
	if !d.IsZero() {
		d.Kind = message.Kind(rapid.IntRange(0, 3).Draw(t, "kind"))
	}
	return d
}

func splits(t *rapid.T, total int) (lengths []int) {
	if !rapid.Bool().Draw(t, "split") {
		return nil
	}
	for range rapid.IntRange(0, 2).Draw(t, "cuts") {
		n := rapid.IntRange(0, total).Draw(t, "length")
		lengths, total = append(lengths, n), total-n
	}
	return append(lengths, total)
}

func body(t *rapid.T) message.Body {
	b := message.Body{
		Type:    message.BodyType(rapid.IntRange(0, 5).Draw(t, "type")),
		Section: message.Section(rapid.IntRange(0, 4).Draw(t, "section")),
	}
	switch b.Section {
	case message.DataSection:
		b.Data = data().Draw(t, "data")
		b.Splits = splits(t, len(b.Data))
	case message.StringSection:
		b.Data = []byte(text().Draw(t, "text"))
	case message.SequenceSection:
		l := list(t, 2)
		b.Value, b.Splits = l, splits(t, len(l))
	case message.ValueSection:
		b.Value = value(t, 3)
		if _, isString := b.Value.(string); isString || b.Type == message.MapBody {
			b.Value = entries(t, 2, nil)
		}
	}
	return b
}

// Message draws any message that the model can hold, not only those that a Java client would send.
func Message(t *rapid.T) *message.Message {
	symbols := rapid.OneOf(rapid.Map(text(), func(s string) any { return message.Symbol(s) }), rapid.Uint64().AsAny())
	m := &message.Message{
		ID: ID(t), CorrelationID: ID(t), To: destination(t), ReplyTo: destination(t),
		Type:            text().Draw(t, "subject"),
		Persistent:      rapid.Bool().Draw(t, "persistent"),
		Priority:        rapid.Uint8().Draw(t, "priority"),
		Timestamp:       rapid.Int64().Draw(t, "timestamp"),
		Expiration:      rapid.Int64().Draw(t, "expiration"),
		DeliveryTime:    rapid.Int64().Draw(t, "delivery time"),
		Redeliveries:    rapid.Uint32().Draw(t, "redeliveries"),
		FirstAcquirer:   rapid.Bool().Draw(t, "first acquirer"),
		GroupID:         text().Draw(t, "group"),
		HasGroupSeq:     rapid.Bool().Draw(t, "has sequence"),
		ReplyToGroup:    text().Draw(t, "reply group"),
		UserID:          data().Draw(t, "user"),
		ContentType:     rapid.OneOf(text(), rapid.Just("text/plain; charset=IBM500"), rapid.Just("text/xml;charset=utf-16")).Draw(t, "content type"),
		ContentEncoding: text().Draw(t, "content encoding"),
		Properties:      entries(t, 1, text().AsAny()),
		Annotations:     entries(t, 1, symbols),
		Footers:         entries(t, 1, symbols),
		Body:            body(t),
	}
	if m.HasGroupSeq {
		m.GroupSeq = rapid.Uint32().Draw(t, "sequence")
	}
	return m
}

// Dump spells out a message so that two dumps are equal only if the messages are: it shows every
// type, and floats as bits. An empty slice counts as a nil one.
func Dump(m *message.Message) string {
	c := *m
	c.ID.Value, c.CorrelationID.Value, c.Body.Value = dump(c.ID.Value), dump(c.CorrelationID.Value), dump(c.Body.Value)
	c.Properties, c.Annotations, c.Footers = nil, nil, nil
	return fmt.Sprintf("%+v\nproperties %s\nannotations %s\nfooters %s", c, dump(m.Properties), dump(m.Annotations), dump(m.Footers))
}

func dump(v message.Value) string {
	var parts []string
	switch v := v.(type) {
	case message.List:
		for _, item := range v {
			parts = append(parts, dump(item))
		}
	case message.Map:
		for _, e := range v {
			parts = append(parts, dump(e.Key)+": "+dump(e.Value))
		}
	case float32:
		parts = []string{fmt.Sprintf("%#x", math.Float32bits(v))}
	case float64:
		parts = []string{fmt.Sprintf("%#x", math.Float64bits(v))}
	default:
		parts = []string{fmt.Sprintf("%q", fmt.Sprint(v))}
	}
	return fmt.Sprintf("%T(%s)", v, strings.Join(parts, ", "))
}
