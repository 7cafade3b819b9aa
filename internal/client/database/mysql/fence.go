package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"regexp"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// plainWrite matches the statements that cannot end a transaction, since no trigger or function may.
var plainWrite = regexp.MustCompile(`(?i)^\s*(INSERT|REPLACE|UPDATE|DELETE|WITH|SELECT)\b`)

// fence keeps a procedure from committing the claims with only some of their rows. It swaps the transaction
// for an XA one, in which the server refuses every COMMIT and ROLLBACK, also those that a statement implies.
func fence(ctx context.Context, t *database.Write, tx *sql.Tx, work func() error) error {
	if !slices.ContainsFunc(t.Writers(), func(w *database.Writer) bool { return !plainWrite.MatchString(w.Single) }) {
		return work()
	}
	name := "benthos-jms-" + rand.Text()
	run := func(statements string) error {
		_, err := tx.ExecContext(ctx, fmt.Sprintf(statements, name))
		return t.DB.Blameless(err, sqlerr.WithoutValues)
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
