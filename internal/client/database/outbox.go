package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
)

// Source is a table whose rows are to be sent.
type Source struct {
	Table string
	// Key is a column that is unique and never null. Rows are read in its order.
	Key string
	// Columns are all of them if there are none.
	Columns []string
	// Kept is set if the rows are only read, by a Scan. Otherwise they are deleted once they have been sent.
	Kept bool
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

// Selection asks for the first rows that meet all of its conditions. Only Limit is required.
type Selection struct {
	// After is a key that theirs must follow. Among and Except are lists of keys.
	After         any
	Among, Except []any
	// Condition is SQL, in which the table's alias is t.
	Condition string
	// Limit bounds the rows. Bytes is a soft bound: reading stops at the row that reaches it.
	Limit int
	Bytes int64
}

// among selects these rows again, and any other that has one of their keys.
func among(records []*Record) Selection {
	return Selection{Among: KeysOf(records), Limit: len(records) + 1}
}

// Hold keeps other replicas off some rows.
type Hold interface {
	// Take reads rows that no other replica holds. If it finds none, or fails, the hold has ended.
	Take(context.Context, Selection) ([]*Record, error)
	// Renew tells the database that this replica is still alive, and reports whether the hold is in the way of a change
	// to the table. A failure needs no report: at worst another replica sends the rows too, and End says what is wrong.
	Renew(context.Context) (inTheWay bool)
	// Holds reports whether the rows are certainly still this replica's. It is given their number.
	Holds(ctx context.Context, rows int) bool
	// Intact leaves out the rows that the application has changed or deleted in spite of the hold. It runs within End.
	Intact(ctx context.Context, tx *sql.Tx, rows []*Record) ([]*Record, error)
	// End commits what work does, and frees the rows even if it fails.
	End(ctx context.Context, work func(*sql.Tx) error) error
}

// Lease is some rows that this replica holds until Finish, or until it has been silent for half the timeout.
type Lease struct {
	Records []*Record
	outbox  *Outbox
	hold    Hold
}

// Lease takes the selected rows that are free. It returns nil if there are none.
func (o *Outbox) Lease(ctx context.Context, s Selection) (*Lease, error) {
	ctx, cancel := o.DB.bound(ctx)
	defer cancel()
	h := o.DB.Hold(o)
	records, err := h.Take(ctx, s)
	if err != nil || len(records) == 0 {
		return nil, o.failure("read", err, sqlerr.WithValues)
	}
	return &Lease{Records: records, outbox: o, hold: h}, nil
}

// peek reads the selected rows, whoever holds them, and holds none itself.
func (o *Outbox) peek(ctx context.Context, s Selection) ([]*Record, error) {
	ctx, cancel := o.DB.bound(ctx)
	defer cancel()
	records, err := o.Read(ctx, o.DB.Pool, o.DB.Peek, s)
	return records, o.failure("read", err, sqlerr.WithValues)
}

// Unchanged gives those of some rows that are in the table as they were read.
func (o *Outbox) Unchanged(ctx context.Context, q Querier, rows []*Record) ([]*Record, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	found, err := o.Read(ctx, q, o.DB.Peek, among(rows))
	return unchanged(rows, found), err
}

func (l *Lease) renew(ctx context.Context) (inTheWay bool) {
	ctx, cancel := l.outbox.DB.bound(ctx)
	defer cancel()
	return l.hold.Renew(ctx)
}

func (l *Lease) holds(ctx context.Context) bool {
	ctx, cancel := l.outbox.DB.bound(ctx)
	defer cancel()
	return l.hold.Holds(ctx, len(l.Records))
}

// Finish deletes the rows that are done with, releases their claims, and frees the other rows. It must be called once.
// It counts the rows that no other replica had settled. If there are any, and first is set, that runs before the deletion
// and in the same transaction. A row that has changed since it was sent loses its ticket, and stays to be sent again.
func (l *Lease) Finish(ctx context.Context, done []*Record, first func(context.Context, *sql.Tx) error) (int, error) {
	o := l.outbox
	ctx, cancel := o.DB.bound(ctx)
	defer cancel()
	err := l.hold.End(ctx, func(tx *sql.Tx) (err error) {
		if done, err = o.current(ctx, tx, done); err == nil && len(done) > 0 && first != nil {
			err = first(ctx, tx)
		}
		if err == nil {
			err = o.voidTickets(ctx, tx, done)
		}
		if err != nil {
			return err
		}
		return l.deleteIntact(ctx, tx, done)
	})
	if err == nil {
		settled := make([]engine.Claims, len(done))
		for i, row := range done {
			settled[i] = row.claims
		}
		engine.Release(settled)
	}
	return len(done), o.failure("delete from", err, sqlerr.WithValues)
}

func (l *Lease) deleteIntact(ctx context.Context, tx *sql.Tx, rows []*Record) error {
	rows, err := l.hold.Intact(ctx, tx, rows)
	if err != nil {
		return err
	}
	if err = l.outbox.delete(ctx, tx, KeysOf(rows)); !errors.Is(err, errNotDeleted) {
		return err
	}
	// SQLite counts no row that a trigger deletes, as one must for a view.
	if rows, err = l.hold.Intact(ctx, tx, rows); err == nil && len(rows) > 0 {
		return errNotDeleted
	}
	return err
}

// KeysOf gives the key of each record.
func KeysOf(records []*Record) []any {
	keys := make([]any, len(records))
	for i, record := range records {
		keys[i] = record.Key
	}
	return keys
}

var (
	errKeyNotUnique = sqlerr.Errorf(sqlerr.BadKey, "key_column has a null or a repeated value: name a column that is the table's primary key")
	errNotDeleted   = sqlerr.Errorf(sqlerr.BadKey, "rows that were sent are still there: look for a trigger or a policy that keeps them, or a key_column that is a float")
)

func (o *Outbox) failure(verb string, err error, given sqlerr.Exposure) error {
	return o.DB.failure("cannot "+verb+" table "+o.Source.Table, err, given)
}

// query fills in the dialect's Select or Peek, which give the key and then the columns.
func (o *Outbox) query(format string, s Selection) (query string, args []any) {
	columns, condition := "t.*", cmp.Or(s.Condition, "1 = 1")
	if len(o.Source.Columns) > 0 {
		columns = "t." + o.DB.quoteAll(o.Source.Columns, ", t.")
	}
	compare := func(operator string, keys ...any) {
		if len(keys) > 0 && keys[0] != nil {
			condition += fmt.Sprintf(" AND t.%s %s (%s)", o.Key, operator, o.DB.parameters(len(args), len(keys)))
			args = append(args, keys...)
		}
	}
	if o.DB.PrepareReads { // A query is prepared if it has a parameter.
		condition, args = condition+" AND 1 = "+o.DB.parameters(0, 1), []any{1}
	}
	compare(">", s.After)
	compare("IN", s.Among...)
	compare("NOT IN", s.Except...)
	return fmt.Sprintf(format, o.Table, o.Key, columns, condition, s.Limit), args
}

// delete gives errNotDeleted only once it has deleted all that it could.
func (o *Outbox) delete(ctx context.Context, tx *sql.Tx, keys []any) (verdict error) {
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
			verdict = errNotDeleted
		}
	}
	return verdict
}

// Verify finds a missing table, column or right, and a table that cannot serve. It changes nothing.
func (o *Outbox) Verify(ctx context.Context) error {
	ctx, cancel := o.DB.bound(ctx)
	defer cancel()
	if o.Source.Kept {
		return o.failure("read", o.verifyScan(ctx), sqlerr.WithoutValues)
	}
	query, args := o.query(o.DB.Select, Selection{})
	if _, err := o.DB.exec(ctx, query, args...); err != nil {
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
