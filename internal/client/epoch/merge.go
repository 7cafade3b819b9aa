package epoch

import (
	"math"
	"slices"
)

// A pipeline that merges, as archive does in an output's batch, makes one message out of the messages
// of several epochs. That message names only the first epoch, so its send is staged there alone.
// The ledger cannot see inside it. It assumes that a send may carry the data of any attempt that was in
// the pipeline when the send was staged, and two duties follow (rule 12).
//
// Say that epochs A and B are in the pipeline, and that a send is staged on A.
//
//   - If B is acked first, it must not commit yet. A crash would lose the send, and with it B's data,
//     which the broker would no longer have. So B commits together with A.
//   - If A then fails, its send is discarded. B was acked for data that will never be sent, so B is
//     void and runs again. That discards B's own sends, which may void others in turn.
//
// A pipeline that is known not to merge has neither duty.

// merging reports whether the duties of this file apply.
func (l *Ledger[D, S]) merging() bool { return l.joined && l.config.Mixing == MayMerge }

// discardSends drops what an attempt has staged, and voids the attempts whose data that may have held.
func (l *Ledger[D, S]) discardSends(a *Attempt[D, S]) {
	lost := a.staging
	l.dropSends(a)
	l.voidOverlapping(lost)
}

// voidOverlapping makes every attempt run again that was in the pipeline when sends were staged that
// are now lost. It reports whether there was any.
func (l *Ledger[D, S]) voidOverlapping(lost span) (voided bool) {
	if !l.merging() || lost.empty() {
		return false
	}
	for _, a := range slices.Concat(l.running, l.acked, l.written) {
		switch {
		case !a.pass.overlaps(lost):
			continue
		case a.state == running:
			a.become(void)
		case a.state == acked || a.state == written:
			a.become(discarded)
			l.acked, l.written = remove(l.acked, a), remove(l.written, a)
			l.rerun(a.Epoch)
		default:
			continue
		}
		voided = true
		l.discardSends(a)
	}
	return voided
}

const forever = math.MaxInt64

// span is a stretch of logical time. The zero span is empty.
type span struct{ from, to int64 }

func (s span) empty() bool { return s.from == 0 }

func (s span) overlaps(t span) bool {
	return !s.empty() && !t.empty() && s.from <= t.to && t.from <= s.to
}

func (s span) union(t span) span {
	switch {
	case s.empty():
		return t
	case t.empty():
		return s
	}
	return span{from: min(s.from, t.from), to: max(s.to, t.to)}
}
