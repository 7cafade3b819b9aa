package database

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Source is a table whose rows are to be sent and deleted.
type Source struct {
	Table string
	// Key is a column that is unique and never null. Rows are read in its order.
	Key string
	// Columns are all of them if there are none.
	Columns []string
}

// Outbox hands out the rows of a table, so that no two replicas have one row at the same time.
type Outbox struct {
	db         *DB
	source     Source
	table, key string // Both are quoted.
}

// NewOutbox makes no connection. The driver must be Known.
func (db *DB) NewOutbox(source Source) *Outbox {
	return &Outbox{db: db, source: source, table: db.quoteTable(source.Table), key: db.quote(source.Key)}
}

// hold keeps other replicas off some rows.
type hold interface {
	// renew tells the database that this replica is still alive.
	renew(ctx context.Context) error
	// end deletes the rows of those keys, and frees the others, even if it fails.
	end(ctx context.Context, keys []any) error
}

// Claim is some rows that this replica holds until Finish, or until it has been silent for half the timeout.
type Claim struct {
	Records []Record

	outbox       *Outbox
	hold         hold
	stopRenewing func()
}

// Claim takes the first free rows whose keys follow after, or the very first if that is nil.
// It returns nil if there are none.
func (o *Outbox) Claim(ctx context.Context, after any, limit int) (*Claim, error) {
	ctx, cancel := o.db.bound(ctx)
	defer cancel()
	take := o.lock
	if o.db.oneWriter {
		take = o.lease
	}
	h, records, err := take(ctx, after, limit)
	if err != nil || h == nil {
		return nil, o.failure("read", err, withValues)
	}
	return &Claim{Records: records, outbox: o, hold: h, stopRenewing: o.keepRenewing(h)}, nil
}

// keepRenewing lets a claim outlast a slow output. A renewal that fails needs no report: at worst
// another replica sends the rows too, and Finish then says what is wrong.
func (o *Outbox) keepRenewing(h hold) (stop func()) {
	stopped := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(o.db.config.idleLimit() / 4):
				ctx, cancel := o.db.bound(context.Background())
				_ = h.renew(ctx)
				cancel()
			}
		}
	})
	return func() { close(stopped); running.Wait() }
}

// Finish deletes the rows that have been sent, and frees the others. It must be called once.
func (c *Claim) Finish(ctx context.Context, sent []Record) error {
	c.stopRenewing()
	ctx, cancel := c.outbox.db.bound(ctx)
	defer cancel()
	return c.outbox.failure("delete from", c.hold.end(ctx, keysOf(sent)), withValues)
}

func keysOf(records []Record) []any {
	keys := make([]any, len(records))
	for i, record := range records {
		keys[i] = record.Key
	}
	return keys
}

var (
	errKeyNotUnique = errorf(badKey, "key_column has a null or a repeated value: name a column that is the table's primary key")
	errNotDeleted   = errorf(badKey, "rows that were sent are still there: look for a trigger or a policy that keeps them, or a key_column that is a float")
)

func (o *Outbox) failure(verb string, err error, given exposure) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s table %s: %w", verb, o.source.Table, o.db.explain(err, given))
}

// selection gives a SELECT of the key and then the columns, and its arguments.
func (o *Outbox) selection(after any, limit int, conditions ...string) (query string, args []any) {
	columns := "t.*"
	if len(o.source.Columns) > 0 {
		columns = "t." + o.db.quoteAll(o.source.Columns, ", t.")
	}
	if after != nil {
		conditions, args = append(conditions, "t."+o.key+" > "+o.db.parameters(0, 1)), []any{after}
	}
	key := "t." + o.key
	if o.db.oneWriter {
		key = "+" + key // This hides the declared type, by which the driver would turn the key's text into a time.
	}
	query = fmt.Sprintf("SELECT %s, %s FROM %s t", key, columns, o.table)
	if len(conditions) > 0 {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	return fmt.Sprintf("%s ORDER BY t.%s LIMIT %d", query, o.key, limit), args
}

func (o *Outbox) delete(ctx context.Context, tx *sql.Tx, keys []any) error {
	var hint string
	if o.db.deleteHint != nil {
		hint = o.db.deleteHint(o.db.quote(withoutSchema(o.source.Table)))
	}
	for chunk := range slices.Chunk(keys, maxIDs) {
		statement := fmt.Sprintf("DELETE %sFROM %s WHERE %s IN (%s)", hint, o.table, o.key, o.db.parameters(0, len(chunk)))
		result, err := tx.ExecContext(ctx, statement, chunk...)
		if err != nil {
			return err
		}
		deleted, err := result.RowsAffected()
		if err != nil {
			return err
		}
		switch sent := int64(len(chunk)); {
		case deleted > sent:
			return errKeyNotUnique
		case deleted < sent && !o.db.oneWriter: // Once a lease has run out, another replica may have deleted them.
			return errNotDeleted
		}
	}
	return nil
}

// Verify finds a missing table, column or right, and a table that cannot serve. It changes nothing.
func (o *Outbox) Verify(ctx context.Context) error {
	ctx, cancel := o.db.bound(ctx)
	defer cancel()
	query, _ := o.selection(nil, 0)
	if !o.db.oneWriter {
		query += lockClause
	}
	if _, err := o.db.exec(ctx, query); err != nil {
		return o.failure("read", err, withoutValues)
	}
	if _, err := o.db.exec(ctx, "DELETE FROM "+o.table+" WHERE 1 = 0"); err != nil {
		return o.failure("delete from", err, withoutValues)
	}
	if o.db.oneWriter {
		return o.failure("use", o.refuseReusedKeys(ctx), withoutValues)
	}
	return o.failure("use", o.db.verifyTransactional(ctx, query), withoutValues)
}
