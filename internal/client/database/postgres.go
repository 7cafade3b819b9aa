package database

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

var postgres = dialect{
	open:      openPostgres,
	translate: translatePostgres,
	describe: `SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1),
		CASE WHEN current_setting('fsync') = 'off' THEN 'fsync is off'
		WHEN current_setting('synchronous_commit') = 'off' THEN 'synchronous_commit is off' ELSE '' END`,
	quoteMark: `"`,
	numbered:  true,
	// Round trips cost nothing in a pipeline, and a short statement is quick to parse and to plan.
	maxParameters: 128,
	pipelined:     true,
	lockSetup:     (*DB).limitIdling,

	// Only a warning says that a wait for the standby was cut short, and a user's settings may hide warnings.
	beforeCommit: "SET LOCAL client_min_messages = warning",
	replicated:   replicatedPostgres,

	now: "(extract(epoch FROM now()) * 1000)::bigint",
	inboxDDL: "CREATE TABLE %[1]s (claim_v1 uuid PRIMARY KEY, expires_ms bigint NOT NULL); " +
		"CREATE INDEX ON %[1]s (expires_ms)",
	purge: "DELETE FROM %[1]s WHERE claim_v1 = ANY(ARRAY(SELECT claim_v1 FROM %[1]s WHERE expires_ms < $1 ORDER BY expires_ms LIMIT %[2]d)) " +
		"AND expires_ms < $1",
}

func openPostgres(config Config) (*sql.DB, error) {
	parsed, err := pgx.ParseConfig(config.DSN)
	if err != nil {
		return nil, errors.New("dsn: must be like postgres://user:password@host:5432/database, " +
			"with any special character of the password percent-encoded, and the files that it names must be readable")
	}
	// A statement that stays prepared would keep the types that a table's columns once had.
	parsed.DefaultQueryExecMode = pgx.QueryExecModeExec
	if parsed.RuntimeParams["application_name"] == "" {
		parsed.RuntimeParams["application_name"] = "benthos-jms"
	}
	parsed.RuntimeParams["client_encoding"] = "UTF8"
	parsed.OnNotice = func(conn *pgconn.PgConn, notice *pgconn.Notice) {
		// The text may be translated, and the code is that of any warning.
		if notice.Routine == "SyncRepWaitForLSN" {
			conn.CustomData()[unreplicated] = true
		}
	}
	return stdlib.OpenDB(*parsed), nil
}

// unreplicated marks a connection on which a commit's wait for the standby was cancelled. Such a commit stands, and is
// answered as a success, though a failover would lose it.
const unreplicated = "unreplicated"

func replicatedPostgres(driverConn any) error {
	if driverConn.(*stdlib.Conn).Conn().PgConn().CustomData()[unreplicated] != nil {
		return errorf(unavailable, "the commit was cancelled before the synchronous standby had confirmed it")
	}
	return nil
}

// limitIdling has PostgreSQL end the present transaction if its client falls silent.
func (db *DB) limitIdling() string {
	return fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %d", db.config.idleLimit().Milliseconds())
}

// transientClasses are the classes of SQLSTATE that ask a client to try again, even if a trigger raises them.
var transientClasses = []string{"08", "40", "53", "55", "57", "58"}

func translatePostgres(err error, given exposure) *Error {
	reported, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		if errors.Is(err, pgconn.ErrConnClosed) {
			return errConnectionLost
		}
		return nil
	}
	e, class := bySQLState(reported.Code), classOf(reported.Code)
	switch {
	case reported.Routine == "exec_stmt_raise": // The code and every name are the function's own choice.
		if !slices.Contains(transientClasses, class) {
			return errorf(badRow, "a trigger or a function refused a row (SQLSTATE %s)", reported.Code)
		}
		return e
	case reported.Routine == "exec_describe_portal_message": // This is how requireMarker fails.
		return errTransactionEnded
	case reported.Code == "2D000":
		return errEndsTransaction
	case reported.Routine == "ExecWithCheckOptions":
		return errorf(badRow, "a row fails a policy or a view's check (SQLSTATE %s)", reported.Code)
	case given == withoutValues && slices.Contains([]string{"42", "3F", "0A"}, class), reported.Routine == "aclcheck_error":
		return errorf(e.cause, "%s (SQLSTATE %s)", reported.Message, reported.Code)
	case reported.Code == "42601" && reported.InternalQuery == "":
		// The statement has been parsed already, so this is the syntax of a value, such as a tsquery.
		return errorf(badRow, "a value does not suit its column (SQLSTATE %s)", reported.Code)
	}
	if reported.ColumnName != "" {
		e.text += " in column " + reported.ColumnName
	}
	if reported.ConstraintName != "" {
		e.text += " under constraint " + reported.ConstraintName
	}
	return e
}
