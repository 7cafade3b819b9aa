package epoch

import (
	"cmp"
	"slices"
	"time"
)

// BeginCommit returns the attempts that the next commit is to settle, in order of arrival.
// It returns none while a commit is in flight, so that acks in the meantime share the next
// (rules 2 and 5). The caller ends it with Committed, Refused or Disconnect.
func (l *Ledger[D, S]) BeginCommit() []*Attempt[D, S] {
	if len(l.committing) > 0 || len(l.acked) == 0 {
		return nil
	}
	var pending span // covers every staged send that this commit cannot include
	for _, a := range l.running {
		pending = pending.union(a.staged)
	}
	free, waiting := l.acked, []*Attempt[D, S](nil)
	for settled := false; !settled; {
		settled = true
		free = slices.DeleteFunc(free, func(a *Attempt[D, S]) bool {
			if !a.trip.overlaps(pending) {
				return false
			}
			waiting, pending, settled = append(waiting, a), pending.union(a.staged), false
			return true
		})
	}
	slices.SortStableFunc(free, func(a, b *Attempt[D, S]) int { return cmp.Compare(a.Epoch.Number, b.Epoch.Number) })
	l.committing, l.acked = free, waiting
	if len(free) > 0 {
		l.wasExhausted, l.exhausted = l.exhausted, false
	}
	return free
}

// Committed records that the broker confirmed the commit, which makes room in the window.
func (l *Ledger[D, S]) Committed(now time.Time) {
	for _, a := range l.committing {
		a.state, a.Sends = finished, nil
		l.window.free(a.Epoch.amount())
	}
	l.committing, l.progressed = nil, now
}

// Refused records that the commit settled nothing, because the broker would not take a send of the
// attempts in causes. Those fail as if nacked, and the others wait for the next commit.
// A message whose dead letter was refused stays, and is retried.
func (l *Ledger[D, S]) Refused(causes map[*Attempt[D, S]]error, now time.Time) map[*Attempt[D, S]]Fate {
	var blamed []*Attempt[D, S]
	for _, a := range l.committing {
		if causes[a] == nil {
			l.acked = append(l.acked, a)
		} else {
			blamed = append(blamed, a)
		}
	}
	l.committing, l.exhausted = nil, l.exhausted || l.wasExhausted

	fates := make(map[*Attempt[D, S]]Fate, len(blamed))
	for _, a := range blamed {
		a.state = finished
		if a.Failure == nil {
			fates[a] = l.fail(a, causes[a], now)
			continue
		}
		l.postpone(a.Epoch, now)
		fates[a] = Retried
	}
	return fates
}
