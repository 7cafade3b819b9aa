// Package sqlerr rebuilds a database's errors from codes and names, since drivers quote values and DSNs in theirs.
package sqlerr

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
)

// Error is a failure in words that are safe to log. It does not wrap the driver's error, which is not.
type Error struct {
	Text  string
	Cause Cause
}

func (e *Error) Error() string { return e.Text }

// Cause says whose fault an Error is.
type Cause uint8

// The causes.
const (
	Unavailable  Cause = iota // No row is to blame, as far as we know.
	MissingTable              // This is a case of Unavailable.
	BadKey                    // This is too: an outbox cannot delete by its key just the rows that it has sent.
	Overdue                   // This is too, as a rule: a statement has run out of time, though the server answers.
	SuspectRow                // The server may have failed for one row's values, or for any.
	BadRow
	DuplicateKey // This is a case of BadRow.
)

// CauseOf gives Unavailable for any error but an Error.
func CauseOf(err error) Cause {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Cause
	}
	return Unavailable
}

// Refused reports whether the database would not take one of the rows, as opposed to any rows at all.
func Refused(err error) bool { return CauseOf(err) == BadRow || CauseOf(err) == DuplicateKey }

// Errorf must be given nothing that may quote a value.
func Errorf(c Cause, format string, args ...any) *Error {
	return &Error{Text: fmt.Sprintf(format, args...), Cause: c}
}

// Exposure says what the server had been given when it failed, and so what its message may quote.
type Exposure bool

const (
	// WithoutValues means only the text of a statement. A complaint about syntax, a name or a right can
	// then be passed on in the server's own words.
	WithoutValues Exposure = false
	// WithValues means rows or keys too.
	WithValues Exposure = true
)

// ErrConnectionLost leaves out the address.
var ErrConnectionLost = Errorf(Unavailable, "the connection to the database was lost")

// OfClient covers the errors that do not come from the server. It leaves out even addresses.
func OfClient(err error) *Error {
	_, badName := errors.AsType[*net.DNSError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	network, fromNetwork := errors.AsType[net.Error](err)
	switch {
	case badName:
		return Errorf(Unavailable, "the host in the dsn cannot be resolved")
	case badCertificate:
		return Errorf(Unavailable, "the database's certificate is not trusted, or is for another host")
	case errors.Is(err, context.Canceled):
		return Errorf(Unavailable, "the work was cancelled")
	case fromSystem:
		return Errorf(Unavailable, "%v", errno)
	case fromNetwork && network.Timeout(), errors.Is(err, sql.ErrTxDone):
		return Errorf(Unavailable, "the database did not finish within the timeout")
	case fromNetwork, errors.Is(err, driver.ErrBadConn), errors.Is(err, sql.ErrConnDone), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrConnectionLost
	case strings.Contains(err.Error(), "server refused TLS"), strings.Contains(err.Error(), "server does not support TLS"):
		return Errorf(Unavailable, "the dsn asks for TLS, which the database does not offer")
	case strings.HasPrefix(err.Error(), "sql: expected "), strings.HasPrefix(err.Error(), "missing argument with index"):
		return ErrValueCount
	}
	return Errorf(Unavailable, "the driver failed with a %T, whose text is left out because it may quote a value", err)
}

// ErrEndsTransaction refuses a joined query.
var ErrEndsTransaction = Errorf(Unavailable, "the query ends the transaction, which could part the rows from their claims: "+
	"take every COMMIT, ROLLBACK and change of schema out of it, and out of the procedures that it calls")

// ErrValueCount refuses a row.
var ErrValueCount = Errorf(BadRow, "args_mapping must give one value for each parameter of the query")

// ReadOnly begins the text of an Error about a write that a read-only node or transaction has refused.
const ReadOnly = "the database is read-only"

// sqlStates has what the standard's codes, and PostgreSQL's, mean. A class has two characters.
var sqlStates = map[string]Error{
	"08":    {"the connection failed", Unavailable},
	"20":    {"a function has no case for a value", SuspectRow},
	"21":    {"a statement met more rows than it can take", BadRow},
	"22":    {"a value does not suit its column", BadRow},
	"22001": {"a value is too long for its column", BadRow},
	"22003": {"a number is out of range", BadRow},
	"2200H": {"a sequence has run out of numbers", Unavailable},
	"23":    {"a row breaks a constraint", BadRow},
	"23502": {"a null is not allowed", BadRow},
	"23503": {"a foreign key has no match", BadRow},
	"23505": {"a unique key is repeated", DuplicateKey},
	"25":    {"the transaction is in the wrong state", Unavailable},
	"25006": {ReadOnly, Unavailable},
	"25P03": {"the transaction was idle for too long", Unavailable},
	"27":    {"a trigger refused a row", BadRow},
	"28":    {"the login was refused: check the user and the password in the dsn", Unavailable},
	"2F":    {"a function failed", SuspectRow},
	"38":    {"a function failed", SuspectRow},
	"39":    {"a function failed", SuspectRow},
	"3D":    {"the database in the dsn does not exist", Unavailable},
	"3F":    {"the schema does not exist", Unavailable},
	"40":    {"the transaction lost a deadlock or a race with another", Unavailable},
	"42":    {"the statement is not valid or not allowed", Unavailable},
	"42501": {"the user lacks a right", Unavailable},
	"42703": {"a column does not exist", Unavailable},
	"42P01": {"a table does not exist", MissingTable},
	"42S02": {"a table does not exist", MissingTable},
	"42S22": {"a column does not exist", Unavailable},
	"44":    {"a row fails a view's check", BadRow},
	"45":    {"a trigger or a procedure refused a row", BadRow},
	"53":    {"the database is out of disk, memory or connections", Unavailable},
	"54":    {"a row is past one of the database's limits", BadRow},
	"55":    {"a table or another object is not ready for use", Unavailable},
	"55P03": {"a lock was not to be had in time", Unavailable},
	"57":    {"the database is starting, is stopping, or cancelled the statement", Unavailable},
	"57014": {"the database cancelled the statement, as it does at statement_timeout", Overdue},
	"58":    {"the database's disk or system failed", Unavailable},
	"70":    {"the database cancelled the statement", Unavailable},
	"HY001": {"the database is out of memory", Unavailable},
	"P0":    {"a trigger or a function refused a row", BadRow},
	"XX":    {"the database's files are damaged", Unavailable},
	"XX000": {"the database or an extension failed", SuspectRow}, // Extensions use this code for a value that they cannot read.
}

// ClassOf gives the class of a SQLSTATE.
func ClassOf(state string) string { return state[:min(2, len(state))] }

// MeaningOf suspects the row for a code that is not listed. Servers have hundreds, and many are about one value. Were
// those taken for an outage, that one row would hold up a joined pipeline for ever.
func MeaningOf(state string) Error {
	return cmp.Or(sqlStates[state], sqlStates[ClassOf(state)], Error{"the database failed", SuspectRow})
}

// BySQLState gives the meaning of a code, and the code.
func BySQLState(state string) *Error {
	e := MeaningOf(state)
	return Errorf(e.Cause, "%s (SQLSTATE %s)", e.Text, state)
}
