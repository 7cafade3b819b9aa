package database

import (
	"context"
	"database/sql"
)

// LockRows gives a Hold that keeps a transaction open, whose first statement is setup. The dialect's Select must
// lock the rows that it reads, and skip those that are locked. inTheWay reports whether a change to the table waits
// for that transaction. The application's inserts then wait behind the change.
func LockRows(setup string, inTheWay func(context.Context, *Outbox, *sql.Tx) bool) func(*Outbox) Hold {
	return func(o *Outbox) Hold { return &rowLocks{outbox: o, setup: setup, inTheWay: inTheWay} }
}

type rowLocks struct {
	outbox   *Outbox
	setup    string
	inTheWay func(context.Context, *Outbox, *sql.Tx) bool
	conn     *sql.Conn
	tx       *sql.Tx
	// abandon rolls the transaction back, unless it has committed, and interrupts whatever it waits for.
	abandon context.CancelFunc
}

func (l *rowLocks) Take(ctx context.Context, s Selection) (records []*Record, err error) {
	if l.conn, err = l.outbox.DB.Pool.Conn(ctx); err != nil {
		return nil, err
	}
	// The transaction outlives this call, so ctx bounds only its beginning.
	life, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abandon)()
	l.abandon = abandon
	// At a stricter level MySQL would also lock the gaps between rows, and so hold up the application's inserts.
	if l.tx, err = l.conn.BeginTx(life, &sql.TxOptions{Isolation: sql.LevelReadCommitted}); err == nil {
		err = run(ctx, l.tx, l.setup)
	}
	if err == nil {
		records, err = l.outbox.Read(ctx, l.tx, l.outbox.DB.Select, s)
	}
	if err == nil && len(records) > 0 {
		return records, nil
	}
	if err == nil {
		err = l.tx.Rollback()
	}
	return nil, l.release(ctx, err)
}

func (l *rowLocks) release(ctx context.Context, failure error) error {
	if l.tx != nil {
		_ = l.tx.Rollback() // If this fails then giveBack finds out.
	}
	l.abandon()
	l.outbox.DB.giveBack(ctx, l.conn, failure)
	return failure
}

func (l *rowLocks) Renew(ctx context.Context) bool {
	return l.Holds(ctx, 0) && l.inTheWay(ctx, l.outbox, l.tx)
}

func (l *rowLocks) Holds(ctx context.Context, _ int) bool { return run(ctx, l.tx, "SELECT 1") == nil }

func (l *rowLocks) Intact(_ context.Context, _ *sql.Tx, rows []*Record) ([]*Record, error) {
	return rows, nil
}

func (l *rowLocks) End(ctx context.Context, work func(*sql.Tx) error) error {
	defer context.AfterFunc(ctx, l.abandon)()
	if err := work(l.tx); err != nil {
		return l.release(ctx, err)
	}
	return l.release(ctx, l.tx.Commit())
}
