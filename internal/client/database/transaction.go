package database

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
)

// borrow lends a connection to use. Whatever may write goes through here, so that a connection returns to the
// pool only if it is known to be fit. One that failed may have reached a demoted node, or may still be in a
// transaction, which MySQL would commit when the next began.
func (db *DB) borrow(ctx context.Context, use func(*sql.Conn) error) error {
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return db.blameless(err, withValues) // This may have been a login, whose error can quote the DSN.
	}
	if err = use(conn); err == nil && db.replicated != nil {
		err = conn.Raw(db.replicated)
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
	// A file has no other node to turn to, and a new connection would lack the pragmas of the init_statement.
	if db.oneWriter || errors.Is(failure, errClaimed) || Refused(db.explain(failure, withValues)) {
		if _, err := conn.ExecContext(ctx, cmp.Or(db.reset, "ROLLBACK")); err == nil {
			return
		}
	}
	_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // This is how database/sql is told to close one.
}

// exec runs a statement outside any transaction.
func (db *DB) exec(ctx context.Context, statement string, args ...any) (result sql.Result, err error) {
	err = db.borrow(ctx, func(conn *sql.Conn) error {
		result, err = conn.ExecContext(ctx, statement, args...)
		return err
	})
	return result, err
}

// begin gives work a transaction, which is rolled back unless work commits it.
func (db *DB) begin(ctx context.Context, work func(*sql.Tx) error) error {
	return db.borrow(ctx, func(conn *sql.Conn) error {
		tx, err := conn.BeginTx(ctx, nil)
		if err != nil {
			return db.blameless(err, withValues)
		}
		if err := work(tx); err != nil {
			rollback(tx)
			return err
		}
		if err := tx.Rollback(); !errors.Is(err, sql.ErrTxDone) {
			return err
		}
		return nil
	})
}

// transact commits what work does, unless work fails.
func (db *DB) transact(ctx context.Context, work func(*sql.Tx) error) error {
	return db.begin(ctx, func(tx *sql.Tx) error {
		if err := work(tx); err != nil {
			return err
		}
		if db.beforeCommit != "" {
			if _, err := tx.ExecContext(ctx, db.beforeCommit); err != nil {
				return db.blameless(err, withoutValues)
			}
		}
		// A commit can break a deferred constraint, but that has a code of its own. After any other, the rows may be written.
		err := db.explain(tx.Commit(), withValues)
		if causeOf(err) == suspectRow {
			return db.blameless(err, withValues)
		}
		return err
	})
}

// rollback follows a failure, so it leaves its own to giveBack.
func rollback(tx *sql.Tx) { _ = tx.Rollback() }

var errEndsTransaction = errorf(unavailable, "the query ends the transaction, which could part the rows from their claims: "+
	"take every COMMIT, ROLLBACK and change of schema out of it, and out of the procedures that it calls")
