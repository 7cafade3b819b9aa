package epoch

import (
	"cmp"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// In an outage, failed epochs are parked, and their failures count against nothing. One attempt at a time probes, with
// backoff, and the first success releases everything that is parked (rule 7). There are two ways into one.
//
// A mass failure parks single messages, once the search has found that each fails alone: see evidence.go.
//
// An error that looks like an outage parks its epoch whole, unless something else has succeeded since the epoch last
// failed in that way. That success must have started after the failure: a call that was under way proves nothing.

const (
	// parkedToHold is how many epochs must have been parked for such errors before fresh ones wait too. With fewer, the cause
	// may be a poison message whose error looks like an outage, and that should delay nothing else.
	parkedToHold = 4
	// wholeProbes is how many probes go whole before they shrink to one message. If every epoch holds
	// such a poison message, or is more than a rate limit admits, only a smaller one can succeed.
	wholeProbes = 4
)

type outage[D, S any] struct {
	// began is the earliest position of the failures that have parked an epoch, or 0 if there is no outage.
	began  int64
	parked []*Epoch[D]
	// holding counts the epochs that errors which look like an outage have parked, with no success since they first failed.
	holding int
	// massFailure is set if messages have been parked for any other error.
	massFailure bool

	probe        *Attempt[D, S] // This is the latest probe, which may have ended.
	probeFailed  bool           // A part of it has been parked.
	failedProbes int
	nextProbe    time.Time

	// suspected counts the held epochs under suspicion.
	suspected int64
}

// suspicion is an epoch's record of failures that look like an outage.
type suspicion struct {
	failedAt int64 // This is the logical time of the latest one, or 0 if there has been none.
	// successesThen is evidence.successes at the first such failure, or at the latest one that counted.
	successesThen int64
	since         time.Time // This is the time of the first.
}

func (s suspicion) suspected() bool { return s.failedAt != 0 }

func (o *outage[D, S]) holdsFreshEpochs() bool {
	return o.holding >= parkedToHold && (len(o.parked) > 0 || o.probe != nil && o.probe.state.inPipeline())
}

// blames records a failure that looks like an outage, and reports whether it counts against the epoch.
//
// A single message can be dead-lettered, so it also takes as many successes as there are suspected epochs.
// Poison is rare. If most of what is tried fails, the few that pass were probably filtered, routed
// elsewhere or let through by a rate limit, and say nothing against the others.
func (l *Ledger[D, S]) blames(e *Epoch[D], now time.Time) bool {
	o := &l.outage
	if !e.suspected() {
		e.suspicion = suspicion{failedAt: l.tick(), successesThen: l.evidence.successes, since: now}
		o.suspected++
		if l.unproven(e) {
			o.holding++
		}
		return false
	}
	blamed := l.evidence.lastSuccess > e.failedAt && (len(e.Items) > 1 || l.evidence.successes-e.successesThen >= o.suspected)
	if blamed {
		e.successesThen = l.evidence.successes
	}
	// The pieces of a blamed epoch inherit the older time, so that they need no further success.
	if !blamed || len(e.Items) == 1 {
		e.failedAt = l.tick()
	}
	return blamed
}

// inGrace reports whether it is too soon to hold an outage error against a single message. The successes
// that blame it may be messages that a filter dropped, which succeed however long the output is down.
// The ledger cannot see a filter, so only time can tell.
func (l *Ledger[D, S]) inGrace(e *Epoch[D], now time.Time) bool {
	return len(e.Items) == 1 && now.Sub(e.since) < l.config.OutageGrace
}

// acquit ends the suspicion of an epoch that is settled or replaced.
func (l *Ledger[D, S]) acquit(e *Epoch[D]) {
	if e.suspected() {
		e.suspicion = suspicion{}
		l.outage.suspected--
	}
}

// park has an epoch wait for a success at a later position.
func (l *Ledger[D, S]) park(e *Epoch[D], position int64, isProbe bool, now time.Time) {
	o := &l.outage
	e.last, e.due = failure.Error{}, now.Add(l.config.Backoff(e.setbacks))
	o.parked = append(o.parked, e)
	l.window.failing += int64(len(e.Items))
	if isProbe {
		o.probeFailed = true
		o.failedProbes++
	}
	if isProbe || o.began == 0 {
		o.nextProbe = now.Add(l.config.Backoff(o.failedProbes + 1))
	}
	o.began = min(cmp.Or(o.began, position), position)
}

// probeTime says when the next probe may go.
func (l *Ledger[D, S]) probeTime(now time.Time) time.Time {
	switch o := &l.outage; {
	case o.massFailure && len(l.writing)+len(l.committing) > 0:
		return now.Add(l.patience) // That commit may show that there is none.
	case o.probe == nil:
	case o.probe.state.inPipeline():
		return l.await(now, func(a *Attempt[D, S]) bool { return a == o.probe })
	case o.probe.state == acked && l.parkedInTheWay() >= 0:
		// It may be waiting for that epoch.
	case !o.probe.state.final() && !o.probe.succeeded:
		return now.Add(l.patience) // Its commit comes sooner, and is an event.
	}
	return l.outage.nextProbe
}

// parkedInTheWay finds the earliest parked epoch that later ones must wait for, or gives -1.
func (l *Ledger[D, S]) parkedInTheWay() int {
	first := -1
	for i, e := range l.outage.parked {
		if l.holdsBack(e) && (first < 0 || e.place() < l.outage.parked[first].place()) {
			first = i
		}
	}
	return first
}

// startProbe hands out the next probe. Parked epochs take turns with fresh ones, if those are being
// held back, since all that is parked may be poison. Once a probe is overdue they all go, whole, in case
// the output is waiting to fill a batch. An epoch that later ones must wait for goes first, since they could not succeed.
func (l *Ledger[D, S]) startProbe(fresh bool, now time.Time) *Attempt[D, S] {
	o, first := &l.outage, l.parkedInTheWay()
	overdue := o.probe != nil && o.probe.state.inPipeline()
	var e *Epoch[D]
	if fresh && o.holdsFreshEpochs() && o.failedProbes%2 == 1 && !overdue && first < 0 {
		e = l.takeFresh()
	} else {
		e = l.takeParked(max(0, first), o.failedProbes >= wholeProbes && !overdue)
	}
	a := l.start(e, Probe, now)
	if !overdue {
		o.probe, o.probeFailed = a, false
	}
	return a
}

// takeParked takes one of the parked epochs, or only its first message.
func (l *Ledger[D, S]) takeParked(i int, single bool) *Epoch[D] {
	o := &l.outage
	e := o.parked[i]
	o.parked = slices.Delete(o.parked, i, i+1)
	if single && len(e.Items) > 1 {
		rest := *e
		rest.Items = slices.Clone(e.Items[1:])
		o.parked = append(o.parked, &rest)
		e = e.piece(slices.Clone(e.Items[:1]))
		e.rung = piece
	}
	l.window.failing -= int64(len(e.Items))
	return e
}

// endOutage has everything that is parked retried.
func (l *Ledger[D, S]) endOutage() {
	for _, e := range l.outage.parked {
		l.window.failing -= int64(len(e.Items))
		l.postpone(e, e.due)
	}
	l.outage = outage[D, S]{suspected: l.outage.suspected}
}
