package integration

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The tests named TestContract hold every transport to the comments of package transport.

// withAndWithout gives the values of Work.Transacted that a capability allows.
func withAndWithout(able bool) []bool {
	if able {
		return []bool{false, true}
	}
	return []bool{false}
}

func TestContractACommitSendsAndSettlesOnlyWhatItNames(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		for _, transacted := range withAndWithout(dialBare(t, tg).Broker().AtomicAck) {
			in, out, c := filledQueue(t, tg, 5), tg.NewQueue(t), dialBare(t, tg)
			c.subscribe(queueSource(in), 5)
			got := c.take(5)
			c.mustCommit(transport.Work{Sends: numbersTo(out, 7, 8), Acks: tagsOf(got[3], got[1]), Transacted: transacted})
			assert.Equal(t, []int{0, 2, 4}, c.leftOn(tg, in))
			assert.Equal(t, []int{7, 8}, tg.Java(t).Audit(out))
		}
	})
}

func TestContractARefusedSendAcksNothing(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		for _, transacted := range withAndWithout(dialBare(t, tg).Broker().AtomicAck) {
			in, out, c := filledQueue(t, tg, 1), tg.NewQueue(t), dialBare(t, tg)
			c.subscribe(queueSource(in), 1)
			sends := append(numbersTo(out, 7), textTo("denied."+out, "8"))
			result := c.Commit(patient(t), transport.Work{Sends: sends, Acks: tagsOf(c.take(1)...), Transacted: transacted})

			require.Equal(t, transport.Refused, result.Outcome, result.Err)
			last := result.Refusals[len(result.Refusals)-1]
			assert.Equal(t, transport.Refusal{Index: 1, Destination: sends[1].To, Reason: last.Reason, Full: tg.Is(harness.Artemis, harness.STOMP)}, last)
			assert.Equal(t, []int{0}, c.leftOn(tg, in))
			if transacted {
				assert.Empty(t, tg.Java(t).Audit(out))
			} else if len(result.Refusals) == 1 {
				assert.Equal(t, []int{7}, tg.Java(t).Audit(out))
			}
		}
	}, harness.Artemis, harness.Classic)
}

func TestContractAnUnansweredAckIsNotCommitted(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		for _, transacted := range withAndWithout(dialBare(t, tg).Broker().AtomicAck) {
			if !transacted && tg.Is(harness.Artemis, harness.AMQP) {
				continue // it never answers such an ack
			}
			in, proxy := filledQueue(t, tg, 2), tg.Proxy(t)
			c := dialBareAt(t, tg, proxy.Addr())
			c.subscribe(queueSource(in), 2)
			got := c.take(2)
			c.ack(got[0]) // which leaves nothing to set up for the next
			proxy.Hook(func(chunk harness.Chunk) harness.Verdict {
				if chunk.Direction == harness.ToBroker {
					return harness.CutBefore
				}
				return harness.Pass
			})
			result := c.Commit(patient(t), transport.Work{Acks: tagsOf(got[1]), Transacted: transacted})
			assert.Contains(t, []transport.Outcome{transport.InDoubt, transport.RolledBack}, result.Outcome)
			assert.Error(t, c.Err())
			assert.Equal(t, []int{1}, c.leftOn(tg, in))
		}
	})
}

// Classic applies a session's transactional acks to whichever of its transactions ends next.
func TestContractOverlappingCommitsKeepTheirOwnAcks(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		const n, workers = 200, 8
		in, out, c := filledQueue(t, tg, n), tg.NewQueue(t), dialBare(t, tg)
		transacted, missing := c.Broker().AtomicAck, "denied."+out
		if tg.Kind == harness.Qpid {
			missing = "strict." + out
		}
		c.subscribe(queueSource(in), n)
		got, ctx := c.take(n), patient(t)

		// Every fourth commit is refused, where that leaves the connection open, and so rolls back.
		var committed, refused []int
		work := make([]transport.Work, n)
		for i := range work {
			number, to := numberOf(t, got[i]), out
			if i%4 == 3 && transacted {
				refused, to = append(refused, number), missing
			} else {
				committed = append(committed, number)
			}
			work[i] = transport.Work{Sends: numbersTo(to, number), Acks: tagsOf(got[i]), Transacted: transacted}
		}
		var running sync.WaitGroup
		for first := range workers {
			running.Go(func() {
				for i := first; i < n; i += workers {
					want := transport.Committed
					if work[i].Sends[0].To.Name == missing {
						want = transport.Refused
					}
					result := c.Commit(ctx, work[i])
					assert.Equal(t, want, result.Outcome, result.Err)
				}
			})
		}
		running.Wait()
		assert.ElementsMatch(t, refused, c.leftOn(tg, in))
		assert.ElementsMatch(t, committed, tg.Java(t).Audit(out))
	})
}

// Only a protocol with credit can wait for one queue while it goes on with another.
func TestContractASendThatWaitsForRoomHoldsUpNoOtherCommit(t *testing.T) {
	onEveryTransportWithCredit(t, func(t *testing.T, tg harness.Target) {
		c := dialBare(t, tg)
		in, out, full := filledQueue(t, tg, 3), tg.NewQueue(t), "full-block."+harness.Name(t)
		filling := slices.Repeat([]*message.Message{textTo(full, "0"+strings.Repeat(" ", 50_000))}, 3)
		dialBare(t, tg).mustCommit(transport.Work{Sends: filling})
		c.subscribe(queueSource(in), 3)
		got := c.take(3)

		blocked := c.startCommit(patient(t), transport.Work{Sends: numbersTo(full, 1), Acks: tagsOf(got[0]), Transacted: true})
		c.ack(got[1])
		c.mustCommit(transport.Work{Sends: numbersTo(out, 2), Acks: tagsOf(got[2]), Transacted: true})
		tg.WaitDepth(t, in, 1)
		require.Empty(t, blocked)

		tg.Java(t).Receive(full, len(filling))
		result := <-blocked
		require.Equal(t, transport.Committed, result.Outcome, result.Err)
		assert.Empty(t, c.leftOn(tg, in))
	}, harness.Artemis)
}

// RabbitMQ gives no reason for a refusal. Nor does Artemis over STOMP, where any refusal may mean a full queue.
func TestContractARefusalSaysWhenTheQueueIsFull(t *testing.T) {
	t.Parallel()
	for _, kind := range []harness.Kind{harness.Artemis, harness.Classic, harness.Qpid} {
		t.Run(string(kind), func(t *testing.T) {
			harness.Private(t, kind).EachProtocol(t, func(t *testing.T, tg harness.Target) {
				for _, transacted := range withAndWithout(true) {
					// Artemis gives no credit to a link that is opened on a full address, so its sends would wait.
					queue, c := tg.NewQueue(t), dialBare(t, tg)
					work := transport.Work{Sends: numbersTo(queue, 0, 1, 2), Transacted: transacted}
					c.mustCommit(work)
					tg.Fill(t, queue, harness.Fail)
					result := c.Commit(patient(t), work)
					tg.MakeRoom(t, queue)
					require.Equal(t, transport.Refused, result.Outcome, result.Err)
					assert.True(t, result.Refusals[0].Full, result.Err)
				}
			})
		})
	}
}

func TestContractAClosedConnectionCommitsNothing(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, tg harness.Target) {
		queue, c := tg.NewQueue(t), dialBare(t, tg)
		require.NoError(t, c.Err())
		c.Close(patient(t), nil)
		c.Close(patient(t), nil)
		<-c.Done()
		assert.ErrorIs(t, c.Err(), transport.ErrClosed)
		assert.Equal(t, transport.RolledBack, c.Commit(patient(t), transport.Work{Sends: numbersTo(queue, 0)}).Outcome)
		assert.Zero(t, tg.Queue(t, queue).Depth)
	})
}
