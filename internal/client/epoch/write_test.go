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
	// capacity, unless 0, is the most messages that the sink can write in its time.
	capacity int
	// knowsCapacity is set if the sink says so at once, and does not try.
	knowsCapacity bool
}

func newSinkWorld(t *historytest.T) *sinkWorld {
	w := &sinkWorld{world: newWorld(t), ids: t.Int("ids", 2, 60), claimed: map[int]bool{}, capacity: t.Int("capacity", 0, 4)}
	w.toSource, w.knowsCapacity = func(t *historytest.T) bool { return t.Int("toSource", 0, 3) == 3 }, w.ids%2 == 0
	return w
}

func (w *sinkWorld) ackWritten(t *historytest.T, attempts []*attempt) {
	for _, a := range attempts {
		for _, item := range a.Epoch.Items {
			require.True(t, w.claimed[item.Delivery%w.ids], "acked a delivery that nobody has written")
		}
		w.succeededWith(a.Epoch.Items)
		w.settle(t, a.Epoch)
	}
}

func refuses(t *historytest.T, trouble bool, who string) bool {
	return trouble && t.Int(who, 0, 4) == 0
}

// write ends the sink's write, and begins one first if none is under way. Where trouble is allowed, the sink may refuse.
func (w *sinkWorld) write(t *historytest.T, trouble bool) {
	w.BeginWrite(w.now)
	attempts := w.writing
	writers := slices.DeleteFunc(slices.Clone(attempts), func(a *attempt) bool { return a.Epoch.Muted() })
	claims, conflict := w.claimsOf(writers)
	switch {
	case len(attempts) == 0:
		return
	case conflict:
		w.Conflicted(claims)
		return
	case w.capacity > 0 && messagesOf(writers...) > w.capacity && w.knowsCapacity:
		w.Fit(float64(w.capacity) / float64(messagesOf(attempts...)))
		w.Oversized()
		return
	case w.capacity > 0 && messagesOf(writers...) > w.capacity:
		if trouble && t.Bool("takesEffect") {
			w.claim(t, writers)
		}
		w.TooSlow(w.now)
		return
	case len(writers) > 1 && refuses(t, trouble, "sink"):
		w.WriteRefused(nil, w.now)
		return
	case len(writers) == 1 && refuses(t, trouble, "sink"):
		a, cause := writers[0], drawFailure(t)
		w.noteFate(t, a.Epoch, cause, w.WriteRefused(map[*attempt]failure.Error{a: cause}, w.now)[a])
		return
	}
	w.claim(t, writers)
	w.endWriting(true)
}

// claim has a write take effect.
func (w *sinkWorld) claim(t *historytest.T, writers []*attempt) {
	w.perform(t, writers)
	for _, a := range writers {
		require.Equal(t, w.passes[a].carriedBy, w.passes[a].sent, "claimed ahead of a write that carries its data")
		w.checkSequence(t, a, func(d int) bool { return w.claimed[d%w.ids] })
		for _, item := range a.Epoch.Items {
			w.claimed[item.Delivery%w.ids] = true
		}
	}
}

// commit ends the source's commit, and begins one first if none is under way. Only sends can be refused.
func (w *sinkWorld) commit(t *historytest.T, trouble bool) {
	w.beginCommits(t)
	c := Commit[int, *send]{Attempts: w.committing}
	w.committing = nil
	if i := slices.IndexFunc(c.Attempts, func(a *attempt) bool { return a.sendsToSource > 0 }); i >= 0 && refuses(t, trouble, "broker") {
		require.Empty(t, w.writing, "a refusal could void an attempt that the sink is writing")
		w.refuseSends(t, c, c.Attempts[i], drawFailure(t))
		return
	}
	w.ackWritten(t, c.Attempts)
	w.Committed(c, w.now)
}

func (w *sinkWorld) claimsOf(writers []*attempt) (claims map[*attempt][]Claim, conflict bool) {
	claims, seen := map[*attempt][]Claim{}, map[int]bool{}
	for _, a := range writers {
		for _, item := range a.Epoch.Items {
			id, claim := item.Delivery%w.ids, Free
			if w.claimed[id] {
				claim = Taken
			} else if seen[id] {
				claim, w.overtakable[item.Delivery] = Repeated, true // It is written only if the first with its id fails.
			}
			claims[a], seen[id], conflict = append(claims[a], claim), true, conflict || claim != Free
		}
	}
	return claims, conflict
}

func TestRandomHistoriesWithASinkLoseNothingAndEnd(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		w := newSinkWorld(t)
		actions := w.actions()
		delete(actions, "refuse")
		actions["begin"] = func(*historytest.T) { w.BeginWrite(w.now) }
		actions["write"] = func(t *historytest.T) { w.write(t, true) }
		actions["commit"] = func(t *historytest.T) { w.commit(t, true) }
		actions["replica"] = func(t *historytest.T) { w.claimed[t.Int("id", 0, w.ids-1)] = true }
		w.live(t, actions, func(t *historytest.T) {
			for range len(w.acked) + 2 { // The engine goes straight on to the next write.
				w.write(t, false)
				w.commit(t, false)
			}
		})
	})
}

func TestAWriteWaitsForACommitWhoseSendsMayBeRefused(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b
		next      -> a
		next      -> b
		stage a AB
		ack a
		commit    -> a AB
		written
		ack b
		commit    ->
		refused a -> retried
		next      -> b
	`)
}

func TestAnAttemptThatRanAloneIsWrittenByItselfWhateverRanBeforeAndAfter(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b c
		fail a    -> retried
		next      -> b
		stage b B
		ack b
		wait 1s
		next      -> a
		stage a A
		ack a
		next      -> c
		stage c C
		ack c
		commit    -> a A b B c C
		isolate
		commit    -> a A
	`)
}
