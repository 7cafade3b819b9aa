package integration

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	// quorumLimit is how many returns a stock quorum queue allows. The next one drops the message.
	quorumLimit = 20

	logRenewing = "Renewing message"
	logWorn     = "has gone back to its queue"
)

// wear gives the first n messages of a queue of RabbitMQ back so many times.
func wear(t *testing.T, tg harness.Target, queue string, n, returns int) {
	ctx := patient(t)
	conn, err := amqp.Dial(ctx, tg.Over(harness.AMQP).URL(), &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	require.NoError(t, err)
	defer conn.Close()
	session, err := conn.NewSession(ctx, nil)
	require.NoError(t, err)
	for range returns {
		receiver, err := session.NewReceiver(ctx, "/queues/"+url.PathEscape(queue), &amqp.ReceiverOptions{Credit: -1})
		require.NoError(t, err)
		require.NoError(t, receiver.IssueCredit(uint32(n)))
		for range n {
			_, err := receiver.Receive(ctx, nil)
			require.NoError(t, err)
		}
		require.NoError(t, receiver.Close(ctx))
		tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Consumers == 0 && q.Delivering == 0 })
	}
}

func wornQueue(t *testing.T, tg harness.Target, n, returns int) string {
	queue := tg.NewQueue(t)
	tg.Java(t).SendNumbered(queue, n)
	wear(t, tg, queue, n, returns)
	return queue
}

// newOutage starts a service that asks its callers to wait, until it is mended.
func newOutage(t *testing.T) (web *harness.Service, mend func()) {
	return newFailingService(t, http.StatusServiceUnavailable)
}

func newFailingService(t *testing.T, status int) (web *harness.Service, mend func()) {
	var mended atomic.Bool
	return harness.NewService(t, func(harness.Post) int {
		if mended.Load() {
			return http.StatusOK
		}
		return status
	}), func() { mended.Store(true) }
}

func TestAMessageOnItsLastReturnOutlivesAStopAndAKill(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n = 5
		in := wornQueue(t, tg, n, quorumLimit)
		web, mend := newOutage(t)
		config := fmt.Sprintf("input: { jms_input: { %s } }\noutput: %s", at(tg.URL(), in), postTo(web.URL))
		for _, end := range []func(*harness.Process){func(p *harness.Process) { p.Stop() }, (*harness.Process).Kill} {
			before, p := web.Refusals(), harness.Run(t, config)
			harness.Eventually(t, "the outage", func() bool { return web.Refusals() > before+n })
			end(p)
			tg.WaitConsumers(t, in, 0)
			require.Equal(t, n, tg.Queue(t, in).Depth)
		}
		mend()
		harness.Run(t, config)
		tg.WaitDepth(t, in, 0)
		assert.Equal(t, harness.Numbers(n), distinctNumbers(web.Accepted()))
	})
}

func TestADrainWaitsForTheMessagesThatItRenews(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n = 50
		in := wornQueue(t, tg, n, quorumLimit/2)
		p := runInput(t, tg, in, "mode: drain, max_in_flight_messages: 8")
		requireExit(t, p, emptiedCode(tg), logRenewing, ": 50 messages")
		assert.ElementsMatch(t, harness.Numbers(n), printedNumbers(p))
		tg.WaitDepth(t, in, 0)
	})
}

// A joined output knows a message by its id, timestamp and body.
func TestARenewedMessageIsTheSameMessage(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		in := tg.NewQueue(t)
		tg.Java(t).Send(in, harness.Message{
			Text: "é", CorrelationID: "c", GroupID: "g", Priority: new(7), TTL: time.Hour,
			Properties: map[string]harness.Value{"region": harness.String("eu")},
		})
		wear(t, tg, in, 1, quorumLimit/2-1)
		look := func() (seen []string, logs string) {
			r := newReader(t, at(tg.URL(), in))
			held := r.Next()
			for _, key := range []string{"jms_message_id", "jms_timestamp", "jms_correlation_id", "jms_group_id", "jms_priority", "jms_destination", "region"} {
				value, found := held.MessageBatch[0].MetaGet(key)
				require.True(t, found, key)
				seen = append(seen, value)
			}
			seen = append(seen, payloadText(t, held.MessageBatch[0]))
			held.Nack(assert.AnError)
			r.Close()
			return seen, r.Logs()
		}
		original, logs := look()
		require.NotContains(t, logs, logRenewing)
		tg.WaitConsumers(t, in, 0)
		renewed, logs := look()
		require.Contains(t, logs, logRenewing)
		assert.Equal(t, original, renewed)
		tg.WaitDepth(t, in, 1)
	})
}

func TestAnyReplyToOutlivesARenewalOverSTOMP(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.STOMP)
	in := tg.NewQueue(t)
	tg.Java(t).Send(in, harness.Message{ReplyTo: "topic://replies"}, harness.Message{ReplyTo: "queue://a%2Fb"})
	wear(t, tg, in, 2, quorumLimit/2)
	r := newReader(t, at(tg.URL(), in))
	var replyTo []string
	for _, msg := range r.Take(2) {
		to, _ := msg.MetaGet("jms_reply_to")
		replyTo = append(replyTo, to)
	}
	assert.ElementsMatch(t, []string{"topic://replies", "queue://a/b"}, replyTo)
	assert.NotContains(t, r.Logs(), "Cannot renew")
}

func TestAWornMessageKeepsItsPlaceIfRenewalIsOff(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n = 10
		in := tg.NewQueue(t)
		tg.Java(t).SendNumbered(in, n)
		wear(t, tg, in, 1, quorumLimit/2)
		p := runInput(t, tg, in, "mode: drain, ordering: strict, redelivery: { renew: false }")
		requireExit(t, p, emptiedCode(tg), logWorn)
		assert.Equal(t, harness.Numbers(n), printedInOrder(p))
	})
}

func TestWhatARenewalWouldBreakIsRefused(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		in := tg.NewQueue(t)
		newReader(t, at(tg.URL(), in)+", ordering: strict").WaitLog(t, "set redelivery.renew to false")
		newReader(t, at(tg.URL(), in)+", redelivery: { dead_letter: dead, max_deliveries: 19 }").WaitLog(t, "lower it to 18")
		assert.Zero(t, tg.Queue(t, in).Consumers)
	})
}

// The messages are on their last return, so only a copy outlives the first reader.
func TestAMapAndASetAsideMessageAreRenewedToo(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		in, packed := tg.NewQueue(t), []byte("\xac\xed\x00\x05\x77\x30\x00\x2ecom.rabbitmq.jms.client.message.RMQTextMessage")
		tg.Java(t).Send(in, harness.Message{Body: harness.BytesBody, Bytes: packed},
			harness.Message{Body: harness.MapBody, Map: map[string]harness.Value{"a": harness.Int(1)}})
		wear(t, tg, in, 2, quorumLimit)
		for range 2 {
			r := newReader(t, at(tg.URL(), in))
			held := r.Next()
			assert.JSONEq(t, `{"a":1}`, payloadText(t, held.MessageBatch[0]))
			r.WaitLog(t, "set amqp=true")
			held.Nack(assert.AnError)
			r.Close()
			tg.WaitConsumers(t, in, 0)
			require.Equal(t, 2, tg.Queue(t, in).Depth)
		}
	})
}

// One has too many bytes and the other too many values. Each is on its last return.
func TestAMessageOverTheLimitIsRenewedWhole(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		in, entries := tg.NewQueue(t), map[string]harness.Value{}
		for n := range 2000 {
			entries[strconv.Itoa(n)] = harness.Bool(true)
		}
		text := strings.Repeat("0123456789", 30_000)
		tg.Java(t).Send(in, harness.Text(text), harness.Message{Body: harness.MapBody, Map: entries})
		wear(t, tg, in, 2, quorumLimit)
		requireExit(t, runInput(t, tg, in, "mode: drain, max_message_bytes: 100KiB"), exitFailed, logRenewing, "2 messages are set aside")
		tg.WaitConsumers(t, in, 0)
		require.Equal(t, 2, tg.Queue(t, in).Depth)
		copies := tg.Java(t).Receive(in, 2)
		assert.Equal(t, text, copies[0].Text)
		if tg.Protocol == harness.AMQP { // A copy that is sent over STOMP is bytes to Java.
			assert.Equal(t, entries, copies[1].Map)
		}
	})
}

func TestAUserWhoCannotRenewIsRefused(t *testing.T) {
	eachRabbit(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		in, user := tg.NewQueue(t), tg.NewReader(t)
		tg.Java(t).SendNumbered(in, 1)
		fields := fmt.Sprintf("%s, username: %[2]s, password: %[2]s", at(tg.URL(), in), user)
		newReader(t, fields).WaitLog(t, "let the user write to amq.default")
		first := newReader(t, fields+", redelivery: { renew: false }").Next().MessageBatch[0]
		redelivered, _ := first.MetaGet("jms_redelivered")
		assert.Equal(t, "false", redelivered)
	})
}

func TestStopsOverSTOMPMoveNoMessage(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.STOMP)
	in, dead := wornQueue(t, tg, 1, quorumLimit/2-1), tg.NewQueue(t)
	p := runInput(t, tg, in, "mode: drain, redelivery: { dead_letter: "+dead+" }")
	requireExit(t, p, exitUnconfirmed)
	assert.Equal(t, []int{0}, printedNumbers(p))
}

// printedInOrder is printedNumbers without the sorting.
func printedInOrder(p *harness.Process) (numbers []int) {
	for line := range strings.Lines(p.Stdout()) {
		if n, err := strconv.Atoi(strings.TrimSpace(line)); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// The queue has a consumer timeout of a fraction of a second, which only STOMP's consumers are held to.
func TestRenewalOutlastsRabbitMQsConsumerTimeout(t *testing.T) {
	t.Parallel()
	const n = 3
	tg, in := harness.Shared(t, harness.RabbitMQ).Over(harness.STOMP), "impatient."+harness.Name(t)
	tg.CreateQueue(t, in)
	t.Cleanup(func() { tg.DeleteQueue(t, in) })
	tg.Java(t).SendNumbered(in, n)
	web, mend := newOutage(t)
	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: %s", at(tg.URL(), in), postTo(web.URL)))
	for timeouts := range quorumLimit + 2 {
		p.WaitLogCount("Lost the connection", timeouts+1)
	}
	mend()
	tg.WaitDepth(t, in, 0)
	assert.Equal(t, harness.Numbers(n), distinctNumbers(web.Accepted()))
	assert.NotContains(t, p.Logs(), "Receiving pauses")
}

func TestASubscriptionRenewsIntoItsOwnQueueAlone(t *testing.T) {
	t.Parallel()
	const n = 3
	tg, topic := harness.Shared(t, harness.RabbitMQ).Over(harness.STOMP), harness.Name(t)
	drain := func(name string) *harness.Process {
		p := runInput(t, tg, "topic://"+topic, "mode: drain, subscription: { name: "+name+" }")
		requireExit(t, p, exitUnconfirmed)
		return p
	}
	worn, other := harness.Name(t), harness.Name(t)
	subscribe := func(name string) {
		p := runInput(t, tg, "topic://"+topic, "subscription: { name: "+name+" }")
		p.WaitLog(logSubscribed)
		require.Zero(t, p.Stop())
	}
	subscribe(worn)
	queue := tg.Subscriptions(t, topic)[0].Name
	subscribe(other)
	for _, subscription := range tg.Subscriptions(t, topic) {
		t.Cleanup(func() { tg.DeleteQueue(t, subscription.Name) })
	}
	tg.Java(t).SendNumbered("topic://"+topic, n)
	wear(t, tg, queue, n, quorumLimit/2)

	p := drain(worn)
	assert.Contains(t, p.Logs(), logRenewing)
	assert.Equal(t, harness.Numbers(n), printedNumbers(p))
	assert.Equal(t, harness.Numbers(n), printedNumbers(drain(other)))
}

// The queue looks empty for as long as the spare connection hangs.
func TestADrainWaitsForARenewalThatHangs(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP)
	in, proxy := wornQueue(t, tg, 1, quorumLimit/2), tg.Proxy(t)
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if c.Conn == 2 && c.Direction == harness.ToBroker {
			return harness.SwallowReplies
		}
		return harness.Pass
	})
	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: drain } }\noutput: { stdout: {} }", at(proxy.URL(), in)))
	requireExit(t, p, 0, "Cannot renew")
	assert.Equal(t, []int{0}, printedNumbers(p))
}
