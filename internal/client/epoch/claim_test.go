package epoch

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
)

func separate(config Config) Config {
	config.Mixing = Separate
	return config
}

func TestAnEpochThatWasWrittenWholeIsMutedAndNotRunAgain(t *testing.T) {
	play(t, separate(pairs), roomy, `
		deliver a b
		next      -> a b
		stage a A
		ack a
		commit    -> a b A
		conflict a b
		next      ->
		commit    -> a b A muted
	`)
}

func TestAnEpochThatWasWrittenInPartRunsAgainInPieces(t *testing.T) {
	play(t, separate(Config{Policy: Policy{Count: 3}}), roomy, `
		deliver a b c
		next      -> a b c
		stage a A B C
		ack a
		commit    -> a b c A B C
		conflict b
		commit    ->
		next      -> a c
		next      -> b
		stage a A C
		stage b B
		ack a
		ack b
		commit    -> a c A C b B muted
	`)
}

func TestAnEpochStaysMutedWhenTheBrokerRefusesItsSend(t *testing.T) {
	play(t, separate(pairs), roomy, `
		deliver a b
		next      -> a b
		stage a A
		ack a
		commit    -> a b A
		written
		refused a permanent -> apart
		wait 1s
		next      -> a
		ack a
		commit    -> a muted
	`)
}

func TestAttemptsThatTheSinkRefusedTogetherCommitApart(t *testing.T) {
	play(t, separate(ones), roomy, `
		deliver a b
		next      -> a
		next      -> b
		stage a A
		stage b B
		ack a
		ack b
		commit    -> a A b B
		isolate
		commit    -> a A
		refused a -> retried
		commit    -> b B
	`)
}

func TestAnAttemptThatMayHaveBeenMergedCannotCommitApart(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b
		next      -> a
		next      -> b
		stage a AB
		ack a
		ack b
		commit    -> a AB b
		isolate
		commit    ->
		next      -> a
		next      -> in 10s
		wait 10s
		next      -> b
		stage b AB
		ack a
		commit    ->
	`)
}

func TestAMutedAttemptCannotSwallowTheDataOfAnother(t *testing.T) {
	play(t, ones, roomy, `
		deliver a
		next      -> a
		stage a A
		ack a
		commit    -> a A
		conflict a
		next      -> a
		deliver b
		next      -> in 10s
		wait 10s
		next      -> b
		stage a AB
		ack b
		ack a
		commit    ->
		next      -> a
		next      -> in 20s
	`)
}

// sinkWorld is a world whose sends are writes to a sink. Many deliveries share each id.
type sinkWorld struct {
	*world
	ids     int
	claimed map[int]bool
}

// confirmAcks has the broker answer the acks that are in flight behind the commits.
func (w *sinkWorld) confirmAcks(t *historytest.T) {
	w.ackWritten(t, w.settling)
	w.Settled(w.now)
}

func (w *sinkWorld) ackWritten(t *historytest.T, attempts []*attempt) {
	for _, a := range attempts {
		for _, item := range a.Epoch.Items {
			require.True(t, w.claimed[item.Delivery%w.ids], "acked a delivery that nobody has written")
		}
		w.settle(t, a.Epoch)
	}
}

func refuses(t *historytest.T, trouble bool, who string) bool {
	return trouble && t.Int(who, 0, 4) == 0
}

// write plays the sink's part of a commit, and returns the attempts if that is done.
func (w *sinkWorld) write(t *historytest.T, trouble bool) []*attempt {
	attempts := w.BeginCommit()
	writers := slices.DeleteFunc(slices.Clone(attempts), func(a *attempt) bool { return a.Epoch.Muted() })
	claims, conflict := w.claimsOf(writers)
	switch {
	case len(attempts) == 0:
		return nil
	case conflict:
		w.Conflicted(claims)
		return nil
	case len(writers) > 1 && refuses(t, trouble, "sink"):
		w.Isolate()
		return nil
	case len(writers) == 1 && refuses(t, trouble, "sink"):
		w.Refused(map[*attempt]failure.Error{writers[0]: drawFailure(t)}, w.now)
		return nil
	}
	for _, a := range writers {
		for _, p := range slices.Concat(a.Sends...) {
			p.sent++
		}
	}
	for _, a := range writers {
		require.Equal(t, w.passes[a].carriedBy, w.passes[a].sent, "claimed ahead of a write that carries its data")
		for _, item := range a.Epoch.Items {
			w.claimed[item.Delivery%w.ids] = true
		}
	}
	w.Written()
	return attempts
}

// commit plays the consumer's part. Where trouble is allowed, either participant may refuse.
func (w *sinkWorld) commit(t *historytest.T, trouble bool) {
	attempts := w.write(t, trouble)
	if len(attempts) == 0 {
		return
	}
	if refuses(t, trouble, "broker") {
		w.Refused(map[*attempt]failure.Error{attempts[0]: drawFailure(t)}, w.now)
		return
	}
	if trouble && t.Bool("overlaps") && w.BeginSettle() {
		return
	}
	w.ackWritten(t, attempts)
	w.Committed(w.now)
}

func (w *sinkWorld) claimsOf(writers []*attempt) (claims map[*attempt][]Claim, conflict bool) {
	claims, seen := map[*attempt][]Claim{}, map[int]bool{}
	for _, a := range writers {
		for _, item := range a.Epoch.Items {
			id, claim := item.Delivery%w.ids, Free
			if w.claimed[id] {
				claim = Taken
			} else if seen[id] {
				claim = Repeated
			}
			claims[a], seen[id], conflict = append(claims[a], claim), true, conflict || claim != Free
		}
	}
	return claims, conflict
}

func TestRandomHistoriesWithASinkLoseNothingAndEnd(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		w := &sinkWorld{world: newWorld(t), ids: t.Int("ids", 2, 60), claimed: map[int]bool{}}
		actions := w.actions()
		delete(actions, "begin")
		delete(actions, "refuse")
		actions["commit"] = func(t *historytest.T) { w.commit(t, true) }
		actions["confirmAcks"] = w.confirmAcks
		actions["replica"] = func(t *historytest.T) { w.claimed[t.Int("id", 0, w.ids-1)] = true }
		w.live(t, actions, func(t *historytest.T) {
			w.confirmAcks(t)
			for range len(w.acked) + 1 { // The committer goes straight on to the next commit.
				w.commit(t, false)
			}
		})
	})
}
