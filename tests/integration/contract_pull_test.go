package integration

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/jvm"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests hold the vendors' clients to the contract, as transport.Puller changes it. Each connection starts a JVM, so
// a test makes several points on one.

// pulledConn is a bareConn that must ask for its deliveries.
type pulledConn struct {
	*bareConn
	p harness.Provider
}

func dialPulled(t *testing.T, p harness.Provider, adjust ...func(*transport.Options)) pulledConn {
	options := transport.Options{Java: p.JVM(t), IdleTimeout: harness.Timeout}
	for _, f := range adjust {
		f(&options)
	}
	conn, err := jvm.Dial(patient(t), options)
	require.NoError(t, err)
	t.Cleanup(func() { transport.CloseWithTimeout(context.Background(), conn, nil) })
	return pulledConn{&bareConn{Conn: conn, t: t}, p}
}

// dialOnBacklog subscribes to a new queue that holds the numbers 0 to n-1.
func dialOnBacklog(t *testing.T, p harness.Provider, n int, adjust ...func(*transport.Options)) (c pulledConn, queue string) {
	c, queue = dialPulled(t, p, adjust...), harness.Name(t)
	c.mustCommit(transport.Work{Sends: numbersTo(queue, harness.Numbers(n)...), Transacted: true})
	c.subscribe(queueSource(queue), 0)
	return c, queue
}

func (c pulledConn) pullOnce(ctx context.Context, limit message.Amount, wait time.Duration) int {
	c.t.Helper()
	n, err := c.Conn.(transport.Puller).Pull(ctx, limit, wait)
	require.NoError(c.t, err)
	return n
}

// pull asks until it has the next n deliveries.
func (c pulledConn) pull(n int) []transport.Delivery {
	c.t.Helper()
	harness.Eventually(c.t, "deliveries", func() bool {
		c.pullOnce(patient(c.t), message.Amount{Messages: int64(n - c.untaken()), Bytes: 64 << 20}, time.Second)
		return c.untaken() >= n
	})
	return c.take(n)
}

// left closes the connection, and returns what Java then finds on a queue.
func (c pulledConn) left(queue string) []int {
	c.Close(patient(c.t), nil)
	c.p.WaitConsumers(c.t, queue, 0)
	return slices.Sorted(slices.Values(c.p.Java(c.t).Audit(queue)))
}

func joinedWork(held []transport.Delivery, sends ...*message.Message) transport.Work {
	return transport.Work{Sends: sends, Acks: tagsOf(held...), Transacted: true}
}

func TestContractAPullerDeliversWhatIsAskedAndCommitsItTogether(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		c, in := dialOnBacklog(t, p, 8)
		out, beside := harness.Name(t), harness.Name(t)
		assert.Equal(t, map[harness.ProviderName]string{
			harness.OpenMQProvider: "openmq", harness.Classic5Provider: "classic", harness.ArtemisCore: "artemis", harness.ArtemisQpid: "qpid_jms",
		}[p.Name], c.Broker().Provider.Name)
		assert.Equal(t, p.Name != harness.Classic5Provider, c.Broker().Topics.Shared)

		c.allowMore(8)
		require.NoError(t, c.Ping(patient(t)))
		require.Zero(t, c.untaken(), "nothing comes unasked")
		held := c.pull(2)
		require.Equal(t, 1, c.pullOnce(patient(t), message.Amount{Messages: 5, Bytes: 1}, harness.Timeout), "the first fills the bytes")
		held = append(held, c.take(1)...)
		for i, d := range held {
			assert.Equal(t, i, numberOf(t, d))
		}

		// A commit with no acks settles no delivery, and a message that cannot be built costs nothing.
		c.mustCommit(transport.Work{Sends: numbersTo(beside, 1), Transacted: true})
		invalid := textTo(out, "9")
		invalid.Properties = message.Map{{Key: "n", Value: message.Opaque{1}}}
		result := c.Commit(patient(t), joinedWork(held, textTo(out, "9"), invalid))
		require.Equal(t, transport.Refused, result.Outcome, result.Err)
		assert.Equal(t, 1, result.Refusals[0].Index)
		result = c.Commit(patient(t), transport.Work{Sends: []*message.Message{invalid, textTo(beside, "2")}, WantIDs: true})
		require.Equal(t, transport.Refused, result.Outcome, result.Err)
		others := p.Java(t).Receive(beside, 2)
		assert.Equal(t, []string{"", others[1].MessageID}, result.IDs)
		assert.Equal(t, 8, p.Queue(t, in).Depth)
		if c.Broker().DropsDuplicates {
			once := textTo(beside, "3")
			once.Properties = message.Map{{Key: "_AMQ_DUPL_ID", Value: beside}}
			c.mustCommit(transport.Work{Sends: []*message.Message{once, once}})
			assert.Equal(t, []int{3}, p.Java(t).Audit(beside))
		}

		c.mustCommit(joinedWork(held, numbersTo(out, 7, 8)...))
		// One that leaves a delivery out would settle it all the same, and so must not happen.
		result = c.Commit(patient(t), joinedWork(c.pull(2)[:1], numbersTo(out, 9)...))
		assert.Equal(t, transport.RolledBack, result.Outcome)
		assert.Error(t, c.Err())
		assert.Equal(t, transport.RolledBack, c.Commit(patient(t), transport.Work{Sends: numbersTo(out, 9)}).Outcome)
		assert.Equal(t, []int{3, 4, 5, 6, 7}, c.left(in))
		assert.Equal(t, []int{7, 8}, p.Java(t).Audit(out))
	})
}

func TestContractAPullerDoesNotCommitAnUnansweredAck(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		proxy := p.Proxy(t)
		c, in := dialOnBacklog(t, p.At(proxy.Addr()), 2)
		c.ack(c.pull(1)...)
		held := c.pull(1)
		proxy.Hook(func(chunk harness.Chunk) harness.Verdict {
			if chunk.Direction == harness.ToBroker {
				return harness.CutBefore
			}
			return harness.Pass
		})
		assert.Contains(t, []transport.Outcome{transport.InDoubt, transport.RolledBack}, c.Commit(patient(t), joinedWork(held)).Outcome)
		assert.Error(t, c.Err())
		assert.Error(t, c.Ping(patient(t)))
		assert.Equal(t, []int{1}, c.left(in))
	})
}

func TestContractAPullerRepliesToATemporaryQueue(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		requests, requester, responder := harness.Name(t), dialPulled(t, p), dialPulled(t, p)
		replies := queueSource("")
		var err error
		replies.Destination, err = requester.TempQueue(patient(t))
		require.NoError(t, err)
		requester.subscribe(replies, 0)

		// A pull that waits holds up neither a send nor a ping, and ends with its context.
		waiting, stop := context.WithCancel(t.Context())
		pulled := make(chan int, 1)
		go func() {
			n, _ := requester.Conn.(transport.Puller).Pull(waiting, message.Amount{Messages: 1, Bytes: 1}, time.Hour)
			pulled <- n
		}()
		request := textTo(requests, "0")
		request.ReplyTo = replies.Destination
		requester.mustCommit(transport.Work{Sends: []*message.Message{request, request}})
		require.NoError(t, requester.Ping(patient(t)))
		stop()
		assert.Zero(t, <-pulled)

		responder.subscribe(queueSource(requests), 0)
		held := responder.pull(1)
		reply := textTo("", "1")
		reply.To = held[0].Message.ReplyTo
		require.Equal(t, replies.Destination, reply.To)
		responder.mustCommit(joinedWork(held, reply))
		responder.mustCommit(transport.Work{Sends: []*message.Message{reply}}) // This has only the name to go by.
		requester.ack(requester.pull(2)...)

		// A requester that has gone costs the responder no rollback.
		held = responder.pull(1)
		requester.Close(patient(t), nil)
		assert.ErrorIs(t, requester.Err(), transport.ErrClosed)
		harness.Eventually(t, "the queue to go", func() bool { return !p.Queue(t, reply.To.Name).Exists })
		responder.Commit(patient(t), transport.Work{Sends: []*message.Message{reply}})
		result := responder.Commit(patient(t), joinedWork(held, reply))
		if result.Outcome != transport.Committed {
			require.Equal(t, transport.Refused, result.Outcome, result.Err)
			assert.True(t, result.Refusals[0].NotFound, result.Err)
			responder.ack(held...)
		}
		if p.Name != harness.ArtemisQpid { // Artemis makes one for any responder on Qpid JMS.
			assert.False(t, p.Queue(t, reply.To.Name).Durable, "the reply has made a lasting queue")
		}
	})
}

func TestContractAPullerForwardsWhatItCannotRead(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		java, in, dead, c := p.Java(t), harness.Name(t), harness.Name(t), dialPulled(t, p)
		sent := []harness.Message{
			harness.Text(strings.Repeat("x", 300_000)),
			{Body: harness.BytesBody, Bytes: []byte(strings.Repeat("y", 300_000))},
			{Body: harness.MapBody, Map: map[string]harness.Value{"z": harness.String(strings.Repeat("z", 3000))}},
			{Body: harness.StreamBody, Stream: []harness.Value{harness.String(strings.Repeat("s", 3000)), harness.Int(1)}},
			{Body: harness.ObjectBody, Text: strings.Repeat("o", 300_000)},
		}
		java.Send(in, sent...)
		c.subscribe(queueSource(in), 0)
		held := c.pull(len(sent))
		var letters []*message.Message
		for _, d := range held {
			require.ErrorContains(t, d.Unreadable, "max_message_bytes")
			// Each goes twice, with a property that most clients refuse.
			for copyNumber := range 2 {
				letter := *d.Message
				letter.To, letter.DeadLetter = message.Destination{Name: dead}, true
				letter.Properties = message.Map{{Key: "copy", Value: int32(copyNumber)}, {Key: "content-type", Value: "t"}}
				letters = append(letters, &letter)
			}
		}
		result := c.Commit(patient(t), transport.Work{Sends: letters[:1], Transacted: true})
		require.ErrorIs(t, result.Err, message.ErrKept, "only the commit that acks it")
		c.mustCommit(joinedWork(held, letters...))

		for i, got := range java.Receive(dead, len(letters)) {
			want := sent[i/2]
			assert.Equal(t, want.Body, got.Body)
			assert.True(t, want.Text == got.Text && (want.Bytes == nil || slices.Equal(want.Bytes, got.Bytes)), "%s of %d bytes", want.Body, len(got.Bytes))
			assert.True(t, assert.ObjectsAreEqual(want.Map, got.Map) && slices.Equal(want.Stream, got.Stream), want.Body)
			assert.Equal(t, harness.Int(int32(i%2)), got.Properties["copy"])
			assert.Equal(t, "t", got.Properties["content-type"].Text+got.Properties["content_type"].Text)
		}
		assert.Empty(t, c.left(in))
	})
}

// onFillableProviders gives each test a broker whose queues it may fill. Classic can fill only all of its queues at once.
func onFillableProviders(t *testing.T, test func(*testing.T, harness.Provider), names ...harness.ProviderName) {
	t.Parallel()
	for _, name := range names {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			if name == harness.Classic5Provider {
				test(t, harness.PrivateProvider(t, name))
			} else {
				test(t, harness.SharedProvider(t, name))
			}
		})
	}
}

// fillable gives a queue, a function that fills it, and one that empties it.
func fillable(t *testing.T, p harness.Provider, overflow harness.Overflow) (queue string, fill, makeRoom func()) {
	queue, java := harness.Name(t), p.Java(t)
	if p.Kind != harness.Artemis {
		return queue, func() {
				java.SendSeries(queue, harness.Series{From: 1000, Count: 3, Size: 50_000})
				p.Fill(t, queue, overflow)
			}, func() {
				p.MakeRoom(t, queue)
			}
	}
	queue, filler := "full-"+string(overflow)+"."+queue, dialBare(t, p.Over(harness.AMQP))
	padded := slices.Repeat([]*message.Message{textTo(queue, "1000"+strings.Repeat(" ", 50_000))}, 3)
	return queue, func() {
			filler.Commit(patient(t), transport.Work{Sends: padded}) // The last may be refused.
		}, func() {
			java.Receive(queue, p.Queue(t, queue).Depth)
		}
}

func TestContractAFullQueueCostsAPullersInputOneAttemptAtMost(t *testing.T) {
	onFillableProviders(t, func(t *testing.T, p harness.Provider) {
		out, fill, makeRoom := fillable(t, p, harness.Fail)
		c, in := dialOnBacklog(t, p, 3)
		c.mustCommit(joinedWork(c.pull(1), numbersTo(out, 0)...))
		fill()

		// Nothing has given cause for a rehearsal, so this refusal comes too late.
		large := []*message.Message{textTo(out, "1"+strings.Repeat(" ", 40_000)), textTo(out, "2"+strings.Repeat(" ", 40_000))}
		result := c.Commit(patient(t), joinedWork(c.pull(2), large...))
		require.Equal(t, transport.RolledBack, result.Outcome, result.Err)
		require.NotEmpty(t, result.Refusals, result.Err)
		assert.True(t, result.Refusals[0].Full, result.Err)
		c.Close(patient(t), nil)

		c = dialPulled(t, p)
		c.subscribe(queueSource(in), 0)
		held := c.pull(2)
		assert.EqualValues(t, 1, held[0].Message.Redeliveries)
		tries := append(slices.Repeat([]transport.Work{joinedWork(held, large...)}, 12), joinedWork(nil, large...))
		if p.Name == harness.ArtemisQpid {
			tries = tries[:1] // Artemis gives a link that has met a full address no more credit, so further sends wait.
		}
		for _, work := range tries {
			result = c.Commit(patient(t), work)
			require.Equal(t, transport.Refused, result.Outcome, result.Err)
			require.True(t, result.Refusals[0].Full, result.Err)
		}
		makeRoom()
		harness.Eventually(t, "room", func() bool { return c.Commit(patient(t), joinedWork(held, large...)).Outcome != transport.Refused })
		require.NoError(t, c.Err())
		assert.Empty(t, c.left(in))
		assert.Equal(t, []int{1, 2}, slices.DeleteFunc(p.Java(t).Audit(out), func(n int) bool { return n == 0 || n >= 1000 }))
	}, harness.AllProviders()...)
}

func TestContractASendThatWaitsForRoomIsNoHungClient(t *testing.T) {
	onFillableProviders(t, func(t *testing.T, p harness.Provider) {
		out, fill, makeRoom := fillable(t, p, harness.Block)
		proxy := p.Proxy(t)
		c, in := dialOnBacklog(t, p.At(proxy.Addr()), 1, func(o *transport.Options) { o.IdleTimeout = 4 * time.Second })
		fill()
		large := slices.Repeat([]*message.Message{textTo(out, "1"+strings.Repeat(" ", 40_000))}, 2)
		work := joinedWork(c.pull(1), large...)
		// The first two connections are the input's and the rehearsal's. A third asks whether the broker is well.
		looked := func() bool { return proxy.Connections() >= 3 && proxy.Open() == 2 }
		if c.Broker().Provider.Java.KeepsReading {
			// Here the first connection asks, by opening a session and closing it. It is silent otherwise.
			var requests atomic.Int32
			proxy.Hook(func(chunk harness.Chunk) harness.Verdict {
				if chunk.Conn == 1 && chunk.Direction == harness.ToBroker {
					requests.Add(1)
				}
				return harness.Pass
			})
			looked = func() bool { return requests.Load() >= 2 }
		}
		blocked := c.startCommit(patient(t), work)
		harness.Eventually(t, "a look at the broker", func() bool { return len(blocked) > 0 || looked() })
		if len(blocked) > 0 {
			require.Fail(t, "the send has not waited", "%v", (<-blocked).Err)
		}
		makeRoom()
		result := <-blocked
		require.Equal(t, transport.Committed, result.Outcome, result.Err)
		assert.Empty(t, c.left(in))
	}, harness.OpenMQProvider, harness.Classic5Provider, harness.ArtemisCore) // Over AMQP, Artemis gives credit for these sends ahead.
}

func TestContractAPullerAcksNothingWithADeniedSend(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		if p.Kind != harness.Artemis {
			t.Skip("only Artemis is set up to deny a destination")
		}
		c, in := dialOnBacklog(t, p, 1)
		out := harness.Name(t)
		sends := append(numbersTo(out, 7), textTo("denied."+out, "8"))
		for _, work := range []transport.Work{{Sends: sends, Transacted: true}, joinedWork(c.pull(1), sends...)} {
			result := c.Commit(patient(t), work)
			require.Equal(t, 1, len(result.Refusals), result.Err)
			assert.Equal(t, 1, result.Refusals[0].Index)
		}
		assert.Equal(t, []int{0}, c.left(in))
		assert.Empty(t, p.Java(t).Audit(out))
	}, harness.ArtemisCore, harness.ArtemisQpid)
}

// Left to itself, Classic's client would do both of these silently.
func TestContractAPullerNeitherBlanksABlobNorGivesUpOnAMessage(t *testing.T) {
	t.Parallel()
	p, in, dead := harness.SharedProvider(t, harness.Classic5Provider), harness.Name(t), harness.Name(t)
	p.Java(t).Send(in, harness.Message{Body: harness.BlobBody, Text: "file:///kept/elsewhere"})
	for redeliveries := range 9 {
		c := dialPulled(t, p)
		c.subscribe(queueSource(in), 0)
		held := c.pull(1)
		require.EqualValues(t, redeliveries, held[0].Message.Redeliveries)
		require.ErrorContains(t, held[0].Unreadable, "BlobMessage")
		if redeliveries == 8 {
			letter := *held[0].Message
			letter.To = message.Destination{Name: dead}
			c.mustCommit(joinedWork(held, &letter))
		}
		c.Close(patient(t), nil)
	}
	c := dialPulled(t, p)
	c.subscribe(queueSource(dead), 0)
	assert.ErrorContains(t, c.pull(1)[0].Unreadable, "BlobMessage")
}

func TestContractATransactionPastTheLimitSaysSo(t *testing.T) {
	t.Parallel()
	p := harness.SharedProvider(t, harness.OpenMQProvider)
	c, in := dialOnBacklog(t, p, 201)
	limit, out := c.Broker().Transaction, harness.Name(t)
	tooMany := numbersTo(out, harness.Numbers(limit.Sends+1)...)
	result := c.Commit(patient(t), joinedWork(nil, tooMany...))
	assert.Equal(t, transport.Refused, result.Outcome)
	assert.ErrorIs(t, result.Err, transport.ErrTransactionTooLarge)

	c.mustCommit(joinedWork(c.pull(limit.Receives), tooMany[1:]...))
	var err error
	for err == nil && c.untaken() <= limit.Receives {
		_, err = c.Conn.(transport.Puller).Pull(patient(t), message.Amount{Messages: 1000, Bytes: 64 << 20}, time.Second)
	}
	if err == nil {
		err = c.Commit(patient(t), joinedWork(c.take(limit.Receives+1))).Err
	}
	assert.ErrorIs(t, err, transport.ErrTransactionTooLarge)
	assert.ErrorIs(t, c.Err(), transport.ErrTransactionTooLarge)
	assert.Len(t, c.left(in), 101)
}
