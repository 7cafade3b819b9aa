package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// Rule names the setting under which a message is dead-lettered.
type Rule string

// The rules.
const (
	MaxAttempts     Rule = "max_attempts"
	PermanentErrors Rule = "permanent_errors"
	MaxDeliveries   Rule = "max_deliveries"
	// Unreadable is no setting. It moves a message that cannot be passed on, where that cannot be set aside.
	Unreadable Rule = "unreadable"
)

// DeadLetter is a message that is to be sent to the dead-letter queue, and then acked.
type DeadLetter[D any] struct {
	Epoch *Epoch[D] // It holds the one message.
	Rule  Rule
	Cause error // It is nil under MaxDeliveries.
}

// needsEvidence reports whether a mass failure would keep the message from moving.
func (d *DeadLetter[D]) needsEvidence() bool {
	return (d.Rule == MaxAttempts || d.Rule == PermanentErrors) && d.Epoch.last.Kind != failure.Permanent
}

// dueAt is when a dead letter may move.
func (l *Ledger[D, S]) dueAt(d *DeadLetter[D]) time.Time {
	if heard := d.Epoch.firstFailedAt.Add(l.config.Hearing); d.needsEvidence() && l.unproven(d.Epoch) && heard.After(d.Epoch.due) {
		return heard
	}
	return d.Epoch.due
}

func (l *Ledger[D, S]) deadLetter(e *Epoch[D], rule Rule, cause error) {
	e.due = time.Time{}
	l.acquit(e)
	l.deadLetters = append(l.deadLetters, &DeadLetter[D]{Epoch: e, Rule: rule, Cause: cause})
}

// takeLetters takes up to limit dead letters that are due, and says when the next of the others will be.
func (l *Ledger[D, S]) takeLetters(limit int, now time.Time) (due []*DeadLetter[D], wake time.Time) {
	l.deadLetters = slices.DeleteFunc(l.deadLetters, func(d *DeadLetter[D]) bool {
		if len(due) < limit && !now.Before(l.dueAt(d)) {
			due = append(due, d)
			return true
		}
		wake = earliest(wake, l.dueAt(d))
		return false
	})
	return due, wake
}

// keepLetter takes back a dead letter whose commit settled nothing. One that was itself refused gets another attempt
// in the pipeline after a backoff, unless it must not be run, in which case only its move is tried again.
func (l *Ledger[D, S]) keepLetter(d *DeadLetter[D], refused bool, now time.Time) {
	if refused {
		d.Epoch.setbacks++
		d.Epoch.due = now.Add(l.config.Backoff(d.Epoch.setbacks))
		if d.Rule != MaxDeliveries && d.Rule != Unreadable {
			l.postpone(d.Epoch, d.Epoch.due)
			return
		}
	}
	l.deadLetters = append(l.deadLetters, d)
}
