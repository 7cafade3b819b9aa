package epoch

import (
	"cmp"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// BeginCommit returns the attempts that the next commit is to settle, in order of arrival.
// It returns none while a commit is in flight, so that acks in the meantime share the next
// (rule 2). The caller ends the commit with Committed, Refused, Conflicted, Isolate or Disconnect.
func (l *Ledger[D, S]) BeginCommit() []*Attempt[D, S] {
	if len(l.committing) > 0 || len(l.acked) == 0 {
		return nil
	}
	if i := l.solo(); i >= 0 {
		l.committing = []*Attempt[D, S]{l.acked[i]}
		l.acked = slices.Delete(l.acked, i, i+1)
	} else {
		l.committing, l.acked = l.committable()
	}
	slices.SortStableFunc(l.committing, func(a, b *Attempt[D, S]) int { return cmp.Compare(a.Epoch.Number, b.Epoch.Number) })
	for _, a := range l.committing {
		a.become(committing)
	}
	if len(l.committing) > 0 {
		l.window.wasExhausted, l.window.exhausted = l.window.exhausted, false
	}
	return l.committing
}

// Committed records that the broker confirmed the commit.
func (l *Ledger[D, S]) Committed(now time.Time) {
	l.confirm(l.committing, now)
	l.committing, l.together.refusals, l.together.sends = nil, 0, 0
}

func (l *Ledger[D, S]) confirm(attempts []*Attempt[D, S], now time.Time) {
	for _, a := range attempts {
		a.become(committed)
		l.dropSends(a)
		l.succeeded(a)
		l.settle(a.Epoch, now)
		if len(a.Epoch.Items) > 1 && a.Epoch.stage < largePiece {
			l.hunting = false
		}
	}
	if len(l.reruns)+len(l.retries) == 0 && !slices.ContainsFunc(l.running, func(a *Attempt[D, S]) bool { return a.Reason == Rerun }) {
		l.patience = firstPatience
	}
}

// settle makes room in the window for an epoch that has left the broker, and lets its followers go.
func (l *Ledger[D, S]) settle(e *Epoch[D], now time.Time) {
	l.window.free(e.amount())
	l.release(e, now)
	l.progressed = now
}

// Refused records that the commit settled nothing, because the broker would not take a send of the
// attempts in failures. Those fail as if they had been nacked, and the others wait for the next commit.
func (l *Ledger[D, S]) Refused(failures map[*Attempt[D, S]]failure.Error, now time.Time) map[*Attempt[D, S]]Fate {
	blamed := l.withdraw(func(a *Attempt[D, S]) bool { return failures[a].Err != nil })
	fates := make(map[*Attempt[D, S]]Fate, len(blamed))
	for _, a := range blamed {
		fates[a] = l.fail(a, failures[a], now)
	}
	return fates
}

// withdraw ends a commit that settled nothing. It discards the attempts that are at fault, and returns
// them. The others wait for the next commit.
func (l *Ledger[D, S]) withdraw(atFault func(*Attempt[D, S]) bool) (faulty []*Attempt[D, S]) {
	for _, a := range l.committing {
		if atFault(a) {
			a.become(discarded)
			faulty = append(faulty, a)
		} else {
			a.become(acked)
			l.acked = append(l.acked, a)
		}
	}
	l.committing, l.window.exhausted = nil, l.window.exhausted || l.window.wasExhausted
	return faulty
}
