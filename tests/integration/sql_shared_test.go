package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// joinedTable is a joined output that writes each number to a table. The prefix is fields of the component, each before a comma.
func joinedTable(db *harness.Database, table, prefix string) string {
	target := "table: " + table + ", columns: [ n ], args_mapping: 'root = [ this ]'"
	return "{ " + prefix + intoSQL{db: db, target: target, output: joinedSQL}.component() + " }"
}

func fanOut(first, second string) string {
	return fmt.Sprintf("broker: { pattern: fan_out_fail_fast, outputs: [ %s, %s ] }", first, second)
}

func numbersBut(n, missing int) []int { return slices.Delete(harness.Numbers(n), missing, missing+1) }

func TestSQLSampleWritesAnOrderAndItsLinesOrNeither(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		const n, refused, unmapped = 30, 7, 20
		tg := artemisOverAMQP(t)
		queue, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		var orders []harness.Message
		for id := range n {
			orders = append(orders, harness.Text(fmt.Sprintf(`{"id":%d,"lines":[{"item":"pen","quantity":1},{"item":"ink","quantity":2}]}`, id)))
		}
		orders[0] = harness.Text(`{"id":0,"lines":[]}`)
		orders[refused] = harness.Text(`{"id":7,"lines":[{"item":"pen","quantity":1},{"item":"ink"}]}`)
		orders[unmapped] = harness.Text(`{"id":20}`)
		tg.Java(t).Send(queue, orders...)

		p := startConfig(t, "queue_to_two_tables", tg, "ORDERS="+queue, "DEAD_ORDERS="+dead, "MODE=drain", "SQL_DRIVER="+db.Driver(), "SQL_DSN="+db.DSN())
		require.Zero(t, p.Wait())
		written := slices.Delete(numbersBut(n, unmapped), refused, refused+1)
		assert.Equal(t, written, db.Numbers("SELECT id FROM orders ORDER BY id"))
		assert.Equal(t, written[1:], db.Numbers("SELECT order_id FROM order_lines GROUP BY order_id HAVING sum(quantity) = 3 ORDER BY 1"))
		assert.Equal(t, 2*len(written[1:]), db.Count("order_lines"))
		reasons := map[string]string{}
		for range 2 {
			letter := tg.Java(t).ReceiveOne(dead)
			reasons[letter.Text] = letter.Properties["dead_letter_reason"].Text
		}
		assert.Contains(t, reasons[orders[refused].Text], "cannot write to table order_lines: ")
		assert.Contains(t, reasons, orders[unmapped].Text)
		tg.WaitDepth(t, dead, 0)
	})
}

// Benthos builds the resource last, though the config puts it first. Neither output has a label, so they have ids in common.
func TestSQLTablesFollowTheConfigsOrderThroughACutBrokerCommit(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		const n = 100
		tg := artemisOverAMQP(t)
		queue, dead, proxy := backlog(t, tg, n), tidyQueue(t, tg.Broker), tg.Proxy(t)
		db.Query("CREATE TABLE parents (n integer PRIMARY KEY); CREATE TABLE numbers (n integer, FOREIGN KEY (n) REFERENCES parents (n))")
		cutOneCommit(tg, proxy)
		c := intoSQL{url: proxy.URL(), queue: queue, db: db, input: drainMode + ", " + fmt.Sprintf(quickDeadLetters, dead), output: joinedSQL}
		if db.Kind == harness.SQLite {
			c.output += ", init_statement: PRAGMA foreign_keys = ON"
		}
		p := harness.Run(t, c.around(fanOut("{ resource: first }", "{ "+c.component()+" }"))+
			"output_resources: [ { label: first, reject_errored: "+joinedTable(db, "parents", "")+" } ]\n")

		require.Zero(t, p.Wait())
		require.Greater(t, proxy.Connections(), 1)
		assert.Equal(t, harness.Numbers(n), db.Numbers(allNumbers))
		assert.Equal(t, n, db.Count("parents"))
		assert.Equal(t, 3*n, db.Count("jms_inbox"), "a message has an id for each table, and one for its reader")
	})
}

func TestSQLTwoTablesShareATransactionBehindPgBouncer(t *testing.T) {
	t.Parallel()
	const n, refused = 100, 30
	tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.Postgres).PgBouncer(t)
	queue, dead, proxy := backlog(t, tg, n), tidyQueue(t, tg.Broker), tg.Proxy(t)
	db.Query("CREATE TABLE parents (n integer PRIMARY KEY); CREATE TABLE numbers (n integer REFERENCES parents CHECK (n <> 30))")
	cutOneCommit(tg, proxy)
	c := intoSQL{url: proxy.URL(), queue: queue, input: drainMode + ", " + fmt.Sprintf(quickDeadLetters, dead)}
	p := harness.Run(t, c.around(fanOut(joinedTable(db, "parents", ""), joinedTable(db, "numbers", ""))))

	require.Zero(t, p.Wait())
	require.Greater(t, proxy.Connections(), 1)
	assert.Equal(t, numbersBut(n, refused), db.Numbers(allNumbers))
	assert.Equal(t, n-1, db.Count("parents"))
	assert.Equal(t, []int{refused}, sortedAudit(t, tg, dead))
}

func TestSQLUpsertsAndDeletesGiveTheQueuesResult(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		const n, keys = 200, 23
		tg := artemisOverAMQP(t)
		// Each message is split into several changes, of which some are to one key.
		const parts = 50
		queue, split := backlog(t, tg, n/parts), fmt.Sprintf("{ mapping: 'root = range(this * %d, (this + 1) * %[1]d)' }, { unarchive: { format: json_array } }, { split: { size: 30 } }", parts)
		db.Query("CREATE TABLE latest (k integer PRIMARY KEY, n integer)")
		upsert, remove := "INSERT INTO latest VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET n = excluded.n", "DELETE FROM latest WHERE k = $1"
		if db.Kind != harness.Postgres {
			upsert, remove = "REPLACE INTO latest VALUES (?, ?)", "DELETE FROM latest WHERE k = ?"
		}
		query := func(text, args string) string {
			return intoSQL{db: db, output: joinedSQL, target: fmt.Sprintf("query: %q, args_mapping: 'root = [ this %% %d%s ]'", text, keys, args)}.component()
		}
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, processors: split, input: drainMode + ", batching: { count: 100, period: 1s }"}.around(
			fmt.Sprintf("switch: { cases: [ { check: this %% 3 == 0, output: { %s } }, { output: { %s } } ] }", query(remove, ""), query(upsert, ", this"))))

		require.Zero(t, p.Wait())
		lastOfEachKey := harness.Numbers(n)[n-keys:]
		assert.Equal(t, slices.DeleteFunc(lastOfEachKey, func(n int) bool { return n%3 == 0 }), db.Numbers("SELECT n FROM latest ORDER BY n"))
	})
}

// The sinks commit apart. So one has written a poison message by the time that the other refuses it, whichever goes first.
func TestSQLTwoDatabasesEachWriteOnceAroundTheOthersPoison(t *testing.T) {
	t.Parallel()
	const n = 100
	tg, first, second := artemisOverAMQP(t), harness.NewDatabase(t, harness.Postgres), harness.NewDatabase(t, harness.SQLite)
	queue, dead, proxy := backlog(t, tg, n), tidyQueue(t, tg.Broker), tg.Proxy(t)
	first.Query("CREATE TABLE numbers (n integer CHECK (n <> 30))")
	second.Query("CREATE TABLE numbers (n integer CHECK (n <> 60))")
	cutOneCommit(tg, proxy)
	c := intoSQL{url: proxy.URL(), queue: queue, input: drainMode + ", redelivery: { max_attempts: 2, dead_letter: " + dead + " }"}
	p := harness.Run(t, c.around(fanOut(joinedTable(first, "numbers", ""), joinedTable(second, "numbers", "label: second, "))))

	require.Zero(t, p.Wait())
	require.Greater(t, proxy.Connections(), 1)
	assert.Equal(t, []int{30, 60}, sortedAudit(t, tg, dead))
	inFirst, inSecond := first.Numbers(allNumbers), second.Numbers(allNumbers)
	assert.Contains(t, [][]int{numbersBut(n, 30), slices.Delete(numbersBut(n, 60), 30, 31)}, inFirst)
	assert.Contains(t, [][]int{numbersBut(n, 60), slices.Delete(numbersBut(n, 60), 30, 31)}, inSecond)
}

func TestATableAndTwoTopicsEachGetEveryMessageOnce(t *testing.T) {
	t.Parallel()
	const n = 300
	k, tg, db := harness.SharedKafka(t), artemisOverAMQP(t), harness.NewDatabase(t, harness.SQLite)
	queue, audit, proxy := backlog(t, tg, n), harness.Name(t), tg.Proxy(t)
	db.Query(numberTable)
	cutOneCommit(tg, proxy)
	topic := func(name, label string) string {
		return fmt.Sprintf("{ label: '%s', kafka_output: { seed_brokers: [ %q ], topic: %s, transactions: join } }", label, k.Addr(), name)
	}
	config := func(label string) string {
		return intoSQL{url: proxy.URL(), queue: queue, input: drainMode}.around(
			fanOut(joinedTable(db, "numbers", ""), topic(queue, "")+", "+topic(audit, label)))
	}
	unlabelled := harness.Run(t, config(""))
	require.Equal(t, 1, unlabelled.Wait())
	assert.Contains(t, unlabelled.Logs(), "Give the new output a label")

	require.Zero(t, harness.Run(t, config("audit")).Wait())
	require.Greater(t, proxy.Connections(), 1)
	assert.Equal(t, harness.Numbers(n), db.Numbers(allNumbers))
	assert.Equal(t, harness.Numbers(n), k.Audit(t, queue))
	assert.Equal(t, harness.Numbers(n), k.Audit(t, audit))
}
