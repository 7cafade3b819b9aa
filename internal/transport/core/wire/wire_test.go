package wire

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

func bytesOf(b *framed.Batch) []byte {
	var out bytes.Buffer
	_, _ = b.WriteTo(&out)
	return out.Bytes()
}

// deliveryPacket gives the packet in which a broker would deliver a message that is not large.
func deliveryPacket(m *message.Message) ([]byte, error) {
	w := Writer{Batch: new(framed.Batch), Channel: FirstSession}
	if _, err := w.Send(Send{Message: m, Address: m.To.Name, Routing: Anycast, Sender: "test"}); err != nil {
		return nil, err
	}
	sent := bytesOf(w.Batch)
	packet := binary.BigEndian.AppendUint32(append(sent[:len(sent)-9], make([]byte, 8)...), 1)
	packet[lengthSize] = byte(TypeDelivery)
	binary.BigEndian.PutUint32(packet, uint32(len(packet)-lengthSize))
	return packet, nil
}

func readDelivery(t require.TestingT, packet []byte, limit int64) Delivery {
	frame, err := framed.NewReader(bytes.NewReader(packet), func() int64 { return limit }).Next()
	require.NoError(t, err)
	p, err := ReadPacket(frame)
	require.NoError(t, err)
	d, err := p.Delivery()
	require.NoError(t, err)
	return d
}

func roundTrip(t require.TestingT, m *message.Message) (*message.Message, error) {
	packet, err := deliveryPacket(m)
	if err != nil {
		return nil, err
	}
	d := readDelivery(t, packet, 1<<20)
	decoded, err := (&Decoder{Limit: 1 << 20}).Decode(&d)
	require.NoError(t, err)
	return decoded.Message, nil
}

func TestTextIsUTF16(t *testing.T) {
	mostlyASCII := rapid.SliceOf(rapid.OneOf(rapid.StringMatching(`[ -~]{0,20}`), rapid.String()))
	messagetest.Check(t, func(t *rapid.T) {
		text := strings.Join(mostlyASCII.Draw(t, "parts"), "")
		want, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
		units, valid := appendUTF16(nil, text)
		require.True(t, valid)
		require.Equal(t, string(want), string(units))
		require.Equal(t, text, string(appendUTF8(nil, units)))
	})
	_, valid := appendUTF16(nil, "a\xffb")
	assert.False(t, valid)
	assert.Equal(t, "\ufffda", stringOf([]byte{0x3d, 0xd8, 'a', 0}), "half a pair must not swallow the next character")
}

func TestAPackedStringKeepsItsTextInEachForm(t *testing.T) {
	for _, units := range []int{4, packedFromUTF8 - 1, packedFromUTF8, packedFromSimple - 1, packedFromSimple} {
		text, b := "😀\x00é"+strings.Repeat("日", units-4), new(framed.Batch)
		require.True(t, writePacked(b, text))
		c := framed.NewCursor(bytesOf(b))
		assert.Equal(t, text, readPacked(&c))
		assert.Zero(t, c.Len())
	}
}

func jmsValue() *rapid.Generator[any] {
	return rapid.OneOf(rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int8().AsAny(), rapid.Int16().AsAny(), rapid.Int32().AsAny(),
		rapid.Int64().AsAny(), rapid.Float32().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(), rapid.SliceOf(rapid.Byte()).AsAny(),
		rapid.Just[any](message.Char('é')))
}

func jmsEntries(t *rapid.T) (entries message.Map) {
	for _, name := range rapid.SliceOfDistinct(rapid.StringMatching(`[a-zé]{1,6}`), rapid.ID).Draw(t, "names") {
		entries = append(entries, message.Entry{Key: name, Value: jmsValue().Draw(t, "value")})
	}
	return entries
}

func jmsID(t *rapid.T) message.ID {
	return rapid.Custom(messagetest.ID).Filter(func(id message.ID) bool {
		return id.Value != "" && utf8.ValidString(id.MessageID())
	}).Draw(t, "id")
}

func TestAJMSMessageComesBackUnchanged(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		data := rapid.SliceOf(rapid.Byte()).Draw(t, "data")
		m := &message.Message{
			ID: jmsID(t), CorrelationID: jmsID(t), To: message.Destination{Name: "orders"},
			ReplyTo: message.Destination{Kind: message.Kind(rapid.IntRange(0, 3).Draw(t, "kind")), Name: "jms.queue.replies"},
			Type:    rapid.String().Draw(t, "type"), GroupID: rapid.String().Draw(t, "group"),
			GroupSeq: rapid.Uint32().Draw(t, "sequence"), HasGroupSeq: true,
			Persistent: rapid.Bool().Draw(t, "persistent"), Priority: rapid.Uint8Max(9).Draw(t, "priority"),
			Timestamp: rapid.Int64().Draw(t, "timestamp"), Expiration: rapid.Int64().Draw(t, "expiration"),
			DeliveryTime: rapid.Int64Min(0).Draw(t, "delivery time"), Properties: jmsEntries(t),
			Body: rapid.SampledFrom([]message.Body{
				{}, message.Bytes(data), message.Text([]byte(rapid.String().Draw(t, "text"))),
				{Type: message.TextBody, Section: message.ValueSection},
				{Type: message.ObjectBody, Section: message.DataSection, Data: data},
				{Type: message.MapBody, Section: message.ValueSection, Value: jmsEntries(t)},
				{Type: message.StreamBody, Section: message.ValueSection, Value: message.List(rapid.SliceOf(jmsValue()).Draw(t, "items"))},
			}).Draw(t, "body"),
		}
		if m.Body.Type == message.ObjectBody {
			m.ContentType = message.JavaObjectContentType
		}
		got, err := roundTrip(t, m)
		require.NoError(t, err)
		require.Equal(t, messagetest.Dump(m), messagetest.Dump(got))
	})
}

func TestAnyMessageIsRefusedWholeOrReadable(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		m := messagetest.Message(t)
		m.ID, m.DeadLetter = jmsID(t), rapid.Bool().Draw(t, "dead letter")
		w := Writer{Batch: new(framed.Batch)}
		if _, err := w.Send(Send{Message: m}); err != nil {
			require.Zero(t, w.Len())
			require.False(t, m.DeadLetter && strings.HasPrefix(err.Error(), "the property"), "no property may hold up a dead letter")
			return
		}
		got, err := roundTrip(t, m)
		require.NoError(t, err)
		require.Equal(t, m.ID.MessageID(), got.ID.MessageID())
	})
}

func TestACopyTakesNoMarksOfHowItsOriginalWasStored(t *testing.T) {
	got, err := roundTrip(t, &message.Message{Type: "ours", Body: message.Bytes([]byte("plain")), Properties: message.Map{
		{Key: nameCompressed, Value: true}, {Key: nameNativeID, Value: "ID:other"}, {Key: nameType, Value: "theirs"},
	}})
	require.NoError(t, err)
	assert.Equal(t, &message.Message{Type: "ours", Body: message.Bytes([]byte("plain"))}, got)
}

func TestMarksThatWereCopiedFromAConvertedMessageChangeNoBody(t *testing.T) {
	const order = "\x01\x00\x00\x00\x04o\x00k\x00"
	const section, statedType, sender = "JMS_AMQP_ORIGINAL_ENCODING", "JMS_AMQP_MA_x-opt-jms-msg-type", "__AMQ_CID"
	for _, marks := range []message.Map{
		{{Key: section, Value: int16(sectionAbsent)}},
		{{Key: section, Value: int16(sectionData)}, {Key: statedType, Value: int8(message.BytesBody)}, {Key: sender, Value: "java"}},
		{{Key: statedType, Value: int8(message.ObjectBody)}, {Key: sender, Value: "java"}},
	} {
		decoded, err := (&Decoder{Limit: 1000}).Decode(&Delivery{Header: headerWith(bodyText, marks...), Body: []byte(order), BodySize: int64(len(order))})
		require.NoError(t, err)
		assert.Equal(t, message.Text([]byte("ok")), decoded.Message.Body, marks)
	}
}

// headerWith gives a header whose properties may be any that a broker writes.
func headerWith(bodyType byte, properties ...message.Entry) []byte {
	b := new(framed.Batch)
	b.Buf = append(append(b.Buf, make([]byte, 10)...), bodyType)
	b.Buf = append(b.Buf, make([]byte, 18)...)
	_ = writeEntries(b, properties)
	return b.Buf
}

func deflated(data []byte) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func TestWhatWouldOutgrowTheLimitIsUnreadable(t *testing.T) {
	const limit = 100_000
	compressed := message.Entry{Key: nameCompressed, Value: true}
	for reason, d := range map[string]Delivery{
		"inflates to more":   {Header: headerWith(bodyBytes, compressed), Body: deflated(make([]byte, 10*limit))},
		"is damaged":         {Header: headerWith(bodyBytes, compressed), Body: []byte("not zlib")},
		"so many values":     {Header: headerWith(bodyStream), Body: bytes.Repeat([]byte{tagBool, 1}, limit/4)},
		"more than max":      {Header: headerWith(bodyBytes), Body: make([]byte, limit)},
		"map body is malfor": {Header: headerWith(bodyMap), Body: []byte{1, 0x7f, 0xff, 0xff, 0xff}},
		"header is malform":  {Header: headerWith(bodyBytes, compressed)[:40]},
		"amqp:// URL":        {Header: headerWith(bodyBytes, message.Entry{Key: "JMS_AMQP_HEADER", Value: true}), Body: []byte{0, 0x53}},
	} {
		d.BodySize = int64(len(d.Body))
		decoded, err := (&Decoder{Limit: limit}).Decode(&d)
		assert.ErrorContains(t, err, reason)
		assert.Empty(t, decoded.Message.Body.Data, reason)
	}
}

func TestTextCountsAsItsUTF8(t *testing.T) {
	packet, err := deliveryPacket(&message.Message{Body: message.Text(bytes.Repeat([]byte("a"), 9000))})
	require.NoError(t, err)
	d := readDelivery(t, packet, 1<<20)
	decoded, err := (&Decoder{Limit: 10_000}).Decode(&d)
	require.NoError(t, err)
	assert.InDelta(t, 9000, decoded.Size, 200)
}

func TestAnOversizedPacketKeepsItsHeader(t *testing.T) {
	packet, err := deliveryPacket(&message.Message{ID: message.ID{Value: "ID:7"}, Body: message.Bytes(make([]byte, LargeSize))})
	require.NoError(t, err)
	d := readDelivery(t, packet, 1)
	decoded, err := (&Decoder{Limit: 1}).Decode(&d)
	assert.ErrorContains(t, err, "max_message_bytes")
	assert.Equal(t, "ID:7", decoded.Message.ID.MessageID())
}

func order() *message.Message {
	return &message.Message{
		ID: message.ID{Value: "ID:6b2e1a41-b3a7-1d5e-91c0-5f27e400002a"}, To: message.Destination{Name: "orders"}, Persistent: true,
		Properties: message.Map{{Key: "n", Value: int32(1000)}, {Key: "region", Value: "emea"}}, Body: message.Text(bytes.Repeat([]byte("x"), 1024)),
	}
}

// FuzzPacket reads a stream as every kind of packet. A message that decodes must be within the limit, and fit to send again.
func FuzzPacket(f *testing.F) {
	for _, body := range []message.Body{
		message.Text([]byte("déjà 😀")), message.Bytes([]byte{1}), {Type: message.ObjectBody, Data: []byte{1}},
		{Type: message.MapBody, Value: order().Properties}, {Type: message.StreamBody, Value: message.List{"a longer text", nil, 1.5}},
	} {
		m := order()
		m.Body = body
		packet, err := deliveryPacket(m)
		require.NoError(f, err)
		f.Add(packet)
	}
	w := Writer{Batch: new(framed.Batch)}
	start, body := w.packet(TypeDelivery), deflated([]byte("inflated"))
	w.Int32(int32(bodyStart + len(body)))
	w.Bytes(slices.Concat(body, headerWith(bodyBytes, message.Entry{Key: nameCompressed, Value: true}), make([]byte, 12)))
	w.Close(start)
	f.Add(w.Buf)

	const limit = 4096
	f.Fuzz(func(t *testing.T, stream []byte) {
		frame, err := framed.NewReader(bytes.NewReader(stream), func() int64 { return limit }).Next()
		if err != nil {
			return
		}
		p, err := ReadPacket(frame)
		if err != nil {
			return
		}
		_, _ = p.Verdict()
		_, _ = p.Queue()
		_, _ = p.Address()
		_, _ = p.RoomAt()
		_, _ = p.Node()
		_, _ = p.Redirect()
		_, _ = p.Chunk()
		for _, read := range []func() (Delivery, error){p.Delivery, p.largeDelivery} {
			d, err := read()
			if err != nil {
				continue
			}
			d.Marker()
			decoded, err := (&Decoder{Limit: limit}).Decode(&d)
			require.NotNil(t, decoded.Message)
			require.GreaterOrEqual(t, decoded.Size, int64(0))
			if err == nil {
				require.LessOrEqual(t, decoded.Size, int64(limit))
				_, err = deliveryPacket(decoded.Message)
				require.NoError(t, err)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	packet, _ := deliveryPacket(order())
	d, decoder := readDelivery(b, packet, 1<<20), Decoder{Limit: 1 << 20}
	b.ReportAllocs()
	for b.Loop() {
		_, _ = decoder.Decode(&d)
	}
}

func BenchmarkSend(b *testing.B) {
	m := order()
	b.ReportAllocs()
	for b.Loop() {
		w := Writer{Batch: framed.NewBatch()}
		_, _ = w.Send(Send{Message: m, Address: m.To.Name, Routing: Anycast, Sender: "0123456789abcdef"})
		_, _ = w.WriteTo(io.Discard)
		w.Release()
	}
}
