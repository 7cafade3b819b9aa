package consumer_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// nothingMore is how a drain ends that has had all that a fake has, since no fake can confirm that.
const nothingMore = "has neither counters nor a browser"

var errRejected = errors.New("rejected")

func TestARepeatedAckIsHarmless(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t)
		f.deliver(1)
		a := next(t, c)
		a.Finish(nil)
		a.Finish(nil)
		assert.Equal(t, []transport.Tag{1}, (<-f.commits).Acks)
		f.answers <- transport.CommittedResult()
		require.NoError(t, a.Wait(t.Context()))

		a.Finish(nil)
		a.Finish(context.Canceled)
		c.Close(t.Context())
		assert.Empty(t, f.commits)
		assert.Empty(t, f.held)
	})
}

func TestReceivingGoesOnDuringACommitThatIsNeverAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t)
		f.deliver(1)
		next(t, c).Finish(nil)
		<-f.commits
		f.deliver(2, 3)
		next(t, c)
		next(t, c) // Benthos has read this one ahead, and its pipeline has not taken it.

		c.Close(t.Context())
		assert.Equal(t, map[transport.Outcome]int{transport.InDoubt: 1, transport.RolledBack: 2}, f.outcomes)
		assert.Equal(t, 1, f.warned("in doubt"))
		assert.Equal(t, 1, f.warned("Stopping abandons 1 messages"))
		assert.Contains(t, f.held, transport.Held{Tag: 2, Seen: true})
		assert.Contains(t, f.held, transport.Held{Tag: 3})
	})
}

func TestADrainHandsOutWhatArrivesDuringItsProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, draining)
		time.AfterFunc(time.Minute, func() { f.deliver(1) })
		assert.Len(t, next(t, c).Epoch().Items, 1)
	})
}

func TestAFrozenBrokerIsNotAnEmptyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, draining)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		go func() { f.probes <- struct{}{} }() // it freezes after one answer
		_, err := c.Next(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		close(f.probes)
		_, err = c.Next(t.Context())
		assert.ErrorContains(t, err, nothingMore)
	})
}

func TestARefusedSendIsRetriedAndLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t)
		f.deliver(1)
		first, second := &message.Message{Type: "first"}, &message.Message{Type: "second"}
		a := next(t, c)
		require.NoError(t, a.Stage(engine.Send{Message: first}))
		a.Finish(nil)
		assert.ErrorContains(t, a.Joinable(), "already been acknowledged")
		<-f.commits
		f.answers <- transport.RefusedResult(transport.Refusals{{Reason: errRejected}})

		a = next(t, c)
		require.NoError(t, a.Stage(engine.Send{Message: second}))
		a.Finish(nil)
		assert.Equal(t, transport.Work{Sends: []*message.Message{second}, Acks: []transport.Tag{1}, Transacted: true, Doubtful: true}, <-f.commits)
		f.answers <- transport.CommittedResult()
	})
}

func TestADeadLetterThatWaitsHoldsUpNoOtherCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, deadLettering)
		f.deliver(1, 2)
		next(t, c).Finish(errRejected)
		assert.Equal(t, deadQueue, (<-f.commits).Sends[0].To)

		a := next(t, c)
		a.Finish(nil)
		assert.Equal(t, []transport.Tag{2}, (<-f.commits).Acks)
		f.answers <- transport.CommittedResult()
		require.NoError(t, a.Wait(t.Context()))
		f.deadAnswers <- transport.CommittedResult()
	})
}

func TestWithNoTransactionDeadLettersMoveOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, deadLettering, func(config *setup) { config.Transactions = "none" })
		f.deliver(1, 2, 3)
		for range 3 {
			next(t, c).Finish(errRejected)
		}
		for range 3 {
			assert.Len(t, (<-f.commits).Sends, 1)
			f.deadAnswers <- transport.CommittedResult()
		}
	})
}

func TestASlowCheckHoldsUpNeitherDeliveriesNorCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checked := make(chan struct{}, 1)
		c, f := connected(t, func(config *setup) {
			config.Check = func(*engine.Delivery, bool) bool {
				<-checked
				return true
			}
		})
		checked <- struct{}{}
		f.deliver(1)
		a := next(t, c)
		f.deliver(2)
		go func() {
			time.Sleep(time.Second) // By now Next is in the check.
			f.deliver(3)
			a.Finish(nil)
			<-f.commits
			f.answers <- transport.CommittedResult()
			close(checked)
		}()
		assert.Equal(t, transport.Tag(2), consumer.TagOf(next(t, c).Epoch().Items[0].Delivery))
	})
}

func TestAnOutageIsLoggedOnceAndCostsARedeliveredMessageNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t)
		f.sink(transport.Burst{Deliveries: []transport.Delivery{
			{Tag: 1, Message: &message.Message{Redeliveries: 1}}, {Tag: 2, Message: &message.Message{}},
		}})
		for range 100 {
			next(t, c).Finish(failure.Error{Err: errRejected, Kind: failure.Outage})
		}
		c.Close(t.Context())
		assert.Equal(t, 1, f.warned("Outage began"))
		assert.Len(t, f.warnings, 1)
		assert.ElementsMatch(t, []transport.Held{{Tag: 1}, {Tag: 2, Seen: true}}, f.held)
	})
}

func TestAStallNamesTheMessagesThatKeepFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, f := connected(t, draining, func(config *setup) { config.WarnAfter = 25 })
		f.deliver(1)
		for range 30 {
			next(t, c).Finish(errRejected)
		}
		assert.Equal(t, 1, f.warned(`Retrying message "jms_key `))
		assert.Equal(t, 1, f.warned("set redelivery.dead_letter to move them aside"))
	})
}
