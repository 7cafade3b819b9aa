package epoch

import (
	"slices"
	"time"
)

// A commit may have a participant that goes before the broker: a sink, which claims each delivery as it
// writes (rule 15). The ledger knows only what can follow from that. The sink's part is done, some
// deliveries had been written before, or the sink refuses a commit without saying whose fault that is.

// Claim is what stands in the way of claiming a delivery.
type Claim uint8

// The claims.
const (
	Free     Claim = iota // Nothing does.
	Taken                 // The sink has written the delivery before.
	Repeated              // An earlier delivery of the same commit has its id, and goes first.
)

// Muted reports whether the sink has written the epoch's deliveries, so that a commit must leave out
// what is staged for the sink. Its sends to the broker have yet to happen.
func (e *Epoch[D]) Muted() bool { return e.muted }

// Written records that the sink has done its part of the commit. The broker may still refuse the rest.
func (l *Ledger[D, S]) Written() {
	for _, a := range l.committing {
		a.Epoch.muted = true
	}
}

// BeginSettle lets the next commit begin while the broker takes the acks of this one. It is for a commit that
// is Written and has no sends for the broker, so that nothing in it can still be refused. The caller ends it
// with Settled or Disconnect. Until then another call does nothing, and reports false.
func (l *Ledger[D, S]) BeginSettle() bool {
	if len(l.settling) > 0 {
		return false
	}
	for _, a := range l.committing {
		l.dropSends(a)
	}
	l.settling, l.committing = l.committing, nil
	return true
}

// Settled records that the broker confirmed the acks of BeginSettle.
func (l *Ledger[D, S]) Settled(now time.Time) {
	l.confirm(l.settling, now)
	l.settling = nil
}

// Conflicted records that the commit settled nothing, because some deliveries cannot be claimed.
// claims has the Claim of each item, for the attempts that are not muted.
//
// An epoch that is taken as a whole is simply muted. Any other cannot be, since nobody knows which of
// its writes came from which delivery. It runs again in pieces that each have one kind of claim.
func (l *Ledger[D, S]) Conflicted(claims map[*Attempt[D, S]][]Claim) {
	hindered := l.withdraw(func(a *Attempt[D, S]) bool {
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
				l.rerun(&Epoch[D]{Number: a.Epoch.Number, Items: items, attempts: a.Epoch.attempts, muted: Claim(claim) == Taken})
			}
		}
		l.acquit(a.Epoch)
	}
}

func only(claims []Claim, claim Claim) bool {
	return !slices.ContainsFunc(claims, func(other Claim) bool { return other != claim })
}

// Isolate records that the commit settled nothing, because the sink refused a write of one of several
// attempts. Each of them commits by itself next, which shows whose write it was. Attempts whose writes
// may hold each other's data must first run again, alone.
func (l *Ledger[D, S]) Isolate() {
	entangled := l.withdraw(func(a *Attempt[D, S]) bool {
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

// solo finds an attempt that is to commit by itself, and can.
func (l *Ledger[D, S]) solo() int {
	return slices.IndexFunc(l.acked, func(a *Attempt[D, S]) bool { return a.Epoch.solo && (a.alone || !l.merging()) })
}

// mutesOthers reports whether leaving out a muted attempt's writes could lose the data of another.
func (l *Ledger[D, S]) mutesOthers(a *Attempt[D, S]) bool {
	return l.merging() && a.Epoch.muted && !a.alone && !a.staging.empty()
}
