package integration

import (
	"bufio"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests pin what brokers do to messages that they convert, and that we ack none of it unknowingly.

// This is why empty text from a broker's own client is set aside over STOMP.
func TestOverSTOMPEmptyTextLooksExactlyLikeABlankedBody(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		queue := tidyQueue(t, b)
		b.Java(t).Send(queue, harness.Text(""), harness.Message{Body: harness.ObjectBody, Text: "precious"})
		if b.Kind == harness.Classic {
			queue = "/queue/" + queue
		}
		conn, err := net.Dial("tcp", b.Over(harness.STOMP).Addr())
		require.NoError(t, err)
		defer conn.Close()
		require.NoError(t, conn.SetDeadline(time.Now().Add(harness.Timeout)))
		_, err = fmt.Fprintf(conn, "CONNECT\naccept-version:1.2\nhost:localhost\n\n\x00SUBSCRIBE\nid:1\ndestination:%s\n\n\x00", queue)
		require.NoError(t, err)

		stream, varying := bufio.NewReader(conn), regexp.MustCompile(`(?m)^(message-id|timestamp):.*$`)
		frames := make([]string, 3)
		for i := range frames {
			frame, err := stream.ReadString(0)
			require.NoError(t, err)
			frames[i] = varying.ReplaceAllString(strings.TrimSpace(frame), "")
		}
		assert.Contains(t, frames[1], "MESSAGE")
		assert.Equal(t, frames[1], frames[2])
	})
}

func TestArtemisOverSTOMPMisreadsCoreStreams(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.STOMP)
	filler := harness.String(strings.Repeat("x", 2000))
	caught := []harness.Message{
		javaStream(harness.Int(2), harness.Int(7)),
		javaStream(harness.Int(2), harness.Bool(false)),
		javaStream(harness.Int(2), filler),
		javaStream(harness.Int(40), harness.Double(1.5), filler),
		javaStream(harness.Int(40), harness.Short(-1), filler),
		javaStream(harness.Long(1_700_000_000_000), filler),
		javaStream(harness.Short(0), harness.Int(1), filler),
		javaStream(harness.Bytes([]byte{1, 2, 0, 0})),
		javaStream(harness.String("the broker fails on this one, and never sends it")),
		{Body: harness.MapBody, Map: map[string]harness.Value{"a": filler, "b": filler, "c": filler}},
	}
	texts := []string{"\ttab", "\nnewline", "\vMSH|HL7\x1c\r", "8=FIX.4.4\x019=5\x01", "三上下"}
	queue := tidyQueue(t, tg.Broker)
	tg.Java(t).Send(queue, caught...)
	for _, text := range texts {
		tg.Java(t).Send(queue, tagged(text, harness.Text(text)))
	}
	// Nothing tells this one from a TextMessage: the broker sends the same frame for both.
	tg.Java(t).Send(queue, tagged("missed", javaStream(harness.Bytes([]byte("h\x00i\x00")))))
	require.NoError(t, newWriter(t, at(tg.URL(), queue)).Write(withMetadata("\x06ack", map[string]any{caseProperty: "ours"})))

	got, _ := readAllThatComes(t, tg, queue)
	tg.WaitDepth(t, queue, len(caught))
	require.Len(t, got, len(texts)+2)
	for _, text := range texts {
		assert.Equal(t, text, payloadText(t, got[text]))
	}
	assert.Equal(t, "hi", payloadText(t, got["missed"]))
	assert.Equal(t, "\x06ack", payloadText(t, got["ours"]))
}

// A program that copies a message's properties to another copies the brokers' marks with them.
func TestCopiedPropertiesCannotVouchForABlankedBody(t *testing.T) {
	t.Parallel()
	harness.EachTunedBroker(t, func(t *testing.T, b *harness.Broker) {
		queue, entries := tidyQueue(t, b), map[string]harness.Value{"a": harness.Int(1)}
		b.Java(t).Send(queue, harness.Message{Body: harness.MapBody, Map: entries, Properties: map[string]harness.Value{
			"JMS_AMQP_ORIGINAL_ENCODING": harness.Short(5), "JMS_AMQP_PROPERTIES": harness.Bool(true),
		}})
		peerSend(t, b, queue,
			&goamqp.Message{Value: map[string]any{"a": "b"}, ApplicationProperties: map[string]any{"amq-msg-type": "text"}},
			&goamqp.Message{Value: map[string]any{"a": "b"}, ApplicationProperties: map[string]any{"content-length": "0"}})

		got, _ := readAllThatComes(t, b.Over(harness.STOMP), queue)
		assert.Empty(t, got)
		b.WaitDepth(t, queue, 3)
	})
}

func TestARelayDropsWhatArtemisKeepsOfASTOMPFrame(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Artemis)
	stomp, amqp, in, out := b.Over(harness.STOMP).URL(), b.Over(harness.AMQP).URL(), tidyQueue(t, b), tidyQueue(t, b)
	require.NoError(t, newWriter(t, at(stomp, in)+", message_type: bytes").Write(withMetadata("hello", nil)))
	msg := newReader(t, at(amqp, in)).Take(1)[0]
	require.Contains(t, allMetadata(msg), "content-length")

	require.NoError(t, newWriter(t, at(amqp, out)+", message_type: text").Write(msg))
	assert.Equal(t, "hello", payloadText(t, newReader(t, at(stomp, out)).Take(1)[0]))
}

// Artemis fails to convert it, and so ends the subscription.
func TestArtemisOverSTOMPKeepsAnAMQPStreamWithBytes(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.STOMP)
	queue := tidyQueue(t, tg.Broker)
	tg.Java(t).Using(harness.QpidJMS).Send(queue, javaStream(harness.Bytes([]byte{1})))
	input := harness.Run(t, "input: { jms_input: { "+at(tg.URL(), queue)+" } }\noutput: { drop: {} }")
	input.WaitLog("the broker reported an error")
	input.Kill()
	assert.JSONEq(t, `["AQ=="]`, payloadText(t, newReader(t, at(tg.Over(harness.AMQP).URL(), queue)).Take(1)[0]))
}

// Its id has the form of Classic's own, yet an ACK of it would end the connection.
func TestClassicOverSTOMPSetsAsideARestoredMessage(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Classic).Tuned()
	queue := tidyQueue(t, b)
	envelope := withMetadata(`{"messageId":"ID:host-1-1:1:1:1:1","body":"x"}`, nil)
	require.NoError(t, newWriter(t, at(b.Over(harness.AMQP).URL(), queue)+", format: envelope").Write(envelope))

	got, logs := readAllThatComes(t, b.Over(harness.STOMP), queue)
	assert.Empty(t, got)
	assert.Contains(t, logs, "cannot ack it over STOMP")
	b.WaitDepth(t, queue, 1)
}

func TestBytesInANativeStreamNeverReachAMQP(t *testing.T) {
	eachAMQPBroker(t, func(t *testing.T, tg harness.Target) {
		queue, stream := tidyQueue(t, tg.Broker), javaStream(harness.Bytes([]byte{1}), harness.Null())
		tg.Java(t).Using(harness.QpidJMS).Send(queue, tagged("qpid", stream))
		tg.Java(t).Send(queue, tagged("native", stream), tagged("null", javaStream(harness.Null())))

		got, _ := readAllThatComes(t, tg, queue)
		require.Len(t, got, 2)
		assert.JSONEq(t, `["AQ==",null]`, payloadText(t, got["qpid"]))
		assert.JSONEq(t, `[null]`, payloadText(t, got["null"]))
		left := map[harness.Kind]int{harness.Artemis: 0, harness.Classic: 1} // Artemis dead-letters it
		tg.WaitDepth(t, queue, left[tg.Kind])
	})
}

func TestClassicBreaksAnEmojiInAMapWhoeverSendsIt(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Tuned().Over(harness.AMQP)
	sent := harness.Message{Body: harness.MapBody, Map: map[string]harness.Value{"u": harness.String(worldText)}}
	queue := tidyQueue(t, tg.Broker)
	tg.Java(t).Send(queue, sent)
	assert.Equal(t, harness.String(brokenEmoji), tg.Java(t).ReceiveOne(queue).Map["u"], "even between two of its own clients")

	for _, client := range tg.Kind.Clients() {
		tg.Java(t).Using(client).Send(queue, tagged(string(client), sent))
	}
	got, _ := readAllThatComes(t, tg, queue)
	require.Len(t, got, 2)
	for client, msg := range got {
		assert.JSONEq(t, `{"u":"`+worldText+`"}`, payloadText(t, msg), "we mend it, from %s", client)
	}

	qpid := tg.Java(t).Using(harness.QpidJMS)
	qpid.Send(queue, sent)
	require.NoError(t, newWriter(t, at(tg.URL(), queue)).Write(got["qpid"], withMetadata("next", nil)))
	assert.Equal(t, "next", qpid.ReceiveOne(queue).Text, "Qpid JMS rejects both maps")
}

func TestStockClassic(t *testing.T) {
	t.Parallel()
	b := harness.StockClassic(t)
	amqp := b.Over(harness.AMQP)

	b.EachProtocol(t, func(t *testing.T, tg harness.Target) {
		queue := b.NewQueue(t)
		require.ErrorContains(t, newWriter(t, at(tg.URL(), queue)+", delivery_delay: 1h").Write(withMetadata("x", nil)), "turn on its scheduler")
		assert.Zero(t, b.Queue(t, queue).Depth)
	})

	t.Run("only AMQP clients can read what was sent over AMQP", func(t *testing.T) {
		queue := b.NewQueue(t)
		require.NoError(t, newWriter(t, at(amqp.URL(), queue)).Write(slices.Repeat(numbered(1), 2)...))
		got, logs := readAllThatComes(t, b.Over(harness.STOMP), queue)
		assert.Empty(t, got)
		assert.Contains(t, logs, "is still in that encoding")
		assert.Equal(t, harness.BytesBody, b.Java(t).Using(harness.OpenWire).ReceiveOne(queue).Body)
		assert.Equal(t, harness.Text("0"), bodyOf(b.Java(t).Using(harness.QpidJMS).ReceiveOne(queue)))
	})

	t.Run("we read OpenWire and keep data sections", func(t *testing.T) {
		queue := b.NewQueue(t)
		b.Java(t).Send(queue, tagged("map", bodyCases()["map"].java))
		peerSend(t, b, queue, twoSections())
		got, _ := readAllThatComes(t, amqp, queue)
		require.Len(t, got, 2)
		assert.Equal(t, bodyCases()["map"].payload, payloadText(t, got["map"]))
		assert.Equal(t, "one two", payloadText(t, got[""]))
	})
}
