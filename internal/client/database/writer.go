package database

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// maxStatementBytes keeps an INSERT of several rows below the smallest packet that MySQL takes by default.
const maxStatementBytes = 1 << 20

// Target is a table with its columns, or else a query.
type Target struct {
	Table   string
	Columns []string
	Query   string
}

func (t Target) String() string {
	if t.Table == "" {
		return "the query"
	}
	return "table " + t.Table
}

// Writer writes rows to a target. Several goroutines may use it at once.
type Writer struct {
	DB     *DB
	Target Target
	// Single is the statement for one row.
	Single string
}

// NewWriter makes no connection.
func (db *DB) NewWriter(target Target) *Writer {
	w := &Writer{DB: db, Target: target}
	w.Single = w.Statement(1)
	return w
}

// Statement writes so many rows.
func (w *Writer) Statement(rows int) string {
	if w.Target.Table == "" {
		return w.Target.Query
	}
	tuples, width := make([]string, rows), len(w.Target.Columns)
	for i := range tuples {
		tuples[i] = w.DB.parameters(i*width, width)
	}
	return w.DB.Insert(w.DB.QuoteTable(w.Target.Table), w.DB.quoteAll(w.Target.Columns, ", "), tuples)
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

// Write commits the rows in one transaction.
func (w *Writer) Write(ctx context.Context, rows []Row) error { return w.write(ctx, nil, rows) }

// write makes the claim, if there is one, and then writes the rows, all in one transaction.
func (w *Writer) write(ctx context.Context, c *Claim, rows []Row) error {
	ctx, cancel := w.DB.bound(ctx)
	defer cancel()
	if w.DB.Write != nil {
		return w.failure(w.DB.Write(ctx, w, c, rows), sqlerr.WithValues)
	}
	return w.failure(w.DB.Transact(ctx, func(tx *sql.Tx) error {
		if c == nil {
			return w.execute(ctx, tx, rows)
		}
		if w.DB.Fence == nil {
			return w.claimAndExecute(ctx, tx, c, rows)
		}
		return w.DB.Fence(ctx, w, tx, func() error { return w.claimAndExecute(ctx, tx, c, rows) })
	}), sqlerr.WithValues)
}

func (w *Writer) claimAndExecute(ctx context.Context, tx *sql.Tx, c *Claim, rows []Row) error {
	if err := c.execute(ctx, tx); err != nil {
		return err
	}
	if err := c.RuleOutPurgedRival(ctx); err != nil || len(rows) == 0 {
		return err
	}
	if err := w.execute(ctx, tx, rows); err != nil {
		return err
	}
	return w.DB.Blameless(c.Inbox.proveUndoable(ctx, tx), sqlerr.WithValues)
}

func (w *Writer) failure(err error, given sqlerr.Exposure) error {
	return w.DB.failure("cannot write to "+w.Target.String(), err, given)
}

// execute prepares each size of statement once, and runs it for as long as the rows come in that size.
func (w *Writer) execute(ctx context.Context, tx *sql.Tx, rows []Row) error {
	var statement *sql.Stmt // The transaction closes it.
	var args []any
	for prepared := 0; len(rows) > 0; rows = rows[prepared:] {
		var err error
		if n := w.NextChunk(rows); n != prepared {
			if statement, err = tx.PrepareContext(ctx, w.Statement(n)); err != nil {
				return w.DB.Blameless(err, sqlerr.WithoutValues)
			}
			prepared = n
		}
		if args, err = w.DB.appendArgs(args[:0], rows[:prepared]); err != nil {
			return err
		}
		if _, err := statement.ExecContext(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// NextChunk says how many of the rows go in the next statement.
func (w *Writer) NextChunk(rows []Row) int {
	if w.Target.Table == "" {
		return 1
	}
	most := min(len(rows), w.DB.MaxParameters/len(w.Target.Columns))
	n := 0
	for bytes := int64(0); n < most; n++ {
		if bytes += rows[n].Footprint(); bytes > maxStatementBytes {
			break
		}
	}
	return cmp.Or(n, 1)
}

func (d *Dialect) appendArgs(args []any, rows []Row) ([]any, error) {
	for _, row := range rows {
		for _, v := range row {
			bound, err := d.Bind(plain(v))
			if err != nil {
				return nil, err
			}
			args = append(args, bound)
		}
	}
	return args, nil
}
