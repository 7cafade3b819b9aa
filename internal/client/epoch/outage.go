package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// An outage fails every message, and a poison message fails while others succeed. So a failure that
// looks like an outage counts against an epoch only if something else has succeeded since the epoch
// last failed in that way (rule 11). Until then the epoch is parked, whole. One attempt at a time
// probes, with backoff, and the first success releases everything that is parked.
//
// A success is a commit, since the broker may still refuse the sends of an attempt that was acked.
// It also has to have started after the failure: a call that was already under way proves nothing.

const (
	// parkedToHold is how many epochs must be parked before fresh ones wait too. With fewer, the cause
	// may be a poison message whose error looks like an outage, and that should delay nothing else.
	parkedToHold = 4
	// wholeProbes is how many probes go whole before they shrink to one message. If every epoch holds
	// such a poison message, or is more than a rate limit admits, only a smaller one can succeed.
	wholeProbes = 4
)

type outage[D, S any] struct {
	// began is the logical time of the first failure that parked an epoch, or 0 if there is no outage.
	began  int64
	parked []*Epoch[D]

	probe        *Attempt[D, S] // This is the latest probe, which may have ended.
	failedProbes int
	nextProbe    time.Time

	// lastSuccess is the logical time at which the newest attempt that has committed was started.
	lastSuccess int64
	// successes counts the messages that have committed, and unproven the held epochs under suspicion.
	successes, unproven int64
}

// suspicion is an epoch's record of failures that look like an outage.
type suspicion struct {
	failedAt int64 // This is the logical time of the latest one, or 0 if there has been none.
	// successesThen is outage.successes at the first such failure, or at the latest one that counted.
	successesThen int64
	since         time.Time // This is the time of the first.
}

func (s suspicion) suspected() bool { return s.failedAt != 0 }

func (o *outage[D, S]) holdsFreshEpochs() bool {
	failing := len(o.parked)
	if o.probe != nil && !o.probe.state.final() {
		failing++
	}
	return failing >= parkedToHold
}

// blames records a failure that looks like an outage, and reports whether it counts against the epoch.
//
// A single message can be dead-lettered, so it also takes as many successes as there are suspects.
// Poison is rare. If most of what is tried fails, the few that pass were probably filtered, routed
// elsewhere or let through by a rate limit, and say nothing against the others.
func (l *Ledger[D, S]) blames(e *Epoch[D], now time.Time) bool {
	o := &l.outage
	if !e.suspected() {
		e.suspicion = suspicion{failedAt: l.tick(), successesThen: o.successes, since: now}
		o.unproven++
		return false
	}
	blamed := o.lastSuccess > e.failedAt && (len(e.Items) > 1 || o.successes-e.successesThen >= o.unproven)
	if blamed {
		e.successesThen = o.successes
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
		l.outage.unproven--
	}
}

func (l *Ledger[D, S]) park(a *Attempt[D, S], now time.Time) {
	o, e := &l.outage, a.Epoch
	e.last, e.due = failure.Error{}, now.Add(l.config.Backoff(e.setbacks))
	o.parked = append(o.parked, e)
	l.window.failing += int64(len(e.Items))
	switch {
	case o.began == 0:
		o.began = l.tick()
	case a == o.probe:
		o.failedProbes++
	default:
		return
	}
	o.nextProbe = now.Add(l.config.Backoff(o.failedProbes + 1))
}

// probeTime says when the next probe may go.
func (l *Ledger[D, S]) probeTime(now time.Time) time.Time {
	switch o := &l.outage; {
	case o.probe == nil:
	case o.probe.state.inPipeline():
		return l.await(now, func(a *Attempt[D, S]) bool { return a == o.probe })
	case !o.probe.state.final():
		return now.Add(l.patience) // Its commit comes sooner, and is an event.
	}
	return l.outage.nextProbe
}

// startProbe hands out the next probe. Parked epochs take turns with fresh ones, if those are being
// held back, since all that is parked may be poison. Once a probe is overdue they all go, whole, in case
// the output is waiting to fill a batch.
func (l *Ledger[D, S]) startProbe(fresh bool, now time.Time) *Attempt[D, S] {
	o := &l.outage
	overdue := o.probe != nil && o.probe.state.inPipeline()
	var e *Epoch[D]
	if fresh && o.holdsFreshEpochs() && o.failedProbes%2 == 1 && !overdue {
		e = l.takeFresh()
	} else {
		e = l.takeParked(o.failedProbes >= wholeProbes && !overdue)
	}
	a := l.start(e, Probe, now)
	if !overdue {
		o.probe = a
	}
	return a
}

// takeParked takes the epoch that has been parked longest, or only its first message.
func (l *Ledger[D, S]) takeParked(single bool) *Epoch[D] {
	e := shift(&l.outage.parked)
	if single && len(e.Items) > 1 {
		rest := *e
		rest.Items = slices.Clone(e.Items[1:])
		l.outage.parked = append(l.outage.parked, &rest)
		e = &Epoch[D]{Number: e.Number, Items: slices.Clone(e.Items[:1]), attempts: e.attempts, muted: e.muted, history: history{rung: piece}}
	}
	l.window.failing -= int64(len(e.Items))
	return e
}

// succeeded records an attempt's commit, which ends an outage that began before the attempt did.
func (l *Ledger[D, S]) succeeded(a *Attempt[D, S]) {
	if a.succeeded {
		return
	}
	a.succeeded = true
	o := &l.outage
	l.acquit(a.Epoch)
	o.successes += int64(len(a.Epoch.Items))
	o.lastSuccess = max(o.lastSuccess, a.pass.from)
	if o.began == 0 || a.pass.from < o.began {
		return
	}
	for _, e := range o.parked {
		l.window.failing -= int64(len(e.Items))
		l.postpone(e, e.due)
	}
	o.began, o.parked, o.probe, o.failedProbes = 0, nil, nil, 0
}
