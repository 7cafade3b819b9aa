// Package postgres registers the dialect of PostgreSQL.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

func init() { database.Dialects["postgres"] = dialect }

const peek = "SELECT t.%[2]s, %[3]s FROM %[1]s t WHERE %[4]s ORDER BY t.%[2]s LIMIT %[5]d"

func dialect(config database.Config) database.Dialect {
	limitIdling := fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %d", config.IdleLimit().Milliseconds())
	return database.Dialect{
		Open: open, Locate: locate, Translate: translate,
		Describe: `SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1),
			CASE WHEN current_setting('fsync') = 'off' THEN 'fsync is off'
			WHEN current_setting('synchronous_commit') = 'off' THEN 'synchronous_commit is off' ELSE '' END`,
		// Only a warning says that a wait for the standby was cut short, and a user's settings may hide warnings.
		BeforeCommit: "SET LOCAL client_min_messages = warning", Replicated: replicated, LimitIdling: limitIdling,

		QuoteMark: `"`, Numbered: true, Lexicon: sqltext.Postgres, Write: new(pipeline).write, VerifyWriter: verifyWriter, Search: new(searcher).search,
		// Round trips cost nothing in a pipeline, and a short statement is quick to parse and to plan.
		Insert: database.InsertValues, MaxParameters: 128,

		Now:      "(extract(epoch FROM now()) * 1000)::bigint",
		InboxDDL: "CREATE TABLE %[1]s (claim_v1 uuid PRIMARY KEY, expires_ms bigint NOT NULL); CREATE INDEX ON %[1]s (expires_ms)",
		Purge: "DELETE FROM %[1]s WHERE claim_v1 = ANY(ARRAY(SELECT claim_v1 FROM %[1]s WHERE expires_ms < $1 ORDER BY expires_ms LIMIT %[2]d)) " +
			"AND expires_ms < $1",
		SelectID: "uuid_send(claim_v1)", BindID: func(id []byte) any { return hex.EncodeToString(id) },

		Hold: database.LockRows(limitIdling, inTheWay), BinaryTypes: regexp.MustCompile("^BYTEA$"), Scanned: scanned,
		Select: peek + " FOR UPDATE SKIP LOCKED", Peek: peek,
		DeadLetterDDL: "CREATE TABLE %s (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, message_id text NOT NULL, origin text NOT NULL, row_v1 text NOT NULL, " +
			"rule text NOT NULL, attempts integer NOT NULL, reason text NOT NULL, moved_at timestamptz NOT NULL DEFAULT now())",
		Delete: "DELETE FROM %[1]s WHERE %[2]s IN (%[3]s)",
	}
}

func open(config database.Config) (*sql.DB, error) {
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
	pool := stdlib.OpenDB(*parsed)
	pool.SetConnMaxLifetime(database.ConnectionLifetime)
	return pool, nil
}

func locate(dsn string) string {
	parsed, _ := pgx.ParseConfig(dsn)
	if parsed == nil {
		return "" // Open says what is wrong.
	}
	return fmt.Sprintf("%q %d %q %q", parsed.Host, parsed.Port, cmp.Or(parsed.Database, parsed.User), parsed.RuntimeParams["search_path"])
}

// scanned narrows a real again, which the driver has widened: 0.1 to 0.10000000149.
func scanned(typeName string, v any) any {
	if f, ok := v.(float64); ok && typeName == "FLOAT4" && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return float32(f)
	}
	return v
}

// unreplicated marks a connection on which a commit's wait for the standby was cancelled. Such a commit stands, and is
// answered as a success, though a failover would lose it.
const unreplicated = "unreplicated"

func replicated(driverConn any) error {
	if driverConn.(*stdlib.Conn).Conn().PgConn().CustomData()[unreplicated] != nil {
		return sqlerr.Errorf(sqlerr.Unavailable, "the commit was cancelled before the synchronous standby had confirmed it")
	}
	return nil
}

// inTheWay looks for a session that waits for one of our locks on a table. Any user may read pg_locks, unless that
// right has been revoked. The savepoint keeps such a refusal from failing the transaction.
func inTheWay(ctx context.Context, _ *database.Outbox, tx *sql.Tx) (waits bool) {
	const query = `SELECT EXISTS (SELECT 1 FROM pg_catalog.pg_locks
		WHERE CASE WHEN locktype = 'relation' AND NOT granted THEN pg_backend_pid() = ANY(pg_blocking_pids(pid)) END)`
	if _, err := tx.ExecContext(ctx, "SAVEPOINT look"); err == nil {
		_ = tx.QueryRowContext(ctx, query).Scan(&waits)
		_, _ = tx.ExecContext(ctx, "ROLLBACK TO look; RELEASE look") // If this fails, so does the end of the lease.
	}
	return waits
}

// transientClasses are the classes of SQLSTATE that ask a client to try again, even if a trigger raises them.
var transientClasses = []string{"08", "40", "53", "55", "57", "58"}

func translate(err error, given sqlerr.Exposure) *sqlerr.Error {
	reported, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		if errors.Is(err, pgconn.ErrConnClosed) {
			return sqlerr.ErrConnectionLost
		}
		return nil
	}
	e, class := sqlerr.BySQLState(reported.Code), sqlerr.ClassOf(reported.Code)
	switch {
	case reported.Routine == "exec_stmt_raise": // The code and every name are the function's own choice.
		if !slices.Contains(transientClasses, class) {
			return sqlerr.Errorf(sqlerr.BadRow, "a trigger or a function refused a row (SQLSTATE %s)", reported.Code)
		}
		return e
	case reported.Routine == "exec_describe_portal_message": // This is how requireMarker fails.
		return errTransactionEnded
	case reported.Code == "2D000":
		return sqlerr.ErrEndsTransaction
	case reported.Routine == "ExecWithCheckOptions":
		return sqlerr.Errorf(sqlerr.BadRow, "a row fails a policy or a view's check (SQLSTATE %s)", reported.Code)
	case given == sqlerr.WithoutValues && slices.Contains([]string{"42", "3F", "0A"}, class), reported.Routine == "aclcheck_error":
		return sqlerr.Errorf(e.Cause, "%s (SQLSTATE %s)", reported.Message, reported.Code)
	case reported.Code == "42601" && reported.InternalQuery == "":
		// The statement has been parsed already, so this is the syntax of a value, such as a tsquery.
		return sqlerr.Errorf(sqlerr.BadRow, "a value does not suit its column (SQLSTATE %s)", reported.Code)
	}
	if reported.ColumnName != "" {
		e.Text += " in column " + reported.ColumnName
	}
	if reported.ConstraintName != "" {
		e.Text += " under constraint " + reported.ConstraintName
	}
	return e
}
