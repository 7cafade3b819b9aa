package database

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

// maxStatementBytes keeps an INSERT of several rows below the smallest packet that MySQL takes by default.
const maxStatementBytes = 1 << 20

// Target is a table with its columns, or else a query.
type Target struct {
	Table   string
	Columns []string
	Query   string
	// Item and Output tell this query from others in an error. Either may be empty.
	Item, Output string
}

func (t Target) String() string {
	switch {
	case t.Table != "":
		return "table " + t.Table
	case t.Output != "":
		return cmp.Or(t.Item, "the query") + " of " + t.Output
	}
	return cmp.Or(t.Item, "the query")
}

// Writer writes rows to a target. Several goroutines may use it at once.
type Writer struct {
	DB     *DB
	Target Target
	// Single is the statement for one row.
	Single string

	query   *sqltext.Query // This is Single, and is nil if the dialect has no lexicon.
	written *sqltext.Query // This is the query as the user wrote it, and is nil unless Single is renumbered.
	latest  [MaxPrepared]atomic.Pointer[insertion]
	known   atomic.Pointer[knownLayout]

	// undoable is set once a joined transaction has been seen to write only what a rollback would undo, and
	// broken once one has been seen not to.
	undoable, broken atomic.Bool
}

// knownLayout spares a small batch the cost of asking for the columns, which on MySQL is that of its whole write.
type knownLayout struct {
	Layout
	// folded is set if the rows of a query may share a statement.
	folded bool
	until  time.Time
}

// layoutLifetime is how long a value may still be fitted to a column as it was before an ALTER TABLE, which would have
// converted it just the same. No value is refused on such a layout's word.
const layoutLifetime = time.Second

// insertion is the statement that inserts so many rows into a table.
type insertion struct {
	rows int
	text string
}

// NewWriter makes no connection.
func (db *DB) NewWriter(target Target) *Writer {
	w := &Writer{DB: db, Target: target}
	if w.Single = target.Query; target.Table != "" {
		w.Single = w.insertion(1)
	}
	if db.Lexicon != nil {
		w.query = db.Lexicon.Parse(w.Single)
	}
	if db.Renumber && target.Table == "" {
		w.written = w.query
		n := 0
		w.Single = w.written.Rewrite(func(sqltext.Use, string) string { n++; return "?" + strconv.Itoa(n) })
		w.query = db.Lexicon.Parse(w.Single)
	}
	return w
}

// spread gives rows with a value for each mention of a parameter.
func (w *Writer) spread(rows []Row) ([]Row, error) {
	spread := make([]Row, len(rows))
	for i, row := range rows {
		if len(row) != w.written.Parameters {
			return nil, sqlerr.ErrValueCount
		}
		spread[i] = make(Row, len(w.written.Uses))
		for n, u := range w.written.Uses {
			spread[i][n] = row[u.Parameter]
		}
	}
	return spread, nil
}

// insertion keeps its latest answers, since the chunks of a batch, and the rows of its messages, come in few sizes.
func (w *Writer) insertion(rows int) string {
	slot := &w.latest[rows%len(w.latest)]
	if latest := slot.Load(); latest != nil && latest.rows == rows {
		return latest.text
	}
	tuples, width := make([]string, rows), len(w.Target.Columns)
	for i := range tuples {
		tuples[i] = w.DB.parameters(i*width, width)
	}
	text := w.DB.Insert(w.DB.QuoteTable(w.Target.Table), w.DB.quoteAll(w.Target.Columns, ", "), tuples)
	slot.Store(&insertion{rows, text})
	return text
}

// Verify finds a missing table, column or right, as far as that can be done without writing.
func (w *Writer) Verify(ctx context.Context) error {
	ctx, cancel := w.DB.bound(ctx)
	defer cancel()
	if w.DB.VerifyWriter != nil {
		return w.failure(w.DB.VerifyWriter(ctx, w), sqlerr.WithoutValues)
	}
	return w.failure(w.DB.Borrow(ctx, func(conn *sql.Conn) error {
		statement, err := conn.PrepareContext(ctx, w.Single)
		if err != nil {
			return err
		}
		return statement.Close()
	}), sqlerr.WithoutValues)
}

func (w *Writer) failure(err error, given sqlerr.Exposure) error {
	return w.DB.failure("cannot write to "+w.Target.String(), err, given)
}

func (w *Writer) execute(ctx context.Context, c *caller, rows []Row) (err error) {
	if w.written != nil {
		if rows, err = w.spread(rows); err != nil {
			return w.Own(err)
		}
	}
	var layout knownLayout
	if known := w.known.Load(); known != nil && time.Now().Before(known.until) {
		layout = *known
	}
	var values []Value
	var n int
	fitNext := func() (err error) {
		if n = w.NextChunk(rows); layout.folded {
			n = w.chunkOf(rows, len(layout.Layout))
		}
		values, err = layout.Fit(values[:0], rows[:n])
		return err
	}
	for ; len(rows) > 0; rows = rows[n:] {
		if layout.Layout == nil || fitNext() != nil { // The table may have changed.
			if layout, err = w.readLayout(ctx, c.tx, len(rows[0])); err != nil {
				return w.Own(w.DB.Blameless(err, sqlerr.WithoutValues))
			}
			if err := fitNext(); err != nil {
				return w.Own(err)
			}
		}
		text := w.StatementFor(layout.Layout, values)
		if layout.folded {
			text = w.query.Folding.For(n)
		}
		if err := c.call(ctx, w, newCall(text, values)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) readLayout(ctx context.Context, tx *sql.Tx, width int) (knownLayout, error) {
	if w.query == nil {
		return knownLayout{Layout: slices.Repeat(Layout{{Name: "a parameter"}}, width)}, nil
	}
	columns, until := map[string][]Column{}, time.Now().Add(layoutLifetime)
	for _, table := range w.Tables() {
		found, err := w.DB.Columns(ctx, tx, table)
		if err != nil {
			return knownLayout{}, err
		}
		if columns[table.String()] = found; len(found) == 0 {
			until = time.Time{} // SQLite says no more than this of a table that is yet to be created.
		}
	}
	layout := knownLayout{Layout: w.Layout(columns, w.DB.Operand), until: until}
	if folding := w.query.Folding; folding != nil && w.Target.Table == "" && !layout.casts() {
		var err error
		if layout.folded, err = w.DB.Folds(ctx, tx, folding.Table); err != nil {
			return knownLayout{}, err
		}
	}
	w.known.Store(&layout)
	return layout, nil
}

// NextChunk says how many of the rows go in the next statement.
func (w *Writer) NextChunk(rows []Row) int {
	if w.Target.Table == "" {
		return 1
	}
	return w.chunkOf(rows, len(w.Target.Columns))
}

// chunkOf says how many rows of that width one statement can hold.
func (w *Writer) chunkOf(rows []Row, width int) int {
	most := min(len(rows), w.DB.MaxParameters/width)
	n := 0
	for bytes := int64(0); n < most; n++ {
		if bytes += rows[n].Footprint(); bytes > maxStatementBytes {
			break
		}
	}
	return cmp.Or(n, 1)
}
