package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// leases holds rows of SQLite, where an open transaction would lock the application out of the whole
// database. Each row that a replica holds has an entry in a second table, which expires unless it is renewed.
type leases struct {
	outbox *database.Outbox
	table  string // This is quoted.
	holder string
}

// leaseDDL is a stored format, whose version is in the name of its key.
const leaseDDL = "CREATE TABLE IF NOT EXISTS %s (key_v1 PRIMARY KEY, holder TEXT NOT NULL, expires_ms INTEGER NOT NULL) WITHOUT ROWID"

func newLeases(o *database.Outbox) database.Hold {
	return &leases{outbox: o, table: o.DB.QuoteTable(o.Source.Table + "_leases"), holder: rand.Text()}
}

func (l *leases) Take(ctx context.Context, s database.Selection) (records []*database.Record, err error) {
	// A poll of an empty table takes no write lock.
	o, waiting := l.outbox, false
	if err := o.DB.Pool.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+o.Table+")").Scan(&waiting); err != nil || !waiting {
		return nil, err
	}
	err = o.DB.Transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf(leaseDDL+"; DELETE FROM %[1]s WHERE expires_ms < %s", l.table, o.DB.Now)); err != nil {
			return err
		}
		s.Condition = fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s WHERE key_v1 = +t.%s)", l.table, o.Key)
		if records, err = o.Read(ctx, tx, o.DB.Select, s); err != nil {
			return err
		}
		return l.note(ctx, tx, database.KeysOf(records))
	})
	return records, err
}

func (l *leases) note(ctx context.Context, tx *sql.Tx, keys []any) error {
	for chunk := range slices.Chunk(keys, database.MaxIDs) {
		statement := fmt.Sprintf("INSERT INTO %s SELECT column1, ?, %s FROM (VALUES (?)%s)", l.table, l.expiry(), strings.Repeat(",(?)", len(chunk)-1))
		if _, err := tx.ExecContext(ctx, statement, append([]any{l.holder}, chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

func (l *leases) expiry() string {
	return fmt.Sprintf("%s + %d", l.outbox.DB.Now, l.outbox.DB.Config.IdleLimit().Milliseconds())
}

// Renew holds no lock between calls, so a lease is never in the way.
func (l *leases) Renew(ctx context.Context) bool {
	_, _ = l.outbox.DB.Pool.ExecContext(ctx, fmt.Sprintf("UPDATE %s SET expires_ms = %s WHERE holder = ?", l.table, l.expiry()), l.holder)
	return false
}

// Holds need not look at the clock, since no replica takes a row before it has deleted the lease that has run out.
func (l *leases) Holds(ctx context.Context, rows int) bool {
	var held int
	err := l.outbox.DB.Pool.QueryRowContext(ctx, "SELECT count(*) FROM "+l.table+" WHERE holder = ?", l.holder).Scan(&held)
	return err == nil && held == rows
}

// Intact reads the rows again, since the application knows nothing of leases, and one may also have run out.
func (l *leases) Intact(ctx context.Context, tx *sql.Tx, rows []*database.Record) ([]*database.Record, error) {
	return l.outbox.Unchanged(ctx, tx, rows)
}

func (l *leases) End(ctx context.Context, work func(*sql.Tx) error) error {
	free := "DELETE FROM " + l.table + " WHERE holder = ?"
	err := l.outbox.DB.Transact(ctx, func(tx *sql.Tx) error {
		if err := work(tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, free, l.holder)
		return err
	})
	if err != nil {
		_, _ = l.outbox.DB.Pool.ExecContext(ctx, free, l.holder) // If this fails too, the leases run out.
	}
	return err
}

// refuseReusedKeys refuses a key that SQLite gives out again once the table is empty. Two equal rows would get
// one message id, and a replica whose lease had run out would delete the second unsent.
func refuseReusedKeys(ctx context.Context, o *database.Outbox) error {
	const query = `SELECT EXISTS (SELECT 1 FROM sqlite_schema s, pragma_table_list l, pragma_table_info(s.name) c
		WHERE s.name = ?1 COLLATE NOCASE AND l.name = s.name AND NOT l.wr AND s.sql NOT LIKE '%AUTOINCREMENT%'
		AND (?2 COLLATE NOCASE IN ('rowid', 'oid', '_rowid_') OR (c.name = ?2 COLLATE NOCASE AND c.pk AND c.type = 'INTEGER' COLLATE NOCASE)))`
	var reused bool
	err := o.DB.Pool.QueryRowContext(ctx, query, database.WithoutSchema(o.Source.Table), o.Source.Key).Scan(&reused)
	if err == nil && reused {
		return sqlerr.Errorf(sqlerr.Unavailable, "SQLite would use its keys again: declare %s as INTEGER PRIMARY KEY AUTOINCREMENT", o.Source.Key)
	}
	return err
}
