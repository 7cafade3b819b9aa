package convert

import (
	"context"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestNoInvalidTextIsSent(t *testing.T) {
	const bad = "s3cret\xff"
	long := strings.Repeat("😀", 11_000) // It has 44,000 bytes here, and 66,000 in Java.
	for format, yaml := range map[Format]string{FormatBody: "{}", FormatEnvelope: "format: envelope"} {
		relay := func(m *message.Message) (*message.Message, error) {
			return tryEncode(t, yaml, format.Inbound(context.Background(), m, "", 0))
		}
		for want, m := range map[string]*message.Message{
			"jms_type is not valid UTF-8":           {Type: bad},
			"jms_correlation_id is not valid UTF-8": {CorrelationID: message.ID{Value: bad}},
			"jms_reply_to is not valid UTF-8":       {ReplyTo: message.Destination{Name: bad}},
			"jms_content_type is not valid UTF-8":   {ContentType: bad},
			"jms_group_id is longer than":           {GroupID: long},
			`property "a\xff" is not valid UTF-8`:   {Properties: wireMap("a\xff", "b")},
			`😀" is longer than`:                     {Properties: wireMap(long, "b")},
			`annotation "a\xff" is not valid UTF-8`: {Annotations: wireMap(message.Symbol("a\xff"), "b")},
			`map entry "a\xff" is not valid UTF-8`:  {Body: message.Body{Type: message.MapBody, Section: message.ValueSection, Value: wireMap("a\xff", "b")}},
		} {
			if _, err := relay(m); assert.ErrorContains(t, err, want, yaml) {
				assert.NotContains(t, err.Error(), "s3cret")
			}
		}

		received := &message.Message{
			Properties: wireMap("a", bad),
			Body:       message.Body{Type: message.StreamBody, Section: message.SequenceSection, Value: message.List{"ok", bad}},
		}
		got, err := relay(received)
		require.NoError(t, err)
		assert.Equal(t, wireMap("a", []byte(bad)), got.Properties)
		assert.Equal(t, message.List{"ok", []byte(bad)}, got.Body.Value)
		assert.Equal(t, message.List{"ok", bad}, received.Body.Value, "a retry needs the message as it came")

		got, err = relay(&message.Message{Body: message.Text([]byte(bad))})
		require.NoError(t, err)
		assert.Equal(t, message.Bytes([]byte(bad)), got.Body)
	}
}

func TestInvalidTextInANestedValueIsNotReplaced(t *testing.T) {
	_, err := tryEncode(t, "{}", recordMessage(map[string]any{"a": []any{"\xff"}}))
	assert.ErrorContains(t, err, `metadata "a" holds text that is not valid UTF-8`)
}

func recordMessage(metadata map[string]any) *service.Message {
	msg := service.NewMessage(nil)
	for key, value := range metadata {
		msg.MetaSetMut(key, value)
	}
	return msg
}

func TestTheFormsOfARecordsHeadersArePinned(t *testing.T) {
	metadata := map[string]any{
		"kafka_topic": "t", "kafka_key": "\x00\xc8", "a-b": nil, "jms_x": "y", "c": "last", Alias("c", 1): "first", Alias("deleted", 1): "s3cret",
	}
	m := encoded(t, `{ group_id: "${! @kafka_key }", metadata: { exclude_prefixes: [ kafka_topic ] } }`, recordMessage(metadata))
	want := wireMap("c", "last", "kafka_header_1_c", "first", "kafka_hex_a$2Db", "null", "kafka_hex_jms_x", "79", "kafka_hex_kafka_key", "00c8")
	assert.Equal(t, want, m.Properties)
	assert.Equal(t, "00c8", m.GroupID)

	assert.ElementsMatch(t, want, encoded(t, "{}", piped(t, m, "")).Properties, "a relay passes them on")
	assert.ElementsMatch(t, want[3:], encoded(t, "{}", piped(t, m, "meta c = deleted()\nmeta \"a-b\" = deleted()")).Properties)
	key, _ := piped(t, m, "").MetaGetMut("kafka_key")
	assert.Equal(t, "\x00\xc8", key)

	_, posed := piped(t, &message.Message{Properties: wireMap("kafka_hex_jms_user_id", "61")}, "").MetaGetMut(MetaUserID)
	assert.False(t, posed)
}

func TestASendersOwnPropertyIsNotTakenForHex(t *testing.T) {
	own := wireMap("id", "7", "kafka_hex_id", "3432", "kafka_hex_colour", "C0FFEE", "kafka_hex_$", "ff", "kafka_hex_note", "none")
	msg := piped(t, &message.Message{Properties: own}, "")
	for _, p := range own {
		v, _ := msg.MetaGetMut(entryName(p))
		assert.Equal(t, p.Value, v, p.Key)
	}
	assert.Equal(t, own, encoded(t, "{}", msg).Properties)
}
