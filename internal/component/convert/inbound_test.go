package convert

import (
	"bytes"
	"context"
	"math"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // the casts, such as .int8()
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

const ebcdicText = "text/plain; charset=IBM500"

// wireMap makes a map of keys and values in turn.
func wireMap(pairs ...any) (m message.Map) {
	for i := 0; i < len(pairs); i += 2 {
		m = append(m, message.Entry{Key: pairs[i], Value: pairs[i+1]})
	}
	return m
}

func valueBody(t message.BodyType, v message.Value) message.Body {
	return message.Body{Type: t, Section: message.ValueSection, Value: v}
}

func dataBody(t message.BodyType, data string) message.Body {
	return message.Body{Type: t, Section: message.DataSection, Data: []byte(data)}
}

func streamBody(items ...any) message.Body {
	return message.Body{Type: message.StreamBody, Section: message.SequenceSection, Value: message.List(items)}
}

func orderMessage() *message.Message {
	return &message.Message{
		ID: message.ID{Value: "ID:a:1"}, CorrelationID: message.ID{Value: uint64(7)},
		To: message.Destination{Name: "orders"}, ReplyTo: message.Destination{Kind: message.TempQueue, Name: "r"},
		Type: "created", Persistent: true, Priority: 7, Timestamp: 1000, Expiration: 2000, Redeliveries: 2,
		GroupID: "g", GroupSeq: math.MaxUint32, HasGroupSeq: true, UserID: []byte("ann"), ContentType: "application/json",
		Properties: wireMap("region", "eu", "n", int16(5), "jms_type", "posing"),
		Body:       message.Text([]byte(`{"id":1}`)),
	}
}

// piped gives m as it leaves a mapping, which may be empty.
func piped(t require.TestingT, m *message.Message, mapping string) *service.Message {
	msg := FormatBody.Inbound(context.Background(), m, "", 0)
	if mapping == "" {
		return msg
	}
	exec, err := bloblang.Parse(mapping)
	require.NoError(t, err)
	msg, err = msg.BloblangQuery(exec)
	require.NoError(t, err)
	return msg
}

func allMetadata(t *testing.T, msg *service.Message) map[string]any {
	all := map[string]any{}
	require.NoError(t, msg.MetaWalkMut(func(key string, v any) error {
		all[key] = v
		return nil
	}))
	return all
}

func TestInboundMetadata(t *testing.T) {
	type callerKey struct{}
	m := orderMessage()
	msg := FormatBody.Inbound(context.WithValue(t.Context(), callerKey{}, 1), m, "01K", 3)
	assert.Equal(t, map[string]any{
		"jms_message_id": "ID:a:1", "jms_correlation_id": "ID:AMQP_ULONG:7", "jms_destination": "queue://orders",
		"jms_reply_to": "temp-queue://r", "jms_type": "created", "jms_timestamp": int64(1000), "jms_expiration": int64(2000),
		"jms_priority": int64(7), "jms_delivery_mode": "persistent", "jms_redelivered": true, "jms_delivery_count": int64(3),
		"jms_group_id": "g", "jms_group_seq": int64(-1), "jms_user_id": "ann", "jms_content_type": "application/json",
		"jms_body_type": "text", "jms_key": "01K", "jms_epoch": int64(3), "region": "eu", "n": 5, "_jms_type": "posing",
	}, allMetadata(t, msg))
	assert.Same(t, m, OriginalOf(msg))
	assert.Equal(t, 1, msg.Context().Value(callerKey{}))

	assert.Equal(t, map[string]any{
		"jms_priority": int64(0), "jms_delivery_mode": "non_persistent", "jms_redelivered": false,
		"jms_delivery_count": int64(1), "jms_body_type": "none",
	}, allMetadata(t, piped(t, &message.Message{}, "")))
}

func TestInboundNumbersAddUp(t *testing.T) {
	for _, n := range []any{int8(2), int16(2), int32(2), int64(2), uint8(2), uint16(2), uint32(2), uint64(2), float32(2), 2.0} {
		m := &message.Message{Properties: wireMap("n", n), Body: valueBody(message.MapBody, wireMap("n", n))}
		payload, err := piped(t, m, `root = [@n + 1, this.n + 0.5, @n == 2]`).AsBytes()
		require.NoError(t, err)
		assert.Equal(t, `[3,2.5,true]`, string(payload), "%T", n)
	}
}

func TestInboundPayloads(t *testing.T) {
	for _, c := range []struct {
		body message.Body
		want string
	}{
		{valueBody(message.TextBody, nil), ""},
		{dataBody(message.TextBody, "\xc8\x89\x4f"), "Hi!"},
		{dataBody(message.BytesBody, "\xc8\x89"), "\xc8\x89"},
		{dataBody(message.ObjectBody, "\xac\xed"), "\xac\xed"},
		{valueBody(message.BytesBody, []byte("b")), "b"},
		{message.Body{Type: message.MapBody}, `{}`},
		{valueBody(message.MapBody, wireMap("f", float32(0.1), "nan", math.NaN(), "b", []byte{1})), `{"b":"AQ==","f":0.1,"nan":"NaN"}`},
		{streamBody(message.Char('c'), nil, "\xff", float32(math.Inf(1))), `["c",null,"/w==","Infinity"]`},
		{valueBody(message.ObjectBody, wireMap(int32(1), "a")), `{"1":"a"}`},
		{valueBody(message.ObjectBody, wireMap(int32(1), "a", "1", "b")), `[[1,"a"],["1","b"]]`},
		{valueBody(message.ObjectBody, int8(0)), `0`},
		{valueBody(message.ObjectBody, message.Opaque("\xe0\x01")), "\xe0\x01"},
	} {
		msg := piped(t, &message.Message{ContentType: ebcdicText, Body: c.body}, "")
		require.NoError(t, msg.GetError())
		payload, err := msg.AsBytes()
		require.NoError(t, err)
		assert.Equal(t, c.want, string(payload))
	}
}

func TestInboundFlagsTextItCannotConvert(t *testing.T) {
	msg := piped(t, &message.Message{ID: message.ID{Value: "ID:1"}, Body: dataBody(message.TextBody, "caf\xe9")}, "")
	require.ErrorContains(t, msg.GetError(), "ID:1")
	payload, err := msg.AsBytes()
	require.NoError(t, err)
	assert.Equal(t, "caf\xe9", string(payload))
}

func TestInboundSharesNothingMutable(t *testing.T) {
	m := &message.Message{Properties: wireMap("b", []byte{1}), Body: streamBody([]byte{1}, message.List{true})}
	before := messagetest.Dump(m)
	msg := piped(t, m, "")
	property, _ := msg.MetaGetMut("b")
	property.([]byte)[0] = 9
	items, err := msg.AsStructuredMut()
	require.NoError(t, err)
	items.([]any)[0].([]byte)[0] = 9
	items.([]any)[1].([]any)[0] = 9
	assert.Equal(t, before, messagetest.Dump(m))
}

// benchMessage has what a Java client usually sets, three properties and 1 KiB of text.
func benchMessage() *message.Message {
	return &message.Message{
		ID: message.ID{Value: "ID:6f1c2a52-9d0e-4b7a-8c55-0a1b2c3d4e5f:1:1:1-1"}, To: message.Destination{Name: "orders"},
		Persistent: true, Priority: 4, Timestamp: 1700000000000,
		Properties: wireMap("region", "eu", "n", int32(1000), "urgent", true),
		Body:       message.Text(bytes.Repeat([]byte("x"), 1024)),
	}
}

func BenchmarkInbound(b *testing.B) {
	m := benchMessage()
	for name, f := range map[string]Format{"body": FormatBody, "envelope": FormatEnvelope} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				f.Inbound(b.Context(), m, "01ARZ3NDEKTSV4RRFFQ69G5FAV", 1000)
			}
		})
	}
}
