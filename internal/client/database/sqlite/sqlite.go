// Package sqlite registers the dialect of SQLite.
package sqlite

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

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

func init() { database.Dialects["sqlite"] = dialectFor }

func dialectFor(config database.Config) database.Dialect {
	d := dialect
	d.OneConnection = !config.ReadOnly // Readers do not wait for each other.
	return d
}

// search leaves it to the query_only of its connection to refuse writes.
func search(ctx context.Context, conn *sql.Conn, s *database.Search) error {
	return s.OneByOne(ctx, conn, "BEGIN", s.BindOperands())
}

// The plus hides the declared type, by which the driver would turn the key's text into a time.
const peek = "SELECT +t.%[2]s, %[3]s FROM %[1]s t WHERE %[4]s ORDER BY t.%[2]s LIMIT %[5]d"

var dialect = database.Dialect{
	Open: open, Locate: locate, OneConnection: true, WouldCreate: wouldCreate, Translate: translate, Vet: refuseMemory, Transactional: transactional,
	Describe: `SELECT 'SQLite ' || sqlite_version(),
		CASE WHEN synchronous = 0 THEN 'synchronous is off' WHEN journal_mode IN ('off', 'memory') THEN 'journal_mode is ' || journal_mode
		WHEN synchronous = 1 AND journal_mode = 'wal' THEN 'synchronous is normal' ELSE '' END
		FROM pragma_synchronous, pragma_journal_mode`,
	// A ROLLBACK fails if there is no transaction, and a BEGIN if there is one.
	Reset: "BEGIN; ROLLBACK",
	// SQLite would take a name in double quotes for a string, if no column had that name.
	QuoteMark: "`", Insert: database.InsertValues, MaxParameters: 256,
	Lexicon: sqltext.SQLite, Renumber: true, Columns: columns, Operand: operand, Search: search,

	Now:      "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
	InboxDDL: "CREATE TABLE %[1]s (claim_v1 BLOB PRIMARY KEY, expires_ms INTEGER NOT NULL) WITHOUT ROWID; CREATE INDEX %[2]s ON %[3]s (expires_ms)",
	Purge:    "DELETE FROM %[1]s WHERE claim_v1 IN (SELECT claim_v1 FROM %[1]s WHERE expires_ms < ? LIMIT %[2]d)",

	Hold: newLeases, VetOutbox: refuseReusedKeys,
	Select: peek, Peek: peek,
	DeadLetterDDL: "CREATE TABLE %s (id INTEGER PRIMARY KEY AUTOINCREMENT, message_id text NOT NULL, origin text NOT NULL, row_v1 text NOT NULL, " +
		"rule text NOT NULL, attempts integer NOT NULL, reason text NOT NULL, moved_at datetime NOT NULL DEFAULT CURRENT_TIMESTAMP)",
	Delete: "DELETE FROM %[1]s WHERE %[2]s IN (%[3]s)",
	// A type belongs to each value, and the driver has heeded it, so whatever comes as bytes is binary.
	BinaryTypes: regexp.MustCompile(""),
}

func open(config database.Config) (*sql.DB, error) {
	path, query, _ := strings.Cut(config.DSN, "?")
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, errors.New("dsn: must be a file's path, or like file:orders.db?_pragma=journal_mode(wal)")
	}
	// A transaction that takes its lock at once can wait for it. One that read first would have to fail.
	options.Set("_txlock", "immediate")
	if config.ReadOnly {
		options.Set("_query_only", "1")
	}
	if !strings.Contains(query, "_timeout") {
		options.Set("_busy_timeout", fmt.Sprint(min(config.IdleLimit(), 5*time.Second).Milliseconds()))
	}
	return sql.Open("sqlite", path+"?"+options.Encode())
}

func refuseMemory(ctx context.Context, db *database.DB) error {
	var file string
	err := db.Pool.QueryRowContext(ctx, "SELECT file FROM pragma_database_list WHERE name = 'main'").Scan(&file)
	if err == nil && file == "" {
		return sqlerr.Errorf(sqlerr.Unavailable, "the database is in memory, so every row would be lost at exit: give the dsn a file's path")
	}
	return err
}

var (
	// sqliteInert matches a comment or anything in quotes.
	sqliteInert = regexp.MustCompile(`--.*|(?s:/\*.*?\*/)|'[^']*'|"[^"]*"`)
	sqliteEnd   = regexp.MustCompile(`(?i)(^|;)\s*(COMMIT|END|ROLLBACK)\b`)
)

// transactional is needed because the driver runs every statement of a query that has several.
func transactional(_ context.Context, _ *database.DB, statement string) error {
	if sqliteEnd.MatchString(sqliteInert.ReplaceAllString(statement, " ")) {
		return sqlerr.ErrEndsTransaction
	}
	return nil
}

var (
	// sqliteNames matches the messages of constraints that hold nothing but names.
	sqliteNames = regexp.MustCompile(`(UNIQUE|NOT NULL|CHECK) constraint failed: [\w., ]+\w|cannot store \w+ value in \w+ column [\w.]+`)
	// sqliteMissing matches those of a statement that no longer suits the schema.
	sqliteMissing = regexp.MustCompile(`^SQL logic error: (no such |table .* has no column named )`)
)

func translate(err error, given sqlerr.Exposure) *sqlerr.Error {
	reported, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return nil
	}
	code, message := reported.Code(), reported.Error()
	// The driver puts SQLite's fixed text for the code before the particulars.
	text, _, _ := strings.Cut(message, ":")
	text, _, _ = strings.Cut(text, " (")
	c := sqlerr.Unavailable
	switch code & 0xff {
	case codes.SQLITE_CONSTRAINT:
		c = sqlerr.BadRow
		if code == codes.SQLITE_CONSTRAINT_PRIMARYKEY || code == codes.SQLITE_CONSTRAINT_UNIQUE {
			c = sqlerr.DuplicateKey
		}
		if names := sqliteNames.FindString(message); names != "" && code != codes.SQLITE_CONSTRAINT_TRIGGER {
			text = names
		}
	case codes.SQLITE_READONLY:
		text = sqlerr.ReadOnly
	case codes.SQLITE_MISMATCH, codes.SQLITE_TOOBIG:
		c = sqlerr.BadRow
	case codes.SQLITE_ERROR:
		switch {
		case given == sqlerr.WithoutValues:
			text = strings.TrimSuffix(strings.TrimPrefix(message, "SQL logic error: "), " (1)")
			if strings.HasPrefix(text, "no such table") {
				c = sqlerr.MissingTable
			}
		case sqliteMissing.MatchString(message):
			text = "a table or a column does not exist"
		default:
			c, text = sqlerr.BadRow, "a function of the statement failed on a value"
		}
	}
	return sqlerr.Errorf(c, "%s (SQLite error %d)", text, code)
}

func pathOf(dsn string) string {
	path, _, _ := strings.Cut(dsn, "?")
	if uri, err := url.Parse(path); err == nil && uri.Scheme == "file" {
		return cmp.Or(uri.Path, uri.Opaque)
	}
	return path
}

func locate(dsn string) string {
	path, _ := filepath.Abs(pathOf(dsn)) // Without a working directory, the file cannot be opened either.
	return path
}

func wouldCreate(dsn string) bool {
	path := pathOf(dsn)
	_, fileErr := os.Stat(path)
	_, dirErr := os.Stat(filepath.Dir(path))
	return path != ":memory:" && errors.Is(fileErr, fs.ErrNotExist) && dirErr == nil
}
