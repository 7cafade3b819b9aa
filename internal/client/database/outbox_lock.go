package database

import (
	"context"
	"database/sql"
)

const lockClause = " FOR UPDATE SKIP LOCKED"

// rowLocks holds rows in an open transaction.
type rowLocks struct {
	outbox *Outbox
	conn   *sql.Conn
	tx     *sql.Tx
	// abandon rolls the transaction back, unless it has committed, and interrupts whatever it waits for.
	abandon context.CancelFunc
}

func (o *Outbox) lock(ctx context.Context, after any, limit int) (hold, []Record, error) {
	conn, err := o.db.pool.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	// The transaction outlives this call, so ctx bounds only its beginning.
	life, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abandon)()
	l := &rowLocks{outbox: o, conn: conn, abandon: abandon}
	records, err := l.take(ctx, life, after, limit)
	if err == nil && len(records) > 0 {
		return l, records, nil
	}
	if err == nil {
		err = l.tx.Rollback()
	}
	l.release(ctx, err)
	return nil, nil, err
}

func (l *rowLocks) take(ctx, life context.Context, after any, limit int) (_ []Record, err error) {
	o := l.outbox
	// At a stricter level MySQL would also lock the gaps between rows, and so hold up the application's inserts.
	if l.tx, err = l.conn.BeginTx(life, &sql.TxOptions{Isolation: sql.LevelReadCommitted}); err != nil {
		return nil, err
	}
	if _, err := l.tx.ExecContext(ctx, o.db.lockSetup(o.db)); err != nil {
		return nil, err
	}
	query, args := o.selection(after, limit)
	return o.read(ctx, l.tx, query+lockClause, args)
}

func (l *rowLocks) release(ctx context.Context, failure error) {
	if l.tx != nil {
		rollback(l.tx)
	}
	l.abandon()
	l.outbox.db.giveBack(ctx, l.conn, failure)
}

func (l *rowLocks) renew(ctx context.Context) error {
	_, err := l.tx.ExecContext(ctx, "SELECT 1")
	return err
}

func (l *rowLocks) end(ctx context.Context, keys []any) error {
	defer context.AfterFunc(ctx, l.abandon)()
	err := l.outbox.delete(ctx, l.tx, keys)
	if err == nil {
		err = l.tx.Commit()
	}
	l.release(ctx, err)
	return err
}
