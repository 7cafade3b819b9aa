package integration

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp"
	"github.com/benthos-jms/benthos-jms/internal/transport/core"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire"
	"github.com/benthos-jms/benthos-jms/internal/transport/stomp"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// transports lists what the contract's tests hold to the contract. A new transport needs only its entry.
var transports = map[harness.Protocol]transport.Dialer{harness.AMQP: amqp.Dial, harness.STOMP: stomp.Dial, harness.OwnOpenWire: openwire.Dial, harness.OwnCore: core.Dial}

// onEveryTransport runs a test for each protocol of each kind of broker given, or of all kinds.
func onEveryTransport(t *testing.T, test func(*testing.T, harness.Target), kinds ...harness.Kind) {
	t.Parallel()
	if len(kinds) == 0 {
		kinds = harness.AllKinds()
	}
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		test(t, tg)
	}, kinds...)
}

// onEveryTransportWithCredit leaves out the transports that ignore Allow, and cannot wait for one queue alone.
func onEveryTransportWithCredit(t *testing.T, test func(*testing.T, harness.Target), kinds ...harness.Kind) {
	t.Parallel()
	if len(kinds) == 0 {
		kinds = harness.AllKinds()
	}
	for _, kind := range kinds {
		for _, protocol := range kind.Protocols() {
			if tg := harness.Shared(t, kind).Over(protocol); dialBare(t, tg).Broker().HasCredit {
				t.Run(string(kind)+"/"+string(protocol), func(t *testing.T) {
					t.Parallel()
					test(t, tg)
				})
			}
		}
	}
}

// bareConn is a transport's connection with no client above it. It records what is delivered.
type bareConn struct {
	transport.Conn
	t *testing.T

	mu        sync.Mutex
	delivered []transport.Delivery
	taken     int
	allowed   message.Amount
}

func dialBare(t *testing.T, tg harness.Target) *bareConn { return dialBareAt(t, tg, tg.Addr()) }

func dialBareAt(t *testing.T, tg harness.Target, address string) *bareConn {
	options := transport.Options{Address: address, IdleTimeout: harness.Timeout}
	conn, err := transports[tg.Protocol](patient(t), options)
	require.NoError(t, err)
	t.Cleanup(func() { transport.CloseWithTimeout(context.Background(), conn, nil) })
	return &bareConn{Conn: conn, t: t}
}

// filledQueue makes a queue that holds the numbers 0 to n-1.
func filledQueue(t *testing.T, tg harness.Target, n int) string {
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	c.mustCommit(transport.Work{Sends: numbersTo(queue, harness.Numbers(n)...), Transacted: c.Broker().AtomicSend})
	c.Close(patient(t), nil)
	return queue
}

func numbersTo(queue string, numbers ...int) (messages []*message.Message) {
	for _, n := range numbers {
		messages = append(messages, textTo(queue, strconv.Itoa(n)))
	}
	return messages
}

func textTo(queue, text string) *message.Message {
	return &message.Message{
		To: message.Destination{Name: queue}, Body: message.Text([]byte(text)),
		Priority: message.DefaultPriority, Persistent: true,
	}
}

func queueSource(queue string) transport.Source {
	return transport.Source{
		Destination: message.Destination{Name: queue}, Consumers: 1, MaxMessageBytes: 2000,
		Window: message.Amount{Messages: 2000, Bytes: 64 << 20},
	}
}

// subscribe allows that many messages to begin with.
func (c *bareConn) subscribe(source transport.Source, allow int) {
	require.NoError(c.t, c.Subscribe(patient(c.t), source, func(burst transport.Burst) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.delivered = append(c.delivered, burst.Deliveries...)
	}))
	c.allowed.Bytes = source.Window.Bytes
	c.allowMore(allow)
}

func (c *bareConn) allowMore(n int) {
	c.allowed.Messages += int64(n)
	transport.Allow(c.Conn, c.allowed)
}

func (c *bareConn) probe() error { return c.Conn.(transport.Pusher).Probe(patient(c.t)) }

// untaken counts the deliveries that take has yet to return.
func (c *bareConn) untaken() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.delivered) - c.taken
}

// take waits for the next n deliveries.
func (c *bareConn) take(n int) []transport.Delivery {
	c.t.Helper()
	harness.Eventually(c.t, strconv.Itoa(n)+" deliveries", func() bool {
		require.NoError(c.t, c.Err())
		return c.untaken() >= n
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken += n
	return slices.Clone(c.delivered[c.taken-n : c.taken])
}

func (c *bareConn) mustCommit(work transport.Work) {
	c.t.Helper()
	result := c.Commit(patient(c.t), work)
	require.Equal(c.t, transport.Committed, result.Outcome, result.Err)
}

// ack commits deliveries, in a transaction where the broker has one.
func (c *bareConn) ack(deliveries ...transport.Delivery) {
	c.t.Helper()
	c.mustCommit(transport.Work{Acks: tagsOf(deliveries...), Transacted: c.Broker().AtomicAck})
}

// startCommit returns a channel for the result of a commit that may block.
func (c *bareConn) startCommit(ctx context.Context, work transport.Work) <-chan transport.Result {
	result := make(chan transport.Result, 1)
	go func() { result <- c.Commit(ctx, work) }()
	return result
}

func tagsOf(deliveries ...transport.Delivery) (tags []transport.Tag) {
	for _, d := range deliveries {
		tags = append(tags, d.Tag)
	}
	return tags
}

func numberOf(t *testing.T, d transport.Delivery) int {
	n, err := strconv.Atoi(strings.TrimSpace(string(d.Message.Body.Data)))
	require.NoError(t, err)
	return n
}

// leftOn closes the connection, and returns what Java then finds on a queue.
func (c *bareConn) leftOn(tg harness.Target, queue string) []int {
	c.Close(patient(c.t), nil)
	tg.WaitConsumers(c.t, queue, 0)
	return sortedAudit(c.t, tg, queue)
}
