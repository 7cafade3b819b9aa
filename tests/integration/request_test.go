package integration

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// caller is a jms_request.
type caller struct {
	*logBuffer
	t     *testing.T
	res   *service.Resources
	Close func()
}

func newCaller(t *testing.T, fields string) *caller {
	t.Helper()
	res, logs, stop := host(t, "processor_resources: [ { label: under_test, jms_request: { "+fields+" } } ]")
	// Benthos builds a resource on first use, and not safely from several goroutines.
	require.NoError(t, res.AccessProcessor(t.Context(), "under_test", func(*service.ResourceProcessor) {}))
	return &caller{logBuffer: logs, t: t, res: res, Close: stop}
}

// Call gives the payload of each message after the exchange, or "error: " and its error.
func (c *caller) Call(batch ...*service.Message) (results []string) {
	ctx := patient(c.t)
	assert.NoError(c.t, c.res.AccessProcessor(ctx, "under_test", func(p *service.ResourceProcessor) {
		batches, err := p.ProcessBatch(ctx, batch)
		if !assert.NoError(c.t, err) || !assert.Len(c.t, batches, 1) {
			return
		}
		for _, msg := range batches[0] {
			body, _ := msg.AsBytes()
			if err := msg.GetError(); err != nil {
				body = []byte("error: " + err.Error())
			}
			results = append(results, string(body))
		}
	}))
	return results
}

// CallSeries makes n requests in one batch, and checks that each has its own reply.
func (c *caller) CallSeries(name string, n int) {
	batch, want := make(service.MessageBatch, n), make([]string, n)
	for i := range batch {
		batch[i], want[i] = question(name+strconv.Itoa(i)), "re:"+name+strconv.Itoa(i)
	}
	assert.Equal(c.t, want, c.Call(batch...))
}

func question(text string, keysAndValues ...string) *service.Message {
	msg := service.NewMessage([]byte(text))
	for i := 0; i < len(keysAndValues); i += 2 {
		msg.MetaSet(keysAndValues[i], keysAndValues[i+1])
	}
	return msg
}

// eachReplyQueue runs parallel subtests with a temporary queue, named "", and with a fixed one.
func eachReplyQueue(t *testing.T, test func(t *testing.T, replies string)) {
	t.Run("temporary", func(t *testing.T) { t.Parallel(); test(t, "") })
	t.Run("fixed", func(t *testing.T) { t.Parallel(); test(t, harness.Name(t)) })
}

func asking(url, queue, replies string) string {
	return at(url, queue) + ", reply_to: " + strconv.Quote(replies)
}

func TestRequestAgainstEveryJavaResponder(t *testing.T) {
	t.Parallel()
	conventions := map[string]harness.Correlation{"correlation_id": harness.ByCorrelationID, "message_id": harness.ByMessageID}
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		tg.EachClient(t, func(t *testing.T, java harness.Java) {
			for correlate, by := range conventions {
				t.Run(correlate, func(t *testing.T) {
					eachReplyQueue(t, func(t *testing.T, replies string) {
						queue := harness.Name(t)
						responder := tg.Java(t).Using(java.Client).Respond(queue, by)
						c := newCaller(t, asking(tg.URL(), queue, replies)+", timeout: 20s, correlate: "+correlate)
						if by == harness.ByMessageID && tg.Is(harness.Classic, harness.STOMP) {
							assert.Contains(t, c.Call(question("a"))[0], "replaces the id of a request")
							return
						}
						if cannotAck(tg, java.Client) {
							assert.Contains(t, c.Call(question("a"))[0], "cannot ack it over STOMP")
							return
						}
						if by == harness.ByMessageID && tg.Is(harness.Artemis, harness.STOMP) && java.Client == harness.Core {
							// The broker shows its own client no id for a STOMP message.
							assert.Contains(t, newCaller(t, asking(tg.URL(), queue, replies)+", timeout: 1s, correlate: message_id").Call(question("a"))[0], "timed out")
							return
						}
						// The first reply is the last to come.
						assert.Equal(t, []string{"re:a", "re:b"}, c.Call(question("a", "delay_ms", "50"), question("b", "jms_correlation_id", "mine")))
						c.CallSeries("n", 3)

						requests := responder.Requests()
						require.Len(t, requests, 5)
						assert.Equal(t, requests[0].ReplyTo, requests[4].ReplyTo, "one reply queue serves every batch")
						assert.InDelta(t, requests[0].Timestamp+20_000, requests[0].Expiration, 10_000)
						assert.NotEqual(t, "mine", requests[1].CorrelationID)
					})
				})
			}
		})
	})
}

func TestRequestReplicasShareAReplyQueue(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue, replies := harness.Name(t), harness.Name(t)
		tg.Java(t).Respond(queue, harness.ByCorrelationID)
		var threads sync.WaitGroup
		for replica := range 3 {
			c := newCaller(t, asking(tg.URL(), queue, replies))
			for thread := range 2 {
				threads.Go(func() {
					for round := range 3 {
						c.CallSeries(fmt.Sprint(replica, "/", thread, "/", round, "/"), 10)
					}
				})
			}
		}
		threads.Wait()
		tg.WaitDepth(t, replies, 0)
	})
}

func TestRequestsOutnumberTheReplyWindow(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue := harness.Name(t)
		harness.Run(t, replyConfig(tg, queue, true, "", ""))
		newCaller(t, at(tg.URL(), queue)+", delivery_mode: non_persistent, timeout: 50s").CallSeries("n", 1200)
	})
}

func TestRequestTimesOutAloneAndIsCaught(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		in, queue, out := harness.Name(t), harness.Name(t), harness.Name(t)
		tg.Java(t).Respond(queue, harness.ByCorrelationID)
		tg.Java(t).Send(in, harness.Text("a"),
			harness.Message{Text: "b", Properties: map[string]harness.Value{"silent": harness.Bool(true)}}, harness.Text("c"))
		s := serve(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 3 } } }
pipeline:
  processors:
    - jms_request: { %s, timeout: 10s }
    - catch: [ { mapping: 'root = content().string() + ": " + error()' } ]
output: { reject_errored: { jms_output: { %s } } }
`, at(tg.URL(), in), at(tg.URL(), queue), at(tg.URL(), out)))
		tg.WaitConsumers(t, in, 1)
		s.waitMetric("jms_requests_pending", "", 1)
		assert.Equal(t, []string{"re:a", "b: no reply from queue://" + queue + ": the request timed out after 10s", "re:c"},
			harness.Texts(tg.Java(t).Receive(out, 3)))
		assert.Zero(t, s.metric("jms_requests_pending", ""))
		assert.EqualValues(t, 1, s.metric("jms_requests_timed_out", ""))
	})
}

func TestRequestThatCannotBeSentFailsAlone(t *testing.T) {
	t.Parallel()
	harness.EachTunedBroker(t, func(t *testing.T, b *harness.Broker) {
		queue := harness.Name(t)
		b.Java(t).Respond(queue, harness.ByCorrelationID)
		results := newCaller(t, at(b.Over(harness.AMQP).URL(), "${! @to }")).Call(
			question("a", "to", queue, "jms_priority", "high"), question("b", "to", "denied."+queue), question("c"), question("d", "to", queue))
		require.Len(t, results, 4)
		assert.Contains(t, results[0], "jms_priority")
		assert.Contains(t, results[1], "refused")
		assert.Contains(t, results[2], "null")
		assert.Equal(t, "re:d", results[3])
	})
}

func TestRequestWithNoBrokerTimesOutWithTheCause(t *testing.T) {
	t.Parallel()
	proxy := harness.Shared(t, harness.Artemis).Over(harness.AMQP).Proxy(t)
	proxy.Refuse()
	c := newCaller(t, at(proxy.URL(), harness.Name(t))+", timeout: 100ms")
	assert.Zero(t, proxy.Connections(), "it dials lazily")
	assert.Contains(t, c.Call(question("a"))[0], "timed out after 100ms, with no connection")
	c.WaitLog(t, "Cannot send requests")
	assert.Contains(t, c.Call(question("a"))[0], proxy.Addr())
}

func TestRequestAcrossALostConnection(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		eachReplyQueue(t, func(t *testing.T, replies string) {
			queue, proxy := harness.Name(t), tg.Proxy(t)
			c := newCaller(t, asking(proxy.URL(), queue, replies))
			result := make(chan []string, 1)
			go func() { result <- c.Call(question("a")) }()
			first := tg.Java(t).ReceiveOne(queue)
			proxy.Cut()

			if replies == "" {
				assert.Contains(t, (<-result)[0], "the connection was lost")
			} else {
				c.WaitLog(t, "Lost the connection")
				tg.Java(t).Send(replies, harness.Message{Text: "re:a", CorrelationID: first.CorrelationID})
				assert.Equal(t, []string{"re:a"}, <-result, "a fixed queue keeps the reply")
			}
			responder := tg.Java(t).Respond(queue, harness.ByCorrelationID)
			c.CallSeries("after", 2)
			require.Len(t, responder.Requests(), 2, "no request is sent twice")
			assert.Equal(t, replies != "", first.ReplyTo == responder.Requests()[0].ReplyTo)
		})
	})
}

func TestRequestAcrossABrokerRestart(t *testing.T) {
	t.Parallel()
	tg := harness.Private(t, harness.Artemis).Over(harness.AMQP)
	queue, replies := harness.Name(t), harness.Name(t)
	// The test sits this out twice, yet it must be enough for a broker that has just started on a busy machine.
	const timeout = 10 * time.Second
	var callers []*caller
	for _, replyTo := range []string{"", replies, replies} {
		callers = append(callers, newCaller(t, fmt.Sprintf("%s, timeout: %v", asking(tg.URL(), queue, replyTo), timeout)))
	}
	each := func(step func(name string, c *caller)) {
		var all sync.WaitGroup
		for i, c := range callers {
			all.Go(func() { step(fmt.Sprint(i, "/"), c) })
		}
		all.Wait()
	}
	round := func(name string, c *caller) { c.CallSeries(name, 5) }

	responder := tg.Java(t).Respond(queue, harness.ByCorrelationID)
	each(round)
	responder.Close()

	var midway sync.WaitGroup
	midway.Go(func() {
		each(func(_ string, c *caller) {
			assert.Regexp(t, "timed out|the connection was lost", c.Call(question("midway", "silent", "true"))[0])
		})
	})
	tg.WaitDepth(t, queue, len(callers))
	tg.Restart(t)
	midway.Wait()

	tg.Java(t).Respond(queue, harness.ByCorrelationID)
	for _, c := range callers {
		harness.Eventually(t, "a caller to reconnect by itself", func() bool { return strings.Count(c.Logs(), "Sending requests to") >= 2 })
	}
	each(func(name string, c *caller) {
		results := c.Call(question("slow", "delay_ms", fmt.Sprint(timeout.Milliseconds()+500)), question(name))
		assert.Contains(t, results[0], "timed out")
		assert.Equal(t, "re:"+name, results[1])
	})
	for _, c := range callers {
		c.WaitLog(t, "No request waits any more")
	}
	each(round)
	tg.WaitDepth(t, replies, 0)
}

func TestRequestSweepsOnlyOrphanedReplies(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue, replies := harness.Name(t), harness.Name(t)
		due := func(text, prefix string, in time.Duration) harness.Message {
			return harness.Message{Text: text, CorrelationID: fmt.Sprintf("%s%08x-b3a7-1d5e-9000-000000000001", prefix, time.Now().Add(in).Unix())}
		}
		tg.Java(t).Send(replies, due("orphan", "", -2*time.Minute), due("awaited", "", time.Minute), due("orphan", "ID:", -9000*time.Hour),
			harness.Message{Text: "foreign", CorrelationID: "00112233-4455-4677-8899-aabbccddeeff"}, harness.Text("uncorrelated"))
		tg.Java(t).Respond(queue, harness.ByCorrelationID)

		c := newCaller(t, asking(tg.URL(), queue, replies)+", client_id: "+harness.Name(t))
		c.CallSeries("n", 1)
		c.WaitLog(t, "of 2 replies that no request waits for")
		tg.WaitDepth(t, replies, 3)
		assert.Equal(t, []string{"awaited", "foreign", "uncorrelated"}, harness.Texts(tg.Java(t).Receive(replies, 3)))
	})
}

// The threads of this service close the processor at different times, since it drains.
func TestRequestInsideAServiceKeepsItsCaller(t *testing.T) {
	t.Parallel()
	harness.EachTunedBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		url, front, back, replies := b.Over(harness.AMQP).URL(), harness.Name(t), harness.Name(t), harness.Name(t)
		b.Java(t).Send(front, harness.Message{
			Text: "a", CorrelationID: "order-1", ReplyTo: replies, Type: "question",
			Properties: map[string]harness.Value{"tenant": harness.Short(7), "both": harness.Int(1)},
		})
		svc := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain } }
pipeline: { threads: 4, processors: [ { jms_request: { %s } } ] }
output: { reject_errored: { jms_output: { reply: true, transactions: join } } }
`, at(url, front), at(url, back)+", reply_to: "+back+"_replies"))

		request := b.Java(t).ReceiveOne(back)
		answer := harness.Message{
			Body: harness.MapBody, Map: map[string]harness.Value{"price": harness.Float(1.5)}, CorrelationID: request.CorrelationID,
			Properties: map[string]harness.Value{"both": harness.Byte(2)},
		}
		b.Java(t).Send(request.ReplyTo, answer)

		reply := b.Java(t).ReceiveOne(replies)
		assert.Equal(t, answer.Map, reply.Map)
		assert.Equal(t, "order-1", reply.CorrelationID)
		assert.Empty(t, reply.Type)
		assert.Equal(t, map[string]harness.Value{"tenant": harness.Short(7), "both": harness.Byte(2)}, reply.Properties)
		assert.Zero(t, svc.Wait())
		b.WaitDepth(t, front, 0)
		b.WaitDepth(t, back+"_replies", 0)
	})
}

func TestRequestOnOtherBrokers(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		queue, replies := tg.NewQueue(t), tg.NewQueue(t)
		tg.Java(t).Respond(queue, harness.ByCorrelationID)
		newCaller(t, asking(tg.URL(), queue, "")+", timeout: 50s").CallSeries("temporary", 3)

		fixed := newCaller(t, asking(tg.URL(), queue, replies)+", timeout: 50s")
		if tg.Kind == harness.RabbitMQ {
			assert.Contains(t, fixed.Call(question("a"))[0], "has no selectors")
		} else {
			fixed.CallSeries("fixed", 3)
		}
	}, harness.Qpid, harness.RabbitMQ)
}
