package queuestats

import (
	"errors"
	"fmt"
	"strings"
)

// ErrUnconfirmed marks work that may well be complete, although the broker cannot confirm it.
var ErrUnconfirmed = errors.New("messages may be left unread")

// Left gathers what a job was asked for and has left, or may have. With the zero value, nothing is left.
type Left struct {
	known, doubts []string
	// Scheduled is how many of the messages are scheduled for later, or nil if that is not known.
	Scheduled *int64
}

// Add notes so many messages in a state such as "scheduled for later", if there are any.
func (l *Left) Add(n int64, state string) {
	switch {
	case n == 1:
		l.known = append(l.known, "1 message is "+state)
	case n > 1:
		l.known = append(l.known, fmt.Sprintf("%d messages are %s", n, state))
	}
}

// Doubt notes why more may be left, unless that is empty.
func (l *Left) Doubt(why string) {
	if why != "" {
		l.doubts = append(l.doubts, why)
	}
}

// DoubtName keeps a misspelt queue from passing for an empty one, unless the queue is known to have existed.
func (l *Left) DoubtName(existed bool) {
	if !existed {
		l.Doubt("nothing was found, and the broker does not say whether the queue existed: check its name")
	}
}

// Withheld notes what the broker would give to no new consumer or browser of a queue. The job itself holds own of its messages.
func (l *Left) Withheld(d Depth, own int64) {
	if d.Held != nil {
		l.Add(*d.Held-own, "held by other consumers")
	}
	switch {
	case d.Scheduled == nil:
	case d.Unscheduled != "":
		l.Add(*d.Scheduled, "scheduled for later, and perhaps more")
	default:
		l.Add(*d.Scheduled, "scheduled for later")
		l.Scheduled = d.Scheduled
	}
	l.Doubt(d.Unscheduled)
	if d.Unseen != "" {
		l.Doubt("other consumers may hold some: " + d.Unseen)
		if d.Browsed != "" && d.Scheduled == nil && d.Unsorted.Scheduled == 0 && d.Unscheduled == "" {
			l.Doubt("some may be scheduled for later, which a browse does not show")
		}
	}
	if n := d.Unsorted.Scheduled; n > 0 {
		l.Doubt(fmt.Sprintf("%s cannot say which of the %d that are scheduled for later match", d.Broker.Provider.Title, n))
	}
}

// Err is nil if nothing is left. It is an ErrUnconfirmed unless something is known to be.
func (l *Left) Err() error {
	switch {
	case len(l.known) > 0:
		return errors.New(strings.Join(l.known, ", and "))
	case len(l.doubts) > 0:
		return fmt.Errorf("%w: %s", ErrUnconfirmed, strings.Join(l.doubts, "; also, "))
	}
	return nil
}
