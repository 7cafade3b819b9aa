package epoch

import "time"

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

// DeadLetter is a message that is to be sent to the dead-letter queue, and then acked. Dead letters
// commit apart from epochs, so that a dead-letter queue which is full holds up no good message.
type DeadLetter[D any] struct {
	Epoch *Epoch[D] // It holds the one message.
	Rule  Rule
	Cause error // It is nil under MaxDeliveries.
}

func (l *Ledger[D, S]) deadLetter(e *Epoch[D], rule Rule, cause error) {
	e.due = time.Time{}
	l.acquit(e)
	l.deadLetters = append(l.deadLetters, &DeadLetter[D]{Epoch: e, Rule: rule, Cause: cause})
}

// BeginMove returns up to limit dead letters for one commit, or none while another such commit is in
// flight. If it returns none, it may give a time at which to ask again. The caller ends the commit with
// Moved, MoveRefused or Disconnect.
func (l *Ledger[D, S]) BeginMove(limit int, now time.Time) (_ []*DeadLetter[D], wake time.Time) {
	if len(l.moving) > 0 {
		return nil, wake
	}
	var later []*DeadLetter[D]
	for _, d := range l.deadLetters {
		if len(l.moving) < limit && !now.Before(d.Epoch.due) {
			l.moving = append(l.moving, d)
		} else {
			later, wake = append(later, d), earliest(wake, d.Epoch.due)
		}
	}
	l.deadLetters = later
	return l.moving, wake
}

// Moved records that the broker confirmed the commit of the dead letters.
func (l *Ledger[D, S]) Moved(now time.Time) {
	moved := l.moving
	l.moving = nil
	for _, d := range moved {
		l.settle(d.Epoch, now)
	}
}

// MoveRefused records that the commit settled nothing, because the broker would not take some of the
// dead letters. Each of those gets another attempt in the pipeline after a backoff, unless it must not
// be run, in which case only its move is tried again. The others wait for the next commit.
func (l *Ledger[D, S]) MoveRefused(refused map[*DeadLetter[D]]bool, now time.Time) {
	for _, d := range l.moving {
		if refused[d] {
			d.Epoch.setbacks++
			d.Epoch.due = now.Add(l.config.Backoff(d.Epoch.setbacks))
			if d.Rule != MaxDeliveries && d.Rule != Unreadable {
				l.postpone(d.Epoch, d.Epoch.due)
				continue
			}
		}
		l.deadLetters = append(l.deadLetters, d)
	}
	l.moving = nil
}
