package integration

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The queue is a quorum queue with the default delivery limit, and a consumer timeout of a fraction of a second.
func TestAnOutagePastRabbitMQsConsumerTimeoutLosesNothing(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n = 3
		in, dead := "impatient."+harness.Name(t), tg.NewQueue(t)
		tg.CreateQueue(t, in)
		tg.Java(t).SendNumbered(in, n)
		var mended atomic.Bool
		web := harness.NewService(t, func(harness.Post) int {
			if mended.Load() {
				return http.StatusOK
			}
			return http.StatusServiceUnavailable
		})
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { renew: false, dead_letter: %s, backoff: { max_interval: 100ms } } } }
output: %s`, at(tg.URL(), in), dead, postTo(web.URL)))

		if tg.Protocol == harness.STOMP {
			p.WaitLog("raise the queue's consumer-timeout")
			p.WaitLog("by default the broker drops it after 20")
			p.WaitLogCount("Receiving pauses", 2)
		} else {
			harness.Eventually(t, "retries that outlast the timeout", func() bool { return web.Refusals() > 20 })
		}
		assert.Equal(t, n, tg.Queue(t, in).Depth)
		mended.Store(true)
		tg.WaitDepth(t, in, 0)
		assert.Equal(t, harness.Numbers(n), distinctNumbers(web.Accepted()))
		assert.Zero(t, tg.Queue(t, dead).Depth)
		assert.NotContains(t, p.Logs(), "header invalid")
	})
}

// RabbitMQ 4.2 counts a released message against the delivery limit, though the message's header does not show it.
func TestStopsThatSpendAQuorumQueuesLimitDrawAWarning(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP)
	in := tg.NewQueue(t)
	tg.Java(t).SendNumbered(in, 1)
	for stops := range 11 {
		r := newReader(t, at(tg.URL(), in)+", redelivery: { renew: false }")
		r.Next().Nack(assert.AnError)
		assert.Equal(t, stops == 10, len(linesWith(r.Logs(), "has gone back to its queue")) > 0, "after %d stops", stops)
		r.Close()
	}
}

func TestABodyPackedByRabbitMQsOwnJMSClientIsSetAside(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		// This is how java.io.ObjectOutputStream starts, when that client has it write the name of a class.
		const stream, class = "\xac\xed\x00\x05\x77\x30\x00\x2e", "com.rabbitmq.jms.client.message.RMQTextMessage"
		queue, other := tg.NewQueue(t), stream+"org.example.Order"
		tg.Java(t).Send(queue, harness.Message{Body: harness.BytesBody, Bytes: []byte(stream + class)},
			harness.Message{Body: harness.BytesBody, Bytes: []byte(other)})
		in := newReader(t, at(tg.URL(), queue))
		body, _ := in.Take(1)[0].AsBytes()
		assert.Equal(t, other, string(body))
		in.WaitLog(t, "set amqp=true")
		tg.WaitDepth(t, queue, 1)
	})
}
