package codec

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

var (
	amqpNames = &provider.Named("classic").AMQP
	orders    = message.Destination{Name: "orders"}
)

func newWriter() *Writer {
	return &Writer{Batch: new(framed.Batch), Connection: "ID:test", MaxFrameSize: math.MaxInt32}
}

// written gives the one frame that a writer holds, without its length.
func written(w *Writer) []byte {
	var out bytes.Buffer
	_, _ = w.WriteTo(&out)
	return out.Bytes()[4:]
}

// dispatchOf gives the frame in which the broker would deliver a message for the third time.
func dispatchOf(m *message.Message) ([]byte, error) {
	sent := newWriter()
	if err := sent.Send(NoAnswer, Send{Message: m, Transaction: 1, Sequence: 7, Now: math.MaxInt64, AMQPNames: amqpNames}); err != nil {
		if sent.Len() != 0 {
			panic("a refused send has left bytes in its batch")
		}
		return nil, err
	}
	w := newWriter()
	start := w.open(typeMessageDispatch, NoAnswer)
	w.id(typeConsumerID, session, 9)
	_ = w.destination(orders)
	w.Bool(true)
	w.raw(written(sent))
	w.Int32(2)
	w.Close(start)
	return written(w), nil
}

func mustDispatch(t require.TestingT, m *message.Message) []byte {
	frame, err := dispatchOf(m)
	require.NoError(t, err)
	return frame
}

func deliver(frame framed.Frame, limit int64, change func(*Dispatch)) (transport.Delivery, error) {
	var d Dispatch
	if err := ReadDispatch(frame, &d); err != nil || d.Empty {
		return transport.Delivery{}, fmt.Errorf("there is no message: %w", err)
	}
	if d.ID != nil {
		d.ID.Sequence()
	}
	if change != nil {
		change(&d)
	}
	return (&Decoder{MaxMessageBytes: limit, AMQPNames: amqpNames}).Decode(&d), nil
}

func whole(data []byte) framed.Frame { return framed.Frame{Data: data, Size: len(data)} }

func relay(t require.TestingT, m *message.Message) *message.Message {
	d, err := deliver(whole(mustDispatch(t, m)), 0, nil)
	require.NoError(t, err)
	require.NoError(t, d.Unreadable)
	return d.Message
}

func javaValue(t *rapid.T, depth int) message.Value {
	switch kind := rapid.IntRange(0, 7).Draw(t, "kind"); {
	case depth > 0 && kind == 6:
		return javaMap(t, depth-1)
	case depth > 0 && kind == 7:
		return javaList(t, depth-1)
	}
	return rapid.OneOf(
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int8().AsAny(), rapid.Int16().AsAny(), rapid.Int32().AsAny(), rapid.Int64().AsAny(),
		rapid.Float32().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(), rapid.SliceOf(rapid.Byte()).AsAny(),
		rapid.Map(rapid.Uint16(), func(c uint16) any { return message.Char(c) }), rapid.Just[any](strings.Repeat("😀\x00", 14_000)),
	).Draw(t, "scalar")
}

func javaList(t *rapid.T, depth int) message.List {
	items := make(message.List, rapid.IntRange(0, 4).Draw(t, "items"))
	for i := range items {
		items[i] = javaValue(t, depth)
	}
	return items
}

func javaMap(t *rapid.T, depth int) message.Map {
	entries := make(message.Map, rapid.IntRange(0, 4).Draw(t, "entries"))
	for i := range entries {
		entries[i] = message.Entry{Key: rapid.String().Draw(t, "key"), Value: javaValue(t, depth)}
	}
	return entries
}

// javaMessage draws a message that OpenWire can carry just as it is.
func javaMessage(t *rapid.T) *message.Message {
	text, data := rapid.String(), rapid.SliceOfN(rapid.Byte(), 1, 50)
	ids := rapid.OneOf(
		rapid.StringMatching(`(ID:|AMQP_UUID:|AMQP_STRING:|ID:AMQP_ULONG:|AMQP_ULONG:)?[a-f0-9:é]{1,9}`).AsAny(),
		rapid.Uint64().AsAny(), rapid.Just[any](message.UUID{1, 2}), data.AsAny(),
	)
	m := &message.Message{
		ID: message.ID{Value: ids.Draw(t, "id")}, CorrelationID: message.ID{Value: ids.Draw(t, "correlation")},
		To: orders, ReplyTo: message.Destination{Kind: message.Kind(rapid.IntRange(0, 3).Draw(t, "kind")), Name: "réponses"},
		Type: text.Draw(t, "type"), Persistent: rapid.Bool().Draw(t, "persistent"), Priority: rapid.Uint8Max(9).Draw(t, "priority"),
		Timestamp: rapid.Int64().Draw(t, "timestamp"), Expiration: rapid.Int64().Draw(t, "expiration"), Redeliveries: 2,
		GroupID: text.Draw(t, "group"), GroupSeq: rapid.Uint32Min(1).Draw(t, "sequence"), HasGroupSeq: true,
		UserID: []byte(text.Draw(t, "user")), ReplyToGroup: text.Draw(t, "reply group"), ContentEncoding: text.Draw(t, "encoding"),
		ContentType: "application/json", Properties: javaMap(t, 2),
		Annotations: message.Map{{Key: message.Symbol("x-note"), Value: javaValue(t, 1)}},
	}
	m.Body = rapid.SampledFrom([]message.Body{
		{}, message.Text([]byte(text.Draw(t, "text"))), {Type: message.TextBody, Section: message.ValueSection},
		message.Bytes(data.Draw(t, "bytes")), {Type: message.ObjectBody, Section: message.DataSection, Data: data.Draw(t, "object")},
		{Type: message.MapBody, Section: message.ValueSection, Value: javaMap(t, 2)},
		{Type: message.StreamBody, Section: message.SequenceSection, Value: javaList(t, 0)},
	}).Draw(t, "body")
	return m
}

func TestAJMSMessageComesBackAsItWasSent(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		m := javaMessage(t)
		require.Equal(t, messagetest.Dump(m), messagetest.Dump(relay(t, m)))
	})
}

func TestAnyMessageIsRefusedOrCanBeReadBack(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		m := messagetest.Message(t)
		m.To, m.DeadLetter = orders, rapid.Bool().Draw(t, "dead letter")
		if frame, err := dispatchOf(m); err == nil {
			d, err := deliver(whole(frame), 0, nil)
			require.NoError(t, err)
			if _, native := m.Properties.Get(nativeProperty); !native && !bytes.Contains(frame, []byte(nativeProperty)) {
				require.NoError(t, d.Unreadable)
			}
		}
	})
}

func TestADeadLetterIsSentEvenIfJMSHasNoFormForIt(t *testing.T) {
	m := &message.Message{To: orders, Body: message.Text([]byte("x")), Properties: message.Map{{Key: "big", Value: uint64(math.MaxUint64)}}}
	_, err := dispatchOf(m)
	require.EqualError(t, err, `the property "big" has a type that JMS lacks`)
	m.DeadLetter = true
	assert.Equal(t, message.Map{{Key: "big", Value: "18446744073709551615"}}, relay(t, m).Properties)

	m = &message.Message{To: orders, Body: message.Body{Type: message.ObjectBody, Section: message.ValueSection, Value: int32(5)}}
	_, err = dispatchOf(m)
	require.ErrorIs(t, err, errAMQPObject)
	m.DeadLetter = true
	assert.Equal(t, m.Body, relay(t, m).Body)
}

func TestANameThatTheBrokerWouldNotTakeAsItIsIsRefused(t *testing.T) {
	for _, name := range []string{"", ",", ", ,", " a", "a\n", "a?b"} {
		_, err := AddressOf(message.Destination{Name: name})
		assert.ErrorIs(t, err, errBadName, "%q", name)
	}
}

func TestAMadeUpIDGivesWayToOneOfJavasForm(t *testing.T) {
	m := &message.Message{To: orders, ID: message.ID{Value: "ID:random"}, MadeUpID: true}
	assert.Equal(t, "ID:test:1:1:7", relay(t, m).ID.MessageID())
}

func TestJavasTextIsReadInBothForms(t *testing.T) {
	require.Equal(t, "\xc0\x80é\xed\xa0\xbd\xed\xb8\x80", string(toJava([]byte("\x00é😀"))))
	assert.Equal(t, "a\ufffdb", stringFromJava([]byte("a\xed\xa0\xbdb")), "half a pair")
	messagetest.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		require.Equal(t, text, stringFromJava([]byte(text)))
		require.Equal(t, text, stringFromJava(toJava([]byte(text))))
	})
}

// checkFrame holds both decoders to what they promise of any bytes at all.
func checkFrame(t require.TestingT, data []byte) {
	const limit = 1 << 16
	if len(data) == 0 {
		return
	}
	_, _ = ReadGreeting(data)
	_, _ = ReadCommand(whole(data))
	half := len(data) / 2
	for _, frame := range []framed.Frame{whole(data), {Data: data[:half+1], Tail: data[half:], Size: 2 * len(data)}} {
		for _, compressed := range []bool{false, true} {
			d, err := deliver(frame, limit, func(d *Dispatch) { d.compressed = d.compressed || compressed })
			if err != nil {
				continue
			}
			require.NotNil(t, d.Message)
			if d.Unreadable == nil {
				require.LessOrEqual(t, int64(len(d.Message.Body.Data))+d.Expansion, int64(limit))
			}
		}
	}
}

func TestADamagedFrameIsRefusedOrWithinTheLimits(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		frame := mustDispatch(t, javaMessage(t))
		for range rapid.IntRange(1, 4).Draw(t, "faults") {
			frame[rapid.IntRange(0, min(len(frame), 400)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		checkFrame(t, frame)
	})
}

func TestAFrameThatEndsEarlyIsNeverDelivered(t *testing.T) {
	frame := mustDispatch(t, &message.Message{To: orders, Body: message.Text([]byte("text")), Properties: message.Map{{Key: "a", Value: "b"}}})
	for size := 1; size < len(frame); size++ {
		if d, err := deliver(whole(frame[:size]), 0, nil); err == nil {
			require.ErrorIs(t, d.Unreadable, ErrMalformed, size)
		}
	}
}

func FuzzFrame(f *testing.F) {
	properties := message.Map{{Key: "a", Value: message.List{int32(1), message.Map{{Key: "é", Value: "😀"}}}}}
	for _, body := range []message.Body{
		{}, message.Text([]byte("a\x00😀")), message.Bytes(deflated([]byte("bytes"), 5)), {Type: message.MapBody, Value: properties},
		{Type: message.StreamBody, Value: message.List{1.5, "x"}}, {Type: message.ObjectBody, Section: message.ValueSection, Value: properties},
	} {
		f.Add(mustDispatch(f, &message.Message{To: orders, Body: body, Properties: properties, DeadLetter: true}))
	}
	w := newWriter()
	w.Greeting(time.Second)
	f.Add(written(w))
	f.Add([]byte("\x1f\x00\x00\x00\x00\x00\x00\x00\x00\x01\x01\x01\x00\x01C\x01\x00\x01m"))
	f.Fuzz(func(t *testing.T, data []byte) { checkFrame(t, data) })
}

// deflated compresses data, after a length unless that is negative.
func deflated(data []byte, length int) []byte {
	var out bytes.Buffer
	if length >= 0 {
		out.Write(binary.BigEndian.AppendUint32(nil, uint32(length)))
	}
	z := zlib.NewWriter(&out)
	_, _ = z.Write(data)
	_ = z.Close()
	return out.Bytes()
}

// withContent delivers a message of some type whose content is these bytes.
func withContent(t *testing.T, messageType byte, compressed bool, content []byte, limit int64) transport.Delivery {
	frame := mustDispatch(t, &message.Message{To: orders, Body: message.Bytes(content)})
	d, err := deliver(whole(frame), limit, func(d *Dispatch) { d.messageType, d.compressed = messageType, compressed })
	require.NoError(t, err)
	return d
}

func TestACompressedBodyOfBytesEndsAtItsStatedLength(t *testing.T) {
	assert.Equal(t, message.Bytes([]byte("abc")), withContent(t, typeBytesMessage, true, deflated([]byte("abc\x00\x00"), 3), 100).Message.Body)
	assert.ErrorIs(t, withContent(t, typeBytesMessage, true, deflated([]byte("abc"), 4), 100).Unreadable, framed.ErrNotZlib)
}

func TestTextThatIsInNoEncodingArrivesAsBytes(t *testing.T) {
	body := withContent(t, typeTextMessage, false, []byte("\x00\x00\x00\x02\xe9a"), 100).Message.Body
	require.False(t, utf8.Valid(body.Data))
	assert.Equal(t, message.Bytes([]byte("\xe9a")), body)
}

func TestASmallFrameCannotTakeMuchMemory(t *testing.T) {
	const limit, huge = 1 << 20, 16 << 20
	zeros := make([]byte, huge)
	longList := slices.Concat([]byte{0, 0, 0, 1, 0, 0, tagList, 0, 8, 0, 0}, zeros[:8<<16])
	for name, c := range map[string]struct {
		messageType byte
		compressed  bool
		content     []byte
		reason      string
	}{
		"text that inflates":   {typeTextMessage, true, deflated(zeros, -1), "max_message_bytes"},
		"bytes that inflate":   {typeBytesMessage, true, deflated(zeros, huge), "max_message_bytes"},
		"a stream of nulls":    {typeStreamMessage, false, zeros[:limit/2], "so many values"},
		"a list of nulls":      {typeMapMessage, false, longList, "so many values"},
		"a count that lies":    {typeMapMessage, false, []byte{0x7f, 0xff, 0xff, 0xff, 0}, "malformed"},
		"lists without an end": {typeStreamMessage, false, bytes.Repeat([]byte{tagList, 0, 0, 0, 1}, 10_000), "malformed"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		d := withContent(t, c.messageType, c.compressed, c.content, limit)
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, d.Unreadable, c.reason, name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(huge/2), name)
	}
}

func benchmarkMessage() *message.Message {
	return &message.Message{
		To: orders, Persistent: true, Body: message.Text(bytes.Repeat([]byte("x"), 1024)),
		Properties: message.Map{{Key: "region", Value: "north"}, {Key: "number", Value: int32(12345)}},
	}
}

func BenchmarkSend(b *testing.B) {
	w, send := newWriter(), Send{Message: benchmarkMessage(), Transaction: 1}
	b.ReportAllocs()
	for b.Loop() {
		w.Undo(framed.Mark{})
		_ = w.Send(NoAnswer, send)
	}
}

func BenchmarkDecode(b *testing.B) {
	frame, decoder := whole(mustDispatch(b, benchmarkMessage())), Decoder{MaxMessageBytes: 1 << 20}
	frame.Borrowed = true
	b.ReportAllocs()
	for b.Loop() {
		var d Dispatch
		_ = ReadDispatch(frame, &d)
		decoder.Decode(&d)
	}
}
