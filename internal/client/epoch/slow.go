package epoch

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A write that runs out of time while its store is answering would only do so again (rule 13). So the next ones are
// smaller, and grow again for as long as they are quick.

const (
	// shrinkBy divides the size of a write that was too slow. Each such write wastes a whole timeout, so the step is large.
	shrinkBy = 8
	// quickShare of that timeout is what a write may take for the next to be twice as large.
	quickShare = 4
)

// writeLimit bounds the messages of one write. The zero value has no bound.
type writeLimit struct {
	// messages follows from the time that writes take, and fits from what a sink can hold in one commit.
	messages, fits int
	quick          time.Duration
	// began is when the latest write did.
	began time.Time
}

func (w *writeLimit) most() int {
	return min(cmp.Or(w.messages, math.MaxInt), cmp.Or(w.fits, math.MaxInt))
}

func (w *writeLimit) admits(messages int) bool { return messages <= w.most() }

// observe learns from a write that has succeeded.
func (w *writeLimit) observe(messages int, now time.Time) {
	if w.messages > 0 && now.Sub(w.began) < w.quick {
		w.messages = max(w.messages, 2*messages)
	}
}

// TooSlow records that the write ran out of time. It is in doubt, which the claims of the next writes will settle.
func (l *Ledger[D, S]) TooSlow(now time.Time) {
	l.writeLimit.messages, l.writeLimit.quick = max(1, messagesOf(l.writing...)/shrinkBy), now.Sub(l.writeLimit.began)/quickShare
	l.Oversized()
}

// Fit bounds the next writes to what a sink can hold in one commit, given as a multiple of the write that is under way.
func (l *Ledger[D, S]) Fit(multiple float64) {
	l.writeLimit.fits = max(1, int(min(multiple*float64(messagesOf(l.writing...)), math.MaxInt32)))
}

// Oversized ends a write that is larger than the limit now allows, and has its attempts written in smaller ones.
func (l *Ledger[D, S]) Oversized() {
	if l.merging() {
		l.isolate() // Otherwise no part of the write could be left out.
	} else {
		l.withdraw(l.endWrite(), func(*Attempt[D, S]) bool { return false })
	}
}

func messagesOf[D, S any](attempts ...*Attempt[D, S]) (messages int) {
	for _, a := range attempts {
		messages += len(a.Epoch.Items)
	}
	return messages
}

// rerunToFit has an acked attempt run again in pieces that each fit in a write.
func (l *Ledger[D, S]) rerunToFit(a *Attempt[D, S]) {
	l.acked = remove(l.acked, a)
	a.become(discarded)
	l.discardSends(a)
	for _, p := range l.piecesOf(a.Epoch, l.writeLimit.most()) {
		l.rerun(p)
	}
}

// fitToWrite gives as much of a fresh epoch as one write may hold, and makes the rest the next to go.
// A pulled epoch has been limited already, and must not leave a rest that a stop could strand.
func (l *Ledger[D, S]) fitToWrite(e *Epoch[D]) *Epoch[D] {
	if n := l.writeLimit.most(); !l.writeLimit.admits(len(e.Items)) && !l.terms.Together {
		l.ready = slices.Insert(l.ready, 0, &Epoch[D]{Number: e.Number, Items: slices.Clone(e.Items[n:])})
		e.Items = slices.Clone(e.Items[:n])
	}
	return e
}
