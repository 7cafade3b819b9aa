package epoch

import (
	"slices"
	"time"
)

const (
	// FirstPatience bounds each wait of one attempt for another. Such a wait keeps attempts from being
	// batched together, but an output that batches by count alone would never answer while we held back.
	FirstPatience = 10 * time.Second
	// maxPatience keeps the doubling of that bound from overflowing.
	maxPatience = 24 * time.Hour
)

// Next hands out an epoch, if one may go now. If none may, it says when to ask again, where the zero
// time means only after another event. The caller asks whenever the pipeline has room for a batch.
func (l *Ledger[D, S]) Next(now time.Time) (*Attempt[D, S], time.Time) {
	wake := earliest(l.widen(now), l.advanceLineup(now))
	// reached reports whether a time has come, and otherwise has the caller ask again then.
	reached := func(t time.Time) bool {
		if now.Before(t) {
			wake = earliest(wake, t)
			return false
		}
		return true
	}
	if l.crowdedBySends() || l.crowdedByParsing() || len(l.barrier.unreadable) > 0 || !reached(l.awaitExclusive(now)) {
		return nil, wake
	}

	// Reruns go first, or a poison message could void the same neighbours for ever.
	if len(l.reruns) > 0 {
		if !reached(l.awaitTurn(Rerun, now)) {
			return nil, wake
		}
		return l.start(shift(&l.reruns), Rerun, now), time.Time{}
	}
	sealAt, fresh := l.sealTime()
	fresh = len(l.ready) > 0 || (fresh && reached(sealAt))
	// A probe goes before the retries, of which one may always be due in a slow pipeline.
	if len(l.outage.parked) > 0 && reached(l.probeTime(now)) {
		return l.startProbe(fresh, now), time.Time{}
	}
	if len(l.retries) > 0 && reached(l.retries[0].due) {
		reason := l.reasonToRetry(l.retries[0])
		if reached(l.awaitTurn(reason, now)) {
			return l.start(l.takeRetry(), reason, now), time.Time{}
		}
		// Fresh epochs would keep the pipeline from ever being empty. But a last chance that is still there
		// is overdue, and its output may be waiting for them to fill a batch.
		if l.runsAlone(reason) && !slices.ContainsFunc(l.running, (*Attempt[D, S]).isLastChance) {
			return nil, wake
		}
	}

	if fresh && !l.outage.holdsFreshEpochs() {
		return l.start(l.takeFresh(), First, now), time.Time{}
	}
	return nil, wake
}

// runsAlone reports whether an attempt must have the pipeline to itself (rule 5). An output that
// batches fails a good message along with a poison one, so a last chance must. Where a failure also
// voids the attempts beside it, every repeat must, or nothing would bound how often one is voided.
func (l *Ledger[D, S]) runsAlone(reason Reason) bool {
	if reason == LastChance {
		return l.config.Mixing != Separate
	}
	return l.merging() && (reason == Retry || reason == Rerun)
}

// awaitTurn says until when a repeat must wait for the attempts that are in the pipeline.
func (l *Ledger[D, S]) awaitTurn(reason Reason, now time.Time) time.Time {
	switch {
	case reason == LastChance && l.runsAlone(reason) && slices.ContainsFunc(l.running, (*Attempt[D, S]).isLastChance):
		return l.await(now, (*Attempt[D, S]).isLastChance).Add(l.patience) // Fresh epochs get the first turn.
	case l.runsAlone(reason):
		return l.await(now, func(*Attempt[D, S]) bool { return true })
	case reason == Retry && l.config.Mixing != Separate:
		// The pieces of an epoch go one at a time, or the output would batch them together again.
		return l.await(now, func(a *Attempt[D, S]) bool { return a.Reason == Retry })
	}
	return time.Time{}
}

// awaitExclusive says until when nothing at all may be handed out: while an attempt runs alone, or while
// one that cannot commit could still stage a send, and so void whatever runs beside it.
func (l *Ledger[D, S]) awaitExclusive(now time.Time) time.Time {
	if l.config.Mixing == Separate {
		return time.Time{}
	}
	return l.await(now, func(a *Attempt[D, S]) bool { return l.runsAlone(a.Reason) || (l.merging() && a.state != running) })
}

// awaitAnswer says until when messages may be held back from a pipeline that has yet to answer. The zero
// time means for as long as it takes, which is safe only where no output waits to fill a batch.
func (l *Ledger[D, S]) awaitAnswer(now time.Time) time.Time {
	if l.config.Mixing == Separate {
		return time.Time{}
	}
	return l.await(now, func(*Attempt[D, S]) bool { return true })
}

// bePatient doubles the bound on waits, after one has proved too short.
func (l *Ledger[D, S]) bePatient() { l.patience = min(2*l.patience, maxPatience) }

// await says when our patience ends with the oldest attempt of some kind that is in the pipeline. It
// counts from the first time that we wait for that attempt, however long it has been running by then.
func (l *Ledger[D, S]) await(now time.Time, kind func(*Attempt[D, S]) bool) time.Time {
	i := slices.IndexFunc(l.running, kind)
	if i < 0 {
		return time.Time{}
	}
	oldest := l.running[i]
	if oldest.awaited.IsZero() {
		oldest.awaited = now
	}
	return oldest.awaited.Add(l.patience)
}
