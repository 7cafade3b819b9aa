package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// lookupOf is a processor whose one argument is the payload.
func lookupOf(db *harness.Database, dsn, query, more string) string {
	return fmt.Sprintf("sql_lookup: { driver: %s, dsn: %q, query: %q, args_mapping: 'root = [ this ]', %s }", db.Driver(), dsn, inDialect(db, query), more)
}

// newLookup has none of the rules that a config must keep.
func newLookup(t *testing.T, db *harness.Database, config database.Config, query string) *database.Lookup {
	config.Driver, config.ReadOnly = db.Driver(), true
	pool, err := database.Open(config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool.NewLookup(inDialect(db, query), database.Limits{Rows: 3, Bytes: 1000})
}

func twoConnections(dsn string) database.Config {
	return database.Config{DSN: dsn, Timeout: harness.Timeout, Connections: 2}
}

func TestSQLLookupCannotWrite(t *testing.T) {
	eachDatabaseAndPooler(t, func(t *testing.T, db *harness.Database) {
		const insert = "INSERT INTO numbers VALUES (2)"
		setup, writes := "", []string{insert, "DELETE FROM numbers", "DROP TABLE numbers", "CREATE TABLE other AS SELECT 1 AS n"}
		several := []string{"SELECT 1 AS n; " + insert, "COMMIT; " + insert, "PRAGMA query_only = 0; " + insert + "; COMMIT"}
		switch db.Driver() {
		case harness.Postgres:
			setup = "; CREATE FUNCTION put() RETURNS integer LANGUAGE sql AS '" + insert + " RETURNING n'"
			writes = append(writes, "SELECT put()", "WITH gone AS (DELETE FROM numbers RETURNING n) SELECT n FROM gone")
		case harness.MySQL:
			setup = ";\nDELIMITER //\nCREATE FUNCTION put() RETURNS integer DETERMINISTIC BEGIN " + insert + "; RETURN 1; END //\nDELIMITER ;\nSELECT 1"
			writes = append(writes, "SELECT put()", "/*! CREATE TABLE other AS */ SELECT 1 AS n")
		default:
			writes = append(writes, "WITH one AS (SELECT 1) "+insert+" RETURNING n")
		}
		db.Query(numberTable + "; INSERT INTO numbers VALUES (1)" + setup)
		for want, queries := range map[string][]string{"the database refuses in a read-only transaction": writes, "a single statement": several} {
			for _, query := range queries {
				err := newLookup(t, db, twoConnections(db.DSN()), query).Verify(t.Context())
				assert.ErrorContains(t, err, want, query)
			}
		}
		assert.Equal(t, []int{1}, db.Numbers(allNumbers))
		db.Query("CREATE TABLE other (n integer)") // It would fail if a look-up had made the table.
	})
}

func TestSQLLookupsKeepTheirOrderAndFailAlone(t *testing.T) {
	eachDatabaseAndPooler(t, func(t *testing.T, db *harness.Database) {
		db.Query(fmt.Sprintf("CREATE TABLE words (k integer, word text); INSERT INTO words VALUES (1, 'a'), (2, 'b'), (2, NULL), "+
			"(4, 'x'), (4, 'x'), (4, 'x'), (4, 'x'), (5, '%s')", strings.Repeat("x", 1000)))
		dsn, trips := countingTrips(t, db)
		// Each server fails to make the least integer positive.
		lookup := newLookup(t, db, twoConnections(dsn), "SELECT word FROM words WHERE k = abs("+
			map[string]string{harness.Postgres: "?::bigint", harness.MySQL: "CAST(? AS SIGNED)", harness.SQLite: "?"}[db.Driver()]+") ORDER BY word IS NULL")
		found := [][]any{nil, {map[string]any{"word": "a"}}, {map[string]any{"word": "b"}, map[string]any{"word": nil}}}
		args := make([]database.Row, 200)
		for i := range args {
			args[i] = database.Row{int64(i % 3)}
		}
		failures := map[int]string{}
		run := func() {
			for i, result := range lookup.Run(t.Context(), args) {
				if want, fails := failures[i]; !fails {
					require.NoError(t, result.Err, i)
					require.Equal(t, found[i%3], result.Rows, i)
				} else if assert.ErrorContains(t, result.Err, want, i) {
					assert.True(t, sqlerr.Refused(result.Err), result.Err)
					assert.NotRegexp(t, "canary|922337", result.Err.Error())
				}
			}
		}
		// The first runs log in and ask for types, and the driver pings a connection that has been idle.
		harness.Eventually(t, "one round trip on each connection", func() bool {
			trips.Store(0)
			run()
			return trips.Load() <= 2
		})

		for i, c := range map[int]struct {
			row  database.Row
			want string
		}{
			0: {database.Row{int64(-1 << 63)}, "the look-up failed: "}, 50: {database.Row{int64(-1 << 63)}, "the look-up failed: "},
			51: {database.Row{int64(4)}, "more than 3 rows: narrow the query, or raise max_rows"}, 99: {database.Row{int64(5)}, "max_bytes"},
			150: {database.Row{"canary\xff"}, "parameter 1"}, 151: {database.Row{}, "one value for each parameter"},
		} {
			args[i], failures[i] = c.row, c.want
		}
		run()
	})
}

func TestSQLLookupBlamesNoValueForItsQuery(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query(numberTable)
		for query, want := range map[string]string{
			"SELECT absent FROM numbers WHERE n = ?": "absent", "SELECT n FROM numbers WHERE WHERE n = ?": "syntax",
			"SELECT n FROM numbers WHERE (n, n) = ?": "", "SELECT n, n FROM numbers WHERE n = ? + 0": "two columns named n",
		} {
			if db.Kind == harness.Postgres && want == "" {
				continue // PostgreSQL takes the parameter for a record.
			}
			for _, result := range newLookup(t, db, twoConnections(db.DSN()), query).Run(t.Context(), []database.Row{{int64(1)}, {int64(2)}, {int64(3)}}) {
				require.ErrorContains(t, result.Err, want, query)
				assert.Equal(t, sqlerr.Unavailable, sqlerr.CauseOf(result.Err), query)
			}
		}
	})
}

func TestSQLLookupFollowsAColumnThatChangesItsType(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.Postgres)
	db.Query(numberTable)
	lookup := newLookup(t, db, twoConnections(db.DSN()), "SELECT n FROM numbers WHERE n = ?")
	half := []database.Row{{database.Decimal("0.5")}}
	require.Error(t, lookup.Run(t.Context(), half)[0].Err)
	db.Query("ALTER TABLE numbers ALTER n TYPE text; INSERT INTO numbers VALUES ('0.5')")
	assert.Equal(t, []any{map[string]any{"n": "0.5"}}, lookup.Run(t.Context(), half)[0].Rows)
}

func TestSQLLookupGivesUpOnASilentDatabase(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		proxy := db.Server.Proxy(t)
		lookup := newLookup(t, db, database.Config{DSN: db.DSNVia(proxy.Addr()), Timeout: 2 * time.Second, Connections: 1}, "SELECT 1 AS n")
		harness.Eventually(t, "an answer", func() bool { return lookup.Verify(t.Context()) == nil })
		proxy.BlackHole(harness.BothWays)
		for _, result := range lookup.Run(t.Context(), make([]database.Row, 10_000)) {
			require.Error(t, result.Err)
			require.Equal(t, sqlerr.Unavailable, sqlerr.CauseOf(result.Err))
		}
	}, harness.Postgres, harness.MariaDB)
}

// Only the odd numbers are looked up, so others succeed throughout, which would condemn any ordinary failure.
func TestSQLLookupOutagesDeadLetterNothing(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		const n = 8
		tg, dsn, comeUp := artemisOverAMQP(t), db.DSN(), func() {}
		queue, dead := backlog(t, tg, n), tidyQueue(t, tg.Broker)
		if db.Kind != harness.SQLite { // Its file is missing until the first query.
			proxy := db.Server.Proxy(t)
			proxy.Refuse()
			dsn, comeUp = db.DSNVia(proxy.Addr()), proxy.Accept
		}
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { urls: [ %q ], destination: %q, redelivery: { max_attempts: 1, dead_letter: %s, backoff: { max_interval: 200ms } } } }
pipeline: { processors: [ { switch: [ { check: this %% 2 == 1, processors: [ { %s } ] } ] } ] }
output: { stdout: {} }`, tg.URL(), queue, dead, lookupOf(db, dsn, "SELECT n FROM numbers WHERE n = ?", ""))+debugLogs)

		p.WaitLog("the look-up failed")
		db.Query("CREATE TABLE other (n integer)")
		comeUp()
		harness.Eventually(t, "the table to be named", func() bool { return strings.Contains(p.Logs(), "numbers") })
		db.Query("CREATE TABLE numbers AS SELECT 3 AS n")
		tg.WaitDepth(t, queue, 0)
		assert.Zero(t, tg.Queue(t, dead).Depth)
		assert.ElementsMatch(t, []string{"0", "[]", "2", `[{"n":3}]`, "4", "[]", "6", "[]"}, strings.Fields(p.Printed()))
	})
}

func TestSQLLookupThatIsAlwaysTooSlowMovesAloneWhileOthersSucceed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ kind, query, options, fields string }{
		"our timeout":        {harness.Postgres, "SELECT 1 AS n FROM pg_sleep(?)", "", "timeout: 2s"},
		"PostgreSQL's limit": {harness.Postgres, "SELECT 1 AS n FROM pg_sleep(?)", "&statement_timeout=500", ""},
		"MariaDB's limit":    {harness.MariaDB, "SELECT SLEEP(?) AS n", "?max_statement_time=0.5", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, tg := harness.NewDatabase(t, c.kind), artemisOverAMQP(t)
			queue, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
			tg.Java(t).Send(queue, harness.Text("100"))
			harness.Run(t, fmt.Sprintf(`
input: { jms_input: { urls: [ %q ], destination: %q, redelivery: { max_attempts: 1, dead_letter: %s, backoff: { initial_interval: 10ms, max_interval: 10ms } } } }
pipeline: { threads: 2, processors: [ { %s } ] }
output: { drop: {} }`, tg.URL(), queue, dead, lookupOf(db, db.DSN()+c.options, c.query, c.fields)))

			harness.Eventually(t, "a dead letter", func() bool {
				tg.Java(t).Send(queue, harness.Text("0"))
				return tg.Queue(t, dead).Depth > 0
			})
			tg.WaitDepth(t, queue, 0)
			assert.Equal(t, []int{100}, tg.Java(t).Audit(dead))
		})
	}
}

// These servers do not notice that a client has gone, so each retry would leave one more query running.
func TestSQLLookupThatHasTimedOutEndsOnMySQLToo(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query("CREATE TABLE numbers (n integer); INSERT INTO numbers VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)")
		query := "SELECT sum(t0.n) AS total FROM numbers t0"
		for i := range 12 {
			query += fmt.Sprintf(" JOIN numbers t%d ON t%[1]d.n + t%d.n >= 0", i+1, i)
		}
		running := func() (ids []string) {
			for _, line := range db.Query("SHOW PROCESSLIST") { // MySQL cannot make a table of this while another query has bytes in it.
				if id, _, _ := strings.Cut(line, "\t"); strings.Contains(line, db.Schema) && strings.Contains(line, "SELECT sum") {
					ids = append(ids, id)
				}
			}
			return ids
		}
		t.Cleanup(func() {
			for _, id := range running() {
				db.Query("KILL " + id)
			}
		})
		lookup := newLookup(t, db, database.Config{DSN: db.DSN(), Timeout: time.Second, Connections: 1}, query)
		require.ErrorContains(t, lookup.Run(t.Context(), make([]database.Row, 1))[0].Err, "within the timeout")
		harness.Eventually(t, "the query to end", func() bool { return len(running()) == 0 })
	}, harness.MariaDB)
}
