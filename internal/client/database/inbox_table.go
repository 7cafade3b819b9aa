package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// DDL gives the statements that create the table.
func (in *Inbox) DDL() string {
	return fmt.Sprintf(in.db.InboxDDL, in.Table, in.db.QuoteTable(in.name+"_expiry"), in.db.quote(WithoutSchema(in.name)))
}

// Exists reports whether the table does.
func (in *Inbox) Exists(ctx context.Context) (bool, error) {
	_, err := in.db.exec(ctx, "SELECT claim_v1, expires_ms FROM "+in.Table+" WHERE 1 = 0")
	if sqlerr.CauseOf(in.db.Explain(err, sqlerr.WithoutValues)) == sqlerr.MissingTable {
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
	err := in.db.Transact(bounded, func(tx *sql.Tx) error { return run(bounded, tx, in.DDL()) })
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
	for _, w := range in.output {
		if err := in.db.verifyTransactional(ctx, w.Single); err != nil {
			return w.failure(err, sqlerr.WithoutValues)
		}
	}
	return nil
}

func (db *DB) verifyTransactional(ctx context.Context, statement string) error {
	if db.Transactional == nil {
		return nil
	}
	ctx, cancel := db.bound(ctx)
	defer cancel()
	return db.Transactional(ctx, db, statement)
}

// Verify tries the table out, since somebody else may have made it. It must refuse a second claim of an
// id, and allow a purge. Nothing is committed.
func (in *Inbox) Verify(ctx context.Context) error {
	if err := in.db.verifyTransactional(ctx, "FROM "+in.Table); err != nil {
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
	if _, err := tx.ExecContext(ctx, "DELETE FROM "+in.Table+" WHERE 1 = 0"); err != nil {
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
		return in.withDDL(sqlerr.Errorf(sqlerr.Unavailable, "the inbox %s has no primary key, so it would let repeats through", in.name))
	default:
		return err
	}
}
