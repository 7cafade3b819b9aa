package integration

import (
	"fmt"
	"strings"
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

const (
	exactJSON = `{"small":-9223372036854775808,"large":18446744073709551615,"odd":9007199254740993,` +
		`"money":12345678901234567890.123456789012,"real":0.1,"words":"it's \\\\x41 \"é😀\"); --","nested":{"a":[1.10,"<"]}}`
	exactMapping = `root = [ this.small, this.large, this.large.string().uint64(), this.odd, this.money, this.real, 2000000.0, this.words, "", null, true, ` +
		`"2024-02-29T23:59:58.123456+02:00".ts_parse("2006-01-02T15:04:05Z07:00"), "005c7834ff".decode("hex"), this.words, "".bytes(), this.nested ]`
	exactColumns = "small, large, unsigned_, odd, money, real_, whole, words, empty_, nothing_, yes, moment, raw_, raw_words, no_bytes, nested"
	exactWords   = `it's \\x41 "é😀"); --`
)

func TestSQLValuesArriveExactAndComeBack(t *testing.T) {
	t.Parallel()
	types := map[string]string{
		harness.Postgres: "bigint;numeric(20);numeric;bigint;numeric(40,12);float8;integer;text;text;text;boolean;timestamptz;bytea;blob;bytea;json",
		harness.MySQL: "bigint;bigint unsigned;bigint unsigned;bigint;decimal(40,12);double;integer;text;text;text;boolean;timestamp(6);" +
			"blob;blob;varbinary(1);longtext", // MySQL's JSON type would rewrite the text, and MariaDB's is this one.
		harness.SQLite: "integer;text;text;integer;text;real;integer;text;text;text;integer;datetime;blob;text;blob;text",
	}
	hex := map[string]string{harness.Postgres: "upper(encode(%s, 'hex'))", harness.MySQL: "hex(%s)", harness.SQLite: "hex(%s)"}
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		var definitions, selected []string
		for i, name := range strings.Split(exactColumns, ", ") {
			definitions = append(definitions, name+" "+strings.Split(types[db.Driver()], ";")[i])
			if strings.HasPrefix(name, "raw_") || name == "no_bytes" {
				name = fmt.Sprintf(hex[db.Driver()], name)
			}
			selected = append(selected, name)
		}
		setup := map[string]string{harness.Postgres: "CREATE DOMAIN blob AS bytea; ", harness.MySQL: "SET time_zone = '+00:00'; "}[db.Driver()]
		db.Query(setup + "CREATE TABLE exact (" + strings.Join(definitions, ", ") + ", UNIQUE (odd))")
		p := writeOnce(t, db, 1, fmt.Sprintf("root = %q", exactJSON), fmt.Sprintf("table: exact, columns: [ %s ], args_mapping: %q", exactColumns, exactMapping))
		require.Zero(t, p.Wait())

		yes, moment := "1", "2024-02-29 21:59:58.123456"
		if db.Kind == harness.Postgres {
			yes, moment, setup = "t", moment+"+00", ""
		}
		assert.Equal(t, []string{
			"-9223372036854775808", "18446744073709551615", "18446744073709551615", "9007199254740993", "12345678901234567890.123456789012",
			"0.1", "2000000", exactWords, "", "NULL", yes, moment, "005C7834FF", fmt.Sprintf("%X", exactWords), "", `{"a":[1.10,"<"]}`,
		}, strings.Split(db.Query(setup + "SELECT " + strings.Join(selected, ", ") + " FROM exact")[0], "\t"))

		back := harness.Run(t, fmt.Sprintf(`
input: { sql_input: { driver: %s, dsn: %q, table: exact, delete: true, key_column: odd, columns: [ small, large, money, real_, words, nothing_, moment, raw_, nested ] } }
output: { stdout: {} }`, db.Driver(), db.DSN()))
		harness.Eventually(t, "the row to go", func() bool { return db.Count("exact") == 0 })
		numbers := `"large":18446744073709551615,"moment":"2024-02-29T21:59:58.123456Z","money":12345678901234567890.123456789012`
		if db.Kind == harness.SQLite {
			numbers = `"large":"18446744073709551615","moment":"2024-02-29T21:59:58.123456Z","money":"12345678901234567890.123456789012"`
		}
		assert.Equal(t, "{"+numbers+`,"nested":"{\"a\":[1.10,\"<\"]}","nothing_":null,"raw_":"AFx4NP8=","real_":0.1,"small":-9223372036854775808,`+
			`"words":"it's \\\\x41 \"é😀\"); --"}`+"\n", back.Stdout())
	})
}

func TestSQLPostgresTakesArraysAndBytesAsText(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.Postgres)
	db.Query("CREATE TABLE more (tags text[], grid int[][], body jsonb, list jsonb)")
	p := writeOnce(t, db, 1, `root = {"a": 1}`,
		`table: more, columns: [ tags, grid, body, list ], args_mapping: 'root = [ ["a,b", "q\"\\", null, "NULL"], [[1, 2], [3, 4]], content(), [1] ]'`)
	require.Zero(t, p.Wait())
	assert.Equal(t, []string{`["a,b","q\"\\",null,"NULL"]` + "\t{{1,2},{3,4}}\t" + `{"a": 1}` + "\t[1]"}, db.Query("SELECT to_json(tags), grid, body, list FROM more"))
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
