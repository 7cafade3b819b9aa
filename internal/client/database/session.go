package database

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// session is the engine.Session of an outbox. This file settles rows, and session_read.go decides when to take them.
//
// It has one lease at a time. A deletion commits only by ending the lease, which frees all of its rows for other
// replicas, so the rows that have been sent are deleted together at its end.
//
// A lease also ends once its rows cannot be sent. The engine still has those, which are then loose: anybody may change
// them, and another replica may send them too. So a loose row is leased again to be settled, and is deleted only if it
// is still the row that was read.
type session struct {
	*Reader
	intake engine.Intake

	allowed atomic.Pointer[message.Amount]
	changed chan struct{} // This wakes the reading.
	// alive ends with the session. Its cause says why.
	alive   context.Context
	end     context.CancelCauseFunc
	closing chan struct{}
	reading sync.WaitGroup

	// mu guards the rest, and the Reader's place and Observer. Allow does not need it.
	mu sync.Mutex
	// held has the rows that the engine has and has not settled, in the order in which they were read.
	held []*Record
	// lease is nil between leases. sent has those of its rows that are to be deleted, and leaseEnded is closed at its end.
	lease      *Lease
	sent       []*Record
	leaseEnded chan struct{}
	schedule
}

var errClosed = errors.New("the session with the database has been closed")

func newSession(r *Reader) *session {
	s := &session{Reader: r, changed: make(chan struct{}, 1), closing: make(chan struct{})}
	s.alive, s.end = context.WithCancelCause(context.Background())
	s.allowed.Store(&message.Amount{})
	return s
}

func (s *session) Terms() engine.Terms {
	return engine.Terms{
		Terms: epoch.Terms{Window: s.Window}, LettersPerCommit: 1, Releases: true,
		NoSends: errors.New("sql_input has no transaction for a jms_output to share: give the output urls and a state_queue, and run jms init"),
	}
}

func (s *session) Start(_ context.Context, intake engine.Intake) error {
	s.intake = intake
	s.reading.Go(s.keepReading)
	return nil
}

func (s *session) Allow(total message.Amount) {
	s.allowed.Store(&total)
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *session) Done() <-chan struct{} { return s.alive.Done() }
func (s *session) Err() error            { return context.Cause(s.alive) }

func (s *session) Commit(ctx context.Context, work engine.Work) engine.Result {
	if len(work.Letters) > 0 {
		return s.move(ctx, work.Letters[0])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var loose []*Record
	for _, d := range work.Acks {
		row := d.Message.(*Record)
		if row.settled, row.claims = true, d.Claims(); s.lease != nil && row.lease == s.lease {
			s.sent = append(s.sent, row)
		} else {
			loose = append(loose, row)
		}
	}
	s.forgetSettled()
	if s.lease != nil && len(s.sent) == len(s.lease.Records) {
		s.endLease(ctx)
	}
	if len(loose) > 0 {
		deleted, err := s.settleLoose(ctx, loose, nil)
		s.report(deleted, len(loose), err)
	}
	if err := s.Err(); err != nil {
		return engine.Result{Outcome: transport.InDoubt, Err: err}
	}
	return engine.Result{Outcome: transport.Committed}
}

// move inserts a dead letter and deletes its row, in a transaction of their own. It does not hold the lock meanwhile,
// so that a table of dead letters which is slow or locked holds up no other row.
func (s *session) move(ctx context.Context, letter engine.Letter) engine.Result {
	row := letter.Delivery.Message.(*Record)
	if err := s.awaitLoose(ctx, row); err != nil {
		s.end(err)
		return engine.Result{Outcome: transport.RolledBack, Err: err}
	}
	var refusal error
	moved, err := s.settleLoose(ctx, []*Record{row}, func(ctx context.Context, tx *sql.Tx) error {
		refusal = s.DeadLetters.writer.failure(s.DeadLetters.insert(ctx, tx, row, letter), sqlerr.WithValues)
		return refusal
	})
	if err == nil && moved == 0 {
		refusal = errNotOurs
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch row.moving, row.refused = false, refusal != nil; {
	case row.refused:
		return engine.Result{Outcome: transport.Refused, Refusals: []engine.Refusal{{Err: refusal}}}
	case err != nil:
		s.report(0, 1, err)
		return engine.Result{Outcome: transport.InDoubt, Err: err}
	}
	row.settled = true
	s.forgetSettled()
	return engine.Result{Outcome: transport.Committed}
}

// awaitLoose waits for the end of a row's lease, which comes once the lease's other rows have been sent or have failed.
func (s *session) awaitLoose(ctx context.Context, row *Record) error {
	s.mu.Lock()
	row.moving = true
	leased, ended := s.lease != nil && row.lease == s.lease, s.leaseEnded
	s.mu.Unlock()
	if leased {
		select {
		case <-ended:
		case <-s.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.Err()
}

// settleLoose deletes those of the rows that are free and unchanged, and counts them. The others stay in the table,
// to be read again. If it finds any, it calls first as Lease.Finish does.
func (s *session) settleLoose(ctx context.Context, rows []*Record, first func(context.Context, *sql.Tx) error) (int, error) {
	lease, err := s.Outbox.Lease(ctx, among(rows))
	if lease == nil {
		return 0, err
	}
	return lease.Finish(ctx, unchanged(rows, lease.Records), first)
}

// unchanged gives the rows that have been found again with the same key and columns.
func unchanged(rows, found []*Record) []*Record {
	ids := make(map[string]bool, len(found))
	for _, row := range found {
		ids[row.MessageID] = true
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row *Record) bool { return !ids[row.MessageID] })
}

// forgetSettled follows each commit. The caller holds the lock.
func (s *session) forgetSettled() {
	s.held = slices.DeleteFunc(s.held, func(row *Record) bool { return row.settled })
	s.progressed, s.paused = time.Now(), false
	s.place.gotSomewhere(s.progressed.Add(s.MaxBackoff))
}

// endLease deletes the rows that have been sent, and leaves the others loose. The caller holds the lock.
func (s *session) endLease(ctx context.Context) {
	deleted, err := s.lease.Finish(ctx, s.sent, nil)
	s.report(deleted, len(s.sent), err)
	s.lease.Records = nil // A loose row must not keep the others in memory.
	s.lease, s.sent = nil, nil
	close(s.leaseEnded)
}

// report tells the observer how a step went, and ends the session if it has failed. The caller holds the lock.
func (s *session) report(deleted, sent int, err error) {
	if err != nil {
		s.Observer.Failed(err, sent)
		s.end(err)
	} else if deleted > 0 {
		s.Observer.Deleted(deleted)
	}
}

// endOn ends the session if a step has failed, or has found that the rows are no longer its own. The caller holds the lock.
func (s *session) endOn(err error) {
	if errors.Is(err, errSettledElsewhere) {
		s.end(err)
	} else {
		s.report(0, 0, err)
	}
}

// Close deletes what has been sent of the present lease.
func (s *session) Close(ctx context.Context, _ engine.Ending) {
	close(s.closing)
	// The reading is interrupted only if it does not stop in time, since that would also break the lease.
	defer context.AfterFunc(ctx, func() { s.end(errClosed) })()
	s.reading.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease != nil {
		s.endLease(ctx)
	}
	s.end(errClosed)
}
