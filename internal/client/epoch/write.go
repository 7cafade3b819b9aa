package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// Before the source commits an attempt, sinks may write it, and claim each delivery as they do (rule 10). The ledger
// knows only what can follow from that. The write is done, some deliveries had been written before, or a sink refuses.
// Which sink has written which delivery is for the caller to remember.

// Claim is what stands in the way of claiming a delivery.
type Claim uint8

// The claims.
const (
	Free     Claim = iota // The sink has no claim on the delivery.
	Taken                 // The sink has written the delivery before.
	Repeated              // An earlier delivery of the same write has its id, and goes first.
)

// Muted reports whether some sink has written the epoch's deliveries, so that a write may leave out
// what is staged for that sink. Its sends to the source have yet to happen.
func (e *Epoch[D]) Muted() bool { return e.muted }

// BeginWrite returns the attempts that the sinks are to write next, in order of arrival. The caller ends the write with
// Written, WriteRefused, Conflicted, TooSlow, Oversized or Disconnect. With no sink, it calls Written at once.
//
// A write may overlap a commit that only acks. It waits for one that has sends, since the source may refuse those,
// which can void an attempt that would by then be written.
func (l *Ledger[D, S]) BeginWrite(now time.Time) []*Attempt[D, S] {
	sends := func(a *Attempt[D, S]) bool { return a.sendsToSource > 0 }
	if len(l.writing) > 0 || len(l.acked) == 0 || slices.ContainsFunc(l.committing, sends) ||
		!l.terms.Together && slices.ContainsFunc(l.written, sends) {
		return nil
	}
	sortByArrival(l.acked)
	free := l.writable(l.firstUnacked())
	if len(free) == 0 {
		return nil
	}
	if !l.writeLimit.admits(messagesOf(free[0])) {
		l.rerunToFit(free[0])
		return l.BeginWrite(now)
	}
	// Attempts that may hold each other's data cannot be parted, and then go together all the same.
	if n := l.shareOfWrite(free); n < len(free) {
		if fewer := l.writable(free[n].Epoch.place()); len(fewer) > 0 {
			free = fewer
		}
	}
	for _, a := range free {
		a.become(writing)
	}
	l.acked = slices.DeleteFunc(l.acked, func(a *Attempt[D, S]) bool { return a.state == writing })
	l.writing, l.writeLimit.began = free, now
	return free
}

// shareOfWrite is how many of some attempts, from the first, one write should take.
func (l *Ledger[D, S]) shareOfWrite(attempts []*Attempt[D, S]) int {
	solo := func(a *Attempt[D, S]) bool { return a.Epoch.solo && (a.alone || !l.merging()) }
	messages := 0
	for i, a := range attempts {
		if messages += messagesOf(a); i > 0 && (solo(attempts[0]) || solo(a) || !l.writeLimit.admits(messages)) {
			return i
		}
	}
	return len(attempts)
}

// endWrite returns the attempts of the write, and makes way for the next.
func (l *Ledger[D, S]) endWrite() []*Attempt[D, S] {
	attempts := l.writing
	l.writing = nil
	return attempts
}

// Mute records that a sink has claimed the deliveries of the write, however the write ends at the other sinks.
func (l *Ledger[D, S]) Mute() {
	for _, a := range l.writing {
		a.Epoch.muted = true
	}
}

// Written records that the write is done.
func (l *Ledger[D, S]) Written(now time.Time) {
	l.writeLimit.observe(messagesOf(l.writing...), now)
	for _, a := range l.endWrite() {
		a.become(written)
		l.written = append(l.written, a)
		if a.sendsToSource == 0 {
			l.dropSends(a)
		}
		// The barrier is as far as an attempt can get while another message fails, so there this is its success (rule 6).
		if l.terms.Together {
			l.succeeded(a)
		}
	}
}

// Conflicted records that a sink has written nothing, because some deliveries cannot be claimed.
// claims has the Claim of each item, for the attempts that the caller cannot mute delivery by delivery.
//
// An epoch that is taken as a whole is simply muted. Any other cannot be, since nobody knows which of
// its writes came from which delivery. It runs again in pieces that each have one kind of claim.
func (l *Ledger[D, S]) Conflicted(claims map[*Attempt[D, S]][]Claim) {
	hindered := l.withdraw(l.endWrite(), func(a *Attempt[D, S]) bool {
		// Where epochs merge, the writes of a taken one may hold the data of one that is not.
		if !l.merging() && len(claims[a]) > 0 && only(claims[a], Taken) {
			a.Epoch.muted = true
			return false
		}
		return !only(claims[a], Free)
	})
	for _, a := range hindered {
		l.discardSends(a)
		var groups [Repeated + 1][]Item[D]
		for i, item := range a.Epoch.Items {
			groups[claims[a][i]] = append(groups[claims[a][i]], item)
		}
		for claim, items := range groups {
			if len(items) > 0 {
				p := a.Epoch.piece(items)
				p.muted = p.muted || Claim(claim) == Taken
				l.rerun(p)
			}
		}
		l.acquit(a.Epoch)
	}
}

func only(claims []Claim, claim Claim) bool {
	return !slices.ContainsFunc(claims, func(other Claim) bool { return other != claim })
}

// WriteRefused records that a sink has written nothing, because it would not take a write. The attempts in failures
// fail as if they had been nacked. With no failures, nobody knows whose write it was, and they are all isolated.
func (l *Ledger[D, S]) WriteRefused(failures map[*Attempt[D, S]]failure.Error, now time.Time) map[*Attempt[D, S]]Fate {
	if len(failures) > 0 {
		return l.failSome(l.endWrite(), failures, now)
	}
	l.isolate()
	return nil
}

// isolate ends the write, and has each of its attempts written by itself next. Those whose writes may hold each other's
// data must first run again, alone.
func (l *Ledger[D, S]) isolate() {
	entangled := l.withdraw(l.endWrite(), func(a *Attempt[D, S]) bool {
		if a.Epoch.solo && l.merging() && !a.alone {
			l.bePatient()
		}
		a.Epoch.solo = true
		return l.merging() && !a.alone
	})
	for _, a := range entangled {
		l.discardSends(a)
		l.rerun(a.Epoch)
	}
}

// mutesOthers reports whether leaving out a muted attempt's writes could lose the data of another.
func (l *Ledger[D, S]) mutesOthers(a *Attempt[D, S]) bool {
	return l.merging() && a.Epoch.muted && !a.alone && !a.staging.empty()
}
