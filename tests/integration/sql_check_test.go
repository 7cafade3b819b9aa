package integration

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestSQLCheckGivesTheGuaranteeAndChangesNothing(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		config := intoSQL{url: tg.URL(), queue: harness.Name(t), db: db, output: joinedSQL}
		code, output := runCheck(t, config.String())
		assert.NotZero(t, code)
		assert.Contains(t, output, "cannot write to table numbers")

		config.output += ", init_statement: " + numberTable
		code, output = runCheck(t, config.String())
		assert.Zero(t, code, output)
		assert.Contains(t, output, "This check runs no init_statement")
		assert.NoFileExists(t, db.Schema)

		db.Query(numberTable) // It would fail if the check had made the table.
		code, output = runCheck(t, config.String())
		assert.Zero(t, code, output)
		assert.Regexp(t, `(?i)`+db.Kind+`\w* \d+\.\d+.*table numbers.*exactly once, within the 168h`, output)
		assert.Contains(t, output, "The inbox will be created")
		db.Query("CREATE TABLE jms_inbox (n int)")
		code, output = runCheck(t, config.String())
		assert.NotZero(t, code)
		assert.Regexp(t, "cannot read the inbox jms_inbox: .*claim_v1.*CREATE TABLE", output)

		newOutbox(db, 1)
		code, output = runCheck(t, fromOutbox(db, "", "", tg.URL(), "q"))
		assert.Zero(t, code, output)
		assert.Regexp(t, "table outbox.*at least once, with a stable message id", output)
		code, output = runCheck(t, fromOutbox(db, "columns: [ absent ]", "", tg.URL(), "q"))
		assert.NotZero(t, code)
		assert.Regexp(t, "cannot read table outbox: .*absent", output)
		assert.Equal(t, 1, db.Count("outbox"))
	})
}

// The user is given each right only once the log has asked for it.
func TestSQLNamesEachMissingRight(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg, user := artemisOverAMQP(t), db.Schema
		queue := backlog(t, tg, 3)
		db.Query(numberTable + map[string]string{
			harness.Postgres: "; CREATE USER " + user + "; GRANT USAGE ON SCHEMA " + db.Schema + " TO " + user,
			harness.MySQL:    "; CREATE USER " + user + " IDENTIFIED BY 'canary'; GRANT SELECT ON " + db.Schema + ".* TO " + user,
		}[db.Driver()])
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, dsn: db.DSNAs(user+":canary", db.Server.Addr()), output: joinedSQL}.String()+debugLogs)

		p.WaitLog("cannot write to table numbers")
		assert.Contains(t, p.Logs(), "denied")
		db.Query("GRANT INSERT ON numbers TO " + user)
		p.WaitLog("cannot create the inbox jms_inbox")
		ddl := regexp.MustCompile(`a table made by: (.*?)" @`).FindStringSubmatch(p.Logs())[1]
		db.Query(strings.ReplaceAll(ddl, `\"`, `"`) + "; GRANT SELECT, INSERT ON jms_inbox TO " + user)
		p.WaitLog("cannot delete from the inbox jms_inbox")
		db.Query("GRANT DELETE ON jms_inbox TO " + user)

		tg.WaitDepth(t, queue, 0)
		assert.Equal(t, harness.Numbers(3), db.Numbers(allNumbers))
		assert.NotContains(t, p.Logs(), sqlCanary)
	}, harness.Postgres, harness.MariaDB)
}

func TestSQLKeepsTheDSNOutOfItsErrors(t *testing.T) {
	t.Parallel()
	pg, maria, nobody := harness.SharedServer(t, harness.Postgres).Addr(), harness.SharedServer(t, harness.MariaDB).Addr(), harness.FreeAddr(t)
	absent := filepath.Join(t.TempDir(), "canary", "a.db")
	for _, c := range []struct{ driver, dsn, want string }{
		{"postgres", "postgres://canary:canary@" + pg + "/postgres", "the login was refused"},
		{"postgres", "postgres://postgres:canary@" + pg + "/canary", "the database in the dsn does not exist"},
		{"postgres", "postgres://postgres:canary@" + pg + "/postgres?sslmode=require", "asks for TLS"},
		{"postgres", "postgres://postgres:canary@" + nobody + "/postgres", "connection refused"},
		{"postgres", "postgres://postgres:canary%zz@" + pg + "/postgres", "dsn: must be like postgres://"},
		{"postgres", "host=127.0.0.1 port=canary password='canary", "dsn: must be like postgres://"},
		{"mysql", "canary:canary@tcp(" + maria + ")/test", "the login was refused"},
		{"mysql", "root@tcp(" + maria + ")/canary", "the database in the dsn does not exist"},
		{"mysql", "root:canary@tcp(" + maria + ")/test?tls=true", "asks for TLS"},
		{"mysql", "root:canary@tcp(" + nobody + ")/test", "connection refused"},
		{"mysql", "root:canary/test", "dsn: must be like user:password@tcp"},
		{"sqlite", absent + "?_pragma=key(canary)", "unable to open database file"},
		{"sqlite", absent + "?_journal_mode=canary", "cannot connect to the database"},
		{"sqlite", "file:canary?mode=memory", "the database is in memory"},
		{"oracle", "canary", "driver: must be postgres, mysql or sqlite"},
	} {
		t.Run(c.driver+"/"+c.want, func(t *testing.T) {
			t.Parallel()
			p := harness.Run(t, fmt.Sprintf("input: { generate: { mapping: root = 1 } }\n"+
				"output: { sql_output: { driver: %s, dsn: %q, query: SELECT 1, args_mapping: 'root = []' } }", c.driver, c.dsn)+debugLogs)
			p.WaitLog(c.want)
			assert.NotContains(t, p.Logs(), sqlCanary)
		})
	}
}

// The outbox sample feeds the table sample, whose metrics are those that the manual lists.
func TestSQLSamplesAndMetrics(t *testing.T) {
	t.Parallel()
	tg, from, to := artemisOverAMQP(t), harness.NewDatabase(t, harness.Postgres), harness.NewDatabase(t, harness.SQLite)
	orders, sender, receiver := tidyQueue(t, tg.Broker), harness.FreeAddr(t), harness.FreeAddr(t)
	initSample(t, "outbox_to_queue", tg, "ORDERS="+orders)
	outbox := served{startConfig(t, "outbox_to_queue", tg, "ORDERS="+orders, "SQL_DRIVER=postgres", "SQL_DSN="+from.DSN(), "HTTP_ADDRESS="+sender), t, sender}
	table := served{startConfig(t, "queue_to_sql", tg, "ORDERS="+orders, "SQL_DSN="+to.DSN(), "HTTP_ADDRESS="+receiver), t, receiver}
	from.Query(`CREATE TABLE outbox (id bigint PRIMARY KEY, kind text, payload jsonb);
		INSERT INTO outbox VALUES (1, 'order', '{"id":7,"quantity":2,"price":20}'), (2, 'order', '{"id":8,"quantity":1,"price":5}')`)

	outbox.waitMetric("sql_rows_deleted", "", 2)
	table.waitMetric("sql_rows_written", "", 2)
	tg.WaitDepth(t, orders, 0)
	assert.Equal(t, []string{"7\t2\t20", "8\t1\t5"}, to.Query("SELECT id, quantity, price FROM orders ORDER BY id"))
	assert.Positive(t, table.metric("sql_transactions", `outcome="committed"`))
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	assert.ElementsMatch(t, names(`# TYPE (sql_\w+)`, outbox.metricsPage()+table.metricsPage()),
		names("`(sql_\\w+)`", regexp.MustCompile("`sql_(in|out)put`").ReplaceAllString(readText(t, harness.Root(), "docs/metrics.md"), "")))
	require.Zero(t, outbox.Stop())
	require.Zero(t, table.Stop())
}

func TestCheckGivesAnOutboxTheGuaranteeOfEachOutput(t *testing.T) {
	t.Parallel()
	tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.SQLite)
	newOutbox(db, 1)
	db.Query(numberTable)
	state := harness.Name(t)
	config := func(table string) string {
		queues := fmt.Sprintf("{ label: once, jms_output: { %[1]s, transactions: join, state_queue: %[2]s } }, { label: plain, jms_output: { %[1]s } }",
			at(tg.URL(), "q"), state)
		return fmt.Sprintf("input: { label: in, sql_input: { driver: sqlite, dsn: %q, table: outbox, delete: true } }\noutput: { %s }",
			db.DSN(), fanOut(joinedTable(db, table, "label: rows, "), queues))
	}
	code, output := runCheck(t, config("numbers"))
	require.Zero(t, code, output)
	assert.Contains(t, output, "sql_input 'in' -> sql_output 'rows': exactly once")
	assert.Regexp(t, "sql_input 'in' -> jms_output 'once': exactly once.*"+state, output)
	assert.Contains(t, output, "sql_input 'in' -> jms_output 'plain': at least once")

	code, output = runCheck(t, config("absent"))
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "sql_input 'in' -> sql_output 'rows': unknown until rows passes")
}
