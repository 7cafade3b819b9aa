package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

// Dialect is what differs between databases. Names are quoted before they go into its formats.
type Dialect struct {
	Open func(Config) (*sql.DB, error)
	// OneConnection is set if a second would only wait, and there is no other node to turn to after a failure.
	OneConnection bool
	// WouldCreate, if set, reports whether a connection would create the database.
	WouldCreate func(dsn string) bool
	// Locate says which database a DSN names, without its login or options. Sinks store ids that are made from that.
	Locate func(dsn string) string
	// Translate rebuilds an error of the dialect's own driver, and returns nil for any other.
	Translate func(error, sqlerr.Exposure) *sqlerr.Error
	// Describe selects the two fields of Server.
	Describe string
	// Vet, if set, refuses a database that would not keep what is written, and learns what the dialect must know of it.
	Vet func(context.Context, *DB) error

	// Transactional, if set, refuses a statement that a rollback would not undo.
	Transactional func(ctx context.Context, db *DB, statement string) error
	// Undoable, if set, gives ErrNotUndoable if a rollback would leave some of the transaction's writes in place.
	Undoable func(context.Context, *sql.Tx) error
	// Fence, if set, runs the work of a joined transaction in such a way that none of its statements can end it.
	Fence func(ctx context.Context, t *Write, tx *sql.Tx, work func() error) error
	// Reset succeeds only if it leaves a connection outside any transaction. The default is ROLLBACK.
	Reset string
	// LimitIdling, if set, has the server end a transaction whose client falls silent. BeforeCommit, if set, comes last in each.
	LimitIdling, BeforeCommit string
	// Replicated, if set, fails if the server has confirmed a commit on the driver's connection without its standby.
	Replicated func(driverConn any) error

	QuoteMark string
	Numbered  bool // Parameters are $1 and $2, and not question marks.
	// Insert gives the statement that inserts some tuples, which have at most MaxParameters in all.
	Insert        func(table, columns string, tuples []string) string
	MaxParameters int
	// Lexicon is nil for a registered driver, which gets its values as they are.
	Lexicon *sqltext.Lexicon
	// Renumber is set if each mention of a parameter is to become a ?N of its own. SQLite's driver would start counting
	// again at each statement, and a value that is repeated may go into columns that need it in different forms.
	Renumber bool
	// Columns and Operand are what Writer.Layout needs, unless Write is set.
	Columns func(context.Context, Querier, sqltext.Name) ([]Column, error)
	Operand func(sqltext.Use) Column
	// Folds says whether a query that has a sqltext.Folding may use it on its table.
	Folds func(context.Context, *sql.Tx, sqltext.Name) (bool, error)
	// Bundler is set where each call would otherwise cost a round trip.
	Bundler Bundler
	// Write and VerifyWriter, if set, take the place of those that use database/sql.
	Write        func(context.Context, *Write) error
	VerifyWriter func(context.Context, *Writer) error
	// Search fills in the results, in transactions in which the database refuses every write.
	Search func(context.Context, *sql.Conn, *Search) error

	// Now is the database's clock, in milliseconds since 1970.
	Now string
	// InboxDDL and Purge are formats for a table. The first also gets a name for an index and the table's name
	// without its schema, and the second a limit.
	InboxDDL, Purge string
	// SelectID and BindID, if set, convert between an inbox's key and the bytes of an id.
	SelectID string
	BindID   func([]byte) any

	// Hold gives the means by which one lease keeps other replicas off its rows.
	Hold func(*Outbox) Hold
	// Select is a format for an outbox's table, its key, other columns, a condition and a limit. The table's alias is t.
	// Peek is the same, but it reads the rows that others hold too, and locks none.
	// Delete is one for the table, its key, a list of parameters, and the table's name without its schema.
	Select, Peek, Delete string
	// DeadLetterDDL is a format for a table.
	DeadLetterDDL string
	// BinaryTypes matches the types of column whose bytes are not text.
	BinaryTypes *regexp.Regexp
	// Scanned, if set, corrects what the driver gives for a type of column.
	Scanned func(typeName string, scanned any) any
	// Hashed, if set, gives a scanned value in the form that goes into a message id.
	Hashed func(column *sql.ColumnType, scanned any) any
	// PrepareReads is set if only a prepared statement gives every digit of a float.
	PrepareReads bool
	// VetOutbox, if set, refuses a table that cannot serve.
	VetOutbox func(context.Context, *Outbox) error
}

// Dialects is filled by the init function of each driver's package.
var Dialects = map[string]func(Config) Dialect{}

// Known reports whether the driver is one of ours. With any other, only a plain write is possible.
func Known(driver string) bool { return Dialects[driver] != nil }

// DialectOf gives standard SQL for a driver that an embedder has registered.
func DialectOf(config Config) Dialect {
	if Known(config.Driver) {
		return Dialects[config.Driver](config)
	}
	return Dialect{Open: openRegistered, Translate: translateBySQLState, QuoteMark: `"`, Insert: InsertValues, MaxParameters: 1}
}

func openRegistered(config Config) (*sql.DB, error) {
	if !slices.Contains(sql.Drivers(), config.Driver) {
		return nil, errors.New("driver: must be postgres, mysql, sqlite, or a database/sql driver that this program has registered")
	}
	pool, err := sql.Open(config.Driver, config.DSN)
	if err != nil {
		return nil, errors.New("dsn: the driver cannot read it")
	}
	return pool, nil
}

func translateBySQLState(err error, _ sqlerr.Exposure) *sqlerr.Error {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return sqlerr.BySQLState(coded.SQLState())
	}
	return nil
}

// quote makes a name safe to put in a statement.
func (d *Dialect) quote(name string) string {
	return d.QuoteMark + strings.ReplaceAll(name, d.QuoteMark, d.QuoteMark+d.QuoteMark) + d.QuoteMark
}

func (d *Dialect) quoteAll(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.quote(name)
	}
	return strings.Join(quoted, separator)
}

// QuoteTable quotes the name of a table, which may follow its schema and a dot.
func (d *Dialect) QuoteTable(name string) string { return d.quoteAll(strings.Split(name, "."), ".") }

// WithoutSchema gives the last part of a table's name.
func WithoutSchema(table string) string { return table[strings.LastIndex(table, ".")+1:] }

// parameters lists count placeholders, for the parameters that follow the first so many.
func (d *Dialect) parameters(after, count int) string {
	marks := make([]string, count)
	for i := range marks {
		marks[i] = "?"
		if d.Numbered {
			marks[i] = "$" + strconv.Itoa(after+i+1)
		}
	}
	return strings.Join(marks, ",")
}

// InsertValues is the Insert of a database that takes a list of VALUES.
func InsertValues(table, columns string, tuples []string) string {
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, columns, strings.Join(tuples, "),("))
}
