package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// dialect is what differs between databases.
type dialect struct {
	open func(Config) (*sql.DB, error)
	// translate rebuilds an error of the dialect's own driver, and returns nil for any other.
	translate func(error, exposure) *Error
	// describe selects the two fields of Server.
	describe string
	// vet, if set, refuses a database that would not keep what is written.
	vet func(context.Context, *DB) error
	// transactional, if set, refuses a statement that a rollback would not undo.
	transactional func(ctx context.Context, db *DB, statement string) error
	// undoable, if set, fails if a rollback would leave some of the transaction's writes in place.
	undoable func(context.Context, *sql.Tx) error
	// fence, if set, runs the work of a joined transaction in such a way that the writer's statement cannot end it.
	fence func(ctx context.Context, w *Writer, tx *sql.Tx, work func() error) error
	// reset succeeds only if it leaves a connection outside any transaction. The default is ROLLBACK.
	reset string
	// beforeCommit, if set, is the last statement of each transaction.
	beforeCommit string
	// replicated, if set, fails if the server has confirmed a commit on the driver's connection without its standby.
	replicated func(driverConn any) error

	quoteMark string
	numbered  bool // Parameters are $1 and $2, and not question marks.
	// maxParameters is the most that one INSERT is given.
	maxParameters int
	// bind, if set, turns a Value into what the driver should get.
	bind func(Value) (any, error)
	// pipelined says that a transaction goes through writePipelined.
	pipelined bool
	// oneWriter says that a transaction locks the whole database. A second connection would only wait,
	// and an outbox must not keep a transaction open.
	oneWriter bool

	// lockSetup gives the first statement of a transaction that locks rows of an outbox.
	lockSetup func(*DB) string
	// deleteHint, if set, gives a comment that has a DELETE from the named table use its index.
	deleteHint func(quotedName string) string

	// now is the database's clock, in milliseconds since 1970.
	now string
	// inboxDDL and purge are formats for a table's quoted name. The first also gets a name for an index
	// and the table's name without its schema, and the second a limit.
	inboxDDL, purge string
}

var dialects = map[string]*dialect{"postgres": &postgres, "mysql": &mysql, "sqlite": &sqlite}

// Known reports whether the driver is one of ours. With any other, only a plain write is possible.
func Known(driver string) bool { return dialects[driver] != nil }

func dialectOf(driver string) *dialect {
	if Known(driver) {
		return dialects[driver]
	}
	return &standard
}

// standard is the dialect of a driver that an embedder has registered.
var standard = dialect{open: openRegistered, translate: translateBySQLState, quoteMark: `"`, maxParameters: 1}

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

func translateBySQLState(err error, _ exposure) *Error {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return bySQLState(coded.SQLState())
	}
	return nil
}

// quote makes a name safe to put in a statement.
func (d *dialect) quote(name string) string {
	return d.quoteMark + strings.ReplaceAll(name, d.quoteMark, d.quoteMark+d.quoteMark) + d.quoteMark
}

func (d *dialect) quoteAll(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.quote(name)
	}
	return strings.Join(quoted, separator)
}

// quoteTable quotes the name of a table, which may follow its schema and a dot.
func (d *dialect) quoteTable(name string) string { return d.quoteAll(strings.Split(name, "."), ".") }

// withoutSchema gives the last part of a table's name.
func withoutSchema(table string) string { return table[strings.LastIndex(table, ".")+1:] }

// parameters lists count placeholders, for the parameters that follow the first so many.
func (d *dialect) parameters(after, count int) string {
	marks := make([]string, count)
	for i := range marks {
		marks[i] = "?"
		if d.numbered {
			marks[i] = "$" + strconv.Itoa(after+i+1)
		}
	}
	return strings.Join(marks, ",")
}

// insert gives the statement that inserts so many rows.
func (d *dialect) insert(table string, columns []string, rows int) string {
	tuples := make([]string, rows)
	for i := range tuples {
		tuples[i] = "(" + d.parameters(i*len(columns), len(columns)) + ")"
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", d.quoteTable(table), d.quoteAll(columns, ", "), strings.Join(tuples, ","))
}
