package epoch

import (
	"math"
	"slices"
	"time"
)

// patience bounds every wait of one attempt for others. Such waits keep attempts from being batched
// together, but an output that batches by count alone would never answer while we held back.
const patience = 10 * time.Second

// Fate is what becomes of an epoch whose attempt failed.
type Fate uint8

// The fates.
const (
	Ignored      Fate = iota // the attempt had been answered before, or was void
	Retried                  // whole, after a backoff
	TakenApart               // its pieces are retried
	DeadLettered             // by the next commit
)

// Nack records that the pipeline failed an attempt. Its deliveries stay unsettled and are retried
// from memory, so that an outage uses up no broker's redelivery limit (rule 8).
func (l *Ledger[D, S]) Nack(a *Attempt[D, S], cause error, now time.Time) Fate {
	if a.state != running || !l.stop(a) {
		return Ignored
	}
	return l.fail(a, cause, now)
}

// fail walks an epoch down the ladder: whole once more, then in pieces of about the square root of
// its size, then singly. So a good message beside a poison one repeats at most three times.
func (l *Ledger[D, S]) fail(a *Attempt[D, S], cause error, now time.Time) Fate {
	l.discard(a)
	e := a.Epoch
	e.failures++
	n := len(e.Items)
	switch {
	case n == 1 && l.config.MaxAttempts > 0 && e.failures >= l.config.MaxAttempts && a.verdict:
		a.state, a.Failure = settling, cause
		l.acked = append(l.acked, a)
		return DeadLettered
	case n == 1 || (e.failures == 1 && !e.piece):
		l.postpone(e, now)
		return Retried
	}
	size := 1
	if !e.piece {
		size = int(math.Sqrt(float64(n)))
	}
	due := now.Add(l.config.Backoff(1))
	for items := range slices.Chunk(e.Items, size) {
		// A copy, or the last piece to commit would keep every body in memory.
		l.failed = append(l.failed, &Epoch[D]{Number: e.Number, Items: slices.Clone(items), seen: true, piece: true, due: due})
	}
	return TakenApart
}

func (l *Ledger[D, S]) postpone(e *Epoch[D], now time.Time) {
	e.due = now.Add(l.config.Backoff(e.failures))
	l.failed = append(l.failed, e)
}

// lastChance reports whether one more failure dead-letters the epoch.
func (l *Ledger[D, S]) lastChance(e *Epoch[D]) bool {
	return len(e.Items) == 1 && l.config.MaxAttempts > 0 && e.failures >= l.config.MaxAttempts-1
}

// nextRetry takes the failed epoch that is due first, or says when it may go.
//
// An output that batches fails a good message along with a poison one. So retries run one at a time,
// and a last chance runs with nothing else: quiet asks the caller to hold fresh epochs back for it.
func (l *Ledger[D, S]) nextRetry(now time.Time) (e *Epoch[D], at time.Time, quiet bool) {
	if len(l.failed) == 0 {
		return nil, time.Time{}, false
	}
	e = slices.MinFunc(l.failed, func(a, b *Epoch[D]) int { return a.due.Compare(b.due) })
	if now.Before(e.due) {
		return nil, e.due, false
	}
	// Reruns go first, or a poison message could void the same neighbours for ever.
	if len(l.ready) > 0 && l.ready[0].seen {
		return nil, time.Time{}, false
	}
	last := l.lastChance(e)
	if at = l.patientUntil(func(a *Attempt[D, S]) bool { return last || a.retry || a.rerun }); now.Before(at) {
		return nil, at, last
	}
	l.failed = remove(l.failed, e)
	return e, time.Time{}, false
}

// barrier says until when nothing at all may be handed out: while a last chance runs, or a void
// attempt that could still stage a send and so void whatever runs beside it.
func (l *Ledger[D, S]) barrier() time.Time {
	return l.patientUntil(func(a *Attempt[D, S]) bool { return a.last || (a.void && l.joined) })
}

// patientUntil says when our patience with the oldest running attempt of some kind ends.
func (l *Ledger[D, S]) patientUntil(kind func(*Attempt[D, S]) bool) time.Time {
	if i := slices.IndexFunc(l.running, kind); i >= 0 {
		return l.running[i].started.Add(patience)
	}
	return time.Time{}
}
