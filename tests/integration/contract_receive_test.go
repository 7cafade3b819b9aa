package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestContractAProbeReturnsAfterWhatIsReady(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		queue, c := filledQueue(t, tg, 3), dialBare(t, tg)
		c.subscribe(queueSource(queue), 10)
		tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Delivering == 3 })
		require.NoError(t, c.probe())
		assert.Equal(t, 3, c.untaken())
	})
}

func TestContractTheWindowBoundsWhatIsUnacked(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		const n, window = 20, 4
		queue, c := filledQueue(t, tg, n), dialBare(t, tg)
		source := queueSource(queue)
		source.Window.Messages = window
		require.Equal(t, source.Window, transport.WindowFor(c.Conn, source))
		c.subscribe(source, window)
		first := c.take(1)
		require.NoError(t, c.probe())
		assert.Less(t, c.untaken(), window)

		c.ack(first...)
		for i := 1; i < n; i++ {
			c.allowMore(1)
			d := c.take(1)[0]
			require.Equal(t, i, numberOf(t, d))
			c.ack(d)
		}
	})
}

func TestContractEverySmallRiseOfAllowArrivesAndNoMore(t *testing.T) {
	onEveryTransportWithCredit(t, func(t *testing.T, tg harness.Target) {
		for _, consumers := range []int{1, 3} {
			c := dialBare(t, tg)
			queue := filledQueue(t, tg, 100)
			source := queueSource(queue)
			source.Consumers = consumers
			c.subscribe(source, consumers)
			held := c.take(consumers)
			for step, rise := range []int{1, 1, 2, 1, 8, 1, 1, 20, 1, 1, 3, 1} {
				if step%3 == 2 {
					c.ack(held...)
					held = nil
				}
				// The round trip gives the broker time to dispatch more than it should.
				c.mustCommit(transport.Work{Sends: numbersTo(queue, 0)})
				tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Delivering == len(held) })
				require.Zero(t, c.untaken())
				c.allowMore(rise)
				held = append(held, c.take(rise)...)
			}
		}
	})
}

func TestContractAnUnreadableMessageUsesUpNoAllowance(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		queue, c := tg.NewQueue(t), dialBare(t, tg)
		large := textTo(queue, "9"+strings.Repeat(" ", 3000))
		c.mustCommit(transport.Work{Sends: []*message.Message{large, large, large, textTo(queue, "0")}})
		c.subscribe(queueSource(queue), 1)
		got := c.take(4)
		for _, d := range got[:3] {
			assert.ErrorContains(t, d.Unreadable, "max_message_bytes")
		}
		require.NoError(t, got[3].Unreadable)
		c.ack(got[3])
		assert.Equal(t, []int{9, 9, 9}, c.leftOn(tg, queue))
	})
}

// A caller that narrows its window stops raising Allow until what it had allowed is used up.
func TestContractIdleConsumersKeepNoAllowanceFromABusyOne(t *testing.T) {
	onEveryTransportWithCredit(t, func(t *testing.T, tg harness.Target) {
		const n, consumers = 12, 3
		c := dialBare(t, tg)
		queue := tg.NewQueue(t)
		source := queueSource(queue)
		source.Consumers = consumers
		c.subscribe(source, n+consumers-1)
		group := numbersTo(queue, harness.Numbers(n)...)
		for _, m := range group {
			m.GroupID = "one"
		}
		c.mustCommit(transport.Work{Sends: group})
		c.take(n)
	}, harness.Artemis, harness.Classic)
}

func TestContractATemporaryQueueReceivesFromAnotherConnection(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		requests, requester, responder := tg.NewQueue(t), dialBare(t, tg), dialBare(t, tg)
		request, replies := textTo(requests, "0"), queueSource("")
		var err error
		replies.Destination, err = requester.TempQueue(patient(t))
		require.NoError(t, err)
		requester.subscribe(replies, 1)
		request.ReplyTo = replies.Destination
		requester.mustCommit(transport.Work{Sends: []*message.Message{request}})

		responder.subscribe(queueSource(requests), 1)
		reply := textTo("", "1")
		reply.To = responder.take(1)[0].Message.ReplyTo
		responder.mustCommit(transport.Work{Sends: []*message.Message{reply}})
		assert.Equal(t, 1, numberOf(t, requester.take(1)[0]))
	})
}

func TestContractAPingNeedsAnAnswerEvenWithAFullWindow(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		proxy := tg.Proxy(t)
		queue, c := filledQueue(t, tg, 2), dialBareAt(t, tg, proxy.Addr())
		c.subscribe(queueSource(queue), 2)
		held := c.take(2)
		require.NoError(t, c.Ping(patient(t)))
		c.ack(held[0])
		require.NoError(t, c.Ping(patient(t)))

		proxy.Hook(func(harness.Chunk) harness.Verdict { return harness.CutBefore })
		require.Error(t, c.Ping(patient(t)))
	})
}
