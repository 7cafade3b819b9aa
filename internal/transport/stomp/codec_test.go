package stomp

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

func codecFor(name string) *codec {
	p := provider.Named(name)
	return &codec{STOMPQuirks: &p.STOMP, replacesID: p.Capabilities[provider.STOMP].ReplacesID, title: p.Title, idPrefix: productPrefix + "test-"}
}

func decodeFrame(t *testing.T, broker, rest string) (*message.Message, error) {
	f, err := readerOf(strings.NewReader("MESSAGE\n"+rest+"\x00"), 100).read()
	require.NoError(t, err)
	return codecFor(broker).decode(f, orders)
}

func TestPropertiesNeverSteerAndComeBack(t *testing.T) {
	for _, name := range []string{
		"destination", "receipt", "transaction", "content-length", "persistent", "expires", "priority",
		"transformation", "amq-msg-type", "AMQ_SCHEDULED_CRON", "_AMQ_DUPL_ID", "activemq.priority", "ack",
		"subscription", "JMSReplyTo", "a:b\nreceipt", "", "\xff%41$", "stompEscaped_ack",
	} {
		m := texts("a")[0]
		m.Properties = message.Map{{Key: name, Value: "marker"}}
		f, err := codecFor("classic").encode(m, "tx")
		require.NoError(t, err)
		header, value := f.Header.GetAt(f.Header.Len() - 1)
		require.Equal(t, "marker", value)
		assert.Regexp(t, `^stompEscaped_[\w$]*$`, header)

		back, err := decodeFrame(t, "classic", "message-id:m:1:1:1\n"+header+":marker\n\na")
		require.NoError(t, err)
		assert.Equal(t, m.Properties, back.Properties)
	}
	assert.Equal(t, "stompEscaped_plain", propertyName("stompEscaped_plain"))
}

func TestRefusalsNameTheFix(t *testing.T) {
	property := func(v message.Value) func(*message.Message) {
		return func(m *message.Message) { m.Properties = message.Map{{Key: "p", Value: v}} }
	}
	for _, tc := range []struct {
		broker, says string
		change       func(*message.Message)
	}{
		{"classic", "use AMQP", func(m *message.Message) { m.Body.Type = message.MapBody }},
		{"classic", "use AMQP", func(m *message.Message) { m.Body = message.Body{} }},
		{"classic", "null text", func(m *message.Message) { m.Body = message.Body{Type: message.TextBody} }},
		{"artemis", "message_type to bytes", func(m *message.Message) { m.Body.Data = []byte("secret\x00") }},
		{"classic", "without it", func(m *message.Message) { m.To.Name = "a,/topic/b" }},
		{"classic", "reply_to", func(m *message.Message) { m.ReplyTo.Name = "a?b" }},
		{"generic", "delivery_delay", func(m *message.Message) { m.DeliveryTime = 1 << 50 }},
		{"classic", "10240 bytes", property("secret" + strings.Repeat(":", 6000))},
		{"artemis", "NUL", property("secret\x00")},
		{"artemis", "make it a string", property(message.List{"secret"})},
	} {
		m := texts("secret")[0]
		tc.change(m)
		_, err := codecFor(tc.broker).encode(m, "")
		require.ErrorContains(t, err, tc.says)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestBodies(t *testing.T) {
	const id, section = "message-id:m:1:1:1\n", "JMS_AMQP_ORIGINAL_ENCODING:"
	for _, tc := range []struct{ broker, frame, want string }{
		{"artemis", "content-length:1\n" + id + "\na", "bytes"},
		{"artemis", id + "content-length:1\n\na", "text"},
		{"artemis", id + "content-length:0\n\n", "bytes"},
		{"artemis", id + "amq-msg-type:text\n\n", "text"},
		{"artemis", id + section + "5\n\n", "text"},
		{"artemis", id + section + "1\n\n", "none"},
		{"artemis", id + "\n", "unreadable"},
		{"artemis", id + section + "3\ncontent-length:1\n\na", "unreadable"},
		{"artemis", id + "content-length:1\n\n\x00", "unreadable"},
		{"artemis", id + "content-length:3\n\n\u010a\x00", "unreadable"},
		{"classic", id + "content-length:1\n\na", "bytes"},
		{"classic", id + "content-length:1\namq-msg-type:text\n\n\x00", "text"},
		{"classic", id + "\n", "unreadable"},
		{"classic", id + "JMS_AMQP_NATIVE:true\ncontent-length:1\n\na", "unreadable"},
		{"classic", "message-id:ID:qpid:1:1:1-1\n\na", "unreadable"},
		{"generic", id + "\n", "text"},
		{"generic", id + "\n\xff", "bytes"},
	} {
		m, err := decodeFrame(t, tc.broker, tc.frame)
		if tc.want == "unreadable" {
			assert.ErrorContains(t, err, "over AMQP", "%q", tc)
			continue
		}
		require.NoError(t, err, "%q", tc)
		assert.Equal(t, tc.want, m.Body.Type.String(), "%q", tc)
	}
}

const artemisHeaders = `subscription:0
message-id:30,20
destination:orders
correlation-id:c\c1
expires:2000
redelivered:true
priority:7
persistent:true
reply-to:temp-queue\c//r
timestamp:1000
destination-type:ANYCAST
_AMQ_GROUP_ID:g
_AMQ_GROUP_SEQUENCE:3
NATIVE_MESSAGE_ID:ID\cx
JMS_AMQP_HEADER:true
receipt:benthos-jms-A-1.0
ack:mine
type:mine
priority:1
ack:30,20
`

func TestFieldsAreToldFromProperties(t *testing.T) {
	m, err := decodeFrame(t, "artemis", artemisHeaders+"content-length:2\n\nhi")
	require.NoError(t, err)
	assert.Equal(t, &message.Message{
		ID: message.ID{Value: "ID:x"}, CorrelationID: message.ID{Value: "c:1"},
		To: orders, ReplyTo: message.Destination{Kind: message.TempQueue, Name: "r"},
		Persistent: true, Priority: 7, Timestamp: 1000, Expiration: 2000, Redeliveries: 1,
		GroupID: "g", GroupSeq: 3, HasGroupSeq: true,
		Properties: message.Map{{Key: "ack", Value: "mine"}, {Key: "type", Value: "mine"}, {Key: "priority", Value: "1"}},
		Body:       message.Text([]byte("hi")),
	}, m)
}

func BenchmarkReceive(b *testing.B) {
	wire := []byte("MESSAGE\n" + artemisHeaders + "content-length:1024\n\n" + strings.Repeat("x", 1024) + "\x00\n")
	in := bytes.NewReader(nil)
	r, c := readerOf(in, 1<<20), codecFor("artemis")
	b.ReportAllocs()
	b.SetBytes(int64(len(wire)))
	for b.Loop() {
		in.Reset(wire)
		f, err := r.read()
		if err == nil {
			_, err = c.decode(f, orders)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSend(b *testing.B) {
	m, c, w := texts(strings.Repeat("x", 1024))[0], codecFor("artemis"), frame.NewWriter(io.Discard)
	m.ID = message.ID{Value: "ID:x"}
	m.Properties = message.Map{{Key: "region", Value: "north"}, {Key: "n", Value: int32(1000)}}
	b.ReportAllocs()
	for b.Loop() {
		f, err := c.encode(m, "tx")
		if err == nil {
			err = w.Write(f)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
