package epoch

import (
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// errAcked refuses a send that comes too late to join its epoch.
var errAcked = errors.New("its epoch has already been acknowledged, as a buffer does before the output writes: remove any buffer")

// errTooManySends fails a single message whose sends no split can make fit.
var errTooManySends = errors.New("the joined sends of this one message outgrew the window: raise max_in_flight_bytes, " +
	"or if an output above the joined one retries its writes, use a fail_fast pattern")

const (
	// An attempt may stage twice the window's bytes, and four times its own, before it overflows.
	stagedPerWindow, stagedPerEpoch = 2, 4
	// A single message cannot be split, so it may stage this much whatever the window is.
	stagedBySingle = 256 << 20
)

// TakesSends returns the error with which Stage would refuse a send for the attempt now, if any.
func (a *Attempt[D, S]) TakesSends() error {
	if a.state.inPipeline() || a.state == nacked {
		return nil
	}
	return errAcked
}

// Stage adds sends, which take up so many bytes, to the transaction that will commit an attempt. They
// count against the window until then (rule 3). They are for the source if toSource is set, and otherwise for the sink.
//
// Sends for an attempt that cannot commit are dropped without an error, because its deliveries will
// come again, and an output that retries errors would retry this one for ever.
func (l *Ledger[D, S]) Stage(a *Attempt[D, S], toSource bool, bytes int64, sends ...S) error {
	if err := a.TakesSends(); err != nil {
		return err
	}
	l.joined = true
	now := l.tick()
	moment := span{from: now, to: now}
	a.stagedBytes += bytes
	if a.state == running && l.overflows(a) {
		a.become(overflowed)
		l.discardSends(a)
	}
	if a.state != running {
		// We had stopped waiting for this attempt too soon if its sends void another, so wait longer.
		if l.voidOverlapping(moment) {
			l.bePatient()
		}
		return nil
	}
	a.Sends = append(a.Sends, sends...)
	if toSource {
		a.sendsToSource += len(sends)
	}
	a.staging = a.staging.union(moment)
	a.heldBytes += bytes
	l.window.staged += bytes
	return nil
}

func (l *Ledger[D, S]) overflows(a *Attempt[D, S]) bool {
	if a.stagedBytes/stagedPerWindow <= l.terms.Window.Bytes || (len(a.Epoch.Items) == 1 && a.stagedBytes <= stagedBySingle) {
		return false
	}
	return a.stagedBytes > stagedPerWindow*l.terms.Window.Bytes+stagedPerEpoch*a.Epoch.amount().Bytes
}

// splitToFit has an epoch that overflowed run again in pieces that should each stage a quarter of the
// window.
func (l *Ledger[D, S]) splitToFit(a *Attempt[D, S], now time.Time) Fate {
	n := len(a.Epoch.Items)
	if n == 1 {
		return l.fail(a, failure.Error{Err: errTooManySends}, now)
	}
	l.pacer.observe(n, now.Sub(a.started), a.stagedBytes)
	size := l.terms.Window.Bytes / EpochsInWindow / max(1, a.stagedBytes/int64(n))
	for _, p := range l.piecesOf(a.Epoch, int(max(1, size))) {
		l.rerun(p)
	}
	return Overflowed
}

// crowdedBySends reports whether staged sends alone fill the window, so that the pipeline should stage no more until
// some are committed. It is never so while that commit may itself be waiting for the pipeline to be given more: an output
// that batches may need more to answer at all, acked attempts may wait for an earlier epoch, and a barrier waits for all.
func (l *Ledger[D, S]) crowdedBySends() bool {
	return !l.terms.Together && l.window.staged > 0 && l.window.staged >= l.terms.Window.Bytes &&
		(l.commitComing() || l.config.Mixing == Separate && len(l.running) > 0)
}

// dropSends forgets what an attempt has staged.
func (l *Ledger[D, S]) dropSends(a *Attempt[D, S]) {
	l.window.staged -= a.heldBytes
	a.Sends, a.staging, a.heldBytes, a.sendsToSource = nil, span{}, 0, 0
}

// rerun queues an epoch to run again through no fault of its own, in order of arrival.
func (l *Ledger[D, S]) rerun(e *Epoch[D]) {
	e.rung = max(e.rung, repeated)
	at := len(l.reruns)
	for at > 0 && l.reruns[at-1].place() > e.place() {
		at--
	}
	l.reruns = slices.Insert(l.reruns, at, e)
}
