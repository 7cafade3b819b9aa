package epoch

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// Fate is what becomes of an epoch when its attempt has been answered.
type Fate uint8

// The fates.
const (
	Ignored      Fate = iota // The attempt had been answered before, or was void or an orphan.
	Accepted                 // The epoch commits.
	Retried                  // It is retried whole, after a backoff.
	Parked                   // It waits whole for the end of an outage, and the failure does not count.
	Split                    // Its pieces are retried.
	Overflowed               // It staged too much, and its pieces run again.
	DeadLettered             // Its one message moves to the dead-letter queue.
)

// history is what has gone wrong with an epoch so far.
type history struct {
	rung      rung
	failures  int           // These failures count against exactly this set of deliveries.
	setbacks  int           // These are all of its failures, counted or not, which set the backoff.
	last      failure.Error // This is the latest failure that counted, or none if a later one did not.
	due       time.Time     // The next retry may go at this time.
	queued    int64         // This logical time keeps retries that are due together in order.
	solo      bool          // The epoch is written by itself: see WriteRefused.
	unreached bool          // The latest failure was failure.Unreached.
	own       bool          // The latest failure was certainly its own: see Blame.
	// overtakable is set once its messages have themselves failed: see sequence.go.
	overtakable bool
	// Its messages first failed at this position and time, in this epoch or in a parent: see evidence.go.
	firstFailed   int64
	firstFailedAt time.Time
	suspicion
}

// rung is how far an epoch has come down the ladder that isolates a poison message.
type rung uint8

const (
	whole      rung = iota // The epoch is as it was sealed.
	repeated               // It has failed or been void, and runs whole once more.
	largePiece             // It is a piece of an epoch that was not retried whole, and may be split once more.
	piece                  // If it fails, its messages go one by one.
)

// verdict is one failure of an epoch.
type verdict[D, S any] struct {
	attempt  *Attempt[D, S]
	position int64
	cause    failure.Error
	own      bool // See Blame.
	amid     bool // The epoch was only a part of the attempt's.
	// followed is set if a later message of the attempt has gone on.
	followed bool
}

// fail decides what follows an attempt that has failed as a whole.
func (l *Ledger[D, S]) fail(a *Attempt[D, S], cause failure.Error, now time.Time) Fate {
	l.discardSends(a)
	return l.failEpoch(a.Epoch, verdict[D, S]{attempt: a, position: a.position, cause: cause}, now)
}

// failEpoch decides what follows a failure: whether it counts, and if so whether the epoch is searched or its one
// message moves (rules 5 to 7).
func (l *Ledger[D, S]) failEpoch(e *Epoch[D], v verdict[D, S], now time.Time) Fate {
	single, kind := len(e.Items) == 1, v.cause.Kind
	e.setbacks++
	e.own, e.unreached, e.overtakable = v.own, kind == failure.Unreached, e.overtakable || single
	l.noteFailure(e, v.position, v.cause, now)
	isProbe := v.attempt == l.outage.probe && !l.outage.probeFailed

	switch {
	case !single && l.config.Ordering != Unordered:
		// Every message has a key of its own, and no key is to wait out the backoff of another.
		l.split(e, 1, piece, now)
		return Split
	case kind.Waits() && !l.blames(e, now):
		// A call that was under way does not show that the outage is over, unless it is the rest of this very attempt.
		if !v.followed {
			v.position = l.tick()
		}
		l.park(e, v.position, isProbe, now)
		return Parked
	case single && (kind == failure.Unreached || kind == failure.Outage && l.inGrace(e, now)):
		e.last = failure.Error{}
		l.postpone(e, now.Add(l.config.Backoff(e.setbacks)))
		return Retried
	case single && !kind.Waits() && kind != failure.Permanent && l.excuses(e) && !l.awaitsEvidence(e, v):
		l.outage.massFailure = true
		if l.unproven(e) {
			v.position = e.firstFailed
		}
		if isProbe && !v.attempt.alone && !v.attempt.awaited.IsZero() && l.config.Mixing != Separate {
			l.bePatient() // We gave up waiting for the probe, so its output may have batched it with a poison message.
		}
		l.park(e, v.position, isProbe, now)
		return Parked
	}

	if e.failures++; e.failures <= l.config.Tries {
		l.counted = now
	}
	e.last = v.cause
	if !single {
		return l.search(e, now)
	}
	switch rule, broken := l.ruleBrokenBy(e); {
	case broken && v.amid && v.own:
		// Some processors fail a whole batch for one of its messages, so the failure that decides must be in a batch of one.
		e.failures--
		l.postpone(e, now)
		return Retried
	case broken && kind != failure.Permanent && !kind.Waits() && l.excuses(e):
		e.failures-- // Its evidence has yet to commit.
	case broken && (v.own || l.provesGuilt(v.attempt)):
		l.deadLetter(e, rule, v.cause.Err)
		return DeadLettered
	case v.attempt.contested && !v.attempt.awaited.IsZero():
		l.bePatient()
	}
	l.postpone(e, now.Add(l.config.Backoff(e.setbacks)))
	return Retried
}

// search takes an epoch one step down a ladder: whole once more, then in pieces of about the square root of its size,
// then message by message. So a good message beside a poison one repeats at most three times.
//
// The whole retry is for a passing fault. While it keeps failing there is poison about, and the ledger
// skips it until some epoch passes at its first attempt. The pass that this saves goes to a second round
// of smaller pieces, which leaves far fewer messages to be tried one by one.
func (l *Ledger[D, S]) search(e *Epoch[D], now time.Time) Fate {
	due := now
	if !l.holdsBack(e) { // Otherwise everything would wait out each backoff.
		due = now.Add(l.config.Backoff(1))
	}
	switch {
	case e.rung == piece:
		l.split(e, 1, piece, due)
	case e.rung != whole || l.hunting || e.last.Kind.Final():
		next := piece
		if e.attempts == 1 {
			next = largePiece
		}
		l.hunting = true
		l.split(e, int(math.Sqrt(float64(len(e.Items)))), next, due)
	default:
		e.rung = repeated
		l.postpone(e, now.Add(l.config.Backoff(e.setbacks)))
		return Retried
	}
	return Split
}

// ruleBrokenBy says under which rule the failures of a single message would dead-letter it.
func (l *Ledger[D, S]) ruleBrokenBy(e *Epoch[D]) (Rule, bool) {
	if e.last.Kind.Final() {
		return PermanentErrors, l.config.MaxAttempts > 0
	}
	return MaxAttempts, l.config.MaxAttempts > 0 && e.failures >= l.config.MaxAttempts
}

// provesGuilt reports whether an attempt's failure was its own, and not that of a neighbour with which
// an output batched it. A last chance has waited to be alone for as long as we can afford, since an
// output that batches by count needs others beside it. But of two that fail together, either may be innocent.
func (l *Ledger[D, S]) provesGuilt(a *Attempt[D, S]) bool {
	return l.config.Mixing == Separate || a.alone || (a.Reason == LastChance && !a.contested)
}

func (l *Ledger[D, S]) reasonToRetry(e *Epoch[D]) Reason {
	nearLimit := e.failures >= l.config.MaxAttempts-1 || e.last.Kind.Final()
	switch {
	case e.own && !l.merging():
		return Resume
	case len(e.Items) == 1 && l.config.MaxAttempts > 0 && nearLimit:
		return LastChance
	case e.setbacks > 0 && e.last.Err == nil:
		return Resume
	}
	return Retry
}

// split queues the pieces of an epoch for a retry.
func (l *Ledger[D, S]) split(e *Epoch[D], size int, next rung, due time.Time) {
	for _, p := range l.piecesOf(e, size) {
		p.rung = next
		l.postpone(p, due)
	}
}

// piecesOf replaces an epoch with pieces of at most some size.
func (l *Ledger[D, S]) piecesOf(e *Epoch[D], size int) (pieces []*Epoch[D]) {
	for items := range slices.Chunk(e.Items, size) {
		// Without a copy, the last piece to commit would keep every body in memory.
		p := e.piece(slices.Clone(items))
		p.rung = piece
		// A single message must be suspected on its own record, since it can be dead-lettered.
		if len(items) > 1 && e.suspected() {
			p.suspicion = e.suspicion
			l.outage.suspected++
		}
		pieces = append(pieces, p)
	}
	l.acquit(e)
	return pieces
}

func (l *Ledger[D, S]) postpone(e *Epoch[D], due time.Time) {
	e.due, e.queued = due, l.tick()
	l.window.failing += int64(len(e.Items))
	if e.own {
		l.window.blamed++
	}
	heap.Push(&l.retries, e)
}

func (l *Ledger[D, S]) takeRetry() *Epoch[D] {
	e := heap.Pop(&l.retries).(*Epoch[D])
	l.window.failing -= int64(len(e.Items))
	if e.own {
		l.window.blamed--
	}
	return e
}

// retryQueue is a heap of failed epochs, with the one that is due first on top.
type retryQueue[D any] []*Epoch[D]

func (q retryQueue[D]) Len() int      { return len(q) }
func (q retryQueue[D]) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *retryQueue[D]) Push(e any)   { *q = append(*q, e.(*Epoch[D])) }

func (q retryQueue[D]) Less(i, j int) bool {
	if q[i].due.Equal(q[j].due) {
		return q[i].queued < q[j].queued
	}
	return q[i].due.Before(q[j].due)
}

func (q *retryQueue[D]) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return e
}
