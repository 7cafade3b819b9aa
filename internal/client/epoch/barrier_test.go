package epoch

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

func TestPiecesAndADeadLetterCommitAsOne(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 3}, MaxAttempts: 1, Mixing: Separate}, roomy, `
		together
		pull a             -> 1
		pull b c           -> 2
		pull               -> 0
		next               -> a b c
		nack a permanent   -> apart
		wait 100ms
		next               -> a
		next               -> b
		next               -> c
		stage c C
		ack c
		joint              ->
		nack b             -> dead
		joint              ->
		pull               -> 0
		stage a A
		ack a
		joint              -> a A c C b max_attempts
		pull               -> 0
		committed
		moved
		pull               -> 3
	`)
}

func TestAnAttemptAtTheBarrierRunsAgainIfASendThatMayHoldItsDataIsLost(t *testing.T) {
	play(t, pairs, roomy, `
		together
		pull a           -> 1
		pull b           -> 1
		next             -> a b
		stage a A
		nack a permanent -> apart
		wait 100ms
		next             -> a
		next             -> in 10s
		wait 10s
		next             -> b
		stage a AB
		ack a
		ack b
		joint            -> a AB b
		full
		wait 100ms
		joint            -> a AB b
		refused a        -> retried
		next             -> b
	`)
}

func TestAPulledEpochSealsOnALullWhateverItsPeriod(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 10, Period: time.Hour}}, roomy, `
		together
		pull a   -> 1
		next     -> in 1s
		wait 1s
		next     -> a
		pull     -> 0
	`)
}

func TestAnEpochFitsTheTransactionAndHalvesIfItDidNot(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 50}}, roomy, `
		together 20 30 24
		pull a          -> 1
		pull            -> 11
		wait 1s
		next            -> a
		stage a 1 2 3
		ack a
		joint           -> a 1 2 3
		committed
		pull b c d e f g -> 6
		toolarge
		together 20 30 24
		pull b          -> 1
		pull            -> 0
	`)
}

func TestAWitnessShowsThatAnOutageErrorIsPoison(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1, Mixing: Separate, OutageGrace: time.Minute}, roomy, `
		together
		pull a         -> 1
		next           -> a
		nack a outage  -> parked
		pull           -> 0
		wait 1m
		pull b         -> 1
		next           -> a
		next           -> b
		nack a outage  -> parked
		wait 1s
		next           -> a
		ack b
		joint          ->
		nack a outage  -> parked
		pull c         -> 1
		next           -> c
		ack c
		joint          ->
		wait 1s
		next           -> a
		nack a outage  -> dead
		joint          -> b c a max_attempts
	`)
}

func TestAMessagePastMaxDeliveriesIsNeverRunThoughItHasAlsoUsedUpItsAttempts(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1, MaxDeliveries: 2}, roomy, `
		together
		pull a*2!  -> 1
		joint      -> a*2! max_deliveries
		unmoved
		wait 1s
		next       ->
		joint      -> a*2! max_deliveries
	`)
}

// sessionWorld is a world whose broker commits all that has been received, or nothing. Its sends go to a sink or to the broker.
type sessionWorld struct {
	*sinkWorld
	sinks bool
	// asked is what is left of the pull that is under way.
	asked   int64
	pulling bool
}

func (w *sessionWorld) inFlight() bool { return len(w.committing)+len(w.moving) > 0 }

func (w *sessionWorld) beginPull(t *historytest.T) {
	asked := w.BeginPull(w.now).Messages
	if asked == 0 {
		return
	}
	require.False(t, w.inFlight() || w.pulling, "a pull overlaps a commit, or another pull")
	if limit := w.terms.Transaction.Receives; limit > 0 {
		require.LessOrEqual(t, len(w.unsettled)+int(asked), limit, "asked for more than a transaction may receive")
	}
	w.asked, w.pulling = asked, true
}

func (w *sessionWorld) deliver(t *historytest.T) {
	w.beginPull(t)
	for n := t.Int("deliveries", 0, 6); n > 0 && w.asked > 0; n, w.asked = n-1, w.asked-1 {
		item := w.drawItem(t)
		switch rare := t.Int("rare", 0, 15); {
		case rare == 7 && w.config.MaxAttempts > 0:
			item.Unreadable = errRejected
		case rare == 8:
			item.Record = &Record{Failures: t.Int("failures", 1, 2), Last: failure.Error{Err: errRejected}}
		}
		w.unsettled[item.Delivery] = item
		w.Deliver(item, w.now)
	}
	if t.Int("goesOn", 0, 3) < 3 {
		w.endPull(t)
	}
}

func (w *sessionWorld) endPull(*historytest.T) {
	w.asked, w.pulling = 0, false
	w.Pulled()
}

// begin plays the committer up to its call of the broker.
func (w *sessionWorld) begin(t *historytest.T, trouble bool) {
	if w.inFlight() {
		return
	}
	for range len(w.acked) + 1 {
		if w.sinks {
			w.write(t, trouble)
		} else {
			w.BeginWrite(w.now)
			w.endWriting(false)
		}
	}
	if w.beginCommits(t); !w.inFlight() {
		return
	}
	require.False(t, w.pulling, "a commit overlaps a pull")
	named := len(w.moving)
	for _, a := range w.committing {
		named += len(a.Epoch.Items)
	}
	require.Len(t, w.unsettled, named, "the commit would consume deliveries that it does not name")
}

func (w *sessionWorld) commit(t *historytest.T, trouble bool) {
	if w.begin(t, trouble); !w.inFlight() {
		return
	}
	switch c := (Commit[int, *send]{Attempts: w.committing, Letters: w.moving}); {
	case refuses(t, trouble, "full"):
		w.Refused(c, nil, nil, w.now)
	case refuses(t, trouble, "broker"):
		if i := t.Int("blamed", 0, len(w.committing)+len(w.moving)-1); i < len(w.committing) {
			w.refuseSends(t, c, w.committing[i], failure.Error{Err: errRejected})
		} else {
			w.Refused(c, nil, map[*DeadLetter[int]]bool{w.moving[i-len(w.committing)]: true}, w.now)
		}
	case w.sinks:
		w.ackWritten(t, w.committing)
		w.Committed(Commit[int, *send]{Attempts: w.committing}, w.now)
		w.confirmMove(t)
	default:
		w.confirm(t)
		w.confirmMove(t)
	}
	w.committing, w.moving = nil, nil
}

func TestRandomHistoriesCommitAllThatWasPulledOrNothing(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		w := &sessionWorld{
			sinkWorld: &sinkWorld{world: newWorld(t), ids: t.Int("ids", 2, 60), claimed: map[int]bool{}, capacity: t.Int("capacity", 0, 4)},
			sinks:     t.Bool("sinks"),
		}
		w.pulled = true
		w.pacer.size = t.Int("pace", 1, 8)
		w.Connect(Terms{Window: w.limit, Together: true, Transaction: provider.TransactionLimit{Receives: t.Int("receives", 0, 8)}})
		actions := w.actions()
		for _, action := range []string{"refuse", "beginMove", "move", "refuseMove"} {
			delete(actions, action)
		}
		actions["deliver"], actions["endPull"] = w.deliver, w.endPull
		actions["begin"] = func(t *historytest.T) { w.begin(t, true) }
		actions["commit"] = func(t *historytest.T) { w.commit(t, true) }
		actions["disconnect"] = func(t *historytest.T) {
			before := w.connection
			if w.disconnect(t); w.connection != before {
				w.endPull(t)
			}
		}
		actions["next"] = func(t *historytest.T) {
			if !w.pulling { // One goroutine does both.
				w.next(t)
			}
			fresh := slices.DeleteFunc(slices.Clone(w.running), func(p *pass) bool { return p.connection != w.connection || p.Reason != First })
			require.LessOrEqual(t, len(fresh), 1, "two epochs are in flight")
		}
		w.live(t, actions, func(t *historytest.T) {
			w.endPull(t)
			w.commit(t, false)
		})
	})
}
