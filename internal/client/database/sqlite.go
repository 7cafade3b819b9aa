package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

var sqlite = dialect{
	open:      openSQLite,
	translate: translateSQLite,
	describe: `SELECT 'SQLite ' || sqlite_version(),
		CASE WHEN synchronous = 0 THEN 'synchronous is off' WHEN journal_mode IN ('off', 'memory') THEN 'journal_mode is ' || journal_mode
		WHEN synchronous = 1 AND journal_mode = 'wal' THEN 'synchronous is normal' ELSE '' END
		FROM pragma_synchronous, pragma_journal_mode`,
	vet:           refuseMemory,
	transactional: sqliteTransactional,
	// A ROLLBACK fails if there is no transaction, and a BEGIN if there is one.
	reset: "BEGIN; ROLLBACK",
	// SQLite would take a name in double quotes for a string, if no column had that name.
	quoteMark:     "`",
	maxParameters: 256,
	bind:          bindSQLite,
	oneWriter:     true,

	now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
	inboxDDL: "CREATE TABLE %[1]s (claim_v1 BLOB PRIMARY KEY, expires_ms INTEGER NOT NULL) WITHOUT ROWID; " +
		"CREATE INDEX %[2]s ON %[3]s (expires_ms)",
	purge: "DELETE FROM %[1]s WHERE claim_v1 IN (SELECT claim_v1 FROM %[1]s WHERE expires_ms < ? LIMIT %[2]d)",
}

func openSQLite(config Config) (*sql.DB, error) {
	path, query, _ := strings.Cut(config.DSN, "?")
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, errors.New("dsn: must be a file's path, or like file:orders.db?_pragma=journal_mode(wal)")
	}
	// A transaction that takes its lock at once can wait for it. One that read first would have to fail.
	options.Set("_txlock", "immediate")
	if !strings.Contains(query, "_timeout") {
		options.Set("_busy_timeout", fmt.Sprint(min(config.idleLimit(), 5*time.Second).Milliseconds()))
	}
	return sql.Open("sqlite", path+"?"+options.Encode())
}

func refuseMemory(ctx context.Context, db *DB) error {
	var file string
	err := db.pool.QueryRowContext(ctx, "SELECT file FROM pragma_database_list WHERE name = 'main'").Scan(&file)
	if err == nil && file == "" {
		return errorf(unavailable, "the database is in memory, so every row would be lost at exit: give the dsn a file's path")
	}
	return err
}

var (
	// sqliteInert matches a comment or anything in quotes.
	sqliteInert = regexp.MustCompile(`--.*|(?s:/\*.*?\*/)|'[^']*'|"[^"]*"`)
	sqliteEnd   = regexp.MustCompile(`(?i)(^|;)\s*(COMMIT|END|ROLLBACK)\b`)
)

// sqliteTransactional is needed because the driver runs every statement of a query that has several.
func sqliteTransactional(_ context.Context, _ *DB, statement string) error {
	if sqliteEnd.MatchString(sqliteInert.ReplaceAllString(statement, " ")) {
		return errEndsTransaction
	}
	return nil
}

func bindSQLite(v Value) (any, error) {
	if t, ok := v.(time.Time); ok {
		return t.Format("2006-01-02 15:04:05.999999999"), nil // SQLite's own functions read this, and it sorts as text.
	}
	return bindFinite(v)
}

var (
	// sqliteNames matches the messages of constraints that hold nothing but names.
	sqliteNames = regexp.MustCompile(`(UNIQUE|NOT NULL|CHECK) constraint failed: [\w., ]+\w`)
	// sqliteMissing matches those of a statement that no longer suits the schema.
	sqliteMissing = regexp.MustCompile(`^SQL logic error: (no such |table .* has no column named )`)
)

func translateSQLite(err error, given exposure) *Error {
	reported, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return nil
	}
	code, message := reported.Code(), reported.Error()
	// The driver puts SQLite's fixed text for the code before the particulars.
	text, _, _ := strings.Cut(message, ":")
	text, _, _ = strings.Cut(text, " (")
	c := unavailable
	switch code & 0xff {
	case codes.SQLITE_CONSTRAINT:
		c = badRow
		if code == codes.SQLITE_CONSTRAINT_PRIMARYKEY || code == codes.SQLITE_CONSTRAINT_UNIQUE {
			c = duplicateKey
		}
		if names := sqliteNames.FindString(message); names != "" && code != codes.SQLITE_CONSTRAINT_TRIGGER {
			text = names
		}
	case codes.SQLITE_MISMATCH, codes.SQLITE_TOOBIG:
		c = badRow
	case codes.SQLITE_ERROR:
		switch {
		case given == withoutValues:
			text = strings.TrimSuffix(strings.TrimPrefix(message, "SQL logic error: "), " (1)")
			if strings.HasPrefix(text, "no such table") {
				c = missingTable
			}
		case sqliteMissing.MatchString(message):
			text = "a table or a column does not exist"
		default:
			c, text = badRow, "a function of the statement failed on a value"
		}
	}
	return errorf(c, "%s (SQLite error %d)", text, code)
}

// WouldCreate reports whether a connection would create the database's file.
func WouldCreate(config Config) bool {
	if dialectOf(config.Driver) != &sqlite {
		return false
	}
	path, _, _ := strings.Cut(config.DSN, "?")
	if uri, err := url.Parse(path); err == nil && uri.Scheme == "file" {
		path = cmp.Or(uri.Path, uri.Opaque)
	}
	_, fileErr := os.Stat(path)
	_, dirErr := os.Stat(filepath.Dir(path))
	return path != ":memory:" && errors.Is(fileErr, fs.ErrNotExist) && dirErr == nil
}
