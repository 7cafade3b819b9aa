package database

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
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
	db     *DB
	target Target
	// single is the statement for one row.
	single string
	// parameterKinds caches a parameterKind for each PostgreSQL type.
	parameterKinds sync.Map
}

// NewWriter makes no connection.
func (db *DB) NewWriter(target Target) *Writer {
	w := &Writer{db: db, target: target}
	w.single = w.statement(1)
	return w
}

func (w *Writer) statement(rows int) string {
	if w.target.Table == "" {
		return w.target.Query
	}
	return w.db.insert(w.target.Table, w.target.Columns, rows)
}

// Verify finds a missing table, column or right, as far as that can be done without writing.
func (w *Writer) Verify(ctx context.Context) error {
	ctx, cancel := w.db.bound(ctx)
	defer cancel()
	if w.db.pipelined {
		return w.failure(w.db.borrowPostgres(ctx, func(conn *pgx.Conn) error { return w.verifyPostgres(ctx, conn) }), withoutValues)
	}
	return w.failure(w.db.borrow(ctx, func(conn *sql.Conn) error {
		statement, err := conn.PrepareContext(ctx, w.single)
		if err != nil {
			return err
		}
		return statement.Close()
	}), withoutValues)
}

func (w *Writer) verifyPostgres(ctx context.Context, conn *pgx.Conn) error {
	// A statement with a name would stay behind on one of a pooler's connections.
	if _, err := conn.PgConn().Prepare(ctx, "", w.single, nil); err != nil || w.target.Table == "" {
		return err
	}
	// PostgreSQL checks rights only when it plans a statement.
	_, err := conn.Exec(ctx, "EXPLAIN "+w.single, make([]any, len(w.target.Columns))...)
	if Refused(w.db.explain(err, withoutValues)) {
		return nil // A column's domain may not take the null that stands in for a value.
	}
	return err
}

// Write commits the rows in one transaction.
func (w *Writer) Write(ctx context.Context, rows []Row) error { return w.write(ctx, nil, rows) }

// write makes the claim, if there is one, and then writes the rows, all in one transaction.
func (w *Writer) write(ctx context.Context, c *claim, rows []Row) error {
	ctx, cancel := w.db.bound(ctx)
	defer cancel()
	if w.db.pipelined {
		return w.failure(w.writePipelined(ctx, c, rows), withValues)
	}
	return w.failure(w.db.transact(ctx, func(tx *sql.Tx) error {
		switch {
		case c == nil:
			return w.execute(ctx, tx, rows)
		case w.db.fence != nil:
			return w.db.fence(ctx, w, tx, func() error { return w.claimAndExecute(ctx, tx, c, rows) })
		default:
			return w.claimAndExecute(ctx, tx, c, rows)
		}
	}), withValues)
}

func (w *Writer) claimAndExecute(ctx context.Context, tx *sql.Tx, c *claim, rows []Row) error {
	if err := c.execute(ctx, tx); err != nil {
		return err
	}
	if err := c.ruleOutPurgedRival(ctx); err != nil || len(rows) == 0 {
		return err
	}
	if err := w.execute(ctx, tx, rows); err != nil {
		return err
	}
	return w.db.blameless(c.inbox.proveUndoable(ctx, tx), withValues)
}

func (w *Writer) failure(err error, given exposure) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to %s: %w", w.target, w.db.explain(err, given))
}

// execute prepares each size of statement once, and runs it for as long as the rows come in that size.
func (w *Writer) execute(ctx context.Context, tx *sql.Tx, rows []Row) error {
	var statement *sql.Stmt // The transaction closes it.
	var args []any
	for prepared := 0; len(rows) > 0; rows = rows[prepared:] {
		var err error
		if n := w.nextChunk(rows, w.db.maxParameters); n != prepared {
			if statement, err = tx.PrepareContext(ctx, w.statement(n)); err != nil {
				return w.db.blameless(err, withoutValues)
			}
			prepared = n
		}
		if args, err = w.db.appendArgs(args[:0], rows[:prepared]); err != nil {
			return err
		}
		if _, err := statement.ExecContext(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// nextChunk says how many of the rows go in the next statement.
func (w *Writer) nextChunk(rows []Row, maxParameters int) int {
	if w.target.Table == "" {
		return 1
	}
	most := min(len(rows), maxParameters/len(w.target.Columns))
	n := 0
	for bytes := int64(0); n < most; n++ {
		if bytes += rows[n].Footprint(); bytes > maxStatementBytes {
			break
		}
	}
	return cmp.Or(n, 1)
}

func (d *dialect) appendArgs(args []any, rows []Row) ([]any, error) {
	for _, row := range rows {
		for _, v := range row {
			v = plain(v)
			if d.bind != nil {
				var err error
				if v, err = d.bind(v); err != nil {
					return nil, err
				}
			}
			args = append(args, v)
		}
	}
	return args, nil
}
