package database

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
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
	DB         *DB
	Source     Source
	Table, Key string // Both are quoted.
}

// NewOutbox makes no connection. The driver must be Known.
func (db *DB) NewOutbox(source Source) *Outbox {
	return &Outbox{DB: db, Source: source, Table: db.QuoteTable(source.Table), Key: db.quote(source.Key)}
}

// Hold keeps other replicas off some rows.
type Hold interface {
	// Take reads rows that no other replica holds. If it finds none, or fails, the hold has ended.
	Take(ctx context.Context, after any, limit int) ([]Record, error)
	// Renew tells the database that this replica is still alive.
	Renew(ctx context.Context) error
	// End deletes the rows of those keys, and frees the others, even if it fails.
	End(ctx context.Context, keys []any) error
}

// Lease is some rows that this replica holds until Finish, or until it has been silent for half the timeout.
type Lease struct {
	Records []Record

	outbox       *Outbox
	hold         Hold
	stopRenewing func()
}

// Lease takes the first free rows whose keys follow after, or the very first if that is nil.
// It returns nil if there are none.
func (o *Outbox) Lease(ctx context.Context, after any, limit int) (*Lease, error) {
	ctx, cancel := o.DB.bound(ctx)
	defer cancel()
	h := o.DB.Hold(o)
	records, err := h.Take(ctx, after, limit)
	if err != nil || len(records) == 0 {
		return nil, o.failure("read", err, sqlerr.WithValues)
	}
	return &Lease{Records: records, outbox: o, hold: h, stopRenewing: o.keepRenewing(h)}, nil
}

// keepRenewing lets a lease outlast a slow output. A renewal that fails needs no report: at worst
// another replica sends the rows too, and Finish then says what is wrong.
func (o *Outbox) keepRenewing(h Hold) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case stopped <- struct{}{}:
				return
			case <-time.After(o.DB.Config.IdleLimit() / 4):
				ctx, cancel := o.DB.bound(context.Background())
				_ = h.Renew(ctx)
				cancel()
			}
		}
	}()
	return func() { <-stopped }
}

// Finish deletes the rows that have been sent, and frees the others. It must be called once.
func (l *Lease) Finish(ctx context.Context, sent []Record) error {
	l.stopRenewing()
	ctx, cancel := l.outbox.DB.bound(ctx)
	defer cancel()
	return l.outbox.failure("delete from", l.hold.End(ctx, KeysOf(sent)), sqlerr.WithValues)
}

// KeysOf gives the key of each record.
func KeysOf(records []Record) []any {
	keys := make([]any, len(records))
	for i, record := range records {
		keys[i] = record.Key
	}
	return keys
}

var (
	errKeyNotUnique = sqlerr.Errorf(sqlerr.BadKey, "key_column has a null or a repeated value: name a column that is the table's primary key")
	// ErrNotDeleted says that a DELETE found fewer rows than it was given keys.
	ErrNotDeleted = sqlerr.Errorf(sqlerr.BadKey, "rows that were sent are still there: look for a trigger or a policy that keeps them, or a key_column that is a float")
)

func (o *Outbox) failure(verb string, err error, given sqlerr.Exposure) error {
	return o.DB.failure("cannot "+verb+" table "+o.Source.Table, err, given)
}

// selection gives a SELECT of the key and then the columns, and its arguments.
func (o *Outbox) selection(condition string, after any, limit int) (query string, args []any) {
	columns := "t.*"
	if len(o.Source.Columns) > 0 {
		columns = "t." + o.DB.quoteAll(o.Source.Columns, ", t.")
	}
	if condition = cmp.Or(condition, "1 = 1"); after != nil {
		condition, args = condition+" AND t."+o.Key+" > "+o.DB.parameters(0, 1), []any{after}
	}
	return fmt.Sprintf(o.DB.Select, o.Table, o.Key, columns, condition, limit), args
}

// Delete gives ErrNotDeleted only once it has deleted all that it could.
func (o *Outbox) Delete(ctx context.Context, tx *sql.Tx, keys []any) (verdict error) {
	for chunk := range slices.Chunk(keys, MaxIDs) {
		statement := fmt.Sprintf(o.DB.Delete, o.Table, o.Key, o.DB.parameters(0, len(chunk)), o.DB.quote(WithoutSchema(o.Source.Table)))
		result, err := tx.ExecContext(ctx, statement, chunk...)
		if err != nil {
			return err
		}
		switch deleted, err := result.RowsAffected(); {
		case err != nil:
			return err
		case deleted > int64(len(chunk)):
			return errKeyNotUnique
		case deleted < int64(len(chunk)):
			verdict = ErrNotDeleted
		}
	}
	return verdict
}

// Verify finds a missing table, column or right, and a table that cannot serve. It changes nothing.
func (o *Outbox) Verify(ctx context.Context) error {
	ctx, cancel := o.DB.bound(ctx)
	defer cancel()
	query, _ := o.selection("", nil, 0)
	if _, err := o.DB.exec(ctx, query); err != nil {
		return o.failure("read", err, sqlerr.WithoutValues)
	}
	if _, err := o.DB.exec(ctx, "DELETE FROM "+o.Table+" WHERE 1 = 0"); err != nil {
		return o.failure("delete from", err, sqlerr.WithoutValues)
	}
	if o.DB.VetOutbox == nil {
		return nil
	}
	return o.failure("use", o.DB.VetOutbox(ctx, o), sqlerr.WithoutValues)
}
