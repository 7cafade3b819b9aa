package sqlite

import (
	"database/sql"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	driver "modernc.org/sqlite"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/postgres"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// The tests on PostgreSQL, MySQL and MariaDB are in tests/integration.
func TestMain(m *testing.M) {
	sql.Register("embedded", &driver.Driver{})
	goleak.VerifyTestMain(m)
}

func openFile(t *testing.T, driver, init string) *database.DB {
	db, err := database.Open(database.Config{Driver: driver, DSN: filepath.Join(t.TempDir(), "test.db"), Init: init, Timeout: time.Minute, Connections: 1})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	_, err = db.Connect(t.Context())
	require.NoError(t, err)
	return db
}

func TestARegisteredDriverWritesWholeBatchesAndQuotesNoError(t *testing.T) {
	db := openFile(t, "embedded", `CREATE TABLE t (a, b); CREATE TRIGGER no BEFORE INSERT ON t WHEN NEW.b = 'canary' BEGIN SELECT RAISE(ABORT, 'canary'); END`)
	w := db.NewOutput(database.Target{Table: "t", Columns: []string{"a", "b"}})
	require.NoError(t, w.Write(t.Context(), changeOf([]database.Row{{int64(1), database.Decimal("1.10")}, {int64(2), database.Document("{}")}}...)))

	err := w.Write(t.Context(), changeOf([]database.Row{{int64(3), nil}, {int64(4), "canary"}}...))
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "canary")
	assert.False(t, sqlerr.Refused(err), "an error with no SQLSTATE may be an outage")
	var got string
	require.NoError(t, db.Pool.QueryRow("SELECT group_concat(a || ' ' || quote(b)) FROM t").Scan(&got))
	assert.Equal(t, "1 '1.10',2 '{}'", got)
}

func TestSQLiteBlamesARowOnlyForItsValues(t *testing.T) {
	db := openFile(t, "sqlite", "CREATE TABLE t (a)")
	w := db.NewOutput(database.Target{Query: "INSERT INTO t VALUES (json_extract('{}', ?))"})
	for _, value := range []database.Value{"canary", math.NaN()} {
		err := w.Write(t.Context(), changeOf(database.Row{value}))
		require.True(t, sqlerr.Refused(err), err)
		assert.NotContains(t, err.Error(), "canary")
	}
	for _, query := range []string{"INSERT INTO absent VALUES (?)", "INSERT INTO t (b) VALUES (?)", "INSERT t (?)", "INSERT INTO t VALUES (absent(?))"} {
		w := db.NewOutput(database.Target{Query: query})
		assert.Error(t, w.Verify(t.Context()), query)
		err := w.Write(t.Context(), changeOf(database.Row{"a"}))
		require.Error(t, err, query)
		assert.False(t, sqlerr.Refused(err), err)
	}
}

func TestAFunctionThatFailsOnOneRowDoesNotStopAJoinedOutput(t *testing.T) {
	db := openFile(t, "sqlite", "CREATE TABLE t (a NOT NULL)")
	inbox := db.NewOutput(database.Target{Table: "t", Columns: []string{"a"}}).NewInbox("inbox", time.Hour)
	require.NoError(t, inbox.Create(t.Context()))
	for state, outcome := range map[string]sink.Outcome{
		"XX000": sink.Refused, "38000": sink.Refused, "0A000": sink.Refused,
		"XX001": sink.Unavailable, "53100": sink.Unavailable, "55000": sink.Unavailable, "58030": sink.Unavailable,
	} {
		// SQLite fails the row, and the dialect reports that as PostgreSQL would.
		db.Translate = func(_ error, given sqlerr.Exposure) *sqlerr.Error {
			return database.Dialects["postgres"](db.Config).Translate(&pgconn.PgError{Code: state, Message: "canary"}, given)
		}
		result := inbox.Commit(t.Context(), sink.Work{IDs: []sink.ID{{1}}, Writes: []sink.Write{changeOf(database.Row{nil})}, Confirmed: time.Now()})
		assert.Equal(t, outcome, result.Outcome, state)
		assert.Equal(t, outcome == sink.Refused, result.MayBeOutage, state)
		require.ErrorContains(t, result.Err, state)
		assert.NotContains(t, result.Err.Error(), "canary")
	}
}

func TestAFailedCommitBlamesARowOnlyIfItsCodeDoes(t *testing.T) {
	db := openFile(t, "sqlite", "PRAGMA foreign_keys = ON; CREATE TABLE parent (a PRIMARY KEY); "+
		"CREATE TABLE t (a REFERENCES parent DEFERRABLE INITIALLY DEFERRED)")
	inbox := db.NewOutput(database.Target{Table: "t", Columns: []string{"a"}}).NewInbox("inbox", time.Hour)
	require.NoError(t, inbox.Create(t.Context()))
	work := sink.Work{IDs: []sink.ID{{1}}, Writes: []sink.Write{changeOf(database.Row{"orphan"})}, Confirmed: time.Now()}
	assert.Equal(t, sink.Refused, inbox.Commit(t.Context(), work).Outcome)

	// SQLite fails the commit again, and the dialect reports that with a code which is not listed.
	db.Translate = func(error, sqlerr.Exposure) *sqlerr.Error { return sqlerr.BySQLState("HY000") }
	result := inbox.Commit(t.Context(), work)
	assert.Equal(t, sink.Unavailable, result.Outcome)
	assert.ErrorContains(t, result.Err, "HY000")
}

func TestAnOutboxRefusesKeysThatSQLiteWouldUseAgain(t *testing.T) {
	for _, c := range []struct {
		columns, key string
		reused       bool
	}{
		{"(id integer PRIMARY KEY)", "id", true},
		{"(id, payload)", "rowid", true},
		{"(id integer PRIMARY KEY autoincrement)", "id", false},
		{"(id text PRIMARY KEY)", "id", false},
	} {
		err := openFile(t, "sqlite", "CREATE TABLE outbox "+c.columns).NewOutbox(database.Source{Table: "outbox", Key: c.key}).Verify(t.Context())
		if c.reused {
			assert.ErrorContains(t, err, "AUTOINCREMENT", c.columns)
		} else {
			assert.NoError(t, err, c.columns)
		}
	}
}

// Replicas of two versions share a table of leases, so it may not change.
func TestTheLeaseFormatIsPinned(t *testing.T) {
	db := openFile(t, "sqlite", "CREATE TABLE outbox (id text); INSERT INTO outbox VALUES ('a')")
	lease, err := db.NewOutbox(database.Source{Table: "outbox", Key: "id"}).Lease(t.Context(), database.Selection{Limit: 1})
	require.NoError(t, err)
	var ddl, key string
	require.NoError(t, db.Pool.QueryRow("SELECT sql, key_v1 FROM sqlite_schema, outbox_leases WHERE name = 'outbox_leases'").Scan(&ddl, &key))
	assert.Equal(t, "CREATE TABLE `outbox_leases` (key_v1 PRIMARY KEY, holder TEXT NOT NULL, expires_ms INTEGER NOT NULL) WITHOUT ROWID", ddl)
	assert.Equal(t, "a", key)
	_, err = lease.Finish(t.Context(), nil, nil)
	require.NoError(t, err)
}

// The driver parses the text of a DATETIME column, and would write it back in another form.
func TestAnOutboxFindsItsRowsAgainByAnyKey(t *testing.T) {
	for kind, value := range map[string]string{"text": "'007'", "blob": "x'00ff'", "real": "0.1", "datetime": "'2024-01-02T03:04:05Z'"} {
		db := openFile(t, "sqlite", "CREATE TABLE outbox (id "+kind+" PRIMARY KEY); INSERT INTO outbox VALUES ("+value+")")
		outbox := db.NewOutbox(database.Source{Table: "outbox", Key: "id"})
		lease, err := outbox.Lease(t.Context(), database.Selection{Limit: 1})
		require.NoError(t, err)
		second, err := outbox.Lease(t.Context(), database.Selection{Limit: 1})
		require.NoError(t, err)
		require.Nil(t, second, kind)
		_, err = lease.Finish(t.Context(), lease.Records, nil)
		require.NoError(t, err)
		var left int
		require.NoError(t, db.Pool.QueryRow("SELECT count(*) FROM outbox").Scan(&left))
		assert.Zero(t, left, kind)
	}
}

// changeOf is for an output with one statement.
func changeOf(rows ...database.Row) *database.Change {
	return &database.Change{Rows: [][]database.Row{rows}}
}

// SQLite counts no row that a trigger deletes in a view's stead.
func TestAnOutboxMayBeAViewIfItsTriggerDeletes(t *testing.T) {
	for action, deletes := range map[string]bool{"DELETE FROM events WHERE id = old.id": true, "SELECT 1": false} {
		db := openFile(t, "sqlite", "CREATE TABLE events (id text); INSERT INTO events VALUES ('a'), ('b'); CREATE VIEW outbox AS SELECT * FROM events; "+
			"CREATE TRIGGER sent INSTEAD OF DELETE ON outbox BEGIN "+action+"; END")
		lease, err := db.NewOutbox(database.Source{Table: "outbox", Key: "id"}).Lease(t.Context(), database.Selection{Limit: 2})
		require.NoError(t, err)
		if _, err = lease.Finish(t.Context(), lease.Records, nil); !deletes {
			require.ErrorContains(t, err, "rows that were sent are still there")
			continue
		}
		require.NoError(t, err)
		var left int
		require.NoError(t, db.Pool.QueryRow("SELECT count(*) FROM events").Scan(&left))
		assert.Zero(t, left)
	}
}
