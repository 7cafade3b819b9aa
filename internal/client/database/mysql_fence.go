package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"regexp"
)

// mysqlPlainWrite matches the statements that cannot end a transaction, since no trigger or function may.
var mysqlPlainWrite = regexp.MustCompile(`(?i)^\s*(INSERT|REPLACE|UPDATE|DELETE|WITH|SELECT)\b`)

// mysqlFence keeps a procedure from committing the claims with only some of their rows. It swaps the transaction
// for an XA one, in which the server refuses every COMMIT and ROLLBACK, also those that a statement implies.
func mysqlFence(ctx context.Context, w *Writer, tx *sql.Tx, work func() error) error {
	if mysqlPlainWrite.MatchString(w.single) {
		return work()
	}
	name := "benthos-jms-" + rand.Text()
	run := func(statements string) error {
		_, err := tx.ExecContext(ctx, fmt.Sprintf(statements, name))
		return w.db.blameless(err, withoutValues)
	}
	if err := run("ROLLBACK; XA START '%s'"); err != nil {
		return err
	}
	if err := work(); err != nil {
		_ = run("XA END '%[1]s'; XA ROLLBACK '%[1]s'") // If this fails then so does the reset, and the connection is closed.
		return err
	}
	return run("XA END '%[1]s'; XA COMMIT '%[1]s' ONE PHASE")
}
