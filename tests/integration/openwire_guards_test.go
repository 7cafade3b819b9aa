package integration

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// overOpenWire gives the shared Classic to a parallel test.
func overOpenWire(t *testing.T) harness.Target {
	t.Parallel()
	if !harness.OwnOpenWire.Wanted() {
		t.Skip("this run leaves OpenWire out")
	}
	return harness.Shared(t, harness.Classic).Over(harness.OwnOpenWire)
}

func dialOpenWireAs(t *testing.T, address, clientID string) *bareConn {
	conn, err := openwire.Dial(patient(t), transport.Options{Address: address, IdleTimeout: harness.Timeout, ClientID: clientID})
	require.NoError(t, err)
	t.Cleanup(func() { transport.CloseWithTimeout(context.Background(), conn, nil) })
	return &bareConn{Conn: conn, t: t}
}

// The broker's answer to a later command overtakes its complaint about half of the time, so there are many tries. With
// JMS_TEST_JAVA_OPTS=-Dclassic.commitsAroundRefusals=true, a complaint that we missed would also lose a message.
func TestOverOpenWireNoCommitOvertakesARefusal(t *testing.T) {
	tg := overOpenWire(t)
	for client, tries := range map[string]int{"fenced.": 40, "no-advisories.": 2} {
		in, out, c := filledQueue(t, tg, 1), tg.NewQueue(t), dialOpenWireAs(t, tg.Addr(), client+harness.Name(t))
		c.subscribe(queueSource(in), 1)
		acks := tagsOf(c.take(1)...)
		sends := slices.Concat(numbersTo(out, 1), numbersTo("denied."+out, 2), numbersTo(out, 3), numbersTo("denied."+out, 4))
		for range tries {
			result := c.Commit(patient(t), transport.Work{Sends: sends, Acks: acks, Transacted: true})
			require.Equal(t, transport.Refused, result.Outcome, result.Err)
			require.Len(t, result.Refusals, 2)
			require.Equal(t, []int{1, 3}, []int{result.Refusals[0].Index, result.Refusals[1].Index})
		}
		require.Equal(t, 1, tg.Queue(t, in).Depth)

		// The rollbacks have cost the delivery nothing, and have not made the broker take a later send for a repeat.
		c.mustCommit(transport.Work{Sends: []*message.Message{sends[0], sends[2]}, Acks: acks, Transacted: true})
		assert.Empty(t, c.leftOn(tg, in))
		assert.Equal(t, []int{1, 3}, tg.Java(t).Audit(out))
	}
}

func TestOverOpenWireAnAckCoversNothingThatItDoesNotName(t *testing.T) {
	tg := overOpenWire(t)
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	messages := numbersTo(queue, harness.Numbers(9)...)
	messages[2] = textTo(queue, "2"+strings.Repeat(" ", 3000))
	c.mustCommit(transport.Work{Sends: messages, Transacted: true})
	c.subscribe(queueSource(queue), 8)
	got := c.take(9)
	require.Error(t, got[2].Unreadable)

	// Message 2 is set aside, and message 5 is still in the pipeline.
	c.ack(got[7], got[0], got[1], got[3], got[4], got[6])
	assert.Equal(t, []int{2, 5, 8}, c.leftOn(tg, queue))
}

func TestOverOpenWireNothingCommitsForAConsumerThatTheBrokerHasClosed(t *testing.T) {
	tg := overOpenWire(t)
	for name, work := range map[string]transport.Work{
		"sends and acks":  {Transacted: true, Sends: numbersTo("", 7, 8)},
		"doubtful sends":  {Transacted: true, Sends: numbersTo("", 7, 8), Doubtful: true},
		"only acks":       {Transacted: true},
		"no transactions": {},
	} {
		in, out, c := "unannounced."+harness.Name(t), tg.NewQueue(t), dialBare(t, tg)
		c.mustCommit(transport.Work{Sends: numbersTo(in, 0, 1), Transacted: true})
		c.subscribe(queueSource(in), 2)
		work.Acks = tagsOf(c.take(2)...)
		want := transport.InDoubt
		for _, m := range work.Sends {
			m.To.Name, want = out, transport.RolledBack
		}
		tg.CloseConsumers(t, in)

		result := c.Commit(patient(t), work)
		assert.Equal(t, want, result.Outcome, name)
		assert.ErrorContains(t, result.Err, "the broker has closed the consumer", name)
		assert.Equal(t, []int{0, 1}, c.leftOn(tg, in), name)
		assert.Zero(t, tg.Queue(t, out).Depth, name)
	}
}

// The second close comes between the challenge and the commit, which is the one case in which a joined send repeats.
func TestOverOpenWireACommitForAClosedDurableSubscriptionIsNeverConfirmed(t *testing.T) {
	tg := overOpenWire(t)
	for _, want := range []transport.Outcome{transport.RolledBack, transport.InDoubt} {
		name, out, proxy := "unannounced."+harness.Name(t), tg.NewQueue(t), tg.Proxy(t)
		source := queueSource(name)
		source.Destination.Kind, source.Subscription = message.Topic, transport.Subscription{Name: "s", Durable: true}
		c := dialOpenWireAs(t, proxy.Addr(), name)
		c.subscribe(source, 1)
		published := textTo(name, "0")
		published.To = source.Destination
		c.mustCommit(transport.Work{Sends: []*message.Message{published}, Transacted: true})
		work := transport.Work{Sends: numbersTo(out, 0), Acks: tagsOf(c.take(1)...), Transacted: true}

		mark, reached, closed := tg.Protocol.Marks().Send, make(chan struct{}), make(chan struct{})
		if want == transport.InDoubt {
			mark = tg.Protocol.Marks().Commit
		}
		proxy.Hook(func(chunk harness.Chunk) harness.Verdict {
			if chunk.Direction == harness.ToBroker && mark.In(chunk.Data) {
				close(reached)
				<-closed
			}
			return harness.Pass
		})
		result := c.startCommit(patient(t), work)
		<-reached
		tg.CloseConsumers(t, source.Destination.String())
		close(closed)
		assert.Equal(t, want, (<-result).Outcome)
		if want == transport.RolledBack {
			assert.Zero(t, tg.Queue(t, out).Depth)
		}
	}
}

func TestOverOpenWireAClosedConsumerNoLongerVouchesForItsDeliveries(t *testing.T) {
	tg := overOpenWire(t)
	queue, c := "unannounced."+harness.Name(t), dialBare(t, tg)
	witness, source := c.Conn.(transport.Witness), queueSource(queue)
	require.NoError(t, witness.Unbroken(patient(t)))
	source.Consumers = 2
	c.mustCommit(transport.Work{Sends: numbersTo(queue, 0), Transacted: true})
	c.subscribe(source, 1)
	c.take(1)
	require.NoError(t, witness.Unbroken(patient(t)), "with one consumer that has had nothing")
	tg.CloseConsumers(t, queue)
	require.NoError(t, c.Ping(patient(t)))
	assert.ErrorContains(t, witness.Unbroken(patient(t)), "the broker has closed the consumer")
	assert.Error(t, c.Err())
}

// The deleted queue's messages are gone from the consumer, which lives on, so only the ack fails.
func TestOverOpenWireNoSendCommitsAroundAnAckThatFailed(t *testing.T) {
	tg := overOpenWire(t)
	for _, client := range []string{"fenced.", "no-advisories."} {
		in, out, c := filledQueue(t, tg, 1), tg.NewQueue(t), dialOpenWireAs(t, tg.Addr(), client+harness.Name(t))
		c.subscribe(queueSource(in), 1)
		work := transport.Work{Sends: numbersTo(out, 0, 1), Acks: tagsOf(c.take(1)...), Transacted: true}
		tg.DeleteQueue(t, in)
		result := c.Commit(patient(t), work)
		assert.Equal(t, transport.RolledBack, result.Outcome)
		assert.ErrorContains(t, result.Err, "the broker refused an ack")
		assert.Zero(t, tg.Queue(t, out).Depth)
	}
}

func TestOverOpenWireTheNoticeOfAClosedConsumerEndsTheConnection(t *testing.T) {
	tg := overOpenWire(t)
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	c.subscribe(queueSource(queue), 1)
	tg.CloseConsumers(t, queue)
	harness.Eventually(t, "the end of the connection", func() bool { return c.Err() != nil })
	assert.ErrorContains(t, c.Err(), "the broker has closed the consumer")
}
