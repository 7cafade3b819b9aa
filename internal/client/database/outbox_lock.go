package database

import (
	"context"
	"database/sql"
)

const lockClause = " FOR UPDATE SKIP LOCKED"

// rowLocks holds rows in an open transaction.
type rowLocks struct {
	outbox *Outbox
	tx     *sql.Tx
	// abandon rolls the transaction back, unless it has committed, and interrupts whatever it waits for.
	abandon context.CancelFunc
}

func (o *Outbox) lock(ctx context.Context, after any, limit int) (hold, []Record, error) {
	// The transaction outlives this call, so ctx bounds only its beginning.
	life, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abandon)()
	// At a stricter level MySQL would also lock the gaps between rows, and so hold up the application's inserts.
	tx, err := o.db.pool.BeginTx(life, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		abandon()
		return nil, nil, err
	}
	var records []Record
	if o.db.lockSetup != nil {
		_, err = tx.ExecContext(ctx, o.db.lockSetup(o.db))
	}
	if err == nil {
		query, args := o.selection(after, limit)
		records, err = o.read(ctx, tx, query+lockClause, args)
	}
	if err != nil || len(records) == 0 {
		rollback(tx)
		abandon()
		return nil, nil, err
	}
	return &rowLocks{outbox: o, tx: tx, abandon: abandon}, records, nil
}

func (l *rowLocks) renew(ctx context.Context) error {
	_, err := l.tx.ExecContext(ctx, "SELECT 1")
	return err
}

func (l *rowLocks) end(ctx context.Context, keys []any) error {
	defer l.abandon()
	defer context.AfterFunc(ctx, l.abandon)()
	defer rollback(l.tx)
	if err := l.outbox.delete(ctx, l.tx, keys); err != nil {
		return err
	}
	return l.tx.Commit()
}
