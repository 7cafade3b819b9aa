package amqpcodec

import (
	"bytes"
	"runtime"
	"slices"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

// bareNames addresses a destination by its name.
type bareNames struct{}

func (bareNames) Address(d message.Destination) string { return d.Name }

func (bareNames) Destination(address string, kind message.Kind) message.Destination {
	return message.Destination{Kind: kind, Name: address}
}

func encodeMessage(t require.TestingT, m *message.Message) []byte {
	var w Writer
	require.NoError(t, w.Message(m, bareNames{}, 1000))
	return w.Buf
}

func decodeMessage(payload []byte) (*message.Message, error) {
	return DecodeMessage(payload, message.Destination{}, bareNames{})
}

// wellFormed puts a real encoding in each opaque value, for which the generator draws any bytes.
func wellFormed(value message.Value) message.Value {
	switch v := value.(type) {
	case message.Opaque:
		return append(message.Opaque{codeDescribed, codeSmallUlong, 1, codeBinary8, byte(len(v))}, v...)
	case message.List:
		for i := range v {
			v[i] = wellFormed(v[i])
		}
	case message.Map:
		for i, e := range v {
			v[i] = message.Entry{Key: wellFormed(e.Key), Value: wellFormed(e.Value)}
		}
	}
	return value
}

func TestAMessageSurvivesTheWire(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		m := messagetest.Message(t)
		wellFormed(message.List{m.Properties, m.Annotations, m.Footers})
		m.Body.Value = wellFormed(m.Body.Value)
		got, err := decodeMessage(encodeMessage(t, m))
		require.NoError(t, err)

		m.Redeliveries, m.FirstAcquirer = 0, false // a broker's to say
		if len(m.Body.Splits) == 1 {
			m.Body.Splits = nil
		}
		m.Body.Type = got.Body.Type // it may not fit the body: see TestBodyTypes
		require.Equal(t, messagetest.Dump(m), messagetest.Dump(got))
	})
}

// twins returns one message with every field, as we hold it and as go-amqp does.
func twins() (*message.Message, *goamqp.Message) {
	long := bytes.Repeat([]byte("é"), 200)
	ours := &message.Message{
		ID: message.ID{Value: message.UUID{1}}, CorrelationID: message.ID{Value: uint64(7)}, Type: "subject",
		To: message.Destination{Name: "in"}, ReplyTo: message.Destination{Kind: message.Topic, Name: "out"},
		Persistent: true, Priority: 9, Timestamp: 500, Expiration: 3000, DeliveryTime: 2000,
		GroupID: "group", GroupSeq: 300, HasGroupSeq: true, ReplyToGroup: "others", UserID: []byte("me"),
		ContentType: "image/png", ContentEncoding: "gzip",
		Properties: message.Map{{Key: "all", Value: message.List{
			nil, true, false, int8(-1), int16(-2), int32(-3), int32(1 << 20), int64(-4), int64(1 << 40),
			uint8(1), uint16(2), uint32(0), uint32(1 << 20), uint64(0), uint64(1 << 63), float32(0.1), 0.1,
			"", string(long), long, message.UUID{2}, message.Timestamp(5), message.Map{{Key: "k", Value: "v"}},
		}}},
		Annotations: message.Map{{Key: message.Symbol("x-app"), Value: "a"}},
		Footers:     message.Map{{Key: message.Symbol("x-sum"), Value: int64(1)}},
		Body:        message.Body{Type: message.BytesBody, Section: message.DataSection, Data: []byte("abc"), Splits: []int{1, 2}},
	}
	theirs := &goamqp.Message{
		Header: &goamqp.MessageHeader{Durable: true, Priority: 9, TTL: 2 * time.Second},
		Annotations: goamqp.Annotations{
			"x-opt-jms-msg-type": int8(3), "x-opt-jms-dest": int8(0), "x-opt-jms-reply-to": int8(1),
			"x-opt-delivery-time": int64(2000), "x-app": "a",
		},
		Properties: &goamqp.MessageProperties{
			MessageID: goamqp.UUID{1}, CorrelationID: uint64(7), Subject: new("subject"), To: new("in"), ReplyTo: new("out"),
			CreationTime: new(time.UnixMilli(500)), AbsoluteExpiryTime: new(time.UnixMilli(3000)),
			GroupID: new("group"), GroupSequence: new(uint32(300)), ReplyToGroupID: new("others"), UserID: []byte("me"),
			ContentType: new("image/png"), ContentEncoding: new("gzip"),
		},
		ApplicationProperties: map[string]any{"all": []any{
			nil, true, false, int8(-1), int16(-2), int32(-3), int32(1 << 20), int64(-4), int64(1 << 40),
			uint8(1), uint16(2), uint32(0), uint32(1 << 20), uint64(0), uint64(1 << 63), float32(0.1), 0.1,
			"", string(long), long, goamqp.UUID{2}, time.UnixMilli(5), map[string]any{"k": "v"},
		}},
		Data:   [][]byte{[]byte("a"), []byte("bc")},
		Footer: goamqp.Annotations{"x-sum": int64(1)},
	}
	return ours, theirs
}

func TestWeReadWhatGoAMQPWrites(t *testing.T) {
	want, theirs := twins()
	theirs.Header.DeliveryCount, theirs.Header.FirstAcquirer = 2, true
	want.Redeliveries, want.FirstAcquirer = 2, true
	theirs.DeliveryAnnotations = goamqp.Annotations{"x-hop": "dropped"}
	payload, err := theirs.MarshalBinary()
	require.NoError(t, err)

	got, err := decodeMessage(payload)
	require.NoError(t, err)
	assert.Equal(t, messagetest.Dump(want), messagetest.Dump(got))
}

func TestGoAMQPReadsWhatWeWrite(t *testing.T) {
	ours, theirs := twins()
	payload, err := theirs.MarshalBinary()
	require.NoError(t, err)
	var got, want goamqp.Message
	require.NoError(t, want.UnmarshalBinary(payload)) // gives its times the zone that it reads them in
	require.NoError(t, got.UnmarshalBinary(encodeMessage(t, ours)))
	assert.Equal(t, want, got)
}

func TestBodyTypes(t *testing.T) {
	typed := func(contentType string) *goamqp.MessageProperties {
		return &goamqp.MessageProperties{ContentType: &contentType}
	}
	stated := func(t message.BodyType) goamqp.Annotations { return goamqp.Annotations{annotationBodyType: int8(t)} }
	blob, entries := [][]byte{{1}}, map[string]any{"k": "v"}
	for i, c := range []struct {
		sent goamqp.Message
		want message.BodyType
	}{
		{goamqp.Message{}, message.NoBody},
		{goamqp.Message{Annotations: stated(message.MapBody)}, message.MapBody},
		{goamqp.Message{Value: "x"}, message.TextBody},
		{goamqp.Message{Value: "x", Annotations: stated(message.NoBody)}, message.TextBody},
		{goamqp.Message{Value: "x", Annotations: stated(99)}, message.TextBody},
		{goamqp.Message{Value: []byte{1}}, message.BytesBody},
		{goamqp.Message{Value: entries}, message.MapBody},
		{goamqp.Message{Value: entries, Annotations: stated(message.TextBody)}, message.MapBody},
		{goamqp.Message{Value: entries, Annotations: stated(message.ObjectBody)}, message.ObjectBody},
		{goamqp.Message{Value: int64(1)}, message.ObjectBody},
		{goamqp.Message{Sequence: [][]any{{"a"}, {"b"}}}, message.StreamBody},
		{goamqp.Message{Data: blob}, message.BytesBody},
		{goamqp.Message{Data: blob, Properties: typed("application/ld+json; charset=utf-8")}, message.TextBody},
		{goamqp.Message{Data: blob, Properties: typed("text/plain"), Annotations: stated(message.BytesBody)}, message.BytesBody},
		{goamqp.Message{Data: blob, Properties: typed(message.JavaObjectContentType)}, message.ObjectBody},
	} {
		payload, err := c.sent.MarshalBinary()
		require.NoError(t, err)
		got, err := decodeMessage(payload)
		require.NoError(t, err)
		assert.Equal(t, c.want, got.Body.Type, "case %d", i)
	}
}

// nested is an amqp-value section of lists within lists.
func nested(depth int) []byte {
	return Encode(func(w *Writer) {
		var v message.Value
		for range depth {
			v = message.List{v}
		}
		w.Describe(AMQPValue)
		_ = w.value(v) // lists and null always encode
	})
}

var unreadable = map[string]string{
	"cut short":                   "\x00\x53\x77\xa1\x05ab",
	"an unknown section":          "\x00\x53\x7f\x40",
	"not a section":               "\xa1\x01a",
	"two values":                  "\x00\x53\x77\x41\x00\x53\x77\x41",
	"data after a value":          "\x00\x53\x77\x41\x00\x53\x75\xa0\x00",
	"a sequence after data":       "\x00\x53\x75\xa0\x00\x00\x53\x76\x45",
	"data that is not binary":     "\x00\x53\x75\x41",
	"a key with no value":         "\x00\x53\x74\xc1\x02\x01\x41",
	"a count beyond the data":     "\x00\x53\x77\xd0\x00\x00\x00\x04\xff\xff\xff\xff",
	"a size beyond the data":      "\x00\x53\x75\xb0\xff\xff\xff\xff",
	"a reserved format code":      "\x00\x53\x77\x01",
	"descriptors with no end":     string(make([]byte, 1<<10)),
	"lists that nest too deeply":  string(nested(message.MaxDepth + 1)),
	"a header that is not a list": "\x00\x53\x70\xa1\x01a",
}

func TestAnUnreadableMessageStillGivesItsID(t *testing.T) {
	start := encodeMessage(t, &message.Message{ID: message.ID{Value: "ID:1"}})
	for name, rest := range unreadable {
		got, err := decodeMessage(slices.Concat(start, []byte(rest)))
		require.Error(t, err, name)
		assert.Equal(t, "ID:1", got.ID.MessageID(), name)
	}
	_, err := decodeMessage(nested(message.MaxDepth))
	require.NoError(t, err)
}

func TestWhatCannotBeWrittenIsRefused(t *testing.T) {
	for name, body := range map[string]message.Body{
		"an opaque value that would add a section": {Section: message.ValueSection, Value: message.Opaque("\x40\x00\x53\x78\x40")},
		"half of an opaque value":                  {Section: message.ValueSection, Value: message.Opaque("\x74\x00")},
		"a Go type":                                {Section: message.ValueSection, Value: time.Second},
		"sections that are too long":               {Section: message.DataSection, Data: []byte("a"), Splits: []int{1, 1}},
		"sections that are too short":              {Section: message.DataSection, Data: []byte("abc"), Splits: []int{1, 1}},
	} {
		require.Error(t, new(Writer).Message(&message.Message{Body: body}, bareNames{}, 0), name)
	}
}

func FuzzDecodeMessage(f *testing.F) {
	full, _ := twins()
	f.Add(encodeMessage(f, full))
	for _, payload := range unreadable {
		f.Add([]byte(payload))
	}
	for encoding := range encodings {
		f.Add([]byte("\x00\x53\x77" + encoding))
	}
	f.Add(bytes.Repeat([]byte("\x00\x53\x76\xc0\x02\x01\x45"), 1000))

	f.Fuzz(func(t *testing.T, payload []byte) {
		original := bytes.Clone(payload)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := decodeMessage(payload)
		runtime.ReadMemStats(&after)
		// A null takes one byte on the wire and sixteen in a list, which is copied as it grows.
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(256*len(payload)+1<<20))
		require.Equal(t, original, payload)
		if err != nil {
			return
		}
		again, err := decodeMessage(encodeMessage(t, m))
		require.NoError(t, err)
		body := func(m *message.Message) string { return messagetest.Dump(&message.Message{Body: m.Body}) }
		require.Equal(t, body(m), body(again))
	})
}
