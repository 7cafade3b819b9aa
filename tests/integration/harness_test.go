package integration

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests hold the harness to its word, with Java on both sides of the broker.

func eachJavaClient(t *testing.T, test func(*testing.T, *harness.Broker, harness.Java)) {
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		b.EachClient(t, func(t *testing.T, java harness.Java) { test(t, b, java) })
	})
}

func TestHarnessCountsWhatJavaSends(t *testing.T) {
	t.Parallel()
	eachJavaClient(t, func(t *testing.T, b *harness.Broker, java harness.Java) {
		queue := harness.Name(t)
		require.False(t, b.Queue(t, queue).Exists)
		java.SendSeries(queue, harness.Series{Count: 1100, Size: 64})
		b.WaitDepth(t, queue, 1100)
		assert.Equal(t, 1100, java.Count(queue))
		assert.Equal(t, harness.Numbers(1100), java.Audit(queue))
		assert.Equal(t, 1100, b.Queue(t, queue).Acknowledged)

		java.Subscribe(queue, harness.Subscription{})
		b.WaitConsumers(t, queue, 1)
		assert.Positive(t, b.Totals(t).Sessions)
		b.CloseConsumers(t, queue)
		b.WaitConsumers(t, queue, 0)
		b.DeleteQueue(t, queue)
		assert.False(t, b.Queue(t, queue).Exists)

		assert.Error(t, java.TrySend("denied."+queue, harness.Text("no")))
	})
}

func TestHarnessDescribesMessagesExactly(t *testing.T) {
	t.Parallel()
	values := map[string]harness.Value{
		"t": harness.Bool(true), "b": harness.Byte(-1), "s": harness.Short(2), "i": harness.Int(3),
		"l": harness.Long(math.MinInt64), "f": harness.Float(0.1), "nan": harness.Double(math.NaN()),
		"inf": harness.Float(float32(math.Inf(-1))), "d": harness.Double(1e-7), "text": harness.String("é"),
	}
	sent := []harness.Message{
		{
			Body: harness.TextBody, Text: "héllo", Properties: values, CorrelationID: "c", ReplyTo: "topic://r",
			Type: "t", Priority: new(7), GroupID: "g", GroupSeq: 2,
		},
		{Body: harness.TextBody, NullText: true, Priority: new(4)},
		{Body: harness.BytesBody, Bytes: []byte{0, 255}, Priority: new(4)},
		{Body: harness.MapBody, Map: values, Priority: new(4)},
		{Body: harness.StreamBody, Stream: []harness.Value{harness.Char('x'), harness.Bytes([]byte{1})}, Priority: new(4)},
	}
	eachJavaClient(t, func(t *testing.T, _ *harness.Broker, java harness.Java) {
		queue := harness.Name(t)
		ids := java.Send(queue, sent...)
		for i, got := range java.Receive(queue, len(sent)) {
			want := sent[i]
			want.MessageID, want.Destination, want.DeliveryCount = ids[i], "queue://"+queue, 1
			got.Timestamp, got.DeliveryTime, got.ProviderProperties = 0, 0, nil
			assert.Equal(t, want, got)
		}

		java.Send(queue, harness.Message{Body: harness.ObjectBody, Text: "object", TTL: time.Hour, Delay: time.Millisecond})
		object := java.ReceiveOne(queue)
		assert.Equal(t, "object", object.Text)
		assert.Greater(t, object.Expiration, object.Timestamp)
	})
}

func TestHarnessKeepsDurableSubscriptions(t *testing.T) {
	t.Parallel()
	eachJavaClient(t, func(t *testing.T, b *harness.Broker, java harness.Java) {
		topic := harness.Name(t)
		durable := harness.Subscription{Name: "s", ClientID: harness.Name(t), Durable: true, Selector: "n > 0"}
		java.Subscribe("topic://"+topic, durable).Close()
		java.SendNumbered("topic://"+topic, 3)
		harness.Eventually(t, "the backlog", func() bool { return b.Subscriptions(t, topic)[0].Depth == 2 })

		consumer := java.Subscribe("topic://"+topic, durable)
		assert.Equal(t, []string{"1", "2"}, harness.Texts(consumer.Receive(2)))
		consumer.Close()
		java.Unsubscribe(durable)
		harness.Eventually(t, "no subscription", func() bool { return len(b.Subscriptions(t, topic)) == 0 })
	})
}

func TestHarnessRequestsAndResponds(t *testing.T) {
	t.Parallel()
	eachJavaClient(t, func(t *testing.T, _ *harness.Broker, java harness.Java) {
		queue := harness.Name(t)
		responder := java.Respond(queue, harness.ByMessageID)
		for _, replyTo := range []string{harness.TempQueue, harness.TempTopic, harness.Name(t)} {
			ids, replies := java.Request(queue, replyTo, harness.Text("ping"))
			assert.Equal(t, "re:ping", replies[0].Text)
			assert.Equal(t, ids[0], replies[0].CorrelationID)
		}
		assert.Len(t, responder.Requests(), 3)
	})
}

func TestHarnessProxyInjectsFaults(t *testing.T) {
	harness.NoLeaks(t)
	b := harness.Shared(t, harness.Classic)
	proxy, queue := b.Over(harness.STOMP).Proxy(t), harness.Name(t)
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		switch {
		case bytes.Contains(c.Data, []byte("swallow-here")):
			return harness.SwallowReplies
		case bytes.Contains(c.Data, []byte("cut-here")):
			return harness.CutBefore
		}
		return harness.Pass
	})
	conn, err := net.Dial("tcp", proxy.Addr())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(harness.Timeout)))
	write := func(frame string) {
		_, err := io.WriteString(conn, frame+"\x00")
		require.NoError(t, err)
	}
	send := "SEND\nreceipt:1\ndestination:/queue/" + queue + "\n\n"

	proxy.BlackHole(harness.BothWays)
	write("CONNECT\n\n")
	proxy.Restore()
	replies := bufio.NewReader(conn)
	connected, err := replies.ReadString(0)
	require.NoError(t, err)
	require.Contains(t, connected, "CONNECTED")

	write(send + "swallow-here")
	b.WaitDepth(t, queue, 1)
	write(send + "cut-here")
	rest, _ := io.ReadAll(replies)
	assert.NotContains(t, string(rest), "RECEIPT")
	assert.Equal(t, 1, b.Java(t).Count(queue))
	assert.Equal(t, 1, proxy.Connections())
	assert.Zero(t, proxy.Open())
}

func TestHarnessRunsTheBinary(t *testing.T) {
	t.Parallel()
	p := harness.Run(t, `
input: { generate: { interval: 1h, mapping: 'root = env("GREETING")' } }
output: { stdout: {} }
`, "GREETING=hello")
	p.WaitLog("hello")
	assert.Zero(t, p.Stop())
}
