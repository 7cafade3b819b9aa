package database

import (
	"context"
	"errors"
	"fmt"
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

// Scan is the engine.Source and the drain.Source of a table that is read once, in the order of its keys, and left as it
// is. Each page is a query of its own, so nothing is locked in between, and the place in the table is only in memory.
type Scan struct {
	Table *Outbox
	// DeadLetters is nil if there is nowhere to copy a row.
	DeadLetters *DeadLetters
	Window      message.Amount
	// Whole is as for a Reader.
	Whole bool
	// Try runs a step at the database until that succeeds or is given up. Prepare is the first such step.
	Try     func(ctx context.Context, step func(context.Context) error) error
	Prepare func(context.Context) error

	// These belong to the session that is reading.
	prepared bool
	last     *Record

	mu sync.Mutex
	// held has the rows that have been read and not settled, in order. The engine has the first so many, which are handed.
	held     []*Record
	handed   int
	lettered int
	// ended is set once no more will be read, and failure says why if that is short of the table's end.
	ended   bool
	failure error
}

// drainedPause is how long Drained waits for rows that are on their way.
const drainedPause = 5 * time.Millisecond

// Drained is drain.Source's.
func (s *Scan) Drained(ctx context.Context) (bool, error) {
	s.mu.Lock()
	done, lettered, failure := s.ended && len(s.held) == 0, s.lettered, s.failure
	s.mu.Unlock()
	if !done {
		select {
		case <-time.After(drainedPause):
		case <-ctx.Done():
		}
		return false, nil
	}
	if failure == nil && lettered > 0 {
		failure = fmt.Errorf("%d rows were not delivered, and have been copied to %s", lettered, s.DeadLetters.writer.Target)
	}
	return failure == nil, failure
}

// nextPage reads the rows that follow the last, or none at the end of the table.
func (s *Scan) nextPage(ctx context.Context, room message.Amount) (page []*Record, err error) {
	if !s.prepared {
		if err := s.Prepare(ctx); err != nil {
			return nil, err
		}
		s.prepared = true
	}
	next := Selection{Limit: int(room.Messages), Bytes: room.Bytes}
	if s.last != nil {
		// A row that the database takes to have the same key as the last would be skipped.
		if same, err := s.Table.peek(ctx, among([]*Record{s.last})); err != nil {
			return nil, err
		} else if len(same) > 1 {
			return nil, s.Table.failure("read", errKeyNotUnique, sqlerr.WithoutValues)
		}
		next.After = s.last.Key
	}
	if page, err = s.Table.peek(ctx, next); len(page) > 0 {
		s.last = page[len(page)-1]
	}
	return page, err
}

// unpagedTypes are MySQL's types whose values, once read, do not compare as the column sorts.
var unpagedTypes = []string{"FLOAT", "ENUM", "SET", "BIT"}

// verifyScan finds a missing table, column or right, and a key by which rows would be skipped.
func (o *Outbox) verifyScan(ctx context.Context) error {
	query, args := o.query(o.DB.Peek, Selection{Condition: "t." + o.Key + " IS NULL", Limit: 1})
	rows, err := o.DB.Pool.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	switch {
	case err != nil:
		return err
	case slices.Contains(unpagedTypes, columns[0].DatabaseTypeName()):
		return sqlerr.Errorf(sqlerr.BadKey, "rows cannot be read in the order of a key_column of type %s: name another unique column", columns[0].DatabaseTypeName())
	case rows.Next():
		return errKeyNotUnique
	}
	return rows.Err()
}

// Open is engine.Source's.
func (s *Scan) Open(context.Context) (engine.Session, error) {
	session := &scanSession{Scan: s, changed: make(chan struct{}, 1)}
	session.alive, session.end = context.WithCancelCause(context.Background())
	session.allowed.Store(&message.Amount{})
	return session, nil
}

// scanSession outlasts any failure of the database, since it holds nothing there.
type scanSession struct {
	*Scan
	allowed   atomic.Pointer[message.Amount]
	delivered message.Amount
	changed   chan struct{} // This wakes the reading.
	alive     context.Context
	end       context.CancelCauseFunc
	reading   sync.WaitGroup
}

func (s *scanSession) Terms() engine.Terms {
	return engine.Terms{
		Terms: epoch.Terms{Window: s.Window}, LettersPerCommit: 1, Copies: true,
		NoSends: errors.New("sql_input has no transaction for a jms_output to share: set transactions to auto, and give the output urls"),
	}
}

func (s *scanSession) Start(_ context.Context, intake engine.Intake) error {
	s.reading.Go(func() {
		for s.Err() == nil {
			if arrivals := s.hand(); len(arrivals) > 0 {
				intake.Receive(arrivals, false)
			} else if !s.read() {
				select {
				case <-s.changed:
				case <-s.Done():
				}
			}
		}
	})
	return nil
}

// hand gives as many of the rows that have been read as the engine takes.
func (s *scanSession) hand() (arrivals []engine.Arrival) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.handed < len(s.held); s.handed++ {
		if room := s.allowed.Load().Minus(s.delivered); room.Bytes <= 0 || room.Messages <= 0 && !s.Whole {
			break
		}
		row := s.held[s.handed]
		arrivals = append(arrivals, engine.Arrival{Message: row, Size: row.size, BodySize: row.size})
		s.delivered.Messages, s.delivered.Bytes = s.delivered.Messages+1, s.delivered.Bytes+row.size
	}
	return arrivals
}

// read fills the window, once the engine has all that was read before. It reports whether it has asked the database.
func (s *scanSession) read() bool {
	s.mu.Lock()
	room, due := s.Window, !s.ended && s.handed == len(s.held)
	for _, row := range s.held {
		room = room.Minus(message.Amount{Messages: 1, Bytes: row.size})
	}
	s.mu.Unlock()
	if !due || room.Messages <= 0 || room.Bytes <= 0 {
		return false
	}
	var page []*Record
	err := s.Try(s.alive, func(ctx context.Context) (err error) {
		page, err = s.nextPage(ctx, room)
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held = append(s.held, page...); s.Err() == nil {
		s.ended, s.failure = len(page) == 0, err
	}
	return true
}

func (s *scanSession) Allow(total message.Amount) {
	s.allowed.Store(&total)
	s.wake()
}

func (s *scanSession) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *scanSession) Done() <-chan struct{} { return s.alive.Done() }
func (s *scanSession) Err() error            { return context.Cause(s.alive) }

func (s *scanSession) Commit(ctx context.Context, work engine.Work) engine.Result {
	settled := work.Acks
	for _, letter := range work.Letters {
		if err := s.DeadLetters.copy(ctx, letter); err != nil {
			return engine.Result{Outcome: transport.Refused, Refusals: []engine.Refusal{{Err: err}}}
		}
		settled = append(slices.Clip(settled), letter.Delivery)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range settled {
		d.Message.(*Record).settled = true
	}
	s.held = slices.DeleteFunc(s.held, func(row *Record) bool { return row.settled })
	s.handed, s.lettered = s.handed-len(settled), s.lettered+len(work.Letters)
	s.wake()
	return engine.Result{Outcome: transport.Committed}
}

// Close leaves the rows that are not settled to the next session.
func (s *scanSession) Close(context.Context, engine.Ending) {
	s.end(errClosed)
	s.reading.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handed = 0
}
