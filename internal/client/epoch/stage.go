package epoch

import (
	"errors"
	"math"
	"slices"
)

// A pipeline may merge messages of several epochs into one, which then names only the first. So a
// staged send may carry the data of any attempt that was running at the time. Two duties follow:
// such an attempt commits no earlier than the send, and runs again if the send is discarded.

const forever = math.MaxInt64

// span is a stretch of logical time. The zero span is empty.
type span struct{ from, to int64 }

func (s span) overlaps(t span) bool {
	return s.from != 0 && t.from != 0 && s.from <= t.to && t.from <= s.to
}

func (s span) union(t span) span {
	switch {
	case s.from == 0:
		return t
	case t.from == 0:
		return s
	}
	return span{from: min(s.from, t.from), to: max(s.to, t.to)}
}

// ErrAcked refuses a send that comes too late to join its epoch.
var ErrAcked = errors.New("its epoch has already been acknowledged")

// Stage adds sends to the transaction that will commit an attempt.
//
// Sends for an attempt that cannot commit are dropped without an error, because its deliveries will
// come again, and an output that retries errors would retry this one for ever.
func (l *Ledger[D, S]) Stage(a *Attempt[D, S], sends ...S) error {
	if a.acked {
		return ErrAcked
	}
	l.joined = true
	now := l.tick()
	moment := span{from: now, to: now}
	if a.void || a.state != running {
		l.voidOverlapping(moment)
		return nil
	}
	a.Sends = append(a.Sends, sends...)
	a.staged = a.staged.union(moment)
	return nil
}

// discard drops what an attempt staged.
func (l *Ledger[D, S]) discard(a *Attempt[D, S]) {
	staged := a.staged
	a.Sends, a.staged = nil, span{}
	l.voidOverlapping(staged)
}

// voidOverlapping makes every attempt run again whose data may have been in sends that are now lost.
func (l *Ledger[D, S]) voidOverlapping(lost span) {
	if lost.from == 0 {
		return
	}
	for _, a := range slices.Concat(l.running, l.acked) {
		if a.void || a.Failure != nil || !a.trip.overlaps(lost) {
			continue
		}
		a.void = true
		if a.state == settling {
			a.state = finished
			l.acked = remove(l.acked, a)
			l.requeue(a.Epoch)
		}
		l.discard(a)
	}
}

// requeue puts an epoch back in line, in order of arrival and through no fault of its own.
func (l *Ledger[D, S]) requeue(e *Epoch[D]) {
	at := slices.IndexFunc(l.ready, func(other *Epoch[D]) bool { return other.Number > e.Number })
	if at < 0 {
		at = len(l.ready)
	}
	l.ready = slices.Insert(l.ready, at, e)
}
