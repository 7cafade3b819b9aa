package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// Blame names some items of an attempt that have failed together, while the pipeline went on with the others (rule 5).
type Blame struct {
	Items []int // These are places in the epoch, in rising order. No two blames of an attempt share one.
	Cause failure.Error
	// Own is set if the one item has failed in a processor, so that no other attempt can have caused that.
	Own bool
}

// Failed is an epoch that has just failed, and what becomes of it.
type Failed[D any] struct {
	Epoch *Epoch[D]
	Fate  Fate
}

// Exclude takes the items that are to blame out of an attempt, just before its answer, which then stands for the others
// alone. It drops the sends that were made from those items, which isTheirs tells.
func (l *Ledger[D, S]) Exclude(a *Attempt[D, S], blames []Blame, isTheirs func(S) bool, now time.Time) (all []Failed[D]) {
	if a.state != running || len(blames) == 0 {
		return nil
	}
	whole, rest := a.Epoch, unblamed(len(a.Epoch.Items), blames)
	l.count(a, -1)
	for _, blame := range blames {
		e, last := whole, blame.Items[len(blame.Items)-1] // If all of it has failed together, it keeps its history.
		if len(blame.Items) < len(whole.Items) {
			e = whole.piece(pick(whole.Items, blame.Items))
		}
		e.overtakable = true
		all = append(all, Failed[D]{e, l.failEpoch(e, verdict[D, S]{
			attempt: a, position: a.pass.from + int64(last) + 1, cause: blame.Cause,
			own: blame.Own, amid: e != whole, followed: len(rest) > 0 && rest[len(rest)-1] > last,
		}, now)})
	}

	if all[0].Epoch != whole {
		l.acquit(whole)
	}
	if len(rest) == 0 {
		l.running, a.pass.to = remove(l.running, a), l.tick()
		a.become(nacked)
		l.discardSends(a)
		return all
	}
	a.Epoch, a.position = whole.piece(pick(whole.Items, rest)), a.pass.from+int64(rest[len(rest)-1])+1
	a.Epoch.rung = whole.rung
	l.count(a, +1)
	if l.merging() && slices.ContainsFunc(a.Sends, isTheirs) {
		a.become(void) // Such a send may hold the data of other messages too.
		l.discardSends(a)
	}
	a.Sends = slices.DeleteFunc(a.Sends, isTheirs)
	return all
}

// unblamed gives the places of the items that no blame names.
func unblamed(items int, blames []Blame) (places []int) {
	blamed := make([]bool, items)
	for _, blame := range blames {
		for _, i := range blame.Items {
			blamed[i] = true
		}
	}
	for i := range blamed {
		if !blamed[i] {
			places = append(places, i)
		}
	}
	return places
}

func pick[T any](all []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}
