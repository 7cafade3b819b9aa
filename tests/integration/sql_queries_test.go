package integration

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// inDialect numbers the question marks of a query for PostgreSQL.
func inDialect(db *harness.Database, query string) string {
	for n := 1; db.Kind == harness.Postgres && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", fmt.Sprint("$", n), 1)
	}
	return query
}

// eachDatabaseAndPooler also runs the test on PostgreSQL behind PgBouncer.
func eachDatabaseAndPooler(t *testing.T, test func(*testing.T, *harness.Database)) {
	t.Parallel()
	harness.EachDatabase(t, test)
	t.Run("pgbouncer", func(t *testing.T) {
		t.Parallel()
		test(t, harness.NewDatabase(t, harness.Postgres).PgBouncer(t))
	})
}

// countingTrips gives a DSN, and the count of the times that its client has waited for the server. SQLite's stays 0.
func countingTrips(t *testing.T, db *harness.Database) (dsn string, trips *atomic.Int64) {
	if trips = new(atomic.Int64); db.Kind == harness.SQLite {
		return db.DSN(), trips
	}
	proxy, asked := db.Server.Proxy(t), map[int]bool{}
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if c.Direction == harness.ToClient && asked[c.Conn] {
			trips.Add(1)
		}
		asked[c.Conn] = c.Direction == harness.ToBroker
		return harness.Pass
	})
	return db.DSNVia(proxy.Addr()), trips
}

// The process is killed twice, each time with rows in the tables of which the broker has not been told.
func TestSQLSampleLooksUpAndWritesOrdersOnceThroughKills(t *testing.T) {
	eachDatabaseAndPooler(t, func(t *testing.T, db *harness.Database) {
		const rounds, each, badLine, stranger, revised = 3, 20, 27, 45, 50
		tg := artemisOverAMQP(t)
		queue, dead, proxy := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tg.Proxy(t)
		db.Query("CREATE TABLE customers (id integer, email varchar(40)); INSERT INTO customers VALUES (100, 'c0'), (101, 'c1'), (102, 'c2')")
		config := readText(t, harness.Root(), "config/orders_with_lines.yaml")
		if db.Kind == harness.Postgres {
			config = strings.ReplaceAll(config, "= ?", "= $1")
		}
		order := func(id, version int, email, lines string) harness.Message {
			return harness.Text(fmt.Sprintf(`{"id":%d,"version":%d,"email":%q,"lines":[{"item":"pen","quantity":%[2]d}%[4]s]}`, id, version, email, lines))
		}
		var orders []harness.Message
		var want []string
		for id := range rounds * each {
			switch email := fmt.Sprint("c", id%3); id {
			case badLine:
				orders = append(orders, order(id, 1, email, `,{"item":"ink"}`))
			case stranger:
				orders = append(orders, order(id, 1, sqlCanary, ""))
			default:
				orders = append(orders, order(id, 1, email, `,{"item":"ink","quantity":5}`))
				if want = append(want, fmt.Sprintf("%d\t%d\t2\t6", id, 100+id%3)); id == revised {
					want[len(want)-1] = fmt.Sprintf("%d\t100\t1\t3", id)
				}
			}
		}
		orders = append(orders, order(revised, 2, "c1", `,{"item":"nib","quantity":1}`), order(revised, 3, "c0", ""))
		start := func(mode string) *harness.Process {
			return harness.Run(t, config, "JMS_URL="+proxy.URL(), "ORDERS="+queue, "DEAD_ORDERS="+dead, "MODE="+mode, "SQL_DRIVER="+db.Driver(), "SQL_DSN="+db.DSN())
		}

		for round := range rounds - 1 {
			tg.Java(t).Send(queue, orders[round*each:][:each]...)
			var cut atomic.Bool
			proxy.Hook(func(c harness.Chunk) harness.Verdict {
				if cut.Load() || c.Direction == harness.ToBroker && tg.Protocol.Marks().Commit(c.Data) >= 0 {
					cut.Store(true)
					return harness.CutBefore
				}
				return harness.Pass
			})
			p := start("stream")
			harness.Eventually(t, "a commit at the broker", cut.Load)
			p.Kill()
			require.Positive(t, db.Count("orders"))
		}
		proxy.Hook(nil)
		tg.Java(t).Send(queue, orders[(rounds-1)*each:]...)
		last := start("drain")
		require.Zero(t, last.Wait())

		assert.Equal(t, want, db.Query("SELECT id, customer_id, count(item), sum(quantity) FROM orders LEFT JOIN order_lines ON order_id = id GROUP BY 1, 2 ORDER BY 1"))
		assert.Equal(t, 2*len(want)-1, db.Count("order_lines"))
		tg.WaitDepth(t, dead, 2) // An order that was written again would break its key, and be here too.
		reasons := map[string]string{}
		for _, letter := range tg.Java(t).Receive(dead, 2) {
			reasons[letter.Text] = letter.Properties["dead_letter_reason"].Text
		}
		assert.Contains(t, reasons[orders[badLine].Text], "cannot write to table order_lines: ")
		assert.Contains(t, reasons[orders[stranger].Text], "no such customer")
	})
}

func TestSQLQueriesWithoutJoinWriteAMessageWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		tg := artemisOverAMQP(t)
		queue, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		db.Query(numberTable + "; CREATE TABLE parts (n integer, part integer CHECK (part > 0))")
		var messages []harness.Message
		reasons := map[string]string{}
		for _, c := range []struct{ body, reason string }{
			{`{"n":1,"keep":true,"parts":[1,2,3,4,5]}`, ""},
			{`{"n":2,"keep":true,"parts":[1,2,3,4,0]}`, "cannot write to queries.1: "},
			{`{"n":3,"keep":true,"parts":[]}`, ""},
			{`{"n":4,"keep":false,"parts":[]}`, ""},
			{`{"n":5,"keep":false,"parts":[7]}`, ""},
			{`{"n":6,"parts":[1]}`, "queries.0.when must give true or false"},
			{`{"n":7,"keep":true,"parts":"canary"}`, "queries.1.rows_mapping failed"},
			{`{"n":8,"keep":true,"parts":[1,{"#text":"canary","-a":""}]}`, "in row 2 gave a value for parameter 2 that is an XML element"},
			{"\ufeff" + `{"n":9,"keep":true,"parts":[9]}`, ""},
		} {
			if messages = append(messages, harness.Text(c.body)); c.reason != "" {
				reasons[c.body] = c.reason
			}
		}
		tg.Java(t).Send(queue, messages...)
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, input: drainMode + ", redelivery: { dead_letter: " + dead + ", permanent_errors: [ cannot write ] }",
			target: fmt.Sprintf(`queries: [ { table: numbers, columns: [ n ], args_mapping: 'root = [ this.n ]', when: this.keep },
  { query: %q, rows_mapping: 'root = this.parts.map_each(part -> [ this.n, part ])' } ]`, inDialect(db, "INSERT INTO parts SELECT ?, ?"))}.String())

		require.Zero(t, p.Wait())
		assert.Equal(t, []int{1, 3, 9}, db.Numbers(allNumbers))
		assert.Equal(t, []int{11, 12, 13, 14, 15, 57, 99}, db.Numbers("SELECT 10 * n + part FROM parts ORDER BY 1"))
		for _, letter := range tg.Java(t).Receive(dead, len(reasons)) {
			require.Contains(t, reasons, letter.Text)
			assert.Contains(t, letter.Properties["dead_letter_reason"].Text, reasons[letter.Text])
		}
		assert.NotContains(t, p.Logs(), sqlCanary)
	})
}

// A trigger notes how many lines each order finds, which any regrouping of the statements would change.
func TestSQLQueriesRunInOrderInFewRoundTrips(t *testing.T) {
	eachDatabaseAndPooler(t, func(t *testing.T, db *harness.Database) {
		const messages, keys, note = 300, 7, "INSERT INTO seen SELECT NEW.version, count(*) FROM parts"
		db.Query("CREATE TABLE orders (version integer PRIMARY KEY); CREATE TABLE seen (version integer, n integer);" +
			"CREATE TABLE parts (k integer, version integer, FOREIGN KEY (version) REFERENCES orders (version));" + map[string]string{
			harness.Postgres: "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN " + note + "; RETURN NULL; END';" +
				"CREATE TRIGGER note AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION note()",
			harness.MySQL:  "CREATE TRIGGER note AFTER INSERT ON orders FOR EACH ROW " + note,
			harness.SQLite: "CREATE TRIGGER note AFTER INSERT ON orders BEGIN " + note + "; END",
		}[db.Driver()])
		dsn, trips := countingTrips(t, db)
		pool := openAt(t, db, dsn)
		output := pool.NewOutput(database.Target{Query: inDialect(db, "DELETE FROM parts WHERE k = ?")},
			database.Target{Table: "orders", Columns: []string{"version"}}, database.Target{Table: "parts", Columns: []string{"k", "version"}})
		var changes []*database.Change
		var want []int
		held, total := map[int64]int{}, 0
		for version := range int64(messages) {
			k := version % keys
			change := &database.Change{Rows: [][]database.Row{{{k}}, {{version}}, nil}}
			// There are more sizes than there may be prepared statements, and some are too large for a bundle.
			for range cmp.Or(version%41, 2*version) {
				change.Rows[2] = append(change.Rows[2], database.Row{k, version})
			}
			total -= held[k]
			changes, want, held[k] = append(changes, change), append(want, total), len(change.Rows[2])
			total += held[k]
		}
		require.NoError(t, output.Write(t.Context(), changes[0]))
		trips.Store(0)
		require.NoError(t, output.Write(t.Context(), changes[1:]...))
		// Statement by statement there would be 900. MySQL takes two for each bundle, which ends at 32 different statements.
		assert.Less(t, trips.Load(), int64(messages/5))
		assert.Equal(t, want, db.Numbers("SELECT n FROM seen ORDER BY version"))
		assert.Equal(t, total, db.Count("parts"))

		// The columns are asked for again once a second.
		next := int64(messages)
		harness.Eventually(t, "one message in four round trips", func() bool {
			next++
			trips.Store(0)
			require.NoError(t, output.Write(t.Context(), &database.Change{Rows: [][]database.Row{{{next}}, {{next}}, {{next, next}}}}))
			return trips.Load() <= 4
		})
		require.ErrorContains(t, output.Write(t.Context(), changes[1]), "cannot write to table orders: ")
		require.Error(t, output.Write(t.Context(), changes...))
		if db.Kind == harness.Postgres {
			left := pool.NewLookup("SELECT name FROM pg_prepared_statements", database.Limits{Rows: 100, Bytes: 1 << 20})
			assert.Equal(t, make([]database.Result, 2), left.Run(t.Context(), make([]database.Row, 2)), "a pooler's connections keep no statement")
		}
	})
}

func TestSQLFailureAtAnyStepOfAListLeavesClaimsAndRowsTogether(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query(trialTable)
		proxy, sabotages := db.Server.Saboteur(t), []harness.Sabotage{harness.Garble, harness.CutAtRequest}
		if db.Kind == harness.Postgres {
			sabotages = append(sabotages, harness.RollBack)
		}
		tr := newTrials(t, db, db.DSNVia(proxy.Addr()), "SELECT 1")
		tr.inbox = openAt(t, db, db.DSNVia(proxy.Addr())).NewOutput(database.Target{Query: "DELETE FROM numbers WHERE n < 0"}, numbersTarget).NewInbox("jms_inbox", week)
		tr.before = [][]database.Row{{nil}}
		for _, sabotage := range sabotages {
			tr.failEachStep(proxy, sabotage, false)
		}
		assert.Equal(t, sink.Refused, tr.commit("poisoned", true).Outcome)
		tr.audit()
	}, harness.Postgres, harness.MariaDB)
}

// The order of the list is no part of a claim, even for a source whose claims belong to the target alone.
func TestSQLQueriesKeepTheirClaimsWhenReordered(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.SQLite)
	newOutbox(db, 3)
	db.Query("CREATE TABLE a (n); CREATE TABLE b (n); CREATE TABLE c (n); CREATE TABLE d (n)")
	for _, tables := range [][2]string{{"a", "b"}, {"b", "a"}, {"c", "d"}} {
		const item = "{ table: %s, columns: [ n ], args_mapping: 'root = [ %d ]' }"
		output := intoSQL{db: db, output: joinedSQL, target: fmt.Sprintf("queries: [ "+item+", "+item+" ]", tables[0], 1, tables[1], time.Now().UnixNano())}
		require.Zero(t, harness.Run(t, fmt.Sprintf("input: { sql_input: { driver: sqlite, dsn: %q, table: outbox, delete: false } }\noutput: { %s }", db.DSN(), output.component())).Wait())
	}
	assert.Equal(t, []int{3, 3, 3, 3}, []int{db.Count("a"), db.Count("b"), db.Count("c"), db.Count("d")})
}

func TestSQLCheckCoversEveryStatementAndLookup(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query(numberTable)
		config := func(table string) string {
			output := intoSQL{db: db, target: fmt.Sprintf("queries: [ { query: DELETE FROM numbers }, { query: DELETE FROM %s } ]", table)}
			return fmt.Sprintf("input: { generate: { mapping: root = 1 } }\npipeline: { processors: [ { label: find, %s } ] }\noutput: { label: out, %s }",
				lookupOf(db, db.DSN(), "SELECT n FROM "+table+" WHERE n = ?", ""), output.component())
		}
		code, output := runCheck(t, config("numbers"))
		assert.Zero(t, code, output)
		assert.Regexp(t, "find .*read-only", output)
		code, output = runCheck(t, config("absent"))
		assert.NotZero(t, code)
		assert.Regexp(t, "FAILED find: the look-up failed: .*absent", output)
		assert.Regexp(t, "FAILED out: cannot write to queries.1: .*absent", output)
	})
}

// MySQL gives the first id of a statement that inserts several rows, so an order must not share one with the order before.
func TestSQLQueriesSeeTheIDThatTheirOwnMessageGenerated(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query("CREATE TABLE orders (id integer AUTO_INCREMENT PRIMARY KEY, n integer); CREATE TABLE parts (order_id integer, n integer)")
		output := openAt(t, db, db.DSN()).NewOutput(database.Target{Table: "orders", Columns: []string{"n"}},
			database.Target{Query: "INSERT INTO parts VALUES (LAST_INSERT_ID(), ?)"})
		var changes []*database.Change
		for n := range int64(6) {
			changes = append(changes, &database.Change{Rows: [][]database.Row{{{n}}, slices.Repeat([]database.Row{{n}}, int(n%3))}})
		}
		require.NoError(t, output.Write(t.Context(), changes...))
		assert.Equal(t, []int{11, 22, 22, 44, 55, 55}, db.Numbers("SELECT 10 * orders.n + parts.n FROM orders JOIN parts ON order_id = id ORDER BY 1"))
	}, harness.MariaDB)
}
