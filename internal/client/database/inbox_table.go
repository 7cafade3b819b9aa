package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// DDL gives the statements that create the table.
func (in *Inbox) DDL() string {
	return fmt.Sprintf(in.db.inboxDDL, in.table, in.db.quoteTable(in.name+"_expiry"), in.db.quote(withoutSchema(in.name)))
}

// Exists reports whether the table does.
func (in *Inbox) Exists(ctx context.Context) (bool, error) {
	ctx, cancel := in.db.bound(ctx)
	defer cancel()
	_, err := in.db.pool.ExecContext(ctx, "SELECT claim_v1, expires_ms FROM "+in.table+" WHERE 1 = 0")
	if causeOf(in.db.explain(err, withoutValues)) == missingTable {
		return false, nil
	}
	return err == nil, in.withDDL(in.failure("read", err))
}

// Create creates the table unless it exists. Of replicas that race, one does, and the others find it.
func (in *Inbox) Create(ctx context.Context) error {
	if exists, err := in.Exists(ctx); exists || err != nil {
		return err
	}
	bounded, cancel := in.db.bound(ctx)
	defer cancel()
	err := in.db.transact(bounded, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(bounded, in.DDL())
		return err
	})
	if exists, _ := in.Exists(ctx); exists {
		return nil
	}
	return in.withDDL(in.failure("create", err))
}

func (in *Inbox) withDDL(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. The user needs SELECT, INSERT and DELETE on a table made by: %s", err, in.DDL())
}

// VerifyTarget refuses a target that a rollback would not restore.
func (in *Inbox) VerifyTarget(ctx context.Context) error {
	return in.writer.failure(in.db.verifyTransactional(ctx, in.writer.single), withoutValues)
}

func (db *DB) verifyTransactional(ctx context.Context, statement string) error {
	if db.transactional == nil {
		return nil
	}
	ctx, cancel := db.bound(ctx)
	defer cancel()
	return db.transactional(ctx, db, statement)
}

// Verify tries the table out, since somebody else may have made it. It must refuse a second claim of an
// id, and allow a purge. Nothing is committed.
func (in *Inbox) Verify(ctx context.Context) error {
	if err := in.db.verifyTransactional(ctx, "FROM "+in.table); err != nil {
		return in.failure("use", err)
	}
	ctx, cancel := in.db.bound(ctx)
	defer cancel()
	var verdict error
	err := in.db.begin(ctx, func(tx *sql.Tx) error {
		verdict = in.tryOut(ctx, tx)
		return verdict
	})
	return cmp.Or(verdict, in.failure("use", err))
}

func (in *Inbox) tryOut(ctx context.Context, tx *sql.Tx) error {
	if _, err := tx.ExecContext(ctx, "DELETE FROM "+in.table+" WHERE 1 = 0"); err != nil {
		return in.withDDL(in.failure("delete from", err))
	}
	trial := in.trialClaim()
	if err := trial.execute(ctx, tx); err != nil {
		return in.withDDL(err)
	}
	switch err := trial.execute(ctx, tx); {
	case errors.Is(err, errClaimed):
		return nil
	case err == nil:
		return in.withDDL(errorf(unavailable, "the inbox %s has no primary key, so it would let repeats through", in.name))
	default:
		return err
	}
}
