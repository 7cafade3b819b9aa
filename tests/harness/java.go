package harness

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Java is a real JMS client of one broker. Each call has a connection of its own,
// and fails the test on a JMS exception. Destinations are written as in [Message].
type Java struct {
	Client Client

	compresses bool
	reader     Client // for Receive and Audit
	t          testing.TB
	broker     *Broker
}

// Java returns the broker's own JMS client: Core for Artemis, OpenWire for Classic, and otherwise Qpid JMS.
// On a Classic that is not [Broker.Tuned], OpenWire cannot read what was sent over AMQP, so there
// [Java.Receive] and [Java.Audit] use Qpid JMS, which can read everything.
func (b *Broker) Java(t testing.TB) Java {
	j := Java{t: t, broker: b}.Using(b.Kind.Clients()[0])
	if b.Kind == Classic && !b.tuned {
		j.reader = QpidJMS
	}
	return j
}

// Using returns another client of the same broker.
func (j Java) Using(client Client) Java {
	j.Client, j.reader = client, client
	return j
}

// Compressing returns the client with compression on: Core's of large messages, and OpenWire's of all.
func (j Java) Compressing() Java {
	j.compresses = true
	return j
}

// Send sends the messages in order, and returns their JMS message ids.
func (j Java) Send(destination string, messages ...Message) []string {
	j.t.Helper()
	return j.do(request{Op: "send", Destination: destination, Messages: messages}).IDs
}

// TrySend is Send for messages that may be refused.
func (j Java) TrySend(destination string, messages ...Message) error {
	_, err := j.try(request{Op: "send", Destination: destination, Messages: messages})
	return err
}

// Series describes persistent text messages whose body and int property "n" count up.
type Series struct {
	From, Count int
	Size        int // pads each body with spaces to this many bytes
}

// SendSeries sends numbered messages quickly, in transactions.
func (j Java) SendSeries(destination string, s Series) {
	j.t.Helper()
	j.do(request{Op: "sendNumbered", Destination: destination, From: s.From, Count: s.Count, Size: s.Size})
}

// SendNumbered sends the series 0 to n-1.
func (j Java) SendNumbered(destination string, n int) {
	j.t.Helper()
	j.SendSeries(destination, Series{Count: n})
}

// Numbers returns 0 to n-1, which is what Audit finds after SendNumbered.
func Numbers(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// Audit consumes a queue until the broker counts it empty, and returns the
// numbers in each text or bytes body, in order of arrival.
func (j Java) Audit(queue string) []int {
	j.t.Helper()
	numbers := []int{}
	for progress := time.Now(); ; {
		more := j.Using(j.reader).do(request{Op: "audit", Destination: queue, WaitMillis: 200}).Numbers
		numbers = append(numbers, more...)
		stats := j.broker.Queue(j.t, queue)
		if stats.Depth <= 0 {
			return numbers
		}
		if len(more) > 0 {
			progress = time.Now()
		}
		require.Less(j.t, time.Since(progress), Timeout, "the audit cannot empty %+v", stats)
	}
}

// Count counts a queue's messages by browsing it.
func (j Java) Count(queue string) int {
	j.t.Helper()
	require.True(j.t, kinds[j.broker.Kind].browses, "browsing would consume on %s: use Broker.Queue", j.broker.Kind)
	return j.do(request{Op: "count", Destination: queue}).Count
}

// Receive consumes n messages, and fails the test if fewer come.
func (j Java) Receive(queue string, n int) []Message {
	j.t.Helper()
	c := j.Using(j.reader).Subscribe(queue, Subscription{})
	defer c.Close()
	return c.Receive(n)
}

// ReceiveOne consumes one message, and fails the test if none comes.
func (j Java) ReceiveOne(queue string) Message {
	j.t.Helper()
	return j.Receive(queue, 1)[0]
}

// Subscription says how to consume. Its zero value is a plain consumer, and on a
// queue only Selector applies. OpenWire has no shared subscriptions.
type Subscription struct {
	Name     string `json:"name,omitempty"`
	ClientID string `json:"clientId,omitempty"`
	Durable  bool   `json:"durable"`
	Shared   bool   `json:"shared"`
	Selector string `json:"selector,omitempty"`
	// NoLocal applies to a subscription that is durable and not shared.
	NoLocal bool `json:"noLocal,omitempty"`
}

// Subscribe opens a consumer on a topic or a queue.
func (j Java) Subscribe(destination string, s Subscription) *Consumer {
	j.t.Helper()
	return &Consumer{j.open(request{Op: "subscribe", Destination: destination, Subscription: s})}
}

// Unsubscribe deletes a durable subscription that has no consumer.
func (j Java) Unsubscribe(s Subscription) {
	j.t.Helper()
	j.do(request{Op: "unsubscribe", Subscription: s})
}

// Consumer is an open JMS consumer. It prefetches, and acknowledges what it returns.
type Consumer struct{ *handle }

// Poll returns as soon as it has n messages, or after the wait with what it has.
func (c *Consumer) Poll(n int, wait time.Duration) []Message {
	c.java.t.Helper()
	return c.java.do(request{Op: "poll", Handle: c.id, Count: n, WaitMillis: wait.Milliseconds()}).Messages
}

// Receive returns n messages, and fails the test if fewer come.
func (c *Consumer) Receive(n int) []Message {
	c.java.t.Helper()
	messages := c.Poll(n, Timeout)
	if len(messages) != n {
		c.java.t.Fatalf("Java received %d of %d messages", len(messages), n)
	}
	return messages
}

// Forward moves one message in a transaction, and returns the function that commits it.
func (j Java) Forward(from, to string) (commit func()) {
	j.t.Helper()
	h := j.open(request{Op: "forward", Destination: from, ReplyTo: to, WaitMillis: Timeout.Milliseconds()})
	return func() { j.do(request{Op: "commit", Handle: h.id}) }
}

// Correlation says what a responder copies into a reply's correlation id.
type Correlation bool

// The two JMS conventions.
const (
	ByCorrelationID Correlation = false
	ByMessageID     Correlation = true
)

// Respond starts a service that answers each request with the text "re:" plus its
// body. A request's property "delay_ms" holds that reply back, and a true
// "silent" withholds it; both may be strings.
func (j Java) Respond(queue string, by Correlation) *Responder {
	j.t.Helper()
	return &Responder{j.open(request{Op: "respond", Destination: queue, ByMessageID: bool(by)})}
}

// Responder is a running JMS service.
type Responder struct{ *handle }

// Requests returns every request that has reached the responder.
func (r *Responder) Requests() []Message {
	r.java.t.Helper()
	return r.java.do(request{Op: "requests", Handle: r.id}).Messages
}

// Reply destinations that [Java.Request] creates for the one call.
const (
	TempQueue = "temp-queue://"
	TempTopic = "temp-topic://"
)

// Request sends the messages with that reply-to, and waits for as many replies.
// It returns the requests' message ids, and the replies in order of arrival.
func (j Java) Request(destination, replyTo string, messages ...Message) (ids []string, replies []Message) {
	j.t.Helper()
	res := j.do(request{
		Op: "request", Destination: destination, ReplyTo: replyTo,
		Messages: messages, WaitMillis: Timeout.Milliseconds(),
	})
	if len(res.Messages) != len(messages) {
		j.t.Fatalf("Java received %d of %d replies", len(res.Messages), len(messages))
	}
	return res.IDs, res.Messages
}

// A handle is a connection that the judge keeps open.
type handle struct {
	java   Java
	id     int64
	closed sync.Once
}

func (j Java) open(req request) *handle {
	j.t.Helper()
	h := &handle{java: j, id: j.do(req).ID}
	j.t.Cleanup(h.Close)
	return h
}

// Close disconnects, as the end of the test does. A durable subscription stays.
func (h *handle) Close() {
	h.closed.Do(func() {
		// The test may have killed the broker, so this is no failure.
		if _, err := h.java.try(request{Op: "close", Handle: h.id}); err != nil {
			h.java.t.Log(err)
		}
	})
}

func (j Java) do(req request) response {
	j.t.Helper()
	res, err := j.try(req)
	require.NoError(j.t, err)
	return res
}

func (j Java) try(req request) (response, error) {
	b, kind := j.broker, kinds[j.broker.Kind]
	judge, err := judgeOf(kind.project)
	if err != nil {
		return response{}, err
	}
	req.Endpoint = endpoint{
		Client: j.Client, Port: b.portFor(j.Client), User: b.User, Password: b.Password,
		Transactions: kind.transactions, QueuePrefix: kind.queuePrefix, TopicPrefix: kind.topicPrefix,
		Compresses: j.compresses,
	}
	return judge.call(req)
}
