package database

import (
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Reader is the engine.Source of an outbox.
type Reader struct {
	Outbox *Outbox
	// DeadLetters is nil if there is nowhere to move a row.
	DeadLetters *DeadLetters
	Window      message.Amount
	// Whole has every reading fill the window, for an output that may wait until it has a batch of some size.
	Whole bool
	// PollInterval is the wait once the table has no more rows, and MaxBackoff the engine's longest wait between retries.
	PollInterval, MaxBackoff time.Duration
	Observer                 Observer

	// One session at a time uses these. keepsTickets is set once the table of tickets is known to serve.
	place        place
	keepsTickets bool
}

// Observer hears what a Reader does, in one call at a time.
type Observer interface {
	// Deleted counts the rows that have been delivered and deleted. With 0 it says only that the database works.
	Deleted(rows int)
	// Failing counts the rows that wait for another try, of which some have been passed over.
	Failing(rows, passedOver int64)
	// Failed says why a session has ended, and how many rows that were delivered may still be in the table.
	Failed(cause error, undeleted int)
}

// Open is engine.Source's. A session borrows connections as it needs them.
func (r *Reader) Open(context.Context) (engine.Session, error) { return newSession(r), nil }

// place is where in the table a reader looks for rows.
//
// Rows that have been sent are deleted, so the next ones are at the start of the table, whatever the order in which
// their keys commit. But failing rows can gather there and fill the window. The reader then gives them back and passes
// over them, and later returns to the start.
type place struct {
	// after is the key after which to read, or nil for the start of the table. passed counts the rows that were passed over.
	after  any
	passed int64
	// returnAt is zero until reading has got somewhere since it left the start. A reader that returned any sooner might
	// never get through a long run of failing rows.
	returnAt time.Time
}

// passOver moves past some rows, which are in the order in which they were read.
func (p *place) passOver(rows []*Record) {
	p.after, p.passed = rows[len(rows)-1].Key, p.passed+int64(len(rows))
}

// gotSomewhere notes that a row has been settled, or that the end of the table has been reached.
func (p *place) gotSomewhere(returnAt time.Time) {
	if p.after != nil && p.returnAt.IsZero() {
		p.returnAt = returnAt
	}
}

// returnIfDue reports whether it has gone back to the start of the table.
func (p *place) returnIfDue(now time.Time) bool {
	due := !p.returnAt.IsZero() && !now.Before(p.returnAt)
	if due {
		*p = place{}
	}
	return due
}
