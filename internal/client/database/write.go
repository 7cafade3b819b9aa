package database

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// Write is what one transaction does: it makes its claims, and then takes its steps, each in their order.
type Write struct {
	// DB lends the connection, and sets the timeout. The writers and the inboxes may belong to other pools of that database.
	DB *DB
	// Claims is empty unless the write is joined.
	Claims []*Claim
	Steps  []Step
}

// Step is a statement, and the rows for which it runs.
type Step struct {
	*Writer
	Rows []Row
}

// Writers gives the writer of each step, once.
func (t *Write) Writers() (writers []*Writer) {
	for _, step := range t.Steps {
		if !slices.Contains(writers, step.Writer) {
			writers = append(writers, step.Writer)
		}
	}
	return writers
}

// stepError is the failure of one writer's statement.
type stepError struct {
	error
	writer *Writer
}

func (e stepError) Unwrap() error { return e.error }

// Own marks an error as that of this writer's statement, so that it names no other target of the transaction. It gives nil for nil.
func (w *Writer) Own(err error) error {
	if err == nil {
		return nil
	}
	return stepError{w.DB.Explain(err, sqlerr.WithValues), w}
}

// commit does all of the write or none of it.
func (t *Write) commit(ctx context.Context) error {
	ctx, cancel := t.DB.bound(ctx)
	defer cancel()
	if t.DB.Write != nil {
		return t.failure(t.DB.Write(ctx, t))
	}
	return t.failure(t.DB.Transact(ctx, func(tx *sql.Tx) error {
		if len(t.Claims) == 0 || t.DB.Fence == nil {
			return t.execute(ctx, tx)
		}
		return t.DB.Fence(ctx, t, tx, func() error { return t.execute(ctx, tx) })
	}))
}

// failure names every target where no one statement has failed, as when the commit does.
func (t *Write) failure(err error) error {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[stepError](err); ok {
		return own.writer.failure(err, sqlerr.WithValues)
	}
	var targets Targets
	for _, w := range t.Writers() {
		targets = append(targets, w.Target)
	}
	return t.DB.failure("cannot write to "+targets.String(), err, sqlerr.WithValues)
}

// RuleOutPurgedRivals must be called between the claims and the steps.
func (t *Write) RuleOutPurgedRivals(ctx context.Context) error {
	for _, c := range t.Claims {
		if err := c.ruleOutPurgedRival(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *Write) execute(ctx context.Context, tx *sql.Tx) error {
	for _, c := range t.Claims {
		if err := c.execute(ctx, tx); err != nil {
			return err
		}
	}
	if err := t.RuleOutPurgedRivals(ctx); err != nil {
		return err
	}
	c := &caller{db: t.DB, tx: tx, prepared: statements{}}
	for _, step := range t.Steps {
		if err := step.execute(ctx, c, step.Rows); err != nil {
			return err
		}
	}
	if err := c.flush(ctx); err != nil {
		return err
	}
	return t.DB.Blameless(t.proveUndoable(ctx, tx), sqlerr.WithValues)
}

// ErrNotUndoable stops a joined writer for good.
var ErrNotUndoable = sqlerr.Errorf(sqlerr.Unavailable, "a view, a trigger or a procedure has written to a table that has no transactions, such as a MyISAM one, "+
	"so those rows may repeat: change its engine to InnoDB, and restart")

// proveUndoable catches the tables without transactions that a joined statement does not name itself. The server
// answers for the whole transaction, so a failure stops each writer that has yet to pass.
func (t *Write) proveUndoable(ctx context.Context, tx *sql.Tx) error {
	if len(t.Claims) == 0 || t.DB.Undoable == nil {
		return nil
	}
	unproven := slices.DeleteFunc(t.Writers(), func(w *Writer) bool { return w.undoable.Load() })
	if len(unproven) == 0 {
		return nil
	}
	err := t.DB.Undoable(ctx, tx)
	for _, w := range unproven {
		w.undoable.Store(err == nil)
		w.broken.CompareAndSwap(false, errors.Is(err, ErrNotUndoable))
	}
	return err
}
