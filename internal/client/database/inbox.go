package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// maxIDs is the most ids that one statement is given as separate parameters.
const maxIDs = 1000

// Inbox is a Writer that also claims ids, in a table of the same database. Its primary key is the lock:
// a second claim of an id waits for the transaction of the first, and fails if that commits.
//
// The table is a stored format, whose version is in the name of its key: claim_v1 holds a sink.ID, and
// expires_ms the time after which it may be forgotten. Each claim has its own expiry, so that pipelines
// with different retentions can share a table.
type Inbox struct {
	db          *DB
	writer      *Writer
	name, table string // The second is quoted.
	retention   time.Duration

	// undoable is set once a transaction has been seen to write only what a rollback would undo, and
	// broken once one has been seen not to.
	undoable, broken atomic.Bool
}

// NewInbox makes no connection. The driver must be Known.
func (w *Writer) NewInbox(table string, retention time.Duration) *Inbox {
	return &Inbox{db: w.db, writer: w, name: table, table: w.db.quoteTable(table), retention: retention}
}

// Scope is sink.Sink's.
func (in *Inbox) Scope() string { return cmp.Or(in.writer.target.Table, in.writer.target.Query) }

// Commit is sink.Sink's. Each write must be a Row.
func (in *Inbox) Commit(ctx context.Context, work sink.Work) sink.Result {
	if in.broken.Load() {
		return sink.Result{Outcome: sink.Unavailable, Err: errNotUndoable} // Each try would write the rows again.
	}
	rows := make([]Row, len(work.Writes))
	for i, write := range work.Writes {
		rows[i] = write.(Row)
	}
	switch err := in.writer.write(ctx, &claim{inbox: in, ids: work.IDs, confirmed: work.Confirmed, confirm: work.Confirm}, rows); {
	case err == nil:
		return sink.Result{Outcome: sink.Committed}
	case errors.Is(err, errClaimed):
		return sink.Result{Outcome: sink.Conflict}
	case Refused(err):
		return sink.Result{Outcome: sink.Refused, Err: err}
	case causeOf(err) == suspectRow:
		return sink.Result{Outcome: sink.Refused, Err: err, MayBeOutage: true}
	default:
		return sink.Result{Outcome: sink.Unavailable, Err: err}
	}
}

// proveUndoable catches the tables without transactions that the statement does not name itself.
func (in *Inbox) proveUndoable(ctx context.Context, tx *sql.Tx) error {
	if in.db.undoable == nil || in.undoable.Load() {
		return nil
	}
	err := in.db.undoable(ctx, tx)
	in.undoable.Store(err == nil)
	if errors.Is(err, errNotUndoable) {
		in.broken.Store(true)
	}
	return err
}

// Claimed is sink.Sink's. A claim can be seen before a synchronous standby has it, and its message must not be acked
// until then. So this also commits a write. A standby gets the log in order, and its answer vouches for all that went before.
// It takes one transaction, since the reading and the writing must not fall on either side of a failover.
func (in *Inbox) Claimed(ctx context.Context, ids []sink.ID) (map[sink.ID]bool, error) {
	ctx, cancel := in.db.bound(ctx)
	defer cancel()
	claimed := map[sink.ID]bool{}
	err := in.db.transact(ctx, func(tx *sql.Tx) error {
		if in.db.pipelined {
			if _, err := tx.ExecContext(ctx, in.db.limitIdling()); err != nil {
				return err
			}
		}
		for chunk := range slices.Chunk(ids, maxIDs) {
			if err := in.lookUp(ctx, tx, chunk, claimed); err != nil {
				return err
			}
		}
		if len(claimed) == 0 {
			return nil
		}
		return in.touch(ctx, tx)
	})
	if err != nil {
		return nil, in.failure("confirm the claims in", err)
	}
	return claimed, nil
}

// touch makes a write that leaves nothing behind.
func (in *Inbox) touch(ctx context.Context, tx *sql.Tx) error {
	trial := in.trialClaim()
	if err := trial.execute(ctx, tx); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, fmt.Sprintf("DELETE FROM %s WHERE claim_v1 = %s", in.table, in.db.parameters(0, 1)), in.args(trial.ids)...)
	return err
}

// trialClaim is for an id that no message has.
func (in *Inbox) trialClaim() *claim {
	trial := &claim{inbox: in, ids: make([]sink.ID, 1)}
	_, _ = rand.Read(trial.ids[0][:]) // It never fails.
	return trial
}

func (in *Inbox) lookUp(ctx context.Context, tx *sql.Tx, ids []sink.ID, claimed map[sink.ID]bool) error {
	column := "claim_v1"
	if in.db.pipelined {
		column = "uuid_send(claim_v1)"
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE claim_v1 IN (%s)", column, in.table, in.db.parameters(0, len(ids)))
	rows, err := tx.QueryContext(ctx, query, in.args(ids)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var stored []byte
		if err := rows.Scan(&stored); err != nil {
			return err
		}
		var id sink.ID
		copy(id[:], stored)
		claimed[id] = true
	}
	return rows.Err()
}

func (in *Inbox) args(ids []sink.ID) []any {
	args := make([]any, len(ids))
	for i := range ids {
		if args[i] = ids[i][:]; in.db.pipelined {
			args[i] = hex.EncodeToString(ids[i][:])
		}
	}
	return args
}

// expiry is the expression for the expires_ms of a new claim.
func (in *Inbox) expiry() string {
	return fmt.Sprintf("%s + %d", in.db.now, in.retention.Milliseconds())
}

// failure never blames a row. An id is a hash, so the server may be quoted.
func (in *Inbox) failure(verb string, err error) error {
	if err == nil {
		return nil
	}
	return errorf(unavailable, "cannot %s the inbox %s: %v", verb, in.name, in.db.explain(err, withoutValues))
}

// claim is the ids that one transaction claims.
type claim struct {
	inbox *Inbox
	ids   []sink.ID
	// confirmed and confirm are those of the sink.Work.
	confirmed time.Time
	confirm   func(context.Context) error
}

var errClaimed = errorf(unavailable, "an id has been claimed already")

func (c *claim) execute(ctx context.Context, tx *sql.Tx) error {
	in := c.inbox
	// The clock is read first, since a statement with an expression in every row is slow to parse.
	var expiry int64
	if err := tx.QueryRowContext(ctx, "SELECT "+in.expiry()).Scan(&expiry); err != nil {
		return c.failure(err)
	}
	for chunk := range slices.Chunk(c.ids, maxIDs) {
		tuples := make([]string, len(chunk))
		for i := range tuples {
			tuples[i] = fmt.Sprintf("(%s,%d)", in.db.parameters(i, 1), expiry)
		}
		statement := fmt.Sprintf("INSERT INTO %s (claim_v1, expires_ms) VALUES %s", in.table, strings.Join(tuples, ","))
		if _, err := tx.ExecContext(ctx, statement, in.args(chunk)...); err != nil {
			return c.failure(err)
		}
	}
	return nil
}

// ruleOutPurgedRival is for a replica that was frozen while another took its deliveries, wrote them, and
// had its claim purged. Such a claim is younger than c.confirmed, so it is still there unless that is a
// retention ago. The check must follow the insert, or the replica could freeze between the two.
func (c *claim) ruleOutPurgedRival(ctx context.Context) error {
	// Half leaves room for the database's clock to run ahead.
	if time.Since(c.confirmed) < c.inbox.retention/2 {
		return nil
	}
	if err := c.confirm(ctx); err != nil {
		return errorf(unavailable, "another replica may have had these messages, since the JMS broker does not answer: %v", err)
	}
	return nil
}

func (c *claim) failure(err error) error {
	if causeOf(c.inbox.db.explain(err, withoutValues)) == duplicateKey {
		return errClaimed
	}
	return c.inbox.failure("write to", err)
}
