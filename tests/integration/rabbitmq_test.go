package integration

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func eachRabbit(t *testing.T, test func(*testing.T, harness.Target)) {
	t.Parallel()
	harness.Shared(t, harness.RabbitMQ).EachProtocol(t, test)
}

func TestRabbitMQRetriesAFailedFirstAttempt(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		for _, queue := range []string{harness.Name(t), "classic." + harness.Name(t)} {
			tg.CreateQueue(t, queue)
			tg.Java(t).SendNumbered(queue, 1)
			in := newReader(t, at(tg.URL(), queue))
			in.Next().Nack(assert.AnError)
			again := in.Next()
			tg.WaitDepth(t, queue, 1)
			again.Ack()
			assert.Equal(t, []int{0}, again.Numbers())
			tg.WaitDepth(t, queue, 0)
		}
	})
}

func TestRabbitMQUnroutableSendLeavesItsSourceUnacked(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP)
	for destination, reason := range map[string]string{"topic://" + harness.Name(t): "nowhere to route", "queue://" + harness.Name(t): "not-found"} {
		source := tg.NewQueue(t)
		tg.Java(t).SendNumbered(source, 1)
		p := harness.Run(t, "input: { jms_input: { "+at(tg.URL(), source)+" } }\noutput: { jms_output: { "+at(tg.URL(), destination)+" } }")
		p.WaitLog("send to " + destination + " refused")
		p.WaitLog(reason)
		p.Kill()
		assert.Equal(t, []int{0}, tg.Java(t).Audit(source))
	}
}

func TestRabbitMQOverSTOMPIsRefusedWhereItWouldDropASend(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.STOMP)
	queue := tg.NewQueue(t)
	harness.Run(t, "input: { stdin: {} }\noutput: { jms_output: { "+at(tg.URL(), queue)+" } }").WaitLog("confirms and drops a send to a deleted queue")
	assert.Zero(t, tg.Queue(t, queue).Depth)
}

func TestADeadLetterOverSTOMPOutlivesTheDeletionOfItsQueue(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.STOMP)
	queue, dead := tg.NewQueue(t), harness.Name(t)
	in := newReader(t, at(tg.URL(), queue)+", redelivery: { permanent_errors: [ poison ], dead_letter: "+dead+" }")
	for range 2 {
		tg.Java(t).SendNumbered(queue, 1)
		in.Next().Nack(errors.New("poison"))
		tg.WaitDepth(t, queue, 0)
		require.Equal(t, 1, tg.Queue(t, dead).Depth)
		tg.DeleteQueue(t, dead)
	}
}

func TestRabbitMQInputOutlivesItsQueue(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		queue := tg.NewQueue(t)
		in := newReader(t, at(tg.URL(), queue))
		tg.WaitConsumers(t, queue, 1)
		tg.DeleteQueue(t, queue)
		in.WaitLog(t, map[harness.Protocol]string{harness.AMQP: "amqp:not-found", harness.STOMP: "does not exist"}[tg.Protocol])
		assert.False(t, tg.Queue(t, queue).Exists, "an input never declares its queue")

		tg.CreateQueue(t, queue)
		tg.Java(t).SendNumbered(queue, 3)
		assert.Equal(t, harness.Numbers(3), numbersOf(t, in.Take(3)))
	})
}

func TestRabbitMQOversizedPostFallsBack(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP)
	const brokersLimit = 16 << 20
	queue, address := tg.NewQueue(t), harness.FreeAddr(t)
	p := harness.Run(t, fmt.Sprintf(`
input: { http_server: { address: %s, timeout: 1m } }
output:
  fallback:
    - jms_output: { %s }
    - { stdout: {}, processors: [ mapping: 'root = "fell back: " + @fallback_error' ] }
`, address, at(tg.URL(), queue)))
	post := func(body []byte) {
		harness.Eventually(t, "the server to answer", func() bool {
			response, err := http.Post("http://"+address+"/post?region=eu", "text/plain", bytes.NewReader(body))
			if err == nil {
				require.NoError(t, response.Body.Close())
				require.Equal(t, http.StatusOK, response.StatusCode)
			}
			return err == nil
		})
	}
	post([]byte("first"))
	post(bytes.Repeat([]byte("x"), brokersLimit+1))
	post(bytes.Repeat([]byte("3"), 4<<20))

	got := tg.Java(t).Receive(queue, 2)
	assert.Equal(t, "first", got[0].Text)
	assert.Equal(t, 4<<20, len(got[1].Text))
	assert.Equal(t, harness.String("eu"), got[0].Properties["region"])
	assert.Regexp(t, "fell back: .*takes at most", p.Stdout())
	assert.Equal(t, 1, strings.Count(p.Logs(), "Sending to"), "no reconnect loop")
}

func TestRabbitMQKeepsWhatJavaSent(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		in, out := tg.NewQueue(t), tg.NewQueue(t)
		sent := []harness.Message{
			{Body: harness.TextBody, Text: "é\x00😀", CorrelationID: "c", ReplyTo: "queue://" + in, GroupID: "g", Priority: new(7), TTL: time.Hour},
			{Body: harness.TextBody},
			{Body: harness.BytesBody, Bytes: []byte{0, 255}},
			{Body: harness.MapBody, Map: map[string]harness.Value{"a": harness.Int(1)}},
			{Body: harness.StreamBody, Stream: []harness.Value{harness.Short(1)}},
		}
		ids := tg.Java(t).Send(in, sent...)
		read := newReader(t, at(tg.URL(), in)+", format: envelope").Take(len(sent))
		require.NoError(t, newWriter(t, at(tg.Sending().URL(), out)+", format: envelope").Write(read...))
		got := tg.Java(t).Receive(out, len(sent))
		for i, want := range sent {
			assert.Equal(t, []any{ids[i], want.Body, want.Text, want.Bytes, want.Map, want.Stream},
				[]any{got[i].MessageID, got[i].Body, got[i].Text, got[i].Bytes, got[i].Map, got[i].Stream})
		}
		assert.Equal(t, []any{"c", "g", 7}, []any{got[0].CorrelationID, got[0].GroupID, *got[0].Priority})
		assert.True(t, strings.HasSuffix(got[0].ReplyTo, "/"+in), got[0].ReplyTo)
		assert.InDelta(t, time.Hour.Milliseconds(), got[0].Expiration-got[0].Timestamp, float64(harness.Timeout.Milliseconds()))
	})
}

func TestRabbitMQTakesAMessageWithoutABody(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP)
	queue := tg.NewQueue(t)
	out := newWriter(t, at(tg.URL(), queue)+", format: envelope")
	require.NoError(t, out.Write(service.NewMessage([]byte(`{"version":1,"bodyType":"none"}`))))
	assert.Equal(t, harness.NoBody, tg.Java(t).ReceiveOne(queue).Body)
}

func TestRabbitMQEscapesNames(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		queue := harness.Name(t) + "/a b+%41:é"
		tg.CreateQueue(t, queue)
		require.NoError(t, newWriter(t, at(tg.Sending().URL(), queue)).Write(numbered(1)...))
		tg.WaitDepth(t, queue, 1)
		destination, _ := newReader(t, at(tg.URL(), queue)).Take(1)[0].MetaGet("jms_destination")
		assert.Equal(t, "queue://"+queue, destination)
	})
}

func TestVirtualHostIsNeverIgnored(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		existing := map[harness.Kind]string{harness.Qpid: "default", harness.RabbitMQ: "/"}[tg.Kind]
		admitted(t, tg.Broker, urlField(tg.URL())+", virtual_host: "+existing)
		turnedAway(t, urlField(tg.URL())+", virtual_host: absent", "absent")
	}, harness.Qpid, harness.RabbitMQ)
}

func TestBrokerJNeverDropsASendToAQueue(t *testing.T) {
	t.Parallel()
	url := harness.Shared(t, harness.Qpid).Over(harness.AMQP).URL()
	for queue, reason := range map[string]string{
		"strict." + harness.Name(t):     "not-found",
		"amq.direct/" + harness.Name(t): "drops what it cannot route",
	} {
		assert.ErrorContains(t, newWriter(t, at(url, queue)).Write(numbered(1)...), reason)
	}
}
