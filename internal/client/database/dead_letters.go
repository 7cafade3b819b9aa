package database

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
)

// DeadLetters is a table, in the database of an outbox, that takes the rows which keep failing.
//
// It is a stored format, whose version is in the name of a column: row_v1 is a JSON object with every column of the
// row, each as a message would have it. That includes the columns which the input does not read, since the row is deleted.
type DeadLetters struct {
	whole  *Outbox // This reads every column.
	writer *Writer
}

// NewDeadLetters makes no connection.
func (o *Outbox) NewDeadLetters(table string) *DeadLetters {
	return &DeadLetters{
		whole:  o.DB.NewOutbox(Source{Table: o.Source.Table, Key: o.Source.Key, Kept: o.Source.Kept}),
		writer: o.DB.NewWriter(Target{Table: table, Columns: []string{"message_id", "origin", "row_v1", "rule", "attempts", "reason"}}),
	}
}

// DDL gives the statement that creates the table.
func (d *DeadLetters) DDL() string {
	return fmt.Sprintf(d.writer.DB.DeadLetterDDL, d.writer.DB.QuoteTable(d.writer.Target.Table))
}

// Verify finds a missing table, column or right, and a table that a rollback would not restore. It changes nothing.
func (d *DeadLetters) Verify(ctx context.Context) error {
	if err := d.writer.Verify(ctx); err != nil {
		return d.withDDL(err)
	}
	if err := d.writer.DB.verifyTransactional(ctx, d.writer.Single); err != nil {
		return d.writer.failure(err, sqlerr.WithoutValues)
	}
	return d.whole.Verify(ctx)
}

// Create creates the table unless it exists, and verifies it. Of replicas that race, one does, and the others find it.
func (d *DeadLetters) Create(ctx context.Context) error {
	if err := d.Verify(ctx); sqlerr.CauseOf(err) != sqlerr.MissingTable {
		return err
	}
	_, refusal := d.writer.DB.exec(ctx, d.DDL())
	if err := d.Verify(ctx); refusal == nil || sqlerr.CauseOf(err) != sqlerr.MissingTable {
		return err
	}
	return d.withDDL(d.writer.DB.failure("cannot create "+d.writer.Target.String(), refusal, sqlerr.WithoutValues))
}

func (d *DeadLetters) withDDL(err error) error {
	return fmt.Errorf("redelivery.dead_letter: %w. The user needs INSERT on a table made by: %s", err, d.DDL())
}

var errNotOurs = sqlerr.Errorf(sqlerr.Unavailable, "another replica holds the row, or it has been changed or deleted")

// copy writes the letter of a row that stays in its table.
func (d *DeadLetters) copy(ctx context.Context, letter engine.Letter) error {
	ctx, cancel := d.whole.DB.bound(ctx)
	defer cancel()
	tx, err := d.whole.DB.Pool.BeginTx(ctx, nil)
	if err == nil {
		defer func() { _ = tx.Rollback() }() // It does nothing after a commit.
		err = d.insert(ctx, tx, letter.Delivery.Message.(*Record), letter)
	}
	if err == nil {
		err = tx.Commit()
	}
	return d.writer.failure(err, sqlerr.WithValues)
}

// insert writes the letter of a row, as the transaction finds that row.
func (d *DeadLetters) insert(ctx context.Context, tx *sql.Tx, row *Record, letter engine.Letter) error {
	found, err := d.whole.Read(ctx, tx, d.whole.DB.Peek, among([]*Record{row}))
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return errNotOurs
	}
	if err := found[0].Garbled(); err != nil {
		return err
	}
	columns, err := json.Marshal(found[0].Columns)
	if err != nil {
		return err
	}
	// PostgreSQL's text cannot hold a NUL.
	reason := strings.ToValidUTF8(strings.ReplaceAll(letter.Reason(), "\x00", "\uFFFD"), "\uFFFD")
	_, err = tx.ExecContext(ctx, d.writer.Single, row.MessageID, d.whole.Source.Table, string(columns), string(letter.Rule), letter.Attempts, reason)
	return err
}
