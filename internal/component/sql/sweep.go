package sql

import (
	"maps"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

const (
	// maxFailing bounds the rows whose failures are remembered. Any more are found afresh in each sweep.
	maxFailing = 10_000
	// maxRowBackoff is the longest that a row which has failed waits for its next try.
	maxRowBackoff = time.Minute
	// restartAfter is how long a sweep through a backlog goes on before it looks at the start of the table again.
	restartAfter = 10 * time.Second
)

// sweep decides which rows of an outbox to send next. It does no I/O, and has one batch out at a time.
//
// Rows that have been sent are deleted, so the next ones are at the start of the table, unless rows
// that keep failing have gathered there. The cursor steps over those. It returns to the start once it
// reaches the end, since keys need not commit in their order.
type sweep struct {
	// cursor is the key after which to lease, or nil for the start of the table.
	cursor    any
	restarted time.Time

	// pending has the batches of the present lease that have yet to succeed, and sent the rows that have.
	pending [][]database.Record
	sent    []database.Record
	leased  []database.Record

	// failing has the rows that have failed alone, by their message ids.
	failing map[string]failures
	// setbacks counts the failures since the last success that call for a pause.
	setbacks int
}

type failures struct {
	count int
	due   time.Time
}

// begin takes the rows of a lease. Those that have failed before go last, each alone, if they are due.
func (s *sweep) begin(leased []database.Record, now time.Time) {
	var fresh []database.Record
	s.leased, s.pending, s.sent = leased, nil, nil
	for _, record := range leased {
		switch known, failed := s.failing[record.MessageID]; {
		case !failed:
			fresh = append(fresh, record)
		case !now.Before(known.due):
			s.pending = append(s.pending, []database.Record{record})
		}
	}
	if len(fresh) > 0 {
		s.pending = slices.Insert(s.pending, 0, fresh)
	}
}

// pause is how long to wait before the next batch.
func (s *sweep) pause() time.Duration {
	if s.setbacks == 0 {
		return 0
	}
	return min(time.Millisecond<<min(s.setbacks-1, 16), time.Second)
}

// succeeded settles the first pending batch.
func (s *sweep) succeeded() {
	for _, record := range s.pending[0] {
		delete(s.failing, record.MessageID)
	}
	s.sent, s.pending, s.setbacks = append(s.sent, s.pending[0]...), s.pending[1:], 0
}

// failed halves the first pending batch, to find the row that is to blame. A single row is left in the
// table, and is returned if this is its first failure.
func (s *sweep) failed(likeOutage bool, now time.Time) (newlyFailing *database.Record) {
	batch := s.pending[0]
	// A row that is remembered has a backoff of its own, and a pause for it would only delay the others.
	if _, known := s.failing[batch[0].MessageID]; !known && (likeOutage || len(s.failing) >= maxFailing) {
		s.setbacks++
	}
	if half := len(batch) / 2; half > 0 {
		s.pending = slices.Replace(s.pending, 0, 1, batch[:half], batch[half:])
		return nil
	}
	s.pending = s.pending[1:]
	id := batch[0].MessageID
	count := s.failing[id].count + 1
	if count > 1 || len(s.failing) < maxFailing {
		s.failing[id] = failures{count: count, due: now.Add(min(time.Second<<min(count-1, 16), maxRowBackoff))}
	}
	if count > 1 {
		return nil
	}
	return &batch[0]
}

// advance moves the cursor once a lease has ended. It reports whether the table has been swept to its end.
func (s *sweep) advance(limit int, now time.Time) (atEnd bool) {
	atEnd = len(s.leased) < limit
	switch {
	// Only a lease that sent something may restart, or many failing rows could keep the cursor among them.
	case atEnd, len(s.sent) > 0 && now.Sub(s.restarted) > restartAfter:
		s.cursor, s.restarted = nil, now
	case len(s.sent) < len(s.leased):
		s.cursor = s.leased[len(s.leased)-1].Key
	}
	if atEnd {
		// A row that is long overdue has been mended, deleted or sent by another replica.
		maps.DeleteFunc(s.failing, func(_ string, f failures) bool { return now.Sub(f.due) > maxRowBackoff })
	}
	s.leased, s.sent = nil, nil
	return atEnd
}
