package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestOverOpenWireACleanStopCountsOnlyWhatThePipelineHasSeen(t *testing.T) {
	tg := overOpenWire(t)
	queue, c := filledQueue(t, tg, 5), dialBare(t, tg)
	c.subscribe(queueSource(queue), 5)
	got := c.take(5)
	c.ack(got[0])
	c.Close(patient(t), []transport.Held{{Tag: got[1].Tag, Seen: true}, {Tag: got[2].Tag, Seen: true}, {Tag: got[3].Tag}})

	var counts []int
	for _, m := range tg.Java(t).Receive(queue, 4) {
		counts = append(counts, m.DeliveryCount)
	}
	assert.Equal(t, []int{2, 2, 1, 1}, counts)
}

func TestOverOpenWireACleanStopMarksWhatWasSeenOfEveryQueue(t *testing.T) {
	tg := overOpenWire(t)
	a, b, c := filledQueue(t, tg, 1), filledQueue(t, tg, 1), dialBare(t, tg)
	c.subscribe(queueSource(a+","+b), 2)
	got := c.take(2)
	c.Close(patient(t), []transport.Held{{Tag: got[0].Tag, Seen: true}, {Tag: got[1].Tag, Seen: true}})
	assert.True(t, tg.Java(t).ReceiveOne(a).Redelivered)
	assert.True(t, tg.Java(t).ReceiveOne(b).Redelivered)
}

// A consumer of several queues starts with a little credit, so its messages wait with us until they are allowed.
func TestOverOpenWireAMessageThatExpiresAfterItsDispatchGoesBackToTheBroker(t *testing.T) {
	tg := overOpenWire(t)
	prefix, c := harness.Name(t), dialBare(t, tg)
	queue := prefix + ".a"
	c.subscribe(queueSource(prefix+".*"), 0)
	messages := numbersTo(queue, 0, 1)
	messages[0].Expiration = time.Now().Add(3 * time.Second).UnixMilli()
	c.mustCommit(transport.Work{Sends: messages, Transacted: true})
	harness.Eventually(t, "the expiry", func() bool { return time.Now().UnixMilli() > messages[0].Expiration })

	c.allowMore(1)
	d := c.take(1)[0]
	require.Equal(t, 1, numberOf(t, d))
	c.ack(d)
	tg.WaitDepth(t, queue, 0)
	harness.Eventually(t, "the dead letter", func() bool { return tg.GivenUp(t, queue) == 1 })
}

func TestOverOpenWireAWindowOfJavasDefaultSizeIsExactDespiteAPolicy(t *testing.T) {
	tg := overOpenWire(t)
	const window = 1000
	queue, c := "prefetch-0."+harness.Name(t), dialBare(t, tg)
	c.mustCommit(transport.Work{Sends: numbersTo(queue, harness.Numbers(window+3)...), Transacted: true})
	c.subscribe(queueSource(queue), window)
	held := c.take(window)
	for i := range 2 {
		require.NoError(t, c.probe())
		require.Equal(t, window, tg.Queue(t, queue).Delivering)
		c.allowMore(i) // The second time, the room of the ack is allowed ahead of it.
		c.ack(held[i])
		c.allowMore(1 - i)
		c.take(1)
	}
	c.Close(patient(t), nil)
	tg.DeleteQueue(t, queue)
}

// The broker dispatches one page of 200 messages each time that a queue is woken.
func TestOverOpenWireABacklogFillsAWideWindowWithNoAck(t *testing.T) {
	tg := overOpenWire(t)
	const n = 2500
	queue := tidyQueue(t, tg.Broker)
	dialBare(t, tg).mustCommit(transport.Work{Sends: numbersTo(queue, harness.Numbers(n)...), Transacted: true})
	for _, name := range []string{queue, queue + "," + queue + ".other"} {
		c, source := dialBare(t, tg), queueSource(name)
		source.Window.Messages = n
		c.subscribe(source, n)
		c.take(n)
		c.Close(patient(t), nil)
	}
}

// The first queue fills the consumer, and a commit of its messages wakes no other.
func TestOverOpenWireNoQueueOfAWildcardIsLeftAsleep(t *testing.T) {
	tg := overOpenWire(t)
	prefix, c := harness.Name(t), dialBare(t, tg)
	c.mustCommit(transport.Work{Sends: numbersTo(prefix+".a", 0, 1, 2, 3), Transacted: true})
	c.subscribe(queueSource(prefix+".*"), 4)
	held := c.take(4)
	c.mustCommit(transport.Work{Sends: numbersTo(prefix+".b", 4), Transacted: true})
	require.NoError(t, c.probe())
	c.ack(held...)
	require.NoError(t, c.Ping(patient(t)))

	c.allowMore(1)
	// The broker's own sweep would wake the queue within half a minute.
	assert.True(t, harness.Poll(15*time.Second, func() bool { return c.untaken() == 1 }))
	assert.False(t, tg.Queue(t, prefix+".*").Exists)
}

func TestOverOpenWireMessagesThatOutgrowTheirCreditAreTurnedAwayInOrder(t *testing.T) {
	tg := overOpenWire(t)
	const n, size = 30, 20_000
	queue, c := filledQueue(t, tg, 1), dialBare(t, tg)
	source := queueSource(queue)
	source.Window.Bytes, source.MaxMessageBytes, source.PrefetchChange = 5*size, 2*size, &transport.PrefetchChange{}
	source.DispatchAll = true
	c.subscribe(source, n)
	large := numbersTo(queue, harness.Numbers(n)[1:]...)
	for _, m := range large {
		m.Body.Data = append(m.Body.Data, strings.Repeat(" ", size)...)
	}
	c.mustCommit(transport.Work{Sends: large, Transacted: true})
	tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Delivering == n })
	require.NoError(t, c.probe())
	require.False(t, transport.PrefetchChangeOf(c.Conn).Due, "while messages wait")

	c.allowed.Bytes = 2 * n * size
	c.allowMore(0)
	require.NoError(t, c.probe())
	require.True(t, transport.PrefetchChangeOf(c.Conn).Due)
	got := c.take(c.untaken())
	require.Less(t, len(got), n/2)
	for i, d := range got {
		require.Equal(t, i, numberOf(t, d))
	}
	c.ack(got...)
	c.Close(patient(t), nil)
	rest := tg.Java(t).Receive(queue, n-len(got))
	assert.False(t, slices.ContainsFunc(rest, func(m harness.Message) bool { return m.Redelivered }))
}

func TestOverOpenWireAMessageTooLargeToHoldStillShowsItsProperties(t *testing.T) {
	tg := overOpenWire(t)
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	large := textTo(queue, strings.Repeat("x", 3<<20))
	large.Properties = message.Map{{Key: "region", Value: "north"}}
	c.mustCommit(transport.Work{Sends: []*message.Message{large, textTo(queue, "1")}, Transacted: true})
	c.subscribe(queueSource(queue), 1)
	got := c.take(2)
	assert.ErrorContains(t, got[0].Unreadable, "max_message_bytes")
	assert.Equal(t, large.Properties, got[0].Message.Properties)
	assert.Equal(t, 1, numberOf(t, got[1]))
}

func TestOverOpenWireABlobIsSetAsideAndACompressedBodyIsWhole(t *testing.T) {
	tg := overOpenWire(t)
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	tg.Java(t).Send(queue, harness.Message{Body: harness.BlobBody, Text: "file:/kept/elsewhere"})
	cases := bodyCases()
	names := []string{"text", "bytes", "map", "stream", "object", "null text", "empty bytes"}
	var messages []harness.Message
	for _, name := range names {
		messages = append(messages, cases[name].java)
	}
	tg.Java(t).Send(queue, messages...)
	tg.Java(t).Compressing().Send(queue, append(messages, cases["large text"].java)...)

	c.subscribe(queueSource(queue), 100)
	assert.ErrorContains(t, c.take(1)[0].Unreadable, "BlobMessage")
	plain, compressed := c.take(len(names)), c.take(len(names))
	for i, name := range names {
		require.NoError(t, compressed[i].Unreadable, name)
		assert.Equal(t, plain[i].Message.Body, compressed[i].Message.Body, name)
	}
	assert.ErrorContains(t, c.take(1)[0].Unreadable, "max_message_bytes")
}
