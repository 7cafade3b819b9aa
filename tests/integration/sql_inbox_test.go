package integration

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/mysql"
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/postgres"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/sqlite"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const week = 168 * time.Hour

var numbersTarget = database.Target{Table: "numbers", Columns: []string{"n"}}

// newInbox is that of one replica, with connections of its own.
func newInbox(t *testing.T, db *harness.Database, target database.Target) *database.Inbox {
	return newInboxAt(t, db, db.DSN(), target)
}

func newInboxAt(t *testing.T, db *harness.Database, dsn string, target database.Target) *database.Inbox {
	return openAt(t, db, dsn).NewOutput(target).NewInbox("jms_inbox", week)
}

func openAt(t *testing.T, db *harness.Database, dsn string) *database.DB {
	pool, err := database.Open(database.Config{Driver: db.Driver(), DSN: dsn, Timeout: harness.Timeout, Connections: 2})
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func workOf(id byte, value any) sink.Work {
	return sink.Work{IDs: []sink.ID{{0: 0xab, 15: id}}, Writes: []sink.Write{changeOf(database.Row{value})}, Confirmed: time.Now()}
}

// The inbox is empty here, as it is once the claim of the replica that took over has been purged.
func TestSQLReplicaFrozenPastTheRetentionWritesOnlyIfItsBrokerAnswers(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query(numberTable)
		inbox, work := newInbox(t, db, numbersTarget), workOf(1, int64(1))
		require.NoError(t, inbox.Create(t.Context()))

		work.Confirmed, work.Confirm = time.Now().Add(-week), func(context.Context) error { return io.EOF }
		result := inbox.Commit(t.Context(), work)
		require.Equal(t, sink.Unavailable, result.Outcome)
		require.ErrorContains(t, result.Err, "their source does not answer")
		assert.Zero(t, db.Count("numbers")+db.Count("jms_inbox"))

		work.Confirm = func(context.Context) error { return nil }
		assert.Equal(t, sink.Committed, inbox.Commit(t.Context(), work).Outcome)
		assert.Equal(t, []int{1}, db.Numbers(allNumbers))
	})
}

func TestSQLInboxLetsOneOfManyReplicasWrite(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query(numberTable)
		var replicas sync.WaitGroup
		for range 6 {
			inbox := newInbox(t, db, numbersTarget)
			replicas.Go(func() {
				assert.NoError(t, inbox.Create(t.Context()))
				for id := range byte(20) {
					result := inbox.Commit(t.Context(), workOf(id, int64(id)))
					assert.Contains(t, []sink.Outcome{sink.Committed, sink.Conflict}, result.Outcome, result.Err)
				}
			})
		}
		replicas.Wait()
		assert.Equal(t, harness.Numbers(20), db.Numbers(allNumbers))
	})
}

// Inboxes outlive the binary that made them, so none of this may change.
func TestSQLInboxFormatIsPinned(t *testing.T) {
	t.Parallel()
	const id = "ab000000000000000000000000000007"
	formats := map[string]struct{ ddl, id string }{
		harness.Postgres: {`CREATE TABLE "jms_inbox" (claim_v1 uuid PRIMARY KEY, expires_ms bigint NOT NULL); CREATE INDEX ON "jms_inbox" (expires_ms)`,
			"replace(claim_v1::text, '-', '')"},
		harness.MySQL: {"CREATE TABLE `jms_inbox` (claim_v1 BINARY(16) PRIMARY KEY, expires_ms BIGINT NOT NULL, INDEX (expires_ms)) ENGINE=InnoDB",
			"lower(hex(claim_v1))"},
		harness.SQLite: {"CREATE TABLE `jms_inbox` (claim_v1 BLOB PRIMARY KEY, expires_ms INTEGER NOT NULL) WITHOUT ROWID; " +
			"CREATE INDEX `jms_inbox_expiry` ON `jms_inbox` (expires_ms)", "lower(hex(claim_v1))"},
	}
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		format, inbox := formats[db.Driver()], newInbox(t, db, numbersTarget)
		assert.Equal(t, format.ddl, inbox.DDL())
		assert.Contains(t, readText(t, harness.Root(), "docs/sql.md"), strings.NewReplacer(`"`, "", "`", "", "; ", ";\n").Replace(format.ddl))
		assert.Equal(t, "numbers", inbox.Target())
		db.Query(numberTable + "; " + format.ddl)

		before := time.Now().Add(week).UnixMilli()
		require.Equal(t, sink.Committed, inbox.Commit(t.Context(), workOf(7, int64(1))).Outcome)
		assert.Equal(t, []string{id}, db.Query(fmt.Sprintf("SELECT %s FROM jms_inbox WHERE expires_ms BETWEEN %d AND %d",
			format.id, before-1, time.Now().Add(week).UnixMilli()+1)))
		assert.Equal(t, sink.Conflict, inbox.Commit(t.Context(), workOf(7, "no number")).Outcome, "claims are judged before rows")
	})
}

func TestSQLPurgeWaitsForRedeliveriesAfterALongOutage(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		inbox := newInbox(t, db, numbersTarget)
		db.Query(numberTable + "; " + inbox.DDL())
		write := func(id byte) {
			require.Equal(t, sink.Committed, inbox.Commit(t.Context(), workOf(id, int64(id))).Outcome)
		}
		pass := func(d time.Duration) {
			db.Query(fmt.Sprintf("UPDATE jms_inbox SET expires_ms = expires_ms - %d", d.Milliseconds()))
		}
		purge := func() (total int64) {
			require.NoError(t, inbox.Purge(t.Context(), func(claims int64) { total += claims }))
			return total
		}

		write(1)
		pass(30 * 24 * time.Hour)
		assert.Zero(t, purge(), "the outage goes on")
		write(2)
		pass(59 * time.Minute)
		assert.Zero(t, purge(), "the broker has had less than an hour")
		pass(2 * time.Minute)
		assert.EqualValues(t, 1, purge())

		pass(week - 3*time.Hour)
		write(3)
		pass(61 * time.Minute)
		assert.Zero(t, purge(), "the second claim has not expired")
		assert.Equal(t, 2, db.Count("jms_inbox"))
	})
}

func TestSQLJoinRefusesWhatWouldLetRepeatsThrough(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		inbox := newInbox(t, db, numbersTarget)
		db.Query(strings.NewReplacer(" PRIMARY KEY", "", " WITHOUT ROWID", "").Replace(inbox.DDL()))
		assert.ErrorContains(t, inbox.Verify(t.Context()), "has no primary key")
		assert.Zero(t, db.Count("jms_inbox"))
		if db.Kind != harness.MariaDB {
			return
		}

		db.Query("ALTER TABLE jms_inbox ADD PRIMARY KEY (claim_v1), ENGINE=MyISAM; " + numberTable + " ENGINE=Aria; CREATE TABLE numbers2 (numbers int); " +
			"CREATE VIEW hidden AS SELECT n FROM numbers")
		assert.ErrorContains(t, inbox.Verify(t.Context()), "table jms_inbox has the engine MyISAM")
		assert.ErrorContains(t, inbox.VerifyTarget(t.Context()), "table numbers has the engine Aria")
		byQuery := func(query string) *database.Inbox { return newInbox(t, db, database.Target{Query: query}) }
		assert.ErrorContains(t, byQuery("replace into "+db.Schema+".`numbers`(n) values (?)").VerifyTarget(t.Context()), "engine Aria")
		assert.NoError(t, byQuery("INSERT INTO numbers2 (numbers) VALUES (?)").VerifyTarget(t.Context()))

		db.Query("ALTER TABLE jms_inbox ENGINE=InnoDB")
		for _, engine := range []string{"Aria", "MyISAM"} {
			db.Query("TRUNCATE numbers; ALTER TABLE numbers ENGINE=" + engine)
			throughView := byQuery("INSERT INTO hidden VALUES (?)")
			for range 3 {
				result := throughView.Commit(t.Context(), workOf(1, int64(1)))
				assert.Equal(t, sink.Unavailable, result.Outcome)
				assert.ErrorContains(t, result.Err, "a table that has no transactions")
			}
			assert.Equal(t, 1, db.Count("numbers"))
		}
	})
}

func TestSQLFollowsAColumnThatIsWidened(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.Postgres)
	inbox := newInbox(t, db, numbersTarget)
	db.Query(numberTable + "; " + inbox.DDL())
	require.Equal(t, sink.Committed, inbox.Commit(t.Context(), workOf(1, int64(1))).Outcome)
	db.Query("ALTER TABLE numbers ALTER n TYPE bigint")
	assert.Equal(t, sink.Result{Outcome: sink.Committed}, inbox.Commit(t.Context(), workOf(2, int64(1<<40))))
}

func TestSQLRefusesARowPastMySQLsPacket(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.MariaDB)
	inbox := newInbox(t, db, numbersTarget)
	db.Query("CREATE TABLE numbers (n longblob); " + inbox.DDL())
	limit := db.Numbers("SELECT @@max_allowed_packet")[0]
	result := inbox.Commit(t.Context(), workOf(1, make([]byte, limit+1)))
	assert.Equal(t, sink.Refused, result.Outcome)
	assert.ErrorContains(t, result.Err, "max_allowed_packet")
	assert.Equal(t, sink.Result{Outcome: sink.Committed}, inbox.Commit(t.Context(), workOf(1, make([]byte, limit/4))))
}

func TestSQLGivesUpOnASilentDatabase(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query(numberTable)
		proxy := db.Server.Proxy(t)
		pool, err := database.Open(database.Config{Driver: db.Driver(), DSN: db.DSNVia(proxy.Addr()), Timeout: 3 * time.Second, Connections: 1})
		require.NoError(t, err)
		defer pool.Close()
		write := func() error {
			return pool.NewOutput(numbersTarget).Write(context.Background(), changeOf(database.Row{int64(1)}))
		}
		harness.Eventually(t, "a write", func() bool { return write() == nil })
		proxy.BlackHole(harness.BothWays)
		err = write()
		require.Error(t, err)
		assert.False(t, sqlerr.Refused(err))
		proxy.Restore()
		harness.Eventually(t, "a write", func() bool { return write() == nil })
	}, harness.Postgres, harness.MariaDB)
}

// changeOf is for an output with one statement.
func changeOf(rows ...database.Row) *database.Change {
	return &database.Change{Rows: [][]database.Row{rows}}
}
