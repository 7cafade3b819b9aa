package database

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// Borrow lends a connection to use. Whatever may write goes through here, so that a connection returns to the
// pool only if it is known to be fit. One that failed may have reached a demoted node, or may still be in a
// transaction, which MySQL would commit when the next began.
func (db *DB) Borrow(ctx context.Context, use func(*sql.Conn) error) error {
	conn, err := db.Pool.Conn(ctx)
	if err != nil {
		return db.Blameless(err, sqlerr.WithValues) // This may have been a login, whose error can quote the DSN.
	}
	if err = use(conn); err == nil && db.Replicated != nil {
		err = conn.Raw(db.Replicated)
	}
	db.giveBack(ctx, conn, err)
	return err
}

// giveBack closes a connection whose work has failed, unless it is not to blame and proves to be outside a transaction.
func (db *DB) giveBack(ctx context.Context, conn *sql.Conn, failure error) {
	defer conn.Close()
	if failure == nil {
		return
	}
	// The only connection is kept too, since a new one would lack the settings of the init_statement.
	if db.OneConnection || errors.Is(failure, errClaimed) || sqlerr.Refused(db.Explain(failure, sqlerr.WithValues)) {
		if _, err := conn.ExecContext(ctx, cmp.Or(db.Reset, "ROLLBACK")); err == nil {
			return
		}
	}
	_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // This is how database/sql is told to close one.
}

// exec runs a statement outside any transaction, and counts the rows that it changed if the driver can.
func (db *DB) exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	ctx, cancel := db.bound(ctx)
	defer cancel()
	err = db.Borrow(ctx, func(conn *sql.Conn) error {
		result, err := conn.ExecContext(ctx, statement, args...)
		if err == nil {
			changed, _ = result.RowsAffected()
		}
		return err
	})
	return changed, err
}

// begin gives work a transaction, which is rolled back unless work commits it.
func (db *DB) begin(ctx context.Context, work func(*sql.Tx) error) error {
	return db.Borrow(ctx, func(conn *sql.Conn) error {
		tx, err := conn.BeginTx(ctx, nil)
		if err != nil {
			return db.Blameless(err, sqlerr.WithValues)
		}
		// After a failure, giveBack finds out whether the rollback has worked.
		if err, undone := work(tx), tx.Rollback(); err != nil || !errors.Is(undone, sql.ErrTxDone) {
			return cmp.Or(err, undone)
		}
		return nil
	})
}

// Transact commits what work does, unless work fails.
func (db *DB) Transact(ctx context.Context, work func(*sql.Tx) error) error {
	return db.begin(ctx, func(tx *sql.Tx) error {
		if err := work(tx); err != nil {
			return err
		}
		if err := run(ctx, tx, db.BeforeCommit); err != nil {
			return db.Blameless(err, sqlerr.WithoutValues)
		}
		// A commit can break a deferred constraint, but that has a code of its own. After any other, the rows may be written.
		err := db.Explain(tx.Commit(), sqlerr.WithValues)
		if sqlerr.CauseOf(err) == sqlerr.SuspectRow {
			return db.Blameless(err, sqlerr.WithValues)
		}
		return err
	})
}

// run does nothing for a statement that the dialect has left empty.
func run(ctx context.Context, tx *sql.Tx, statement string) (err error) {
	if statement != "" {
		_, err = tx.ExecContext(ctx, statement)
	}
	return err
}

// Querier is a pool or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Each scans every row of a query into the targets, and calls use after each.
func Each(ctx context.Context, q Querier, query string, args, targets []any, use func() error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err == nil {
			err = use()
		}
	}
	return cmp.Or(err, rows.Err())
}

// Explain turns any error into an Error, and nil into nil.
func (db *DB) Explain(err error, given sqlerr.Exposure) error {
	if err == nil {
		return nil
	}
	if _, explained := errors.AsType[*sqlerr.Error](err); explained {
		return err
	}
	if e := db.Translate(err, given); e != nil {
		return e
	}
	return sqlerr.OfClient(err)
}

// Blameless explains the failure of a step for which no row can be to blame, whatever its code says.
func (db *DB) Blameless(err error, given sqlerr.Exposure) error {
	if err == nil {
		return nil
	}
	return sqlerr.Errorf(sqlerr.Unavailable, "%v", db.Explain(err, given))
}
