package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// MaxIDs is the most ids that one statement is given as separate parameters.
const MaxIDs = 1000

// Inbox is an Output that also claims ids, in a table of the same database. Its primary key is the lock:
// a second claim of an id waits for the transaction of the first, and fails if that commits.
//
// The table is a stored format, whose version is in the name of its key: claim_v1 holds a sink.ID, and
// expires_ms the time after which it may be forgotten. Each claim has its own expiry, so that pipelines
// with different retentions can share a table.
type Inbox struct {
	db        *DB
	output    Output
	name      string
	Table     string // This is quoted.
	retention time.Duration

	// noFormer is set while the table was last seen to hold no id of version 1.
	noFormer atomic.Bool
}

// NewInbox makes no connection. The driver must be Known.
func (o Output) NewInbox(table string, retention time.Duration) *Inbox {
	return &Inbox{db: o[0].DB, output: o, name: table, Table: o[0].DB.QuoteTable(table), retention: retention}
}

// Target is a sink.Scope's.
func (in *Inbox) Target() string { return in.output.identity() }

// ruleOutFormer needs no lock, since nobody claims those ids any more.
func (in *Inbox) ruleOutFormer(ctx context.Context, work sink.Work) error {
	if work.Former == nil || in.noFormer.Load() {
		return nil
	}
	ctx, cancel := in.db.bound(ctx)
	defer cancel()
	claimed := map[sink.ID]bool{}
	if err := in.lookUp(ctx, in.db.Pool, work.Former(), claimed); err != nil || len(claimed) == 0 {
		return in.failure("read", err)
	}
	return errClaimed
}

// seekFormer finds out whether commits must still look for ids of version 1.
func (in *Inbox) seekFormer(ctx context.Context) error {
	ctx, cancel := in.db.bound(ctx)
	defer cancel()
	query := fmt.Sprintf("SELECT 1 FROM %s WHERE claim_v1 < %s ORDER BY claim_v1 LIMIT 1", in.Table, in.db.parameters(0, 1))
	found := false
	err := Each(ctx, in.db.Pool, query, in.args([]sink.ID{sink.Lowest}), []any{new(int)}, func() error {
		found = true
		return nil
	})
	in.noFormer.Store(err == nil && !found)
	return err
}

// answers tells a database that had too much to do from one that is down, by a request that costs it nothing.
func (in *Inbox) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, in.db.Config.IdleLimit())
	defer cancel()
	exists, _ := in.Exists(ctx)
	return exists
}

// Claimed is sink.Sink's. A claim can be seen before a synchronous standby has it, and its message must not be acked
// until then. So this also commits a write. A standby gets the log in order, and its answer vouches for all that went before.
// It takes one transaction, since the reading and the writing must not fall on either side of a failover.
func (in *Inbox) Claimed(ctx context.Context, ids []sink.ID) (map[sink.ID]bool, error) {
	ctx, cancel := in.db.bound(ctx)
	defer cancel()
	claimed := map[sink.ID]bool{}
	err := in.db.Transact(ctx, func(tx *sql.Tx) error {
		if err := run(ctx, tx, in.db.LimitIdling); err != nil {
			return err
		}
		if err := in.lookUp(ctx, tx, ids, claimed); err != nil || len(claimed) == 0 {
			return err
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
	_, err := tx.ExecContext(ctx, fmt.Sprintf("DELETE FROM %s WHERE claim_v1 = %s", in.Table, in.db.parameters(0, 1)), in.args(trial.IDs)...)
	return err
}

// trialClaim is for an id that no message has.
func (in *Inbox) trialClaim() *Claim {
	trial := &Claim{Inbox: in, Work: sink.Work{IDs: make([]sink.ID, 1)}}
	_, _ = rand.Read(trial.IDs[0][:]) // It never fails.
	return trial
}

func (in *Inbox) lookUp(ctx context.Context, q Querier, ids []sink.ID, claimed map[sink.ID]bool) error {
	var stored []byte
	note := func() error {
		var id sink.ID
		copy(id[:], stored)
		claimed[id] = true
		return nil
	}
	for chunk := range slices.Chunk(ids, MaxIDs) {
		query := fmt.Sprintf("SELECT %s FROM %s WHERE claim_v1 IN (%s)", cmp.Or(in.db.SelectID, "claim_v1"), in.Table, in.db.parameters(0, len(chunk)))
		if err := Each(ctx, q, query, in.args(chunk), []any{&stored}, note); err != nil {
			return err
		}
	}
	return nil
}

func (in *Inbox) args(ids []sink.ID) []any {
	args := make([]any, len(ids))
	for i := range ids {
		if args[i] = ids[i][:]; in.db.BindID != nil {
			args[i] = in.db.BindID(ids[i][:])
		}
	}
	return args
}

// Expiry is the expression for the expires_ms of a new claim.
func (in *Inbox) Expiry() string {
	return fmt.Sprintf("%s + %d", in.db.Now, in.retention.Milliseconds())
}

// failure never blames a row. An id is a hash, so the server may be quoted.
func (in *Inbox) failure(verb string, err error) error {
	return in.db.Blameless(in.db.failure("cannot "+verb+" the inbox "+in.name, err, sqlerr.WithoutValues), sqlerr.WithoutValues)
}

// Claim is the ids that one transaction claims in one inbox.
type Claim struct {
	Inbox *Inbox
	sink.Work
}

var errClaimed = sqlerr.Errorf(sqlerr.Unavailable, "an id has been claimed already")

func (c *Claim) execute(ctx context.Context, tx *sql.Tx) error {
	in := c.Inbox
	// The clock is read first, since a statement with an expression in every row is slow to parse.
	var expiry int64
	if err := tx.QueryRowContext(ctx, "SELECT "+in.Expiry()).Scan(&expiry); err != nil {
		return c.Failure(err)
	}
	for chunk := range slices.Chunk(c.IDs, MaxIDs) {
		tuples := make([]string, len(chunk))
		for i := range tuples {
			tuples[i] = fmt.Sprintf("%s,%d", in.db.parameters(i, 1), expiry)
		}
		if _, err := tx.ExecContext(ctx, in.db.Insert(in.Table, "claim_v1, expires_ms", tuples), in.args(chunk)...); err != nil {
			return c.Failure(err)
		}
	}
	return nil
}

// ruleOutPurgedRival is for a replica that was frozen while another took its deliveries, wrote them, and
// had its claim purged. Such a claim is younger than c.Confirmed, so it is still there unless that is a
// retention ago. The check must follow the insert, or the replica could freeze between the two.
func (c *Claim) ruleOutPurgedRival(ctx context.Context) error {
	// Half leaves room for the database's clock to run ahead.
	if time.Since(c.Confirmed) < c.Inbox.retention/2 {
		return nil
	}
	return c.confirm(ctx)
}

func (c *Claim) confirm(ctx context.Context) error {
	if err := c.Confirm(ctx); err != nil {
		return sqlerr.Errorf(sqlerr.Unavailable, "another replica may have had these messages, since their source does not answer: %v", err)
	}
	return nil
}

// Failure explains why the claim could not be made.
func (c *Claim) Failure(err error) error {
	if sqlerr.CauseOf(c.Inbox.db.Explain(err, sqlerr.WithoutValues)) == sqlerr.DuplicateKey {
		return errClaimed
	}
	return c.Inbox.failure("write to", err)
}
