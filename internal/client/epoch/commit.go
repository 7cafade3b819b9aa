package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// Every delivery leaves the ledger by one path. An attempt that has been acked is first written, by the sink if there
// is one (write.go), and then committed at the source. A dead letter needs no write, and goes straight to a commit.

// Commit is what one commit at the source settles.
type Commit[D, S any] struct {
	Attempts []*Attempt[D, S] // They are in order of arrival.
	Letters  []*DeadLetter[D]
}

// Empty reports whether there is nothing to commit.
func (c Commit[D, S]) Empty() bool { return len(c.Attempts)+len(c.Letters) == 0 }

// BeginCommit returns a commit that is due. If none is, it may give a time at which to ask again. The caller ends the
// commit with Committed, Refused or Disconnect.
//
// One commit of attempts is in flight at a time, so those that are written meanwhile share the next (rule 2). One
// commit of up to maxLetters dead letters may run beside it, so that a full dead-letter queue holds up no good message.
func (l *Ledger[D, S]) BeginCommit(maxLetters int, now time.Time) (c Commit[D, S], wake time.Time) {
	switch {
	case l.terms.Together:
		if wake, shut := l.awaitBarrier(now); shut {
			return c, wake
		}
		l.weigh()
		c.Attempts, c.Letters, l.written, l.deadLetters = l.written, l.deadLetters, nil, nil
		l.committing, l.moving = c.Attempts, c.Letters
	case len(l.committing) == 0 && len(l.written) > 0:
		c.Attempts, l.committing, l.written = l.written, l.written, nil
		l.window.wasExhausted, l.window.exhausted = l.window.exhausted, false
	case len(l.moving) == 0:
		l.moving, wake = l.takeLetters(maxLetters, now)
		c.Letters = l.moving
	}
	sortByArrival(c.Attempts)
	for _, a := range c.Attempts {
		a.become(committing)
	}
	return c, wake
}

// Committed records that the source has confirmed a commit.
func (l *Ledger[D, S]) Committed(c Commit[D, S], now time.Time) {
	l.endCommit(c)
	l.barrier.refusals, l.barrier.sends = 0, 0
	for _, a := range c.Attempts {
		a.become(committed)
		l.dropSends(a)
		l.succeeded(a)
		l.settle(a.Epoch, now)
		if len(a.Epoch.Items) > 1 && a.Epoch.rung < largePiece {
			l.hunting = false
		}
	}
	for _, d := range c.Letters {
		l.settle(d.Epoch, now)
		if l.unproven(d.Epoch) && len(l.evidence.moved) < massFailure {
			l.evidence.moved = append(l.evidence.moved, d.Epoch.firstFailed)
		}
	}
	if l.window.held.Messages == 0 {
		l.endOutage() // All that waited has moved.
	}
	if len(l.reruns)+len(l.retries) == 0 && !slices.ContainsFunc(l.running, func(a *Attempt[D, S]) bool { return a.Reason == Rerun }) {
		l.patience = FirstPatience
	}
}

// endCommit makes way for the next commit of the same kind.
func (l *Ledger[D, S]) endCommit(c Commit[D, S]) {
	if len(c.Attempts) > 0 {
		l.committing = nil
	}
	if len(c.Letters) > 0 {
		l.moving = nil
	}
}

// settle makes room in the window for an epoch that has left the source, and lets its followers go.
func (l *Ledger[D, S]) settle(e *Epoch[D], now time.Time) {
	l.window.free(e.amount())
	l.advanceKeys(e, now)
	l.progressed = now
}

// Refused records that a commit settled nothing, because the source would not take the sends of some attempts, or some
// dead letters. Those attempts fail as if they had been nacked, and everything else waits for the next commit.
func (l *Ledger[D, S]) Refused(
	c Commit[D, S], failures map[*Attempt[D, S]]failure.Error, letters map[*DeadLetter[D]]bool, now time.Time,
) map[*Attempt[D, S]]Fate {
	l.endCommit(c)
	if l.terms.Together && len(failures)+len(letters) == 0 {
		l.foundFull(c, now)
		return nil
	}
	for _, d := range c.Letters {
		l.keepLetter(d, letters[d], now)
	}
	l.reprieve(now) // A mass failure may have begun during the commit.
	l.window.exhausted = l.window.exhausted || (len(c.Attempts) > 0 && l.window.wasExhausted)
	return l.failSome(c.Attempts, failures, now)
}

// failSome withdraws the attempts of a write or a commit, and fails those that are to blame.
func (l *Ledger[D, S]) failSome(attempts []*Attempt[D, S], failures map[*Attempt[D, S]]failure.Error, now time.Time) map[*Attempt[D, S]]Fate {
	fates := make(map[*Attempt[D, S]]Fate, len(failures))
	for _, a := range l.withdraw(attempts, func(a *Attempt[D, S]) bool { return failures[a].Err != nil }) {
		fates[a] = l.fail(a, failures[a], now)
	}
	return fates
}

// withdraw takes back the attempts of a write or a commit that had no effect. It discards those that are at fault, and
// returns them. The others wait for the next write.
func (l *Ledger[D, S]) withdraw(attempts []*Attempt[D, S], atFault func(*Attempt[D, S]) bool) (faulty []*Attempt[D, S]) {
	for _, a := range attempts {
		if atFault(a) {
			a.become(discarded)
			faulty = append(faulty, a)
		} else {
			a.become(acked)
			l.acked = append(l.acked, a)
		}
	}
	return faulty
}
