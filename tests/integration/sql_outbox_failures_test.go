package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	_ "github.com/benthos-jms/benthos-jms/plugins/sql"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// rejectSeven fails one row, for a reason that PostgreSQL's text cannot hold as it is.
const rejectSeven = `{ mapping: 'root = if content() == "7" { throw("unlucky \u0000") } else { content() }' }`

func sorted(numbers []int) []int { return slices.Sorted(slices.Values(numbers)) }

// Tables of dead letters outlive the binary that made them, so their layout may not change.
func TestSQLOutboxMovesOneBadRowAloneInAPinnedFormat(t *testing.T) {
	t.Parallel()
	const columns = "message_id text NOT NULL, origin text NOT NULL, row_v1 %s NOT NULL, rule text NOT NULL, attempts integer NOT NULL, reason text NOT NULL"
	formats := map[string]string{
		harness.Postgres: `CREATE TABLE "dead" (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ` + fmt.Sprintf(columns, "text") +
			", moved_at timestamptz NOT NULL DEFAULT now())",
		harness.MySQL: "CREATE TABLE `dead` (id bigint AUTO_INCREMENT PRIMARY KEY, " + fmt.Sprintf(columns, "longtext") +
			", moved_at datetime(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3))) ENGINE=InnoDB CHARSET=utf8mb4",
		harness.SQLite: "CREATE TABLE `dead` (id INTEGER PRIMARY KEY AUTOINCREMENT, " + fmt.Sprintf(columns, "text") +
			", moved_at datetime NOT NULL DEFAULT CURRENT_TIMESTAMP)",
	}
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		assert.Equal(t, formats[db.Driver()], openAt(t, db, db.DSN()).NewOutbox(database.Source{}).NewDeadLetters("dead").DDL())
		newOutbox(db, 50)
		posts := harness.NewService(t, acceptAll)
		p := harness.Run(t, outboxToService(db, "columns: [ payload ], "+quickRedelivery("dead_letter: dead, max_attempts: 3"), rejectSeven, posts))

		waitOutbox(t, db, 0)
		assert.Equal(t, append(between(0, 7), between(8, 50)...), slices.Compact(sorted(posts.Accepted())))
		// The id is the start of the SHA-256 of ["outbox",8,{"payload":"7"}].
		const id = "ID:sql-1-1d1cd3abc9199b2326d15ae3df7e31bb"
		assert.Equal(t, []string{id + "\toutbox\t" + `{"id":8,"payload":"7"}` + "\tmax_attempts\t3"},
			db.Query("SELECT message_id, origin, row_v1, rule, attempts FROM dead WHERE reason LIKE '%unlucky%' AND moved_at > '2020-01-01'"))
		require.Zero(t, p.Stop())
		assert.NotContains(t, p.Logs(), "Waiting for the database")

		// This is the manual's replay.
		replay := harness.Run(t, fmt.Sprintf(`
input:
  sql_input: { driver: %s, dsn: %q, table: dead, delete: true }
  processors: [ mapping: 'meta jms_message_id = this.message_id

    root = this.row_v1.parse_json()' ]
output: { stdout: {}, processors: [ mapping: 'root = @jms_message_id + " " + this.payload' ] }`, db.Driver(), db.DSN()))
		harness.Eventually(t, "the letter to go", func() bool { return db.Count("dead") == 0 })
		assert.Equal(t, id+" 7\n", replay.Stdout())
	})
}

// The row that cannot move fills the window by itself.
func TestSQLOutboxKeepsARowWhoseLetterIsRefusedAndGoesOn(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 12)
		ddl := openAt(t, db, db.DSN()).NewOutbox(database.Source{}).NewDeadLetters("dead").DDL()
		db.Query(strings.Replace(ddl, "attempts integer NOT NULL", "attempts integer NOT NULL CHECK (attempts < 0)", 1))
		p := harness.Run(t, outboxToService(db, "batch_size: 1, "+quickRedelivery("dead_letter: dead, max_attempts: 2"), rejectSeven, harness.NewService(t, acceptAll)))

		waitOutbox(t, db, 1)
		p.WaitLog("which stays in table outbox: cannot write to table dead")
		assert.Equal(t, []int{7}, db.Numbers("SELECT payload FROM outbox"))
		assert.Zero(t, db.Count("dead"))

		db.Query("DROP TABLE dead; " + ddl)
		waitOutbox(t, db, 0)
		assert.Equal(t, 1, db.Count("dead"))
	})
}

// freeRows counts the rows that no replica holds.
func freeRows(db *harness.Database) int {
	if db.Kind == harness.SQLite {
		return db.Count("outbox") - db.Count("outbox_leases")
	}
	return len(db.Query("SELECT id FROM outbox FOR UPDATE SKIP LOCKED"))
}

func TestSQLOutboxMovesNothingAndHoldsNothingInAnOutage(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 20)
		var up atomic.Bool
		posts := harness.NewService(t, func(harness.Post) int {
			if up.Load() {
				return http.StatusOK
			}
			return http.StatusServiceUnavailable
		})
		p := harness.Run(t, outboxToService(db, quickRedelivery("dead_letter: dead, max_attempts: 1"), "", posts))
		p.WaitLog("Outage began")
		harness.Eventually(t, "many tries", func() bool { return posts.Refusals() > 25 })
		harness.Eventually(t, "the rows to be free", func() bool { return freeRows(db) == 20 })
		// The input has these two in memory. It must neither send the first nor delete the second as it was.
		db.Query("DELETE FROM outbox WHERE payload = '0'; UPDATE outbox SET payload = '20' WHERE payload = '1'")
		harness.Eventually(t, "the new payload to be tried", func() bool { return posts.Posts(20) > 0 })

		up.Store(true)
		waitOutbox(t, db, 0)
		assert.Zero(t, db.Count("dead"))
		assert.Equal(t, between(2, 21), slices.Compact(sorted(posts.Accepted())))
	})
}

// alterOutbox fails if the table stays locked, and the application's inserts would wait behind it for as long.
func alterOutbox(db *harness.Database) {
	patience := map[string]string{harness.Postgres: "SET lock_timeout = '30s'; ", harness.MySQL: "SET lock_wait_timeout = 30; "}
	db.Query(patience[db.Driver()] + "ALTER TABLE outbox ADD COLUMN extra integer")
}

func TestSQLOutboxHoldsNothingWhileItsBrokerIsAway(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue, proxy := tidyQueue(t, tg.Broker), tg.Proxy(t)
		newOutbox(db, 1)
		p := harness.Run(t, fromOutbox(db, "", `{ log: { message: 'read ${! content() }' } }`, proxy.URL(), queue))
		waitOutbox(t, db, 0)
		proxy.Refuse()
		proxy.Cut()
		fillOutbox(db, 1, 5)
		p.WaitLog("read 1")

		harness.Eventually(t, "the rows to be free", func() bool { return freeRows(db) == 4 })
		alterOutbox(db)
		proxy.Accept()
		waitOutbox(t, db, 0)
		assert.Equal(t, harness.Numbers(5), slices.Compact(sorted(tg.Java(t).Audit(queue))))
	})
}

// In a program of its own, the input cannot tell an output that is not connected from a slow one.
func TestSQLOutboxInAnotherProgramGivesWayToAChangeOfItsTable(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 5)
		builder := service.NewStreamBuilder()
		require.NoError(t, builder.SetLoggerYAML("level: off"))
		require.NoError(t, builder.AddInputYAML(fmt.Sprintf("sql_input: { driver: %s, dsn: %q, table: outbox, delete: true }", db.Driver(), db.DSN())))
		var reached atomic.Bool
		connected, connect := context.WithCancel(t.Context())
		defer connect()
		require.NoError(t, builder.AddBatchConsumerFunc(func(context.Context, service.MessageBatch) error {
			reached.Store(true)
			<-connected.Done()
			return nil
		}))
		stream, err := builder.Build()
		require.NoError(t, err)
		ended := make(chan error, 1)
		go func() { ended <- stream.Run(t.Context()) }()
		harness.Eventually(t, "the rows to reach the output", reached.Load)
		require.Zero(t, freeRows(db))

		alterOutbox(db)
		fillOutbox(db, 5, 6)
		assert.Equal(t, 6, db.Count("outbox"))
		connect()
		waitOutbox(t, db, 0)
		require.NoError(t, stream.StopWithin(harness.Timeout))
		require.NoError(t, <-ended)
	})
}

// The user has the fewest rights that the manual allows.
func TestSQLOutboxSaysHowToMakeItsTableOfDeadLetters(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.Postgres)
	newOutbox(db, 10)
	db.Query(fmt.Sprintf("CREATE USER %[1]s; GRANT USAGE ON SCHEMA %[1]s TO %[1]s; GRANT SELECT, UPDATE, DELETE ON outbox TO %[1]s", db.Schema))
	config := strings.Replace(outboxToService(db, quickRedelivery("dead_letter: dead"), rejectSeven, harness.NewService(t, acceptAll)),
		db.DSN(), db.DSNAs(db.Schema, db.Server.Addr()), 1)
	ddl := openAt(t, db, db.DSN()).NewOutbox(database.Source{}).NewDeadLetters("dead").DDL()
	check := harness.Start(t, []string{"jms", "check", harness.WriteFile(t, "config.yaml", config)})
	check.Wait()
	assert.Contains(t, check.Stdout(), ddl)

	p := harness.Run(t, config)
	p.WaitLog("The user needs INSERT on a table made by: CREATE TABLE")
	assert.Equal(t, 10, db.Count("outbox"))
	db.Query(ddl + "; GRANT INSERT ON dead TO " + db.Schema)
	waitOutbox(t, db, 0)
	assert.Equal(t, 1, db.Count("dead"))
}
