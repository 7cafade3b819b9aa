package epoch

import (
	"cmp"
	"math"
	"slices"
)

// Joined writes are applied in the order in which their messages arrived, whatever order the pipeline's threads finish
// in (rule 11). So an acked attempt waits for every earlier epoch. Only messages that have themselves failed are
// overtaken, or one poison message would stop the source. An epoch that fails as a whole therefore holds the others
// back until its search has found the culprit.

// place orders epochs by the arrival of their first messages. Messages that were blamed together may have others between
// them, which the last must not overtake, so they all take its place.
func (e *Epoch[D]) place() int64 {
	if e.overtakable {
		return e.Items[len(e.Items)-1].place
	}
	return e.Items[0].place
}

func sortByArrival[D, S any](attempts []*Attempt[D, S]) {
	slices.SortFunc(attempts, func(a, b *Attempt[D, S]) int { return cmp.Compare(a.Epoch.place(), b.Epoch.place()) })
}

// holdsBack reports whether later epochs must wait until an epoch has been written.
func (l *Ledger[D, S]) holdsBack(e *Epoch[D]) bool { return l.joined && !e.overtakable }

// firstUnacked is the place of the earliest epoch that holds others back and has yet to be acked.
func (l *Ledger[D, S]) firstUnacked() int64 {
	first := int64(math.MaxInt64)
	if !l.joined {
		return first
	}
	for _, epochs := range [...][]*Epoch[D]{l.ready, l.reruns, l.retries, l.outage.parked} {
		for _, e := range epochs {
			if l.holdsBack(e) {
				first = min(first, e.place())
			}
		}
	}
	for _, a := range l.running {
		if a.state != orphaned && l.holdsBack(a.Epoch) {
			first = min(first, a.Epoch.place())
		}
	}
	return first
}

// writable gives the acked attempts before some place that may be written now, in order. Where epochs merge, an attempt
// also waits for any send that may hold its data, and that this write would leave out (rule 12).
func (l *Ledger[D, S]) writable(before int64) []*Attempt[D, S] {
	var left span // It covers every staged send that is left out, and the time between them.
	for _, a := range l.running {
		left = left.union(a.staging)
	}
	// An attempt that waits leaves its own sends out too, so repeat until no more have to wait.
	free := slices.Clone(l.acked)
	for n := -1; n != len(free); {
		n = len(free)
		free = slices.DeleteFunc(free, func(a *Attempt[D, S]) bool {
			if a.Epoch.place() < before && (!l.merging() || a.alone || !a.pass.overlaps(left)) {
				return false
			}
			if left = left.union(a.staging); l.holdsBack(a.Epoch) {
				before = min(before, a.Epoch.place())
			}
			return true
		})
	}
	return free
}
