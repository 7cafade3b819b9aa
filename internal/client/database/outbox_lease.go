package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// leases holds rows of SQLite, where an open transaction would lock the application out of the whole
// database. Each row that a replica holds has an entry in a second table, which expires unless it is renewed.
type leases struct {
	outbox *Outbox
	table  string // This is quoted.
	holder string
}

// leaseDDL is a stored format, whose version is in the name of its key.
const leaseDDL = "CREATE TABLE IF NOT EXISTS %s (key_v1 PRIMARY KEY, holder TEXT NOT NULL, expires_ms INTEGER NOT NULL) WITHOUT ROWID"

func (o *Outbox) lease(ctx context.Context, after any, limit int) (hold, []Record, error) {
	// A poll of an empty table takes no write lock.
	var waiting bool
	if err := o.db.pool.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+o.table+")").Scan(&waiting); err != nil || !waiting {
		return nil, nil, err
	}
	l := &leases{outbox: o, table: o.db.quoteTable(o.source.Table + "_leases"), holder: rand.Text()}
	var records []Record
	err := o.db.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, fmt.Sprintf(leaseDDL+"; DELETE FROM %[1]s WHERE expires_ms < %s", l.table, o.db.now))
		if err != nil {
			return err
		}
		query, args := o.selection(after, limit, fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s WHERE key_v1 = +t.%s)", l.table, o.key))
		if records, err = o.read(ctx, tx, query, args); err != nil {
			return err
		}
		return l.take(ctx, tx, keysOf(records))
	})
	if err != nil || len(records) == 0 {
		return nil, nil, err
	}
	return l, records, nil
}

func (l *leases) take(ctx context.Context, tx *sql.Tx, keys []any) error {
	for chunk := range slices.Chunk(keys, maxIDs) {
		statement := fmt.Sprintf("INSERT INTO %s SELECT column1, ?, %s FROM (VALUES (?)%s)", l.table, l.expiry(), strings.Repeat(",(?)", len(chunk)-1))
		if _, err := tx.ExecContext(ctx, statement, append([]any{l.holder}, chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

func (l *leases) expiry() string {
	db := l.outbox.db
	return fmt.Sprintf("%s + %d", db.now, db.config.idleLimit().Milliseconds())
}

func (l *leases) renew(ctx context.Context) error {
	_, err := l.outbox.db.pool.ExecContext(ctx, fmt.Sprintf("UPDATE %s SET expires_ms = %s WHERE holder = ?", l.table, l.expiry()), l.holder)
	return err
}

func (l *leases) end(ctx context.Context, keys []any) error {
	return l.outbox.db.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM "+l.table+" WHERE holder = ?", l.holder); err != nil {
			return err
		}
		return l.outbox.delete(ctx, tx, keys)
	})
}

// refuseReusedKeys refuses a key that SQLite gives out again once the table is empty. A replica whose
// lease had run out would delete the new row unsent, and two equal rows would get one message id.
func (o *Outbox) refuseReusedKeys(ctx context.Context) error {
	const query = `SELECT EXISTS (SELECT 1 FROM sqlite_schema s, pragma_table_list l, pragma_table_info(s.name) c
		WHERE s.name = ?1 COLLATE NOCASE AND l.name = s.name AND NOT l.wr AND s.sql NOT LIKE '%AUTOINCREMENT%'
		AND (?2 COLLATE NOCASE IN ('rowid', 'oid', '_rowid_') OR (c.name = ?2 COLLATE NOCASE AND c.pk AND c.type = 'INTEGER' COLLATE NOCASE)))`
	var reused bool
	err := o.db.pool.QueryRowContext(ctx, query, withoutSchema(o.source.Table), o.source.Key).Scan(&reused)
	if err == nil && reused {
		return errorf(unavailable, "SQLite would use its keys again: declare %s as INTEGER PRIMARY KEY AUTOINCREMENT", o.source.Key)
	}
	return err
}
