package integration

import (
	"encoding/base64"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests use go-amqp as a peer, for what AMQP can say and JMS cannot.

func peerSession(t *testing.T, b *harness.Broker) *goamqp.Session {
	conn, err := goamqp.Dial(patient(t), b.Over(harness.AMQP).URL(), &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	session, err := conn.NewSession(patient(t), nil)
	require.NoError(t, err)
	return session
}

func peerSend(t *testing.T, b *harness.Broker, queue string, messages ...*goamqp.Message) {
	sender, err := peerSession(t, b).NewSender(patient(t), queue, &goamqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	require.NoError(t, err)
	for _, m := range messages {
		m.Header = &goamqp.MessageHeader{Durable: true, Priority: 4}
		require.NoError(t, sender.Send(patient(t), m, nil))
	}
}

func peerReceive(t *testing.T, b *harness.Broker, queue string) (*goamqp.Message, error) {
	receiver, err := peerSession(t, b).NewReceiver(patient(t), queue, &goamqp.ReceiverOptions{SourceCapabilities: []string{"queue"}})
	require.NoError(t, err)
	return receiver.Receive(patient(t), nil)
}

func eachAMQPBroker(t *testing.T, test func(*testing.T, harness.Target)) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) { test(t, b.Over(harness.AMQP)) })
}

func twoSections() *goamqp.Message {
	return &goamqp.Message{Data: [][]byte{[]byte("one "), []byte("two")}}
}

// Java clients, and brokers that convert a message, keep only one section of several.
func TestSeveralDataSectionsAreRelayedAsOne(t *testing.T) {
	eachCell(t, func(t *testing.T, c cell) {
		source := harness.Shared(t, harness.Artemis)
		in, out := tidyQueue(t, source), tidyQueue(t, c.Broker)
		peerSend(t, source, in, twoSections())
		msg := newReader(t, at(source.Over(harness.AMQP).URL(), in)).Take(1)[0]
		assert.Equal(t, "one two", payloadText(t, msg))

		require.NoError(t, newWriter(t, at(c.URL(), out)).Write(msg))
		assert.Equal(t, "one two", string(c.java(t).ReceiveOne(out).Bytes))
	})
}

func TestAnEnvelopeKeepsDataSectionsWhereTheBrokerDoes(t *testing.T) {
	eachAMQPBroker(t, func(t *testing.T, tg harness.Target) {
		queue := tidyQueue(t, tg.Broker)
		envelope := withMetadata(`{"bodyType":"bytes","body":["b25lIA==","dHdv"]}`, nil)
		require.NoError(t, newWriter(t, at(tg.URL(), queue)+", format: envelope").Write(envelope))
		want := map[harness.Kind]string{harness.Artemis: `"body":["b25lIA==","dHdv"]`, harness.Classic: `"body":"b25lIHR3bw=="`}
		assert.Contains(t, payloadText(t, newReader(t, at(tg.URL(), queue)+", format: envelope").Take(1)[0]), want[tg.Kind])
	})
}

func TestABrokerThatConvertsKeepsOnlyTheFirstDataSection(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		tg = tg.Tuned()
		queue, want := tidyQueue(t, tg.Broker), "one "
		if tg.Is(harness.Artemis, harness.AMQP) {
			want = "one two"
		}
		peerSend(t, tg.Broker, queue, twoSections())
		assert.Equal(t, want, payloadText(t, newReader(t, at(tg.URL(), queue)).Take(1)[0]))
	})
}

func TestIDsKeepTheirWireTypes(t *testing.T) {
	uuid := goamqp.UUID{0: 0xab, 15: 1}
	cases := []struct {
		wire                     any
		messageID, correlationID string
	}{
		{uuid, "ID:AMQP_UUID:ab000000-0000-0000-0000-000000000001", "ID:AMQP_UUID:ab000000-0000-0000-0000-000000000001"},
		{uint64(42), "ID:AMQP_ULONG:42", "ID:AMQP_ULONG:42"},
		{[]byte{0xca, 0xfe}, "ID:AMQP_BINARY:CAFE", "ID:AMQP_BINARY:CAFE"},
		{"bare", "ID:AMQP_NO_PREFIX:bare", "bare"},
		{"ID:x", "ID:x", "ID:x"},
		{"ID:AMQP_ULONG:7", "ID:AMQP_STRING:ID:AMQP_ULONG:7", "ID:AMQP_STRING:ID:AMQP_ULONG:7"},
	}
	eachAMQPBroker(t, func(t *testing.T, tg harness.Target) {
		in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		r := newReader(t, at(tg.URL(), in)+", format: envelope")
		for _, c := range cases {
			peerSend(t, tg.Broker, in, &goamqp.Message{Value: "x", Properties: &goamqp.MessageProperties{MessageID: c.wire, CorrelationID: c.wire}})
			msg := r.Take(1)[0]
			assert.Equal(t, c.messageID, allMetadata(msg)["jms_message_id"])
			assert.Equal(t, c.correlationID, allMetadata(msg)["jms_correlation_id"])

			// Qpid JMS spells the ids of a restored message as we do.
			require.NoError(t, newWriter(t, at(tg.URL(), out)+", format: envelope").Write(msg))
			seen := tg.Java(t).Using(harness.QpidJMS).ReceiveOne(out)
			assert.Equal(t, c.messageID, seen.MessageID)
			assert.Equal(t, c.correlationID, seen.CorrelationID)

			replies := tidyQueue(t, tg.Broker)
			require.NoError(t, newWriter(t, at(tg.URL(), replies)+`, correlation_id: "${! @jms_message_id }"`).Write(msg))
			reply, err := peerReceive(t, tg.Broker, replies)
			require.NoError(t, err)
			assert.Equal(t, c.wire, reply.Properties.CorrelationID)
		}
	})
}

func TestAMessageThatGoAMQPCannotDecodeIsDelivered(t *testing.T) {
	eachAMQPBroker(t, func(t *testing.T, tg harness.Target) {
		theirs, ours := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		for _, queue := range []string{theirs, ours} {
			tg.Java(t).Send(queue, harness.Message{Body: harness.MapBody, Map: map[string]harness.Value{"grade": harness.Char('A')}})
		}
		_, err := peerReceive(t, tg.Broker, theirs)
		require.ErrorContains(t, err, "char not implemented")

		assert.JSONEq(t, `{"grade":"A"}`, payloadText(t, newReader(t, at(tg.URL(), ours)).Take(1)[0]))
		tg.WaitDepth(t, ours, 0)
	})
}

func TestAMessageThatWeCannotDecodeIsSetAsideAlone(t *testing.T) {
	eachAMQPBroker(t, func(t *testing.T, tg harness.Target) {
		var nested any = "core"
		for range 100 {
			nested = []any{nested, true}
		}
		queue := tidyQueue(t, tg.Broker)
		peerSend(t, tg.Broker, queue,
			&goamqp.Message{Value: "x", ApplicationProperties: map[string]any{caseProperty: "before"}},
			&goamqp.Message{Value: nested, Properties: &goamqp.MessageProperties{MessageID: "ID:deep"}},
			&goamqp.Message{Value: "x", ApplicationProperties: map[string]any{caseProperty: "after"}})

		got, logs := readAllThatComes(t, tg, queue)
		assert.Len(t, got, 2)
		assert.Contains(t, logs, `ID:deep\" stays on the broker, set aside, while the rest flows: lists and maps nest deeper than 64`)
		tg.WaitDepth(t, queue, 1)
		kept, err := peerReceive(t, tg.Broker, queue)
		require.NoError(t, err)
		assert.Equal(t, nested, kept.Value)
	})
}

// encodedTexts is "Grüße [1]" by charset.
var encodedTexts = map[string]string{
	"IBM500":     "\xc7\x99\xdc\x59\x85\x40\x4a\xf1\x5a",
	"ISO-8859-1": "Gr\xfc\xdfe [1]",
	"UTF-16":     "\xfe\xff\x00G\x00r\x00\xfc\x00\xdf\x00e\x00 \x00[\x001\x00]",
}

func TestADeclaredCharsetIsHonoured(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := tidyQueue(t, tg.Broker)
	r := newReader(t, at(tg.URL(), queue))
	for charset, encoded := range encodedTexts {
		peerSend(t, tg.Broker, queue, &goamqp.Message{
			Data: [][]byte{[]byte(encoded)}, Properties: &goamqp.MessageProperties{ContentType: new("text/plain; charset=" + charset)},
		})
		msg := r.Take(1)[0]
		assert.Equal(t, "Grüße [1]", payloadText(t, msg), charset)
		assert.Equal(t, "text", allMetadata(msg)["jms_body_type"])
	}

	peerSend(t, tg.Broker, queue, &goamqp.Message{
		Data: [][]byte{{'a', 0xff}}, Properties: &goamqp.MessageProperties{ContentType: new("text/plain; charset=utf-8")},
	})
	msg := r.Take(1)[0]
	require.ErrorContains(t, msg.GetError(), "passed on as raw bytes")
	assert.Equal(t, "a\xff", payloadText(t, msg))
}

func TestBytesInAForeignCharsetAreNeverGuessedAt(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		in, out, java := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tg.Java(t)
		for _, format := range []string{"envelope", "body"} {
			r, w := newReader(t, at(tg.URL(), in)+", format: "+format), newWriter(t, at(tg.URL(), out)+", format: "+format)
			asText := newWriter(t, at(tg.URL(), out)+", message_type: text")
			for charset, encoded := range encodedTexts {
				sent := harness.Message{Body: harness.BytesBody, Bytes: []byte(encoded)}
				java.Send(in, sent)
				msg := r.Take(1)[0]
				require.NoError(t, w.Write(msg))
				assert.Equal(t, sent, bodyOf(java.ReceiveOne(out)), charset)
				if format == "envelope" {
					assert.Contains(t, payloadText(t, msg), base64.StdEncoding.EncodeToString(sent.Bytes))
					continue
				}
				require.ErrorContains(t, asText.Write(msg), "message_type is text, but", charset)
				msg.MetaSetMut("jms_content_type", "text/plain; charset="+charset)
				require.NoError(t, asText.Write(msg))
				assert.Equal(t, harness.Text("Grüße [1]"), bodyOf(java.ReceiveOne(out)), charset)
			}
			tg.WaitDepth(t, in, 0)
			r.Close()
		}
	})
}
