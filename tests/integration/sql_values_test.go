package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// writeOnce runs a mapping's results into a sql_output, as one batch, with no broker.
func writeOnce(t *testing.T, db *harness.Database, count int, mapping, target string) *harness.Process {
	return harness.Run(t, fmt.Sprintf("input: { generate: { count: %d, batch_size: %[1]d, interval: '', mapping: %q } }\noutput: { %s }",
		count, mapping, intoSQL{db: db, target: target}.component()))
}

// The batch has more values than any of the databases takes in one statement.
func TestSQLQuotesNamesAndSplitsALargeBatch(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		const odd = "a\"b`; --"
		schema, table, columns := db.Schema, `"Order a""b`+"`"+`; --"`, `"select" int, "a""b`+"`"+`; --" int, c int`
		switch db.Driver() {
		case harness.SQLite:
			schema = "main"
		case harness.MySQL:
			table, columns = "`Order a\"b``; --`", "`select` int, `a\"b``; --` int, c int"
		}
		db.Query("CREATE TABLE " + table + " (" + columns + ")")
		p := writeOnce(t, db, 23_001, "root = counter() - 1",
			fmt.Sprintf("table: %q, columns: [ select, %q, c ], args_mapping: 'root = [ 1, 2, this ]'", schema+".Order "+odd, odd))
		require.Zero(t, p.Wait())
		assert.Equal(t, harness.Numbers(23_001), db.Numbers("SELECT c FROM "+table+" ORDER BY c"))
	})
}

// A statement that adds to a total shows any repeat.
func TestSQLJoinRunsAQueryOnceForEachMessage(t *testing.T) {
	t.Parallel()
	upserts := map[string]string{
		harness.Postgres: "INSERT INTO totals VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET total = totals.total + excluded.total",
		harness.MySQL:    "INSERT INTO totals VALUES (?, ?) ON DUPLICATE KEY UPDATE total = total + VALUES(total)",
		harness.SQLite:   "INSERT INTO totals VALUES (?, ?) ON CONFLICT (k) DO UPDATE SET total = total + excluded.total",
	}
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue, dead, proxy := backlog(t, tg, 201), tidyQueue(t, tg.Broker), tg.Proxy(t)
		db.Query("CREATE TABLE totals (k integer PRIMARY KEY, total integer)")
		cutOneCommit(tg, proxy)
		p := harness.Run(t, intoSQL{url: proxy.URL(), queue: queue, db: db, input: drainMode + ", " + fmt.Sprintf(quickDeadLetters, dead), output: joinedSQL,
			target: fmt.Sprintf("query: %q, args_mapping: 'root = if this < 200 { [ this %% 2, this ] } else { [ 0 ] }'", upserts[db.Driver()])}.String())

		require.Zero(t, p.Wait())
		assert.Equal(t, []int{9900, 10_000}, db.Numbers("SELECT total FROM totals ORDER BY k"))
		assert.Equal(t, []int{200}, tg.Java(t).Audit(dead))
		assert.Contains(t, p.Logs(), "must give one value for each parameter")
	})
}
