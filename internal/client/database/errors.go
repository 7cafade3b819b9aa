package database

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
	text  string
	cause cause
}

func (e *Error) Error() string { return e.text }

// cause says whose fault an Error is.
type cause uint8

const (
	unavailable  cause = iota // No row is to blame, as far as we know.
	missingTable              // This is a case of unavailable.
	badKey                    // This is too: an outbox cannot delete by its key just the rows that it has sent.
	suspectRow                // The server may have failed for one row's values, or for any.
	badRow
	duplicateKey // This is a case of badRow.
)

func causeOf(err error) cause {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.cause
	}
	return unavailable
}

// Refused reports whether the database would not take one of the rows, as opposed to any rows at all.
func Refused(err error) bool { return causeOf(err) == badRow || causeOf(err) == duplicateKey }

// TableMissing reports whether a statement failed for want of a table.
func TableMissing(err error) bool { return causeOf(err) == missingTable }

// BadKey reports whether an outbox would send the same rows for ever, were it to go on.
func BadKey(err error) bool { return causeOf(err) == badKey }

func errorf(c cause, format string, args ...any) *Error {
	return &Error{text: fmt.Sprintf(format, args...), cause: c}
}

// exposure says what the server had been given when it failed, and so what its message may quote.
type exposure bool

const (
	// withoutValues means only the text of a statement. A complaint about syntax, a name or a right can
	// then be passed on in the server's own words.
	withoutValues exposure = false
	withValues    exposure = true
)

// explain turns any error into an Error, and nil into nil.
func (db *DB) explain(err error, given exposure) error {
	if err == nil {
		return nil
	}
	if _, explained := errors.AsType[*Error](err); explained {
		return err
	}
	if e := db.translate(err, given); e != nil {
		return e
	}
	return explainClient(err)
}

// blameless explains the failure of a step for which no row can be to blame, whatever its code says.
func (db *DB) blameless(err error, given exposure) error {
	if err == nil {
		return nil
	}
	return errorf(unavailable, "%v", db.explain(err, given))
}

var errConnectionLost = errorf(unavailable, "the connection to the database was lost")

// explainClient covers the errors that do not come from the server. It leaves out even addresses.
func explainClient(err error) *Error {
	_, badName := errors.AsType[*net.DNSError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	network, fromNetwork := errors.AsType[net.Error](err)
	switch {
	case badName:
		return errorf(unavailable, "the host in the dsn cannot be resolved")
	case badCertificate:
		return errorf(unavailable, "the database's certificate is not trusted, or is for another host")
	case errors.Is(err, context.Canceled):
		return errorf(unavailable, "the work was cancelled")
	case fromSystem:
		return errorf(unavailable, "%v", errno)
	case fromNetwork && network.Timeout(), errors.Is(err, sql.ErrTxDone):
		return errorf(unavailable, "the database did not finish within the timeout")
	case fromNetwork, errors.Is(err, driver.ErrBadConn), errors.Is(err, sql.ErrConnDone), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errConnectionLost
	case strings.Contains(err.Error(), "server refused TLS"), strings.Contains(err.Error(), "server does not support TLS"):
		return errorf(unavailable, "the dsn asks for TLS, which the database does not offer")
	case strings.HasPrefix(err.Error(), "sql: expected "), strings.HasPrefix(err.Error(), "missing argument with index"):
		return errValueCount
	}
	return errorf(unavailable, "the driver failed with a %T, whose text is left out because it may quote a value", err)
}

var errValueCount = errorf(badRow, "args_mapping must give one value for each parameter of the query")

// sqlStates has what the standard's codes, and PostgreSQL's, mean. A class has two characters.
var sqlStates = map[string]Error{
	"08":    {"the connection failed", unavailable},
	"20":    {"a function has no case for a value", suspectRow},
	"21":    {"a statement met more rows than it can take", badRow},
	"22":    {"a value does not suit its column", badRow},
	"22001": {"a value is too long for its column", badRow},
	"22003": {"a number is out of range", badRow},
	"23":    {"a row breaks a constraint", badRow},
	"23502": {"a null is not allowed", badRow},
	"23503": {"a foreign key has no match", badRow},
	"23505": {"a unique key is repeated", duplicateKey},
	"25":    {"the transaction is in the wrong state", unavailable},
	"25006": {"the database is read-only", unavailable},
	"25P03": {"the transaction was idle for too long", unavailable},
	"27":    {"a trigger refused a row", badRow},
	"28":    {"the login was refused: check the user and the password in the dsn", unavailable},
	"2F":    {"a function failed", suspectRow},
	"38":    {"a function failed", suspectRow},
	"39":    {"a function failed", suspectRow},
	"3D":    {"the database in the dsn does not exist", unavailable},
	"3F":    {"the schema does not exist", unavailable},
	"40":    {"the transaction lost a deadlock or a race with another", unavailable},
	"42":    {"the statement is not valid or not allowed", unavailable},
	"42501": {"the user lacks a right", unavailable},
	"42703": {"a column does not exist", unavailable},
	"42P01": {"a table does not exist", missingTable},
	"42S02": {"a table does not exist", missingTable},
	"42S22": {"a column does not exist", unavailable},
	"44":    {"a row fails a view's check", badRow},
	"45":    {"a trigger or a procedure refused a row", badRow},
	"53":    {"the database is out of disk, memory or connections", unavailable},
	"54":    {"a row is past one of the database's limits", badRow},
	"55":    {"a table or another object is not ready for use", unavailable},
	"55P03": {"a lock was not to be had in time", unavailable},
	"57":    {"the database is starting, is stopping, or cancelled the statement", unavailable},
	"58":    {"the database's disk or system failed", unavailable},
	"70":    {"the database cancelled the statement", unavailable},
	"HY001": {"the database is out of memory", unavailable},
	"P0":    {"a trigger or a function refused a row", badRow},
	"XX":    {"the database's files are damaged", unavailable},
	"XX000": {"the database or an extension failed", suspectRow}, // Extensions use this code for a value that they cannot read.
}

func classOf(state string) string { return state[:min(2, len(state))] }

// meaningOf suspects the row for a code that is not listed. Servers have hundreds, and many are about one value. Were
// those taken for an outage, that one row would hold up a joined pipeline for ever.
func meaningOf(state string) Error {
	return cmp.Or(sqlStates[state], sqlStates[classOf(state)], Error{"the database failed", suspectRow})
}

func bySQLState(state string) *Error {
	e := meaningOf(state)
	return errorf(e.cause, "%s (SQLSTATE %s)", e.text, state)
}
