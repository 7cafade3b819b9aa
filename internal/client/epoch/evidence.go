package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// No error can prove that its message is bad. A refused login, a missing partition or a wrong mapping fails every
// message, each with an error that looks like its own. So a message is blamed only on evidence (rule 6):
//
//   - another has succeeded since it first failed, or
//   - fewer than five have failed since the last success, so that little is at stake.
//
// Otherwise it is a mass failure, and the messages wait as in any outage.
//
// "Since" is by position: the order in which messages were handed to the pipeline, also within a batch. Say that a
// service goes down in the middle of a batch. The messages before that point commit afterwards, but vouch for none.
// Nor does a later epoch that had succeeded before a whole batch failed. If the batch has good messages, its own pieces will.

// massFailure is how many messages must have failed since the last success for that to be an outage.
const massFailure = 5

// evidence is what has succeeded and failed lately.
type evidence struct {
	// lastSuccess is the latest position at which a message has succeeded, and successes counts those messages.
	lastSuccess, successes int64
	// lastAck is the latest position at which a message has passed the pipeline.
	lastAck int64
	// failed has the positions, after that, at which messages first failed. It keeps the latest few.
	failed []int64
	// moved has those of them whose messages have become dead letters, and so will not come again.
	moved []int64
}

func (v *evidence) massive() bool { return len(v.failed) >= massFailure }

// unproven reports whether nothing has succeeded since an epoch's messages first failed.
func (l *Ledger[D, S]) unproven(e *Epoch[D]) bool { return e.firstFailed > l.evidence.lastSuccess }

// noteFailure records that an epoch has failed at a position.
func (l *Ledger[D, S]) noteFailure(e *Epoch[D], position int64, cause failure.Error, now time.Time) {
	if e.firstFailed != 0 || cause.Kind == failure.Permanent {
		return
	}
	if len(e.Items) > 1 {
		position = max(position, l.evidence.lastSuccess+1)
	}
	e.firstFailed, e.firstFailedAt = position, now
	if !l.unproven(e) {
		return
	}
	v := &l.evidence
	v.failed = append(v.failed, slices.Repeat([]int64{position}, min(len(e.Items), massFailure))...)
	slices.Sort(v.failed)
	v.failed = v.failed[max(0, len(v.failed)-massFailure):]
	l.reprieve(now)
}

// reprieve parks the messages that were about to move for want of others that fail, if they now have such others.
func (l *Ledger[D, S]) reprieve(now time.Time) {
	l.deadLetters = slices.DeleteFunc(l.deadLetters, func(d *DeadLetter[D]) bool {
		reprieved := d.needsEvidence() && l.unproven(d.Epoch) && l.evidence.massive()
		if reprieved {
			l.outage.massFailure = true
			l.park(d.Epoch, d.Epoch.firstFailed, false, now)
		}
		return reprieved
	})
}

// excuses reports whether a message has failed as part of a mass failure. Once that has lasted, it also covers those
// that had failed before, such as the neighbours of a poison message.
func (l *Ledger[D, S]) excuses(e *Epoch[D]) bool {
	return l.evidence.massive() && (l.unproven(e) || l.outage.failedProbes > 0)
}

// awaitsEvidence reports whether a message that has failed in the pipeline is about to have its evidence, since a later
// one has passed there. Without this, each slow commit would look like an outage.
func (l *Ledger[D, S]) awaitsEvidence(e *Epoch[D], v verdict[D, S]) bool {
	return v.followed || v.attempt.state != discarded && l.unproven(e) && l.evidence.lastAck > e.firstFailed
}

// succeeded records an attempt's commit, which ends an outage that began at an earlier position.
//
// A success is a commit, since a sink or a broker may still refuse the sends of an attempt that was acked.
func (l *Ledger[D, S]) succeeded(a *Attempt[D, S]) {
	if a.succeeded {
		return
	}
	a.succeeded = true
	l.acquit(a.Epoch)
	v, before := &l.evidence, func(position int64) bool { return position < a.position }
	v.successes += int64(len(a.Epoch.Items))
	v.lastSuccess = max(v.lastSuccess, a.position)
	v.failed, v.moved = slices.DeleteFunc(v.failed, before), slices.DeleteFunc(v.moved, before)
	if l.outage.began != 0 && before(l.outage.began) {
		l.endOutage()
	}
}
