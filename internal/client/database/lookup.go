package database

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// Limits bound the result of one look-up.
type Limits struct {
	Rows  int
	Bytes int64
}

// Lookup runs a query in read-only transactions. Several goroutines may use it at once.
//
// It has a pool of its own, and holds a connection only while it reads. So it never waits for an output that waits for it.
type Lookup struct {
	// Writer binds the values, as it would for any query.
	*Writer
	Limits Limits
	// turns has a place for each connection, so that the wait for one does not count against the timeout.
	turns chan struct{}
}

// NewLookup makes no connection. The driver must be Known, and the pool ReadOnly.
func (db *DB) NewLookup(query string, limits Limits) *Lookup {
	return &Lookup{Writer: db.NewWriter(Target{Query: query}), Limits: limits, turns: make(chan struct{}, db.Config.Connections)}
}

// Result is what the query gives for one set of values.
type Result struct {
	// Rows has a map for each row, like the Columns of a Record.
	Rows  []any
	Err   error
	bytes int64
}

// maxSearch keeps a transaction short, since in SQLite a writer may be waiting for it.
const maxSearch = 256

// Run gives a result for each set of values, and shares the work among the connections.
func (l *Lookup) Run(ctx context.Context, args []Row) []Result {
	results := make([]Result, len(args))
	size := min(maxSearch, (len(args)+cap(l.turns)-1)/cap(l.turns))
	var running sync.WaitGroup
	var outage atomic.Pointer[error]
	for start := 0; start < len(args); start += size {
		end := min(start+size, len(args))
		s := &Search{Lookup: l, Args: args[start:end], Results: results[start:end]}
		l.turns <- struct{}{} // Each turn ends within the timeout of its last answer.
		if known := outage.Load(); known != nil {
			s.conclude(*known) // Another try would only wait as long again.
			<-l.turns
			continue
		}
		running.Go(func() {
			defer func() { <-l.turns }()
			err := s.run(ctx)
			if s.conclude(err); err != nil {
				outage.Store(&err)
			}
		})
	}
	running.Wait()
	return results
}

// Verify runs the query with a null for each value, since only that shows a missing right or a write.
func (l *Lookup) Verify(ctx context.Context) error {
	err := l.Run(ctx, []Row{make(Row, cmp.Or(l.written, l.query).Parameters)})[0].Err
	if sqlerr.Refused(err) || sqlerr.CauseOf(err) == sqlerr.SuspectRow {
		return nil // The nulls may be to blame.
	}
	return err
}

// Search is the look-ups that one connection makes in one go.
type Search struct {
	*Lookup
	Args    []Row
	Results []Result
	// Answered must be called after each look-up. The timeout is for one, however many there are.
	Answered func()
}

var (
	errSeveralStatements = sqlerr.Errorf(sqlerr.Unavailable, "a look-up must be a single statement")
	errOverdue           = sqlerr.Errorf(sqlerr.Overdue, "the database answers, but did not finish a look-up within the timeout")
)

// run gives an error that stands for every result. No value is to blame for it, unless it is errOverdue.
func (s *Search) run(ctx context.Context) error {
	if s.query.Several {
		return errSeveralStatements // SQLite's driver would run them all, and the first could allow the second to write.
	}
	timed, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(s.DB.Config.Timeout, func() { cancel(context.DeadlineExceeded) })
	defer timer.Stop()
	var asked time.Time // This is zero until there is a connection.
	s.Answered = func() { asked = time.Now(); timer.Reset(s.DB.Config.Timeout) }
	err := s.DB.Borrow(timed, func(conn *sql.Conn) error {
		s.Answered()
		return s.DB.Search(timed, conn, s)
	})
	switch {
	case err == nil:
	case !asked.IsZero() && time.Since(asked) >= s.DB.Config.Timeout && s.answers(ctx):
		return errOverdue
	case timed.Err() != nil:
		err = context.Cause(timed)
	}
	return s.DB.Blameless(err, sqlerr.WithValues)
}

// answers tells a database that is slow over one look-up from one that is away.
func (l *Lookup) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, l.DB.Config.IdleLimit())
	defer cancel()
	return l.DB.Pool.PingContext(ctx) == nil
}

var errWrites = sqlerr.Errorf(sqlerr.Unavailable, "the query writes or locks, which the database refuses in a read-only transaction: write with sql_output")

// conclude puts the errors into words that are safe to log.
func (s *Search) conclude(outage error) {
	for i := range s.Results {
		r := &s.Results[i]
		if r.Err = s.DB.Explain(cmp.Or(outage, r.Err), sqlerr.WithValues); r.Err == nil {
			continue
		}
		if strings.HasPrefix(r.Err.Error(), sqlerr.ReadOnly) {
			r.Err = errWrites
		}
		r.Rows, r.Err = nil, s.DB.failure("the look-up failed", r.Err, sqlerr.WithValues)
	}
}

// Pending is a look-up that has yet to be made.
type Pending struct {
	Call
	*Result
}

// Bind starts every result afresh, and fails those whose values do not fit. It gives the others.
func (s *Search) Bind(layout Layout) (pending []Pending) {
	for i := range s.Args {
		row, r := s.Args[i:i+1], &s.Results[i]
		if *r = (Result{}); s.written != nil {
			row, r.Err = s.spread(row)
		}
		var values []Value
		if r.Err == nil {
			values, r.Err = layout.Fit(nil, row)
		}
		if r.Err == nil {
			pending = append(pending, Pending{newCall(s.StatementFor(layout, values), values), r})
		}
	}
	return pending
}

// BindOperands is Bind for a dialect that has an Operand.
func (s *Search) BindOperands() []Pending { return s.Bind(s.Layout(nil, s.DB.Operand)) }

// OneByOne makes look-ups through the driver's prepared statements, in a transaction that begin makes read-only.
func (s *Search) OneByOne(ctx context.Context, conn *sql.Conn, begin string, pending []Pending) error {
	if _, err := conn.ExecContext(ctx, begin); err != nil {
		return err
	}
	prepared := statements{}
	defer prepared.close()
	for _, p := range pending {
		statement, err := prepared.prepare(ctx, conn, p.Text)
		if err != nil {
			return s.DB.Explain(err, sqlerr.WithoutValues)
		}
		*p.Result = Result{}
		rows, err := statement.QueryContext(ctx, p.Values...)
		if err == nil {
			err = cmp.Or(s.Read(rows, p.Result), rows.Close())
		}
		if p.Err = cmp.Or(p.Err, err); ctx.Err() != nil {
			return ctx.Err()
		}
		s.Answered()
	}
	_, err := conn.ExecContext(ctx, "ROLLBACK")
	return err
}

// Read takes the driver's current set of rows, as far as the limits allow. It returns only the driver's own errors.
func (s *Search) Read(rows *sql.Rows, into *Result) error {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	h := s.NewHeading()
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		h.Add(column.Name(), column.DatabaseTypeName())
		targets[i] = &values[i]
	}
	for into.Err = h.Fault(); into.Err == nil && rows.Next(); h.Collect(into, values) {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Heading is the columns of a result.
type Heading struct {
	lookup  *Lookup
	names   []string
	readers []columnReader
}

// NewHeading has no columns yet.
func (l *Lookup) NewHeading() *Heading { return &Heading{lookup: l} }

// Add takes the name of the column's type as database/sql gives it.
func (h *Heading) Add(name, typeName string) {
	h.names, h.readers = append(h.names, name), append(h.readers, h.lookup.DB.readerFor(typeName))
}

// Fault says why rows with these columns cannot become objects, or gives nil.
func (h *Heading) Fault() error {
	if len(h.names) == 0 {
		return sqlerr.Errorf(sqlerr.Unavailable, "the query gives no columns: a look-up must be a SELECT")
	}
	for i, name := range h.names {
		if slices.Contains(h.names[:i], name) {
			return sqlerr.Errorf(sqlerr.Unavailable, "the query gives two columns named %s, so one would be lost: rename it with AS", name)
		}
	}
	return nil
}

// Collect adds a row to a result, or fails that. The values are as the driver has scanned them.
func (h *Heading) Collect(into *Result, values []any) {
	limits := h.lookup.Limits
	switch into.bytes += Row(values).Footprint(); {
	case len(into.Rows) == limits.Rows:
		into.Err = sqlerr.Errorf(sqlerr.BadRow, "the result has more than %d rows: narrow the query, or raise max_rows", limits.Rows)
	case into.bytes > limits.Bytes:
		into.Err = sqlerr.Errorf(sqlerr.BadRow, "the result takes more than %d bytes: narrow the query, or raise max_bytes", limits.Bytes)
	default:
		row := make(map[string]any, len(values))
		for i, reader := range h.readers {
			row[h.names[i]] = reader.exact(reader.decoded(values[i]))
		}
		into.Rows, into.Err = append(into.Rows, row), garbled(row)
	}
}
