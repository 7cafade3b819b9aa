package integration

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// exactTable has a column for each case that suits a database. Message n fills column cN, and leaves the others null.
type exactTable struct {
	db    *harness.Database
	cases []exactCase
	// operands has what stands for each column in an INSERT.
	operands []string
}

func newExactTable(db *harness.Database, withExpressions bool) exactTable {
	pick := func(choices string) string {
		parts := strings.Split(choices, "|")
		i := slices.Index([]string{harness.Postgres, harness.MariaDB, harness.SQLite, harness.MySQL}, db.Kind)
		if i >= len(parts) {
			i = min(1, len(parts)-1)
		}
		return parts[i]
	}
	table, definitions := exactTable{db: db}, "n integer NOT NULL UNIQUE"
	for _, c := range exactCases {
		c.column, c.stored, c.read = pick(c.column), pick(c.stored), pick(c.read)
		kind, operand, isExpression := strings.Cut(c.column, " = ")
		if kind == "-" || c.stored == "-" || isExpression && !withExpressions {
			continue
		}
		if !isExpression {
			operand = "?"
		}
		definitions += fmt.Sprintf(", c%d %s", len(table.cases), kind)
		table.cases, table.operands = append(table.cases, c), append(table.operands, operand)
	}
	setup := map[string]string{harness.Postgres: "CREATE DOMAIN blob AS bytea; CREATE DOMAIN cents AS numeric(12, 2); "}[db.Kind]
	db.Query(setup + "CREATE TABLE exact (" + definitions + ")")
	return table
}

func (e exactTable) bodies() (bodies []string) {
	for n, c := range e.cases {
		if !json.Valid([]byte(c.value)) {
			c.value = "null"
		}
		bodies = append(bodies, fmt.Sprintf(`{"n":%d,"value":%s}`, n, c.value))
	}
	return bodies
}

func (e exactTable) mapping() string {
	var computed string
	for n, c := range e.cases {
		if !json.Valid([]byte(c.value)) {
			computed += fmt.Sprintf("this.n == %d => %s\n", n, c.value)
		}
	}
	return fmt.Sprintf("args_mapping: %q", fmt.Sprintf("let value = match {\n%s_ => this.value\n}\n"+
		"root = [ this.n ].concat(range(0, %d).map_each(i -> if i == this.n { $value } else { null }))", computed, len(e.cases)))
}

// audit is given the reason of each message that has failed.
func (e exactTable) audit(t *testing.T, reasons map[int]string) {
	script := map[string]string{harness.MySQL: "SET time_zone = '+00:00';"}[e.db.Driver()]
	for n, c := range e.cases {
		shown := "c%d"
		if regexp.MustCompile(`^(bytea|blob|binary|bit)`).MatchString(c.column) {
			shown = map[string]string{harness.Postgres: "upper(encode(c%d, 'hex'))", harness.MySQL: "hex(CAST(c%d AS BINARY))", harness.SQLite: "hex(c%d)"}[e.db.Driver()]
		}
		script += fmt.Sprintf("SELECT n, "+shown+" FROM exact WHERE n = %[1]d;\n", n)
	}
	stored := map[string]string{}
	for _, line := range e.db.Query(strings.TrimSuffix(script, ";\n")) {
		n, value, _ := strings.Cut(line, "\t")
		stored[n] = value
	}
	for n, c := range e.cases {
		got, written := stored[strconv.Itoa(n)]
		if !written {
			got = inexact
			assert.Regexp(t, fmt.Sprintf(`\bc%d\b|parameter %d\b|where the query needs`, n, n+2), reasons[n], "%s into %s", c.value, c.column)
			assert.NotContains(t, reasons[n], sqlCanary)
			if e.operands[n] == "?" && !strings.Contains(reasons[n], "_mapping") {
				assert.NotContains(t, reasons[n], "parameter", "%s into %s", c.value, c.column)
			}
		}
		assert.Equal(t, c.stored, got, "%s into %s: %s", c.value, c.column, reasons[n])
	}
}

func (e exactTable) auditRead(t *testing.T, output string) {
	rows := map[string]map[string]json.RawMessage{}
	for line := range strings.Lines(output) {
		var row map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		rows[string(row["n"])] = row
	}
	for n, c := range e.cases {
		if c.read != "" && c.stored != inexact {
			assert.Equal(t, c.read, string(rows[strconv.Itoa(n)][fmt.Sprint("c", n)]), "%s from %s", c.value, c.column)
		}
	}
}

// writeEach writes each message by itself, and audits the table.
func (e exactTable) writeEach(t *testing.T, target string) {
	p := harness.Run(t, fmt.Sprintf(`
input: { file: { paths: [ %q ] } }
output:
  fallback:
    - { %s }
    - { stdout: {}, processors: [ mapping: 'root = this.n.string() + " " + @fallback_error' ] }`,
		harness.WriteFile(t, "bodies", strings.Join(e.bodies(), "\n")), intoSQL{db: e.db, target: target}.component()))
	require.Zero(t, p.Wait())
	reasons := map[int]string{}
	for line := range strings.Lines(p.Printed()) {
		number, reason, _ := strings.Cut(line, " ")
		if n, err := strconv.Atoi(number); err == nil {
			reasons[n] = reason
		}
	}
	e.audit(t, reasons)
}

// auditLookups compares what a look-up gives of each column with what sql_input has read. On MySQL the floats take another way.
func (e exactTable) auditLookups(t *testing.T, read string) {
	columns := map[bool]string{false: "n", true: "n"}
	for n, c := range e.cases {
		columns[strings.HasPrefix(c.column, "float") || strings.HasPrefix(c.column, "double(")] += fmt.Sprint(", c", n)
	}
	lookup := func(floats bool) string {
		return fmt.Sprintf("{ sql_lookup: { driver: %s, dsn: %q, query: %q, args_mapping: 'root = [ this.n ]', result_map: 'root = root.assign(this.0)' } }",
			e.db.Driver(), e.db.DSN(), inDialect(e.db, "SELECT "+columns[floats]+" FROM exact WHERE n = ?"))
	}
	p := harness.Run(t, readingOf(e.db, e.db.DSN(), false)+"\npipeline: { threads: 1, processors: [ { mapping: root.n = this.n }, "+lookup(false)+", "+lookup(true)+" ] }")
	require.Zero(t, p.Wait())
	assert.Equal(t, strings.Split(read, ","), strings.Split(p.Printed(), ","))
}

func readingOf(db *harness.Database, dsn string, deletes bool) string {
	return fmt.Sprintf("input: { sql_input: { driver: %s, dsn: %q, table: exact, key_column: n, delete: %t } }\noutput: { stdout: {} }", db.Driver(), dsn, deletes)
}

func TestSQLValuesAreExactOrFailInATable(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		table, columns := newExactTable(db, false), "n"
		for n := range table.cases {
			columns += fmt.Sprint(", c", n)
		}
		table.writeEach(t, "table: exact, columns: [ "+columns+" ], "+table.mapping())

		scan := harness.Run(t, readingOf(db, db.DSN(), false))
		require.Zero(t, scan.Wait())
		table.auditRead(t, scan.Stdout())
		table.auditLookups(t, scan.Printed())
	})
}

// Each message runs the query often enough to make a bundle, in which the values travel in another form.
func TestSQLValuesAreExactOrFailInAMySQLBundle(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		table := newExactTable(db, true)
		rows := strings.NewReplacer("args_mapping", "rows_mapping", "root = [", "let row = [").Replace(strings.TrimSuffix(table.mapping(), `"`)) + `\nroot = [ $row, $row ]"`
		table.writeEach(t, fmt.Sprintf("queries: [ { query: %q, %s } ]", "REPLACE INTO exact VALUES (?, "+strings.Join(table.operands, ", ")+")", rows))
	}, harness.MariaDB)
}

func TestSQLValuesAreExactOrFailInAJoinedQuery(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		table, tg := newExactTable(db, true), artemisOverAMQP(t)
		query := inDialect(db, "INSERT INTO exact VALUES (?, "+strings.Join(table.operands, ", ")+")")
		queue, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		var messages []harness.Message
		for _, body := range table.bodies() {
			messages = append(messages, harness.Text(body))
		}
		tg.Java(t).Send(queue, messages...)
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, output: joinedSQL, target: fmt.Sprintf("query: %q, %s", query, table.mapping()),
			input: drainMode + ", redelivery: { dead_letter: " + dead + ", permanent_errors: [ cannot write ] }"}.String())
		require.Zero(t, p.Wait())
		reasons, kept := map[int]string{}, db.Count("exact")
		for _, letter := range tg.Java(t).Receive(dead, len(messages)-kept) {
			var body struct{ N int }
			require.NoError(t, json.Unmarshal([]byte(harness.Texts([]harness.Message{letter})[0]), &body))
			reasons[body.N] = fmt.Sprint(letter.Properties)
		}
		table.audit(t, reasons)

		outbox := harness.Run(t, readingOf(db, db.DSN(), true))
		harness.Eventually(t, "every row", func() bool { return strings.Count(outbox.Stdout(), "\n") >= kept })
		table.auditRead(t, outbox.Stdout())
	})
}

// The server's own zone is the machine's, so each dsn names the session's.
func TestSQLTimesKeepTheirMeaningWhateverTheZonesOfAMySQLDSN(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query("CREATE TABLE exact (n integer PRIMARY KEY, day date, wall datetime, instant timestamp NULL, words text)")
		for options, wall := range map[string]string{
			"?loc=Europe%2FBerlin&time_zone=%27%2B00:00%27&parseTime=true": "11:00:00",
			"?time_zone=%27-05:00%27&charset=latin1":                       "10:00:00",
		} {
			pool := openAt(t, db, db.DSN()+options)
			_, err := pool.Connect(t.Context())
			require.NoError(t, err)
			const moment = "2026-03-05T10:00:00Z"
			require.NoError(t, pool.NewOutput(database.Target{Query: "REPLACE INTO exact VALUES (1, ?, ?, ?, ?)"}).
				Write(t.Context(), changeOf(database.Row{"2026-03-05", moment, moment, "é😀"})))
			assert.Equal(t, []string{"2026-03-05\t2026-03-05 " + wall + "\t2026-03-05 10:00:00\té😀"},
				db.Query("SET time_zone = '+00:00'; SELECT day, wall, instant, words FROM exact"), options)

			records, err := pool.NewOutbox(database.Source{Table: "exact", Key: "n"}).Read(t.Context(), pool.Pool, pool.Peek, database.Selection{Limit: 1})
			require.NoError(t, err)
			read, err := json.Marshal(records[0].Columns)
			require.NoError(t, err)
			assert.JSONEq(t, fmt.Sprintf(`{"n":1,"day":"2026-03-05","wall":%q,"instant":%[1]q,"words":"é😀"}`, moment), string(read), options)
		}
	}, harness.MariaDB)
}

// A stock server knows no zone by name, so the test gives it one with Berlin's rules for this year.
func TestSQLShiftsNoTimestampInAMySQLSessionWithSummerTime(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		berlin, err := time.LoadLocation("Europe/Berlin")
		require.NoError(t, err)
		spring, autumn := time.Date(time.Now().Year(), time.July, 1, 0, 0, 0, 0, berlin).ZoneBounds()
		db.Query(fmt.Sprintf(`CREATE TABLE exact (instant timestamp NULL);
			INSERT INTO mysql.time_zone (Use_leap_seconds) VALUES ('N'); SET @id = LAST_INSERT_ID();
			INSERT INTO mysql.time_zone_name VALUES ('%s', @id);
			INSERT INTO mysql.time_zone_transition_type VALUES (@id, 0, 3600, 0, 'CET'), (@id, 1, 7200, 1, 'CEST');
			INSERT INTO mysql.time_zone_transition VALUES (@id, %d, 1), (@id, %d, 0)`, db.Schema, spring.Unix(), autumn.Unix()))
		dsn := db.DSN() + "?time_zone=%27" + db.Schema + "%27&loc="

		_, err = openAt(t, db, dsn+"America%2FNew_York").Connect(t.Context())
		require.ErrorContains(t, err, "the server's time zone has summer time and is not the dsn's loc")

		pool := openAt(t, db, dsn+"Europe%2FBerlin")
		_, err = pool.Connect(t.Context())
		require.NoError(t, err)
		writer := pool.NewOutput(database.Target{Table: "exact", Columns: []string{"instant"}})
		for _, twice := range []time.Duration{-time.Hour, 0, time.Hour - time.Second} {
			require.ErrorContains(t, writer.Write(t.Context(), changeOf(database.Row{autumn.Add(twice)})), "column instant cannot take its value exactly")
		}
		var want []int
		for _, once := range []time.Time{spring.Add(-time.Second), spring, autumn.Add(-time.Hour - time.Second), autumn.Add(time.Hour)} {
			require.NoError(t, writer.Write(t.Context(), changeOf(database.Row{once})))
			want = append(want, int(once.Unix()))
		}
		assert.Equal(t, want, db.Numbers("SELECT unix_timestamp(instant) FROM exact ORDER BY 1"))
	}, harness.MariaDB)
}

func TestSQLChecksValuesWithOnlyTheRightToInsertAndFollowsAnAlteredColumn(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		user, alter := db.Schema, "MODIFY price"
		db.Query("CREATE TABLE prices (secret text, price decimal(12, 2)); CREATE USER " + user + "; GRANT INSERT (price) ON prices TO " + user)
		if db.Kind == harness.Postgres {
			db.Query("GRANT USAGE ON SCHEMA " + db.Schema + " TO " + user)
			alter = "ALTER price TYPE"
		}
		writer := openAt(t, db, db.DSNAs(user, db.Server.Addr())).NewOutput(database.Target{Table: "prices", Columns: []string{"price"}})
		rows := []database.Row{{int64(1)}, {database.Decimal("1.005")}}
		err := writer.Write(t.Context(), changeOf(rows...))
		assert.True(t, sqlerr.Refused(err))
		require.ErrorContains(t, err, "column price cannot take its value exactly: the number has more than 2 decimal places")

		db.Query("ALTER TABLE prices " + alter + " decimal(12, 3)")
		require.NoError(t, writer.Write(t.Context(), changeOf(rows...)))
		assert.Equal(t, []string{"1.000", "1.005"}, db.Query("SELECT price FROM prices ORDER BY price"))
	}, harness.Postgres, harness.MariaDB)
}

func TestSQLNamesAnOddColumnThatMySQLRefusesAValueFor(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query("CREATE TABLE exact (`Größe in cm` tinyint)")
		writer := openAt(t, db, db.DSN()).NewOutput(database.Target{Table: "exact", Columns: []string{"Größe in cm"}})
		for _, value := range []database.Value{int64(300), "column '" + sqlCanary} {
			err := writer.Write(t.Context(), changeOf(database.Row{value}))
			require.ErrorContains(t, err, "Größe in cm")
			assert.NotContains(t, err.Error(), sqlCanary)
		}
	}, harness.MariaDB)
}

func TestSQLiteGivesEachStatementOfAQueryItsOwnValues(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.SQLite)
	db.Query("CREATE TABLE a (x, y); CREATE TABLE b (x, y)")
	write := func(query string, row ...database.Value) error {
		return openAt(t, db, db.DSN()).NewOutput(database.Target{Query: query}).Write(t.Context(), changeOf(row))
	}
	const both = "INSERT INTO a VALUES (?, ?); /* ? */ INSERT INTO b VALUES (?, '?;' || ?);"
	require.NoError(t, write(both, "1", "2", "3", "4"))
	require.NoError(t, write("INSERT INTO a VALUES (?1, ?2); INSERT INTO b VALUES (?2, ?1)", "5", "6"))
	assert.ErrorIs(t, write(both, "7", "8"), sqlerr.ErrValueCount)
	assert.ErrorIs(t, write("INSERT INTO a VALUES (?, ?)", "7", "8", "9"), sqlerr.ErrValueCount)
	db.Query("CREATE TABLE c (code text, n integer, f real)")
	require.NoError(t, write("INSERT INTO c VALUES (?1, ?1, ?1)", "007"))
	assert.Equal(t, []string{"007\t7\t7.0"}, db.Query("SELECT * FROM c"))
	assert.Equal(t, []string{"1\t2", "5\t6", "3\t?;4", "6\t5"}, db.Query("SELECT * FROM a; SELECT * FROM b"))
}

func TestSQLInputSendsNoRowWhoseTextIsNotUTF8(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.SQLite)
	db.Query("CREATE TABLE exact (n text PRIMARY KEY, name text); INSERT INTO exact VALUES ('a', CAST(x'4dfc' AS text)), ('b', 'good')")
	p := harness.Run(t, readingOf(db, db.DSN(), true))
	harness.Eventually(t, "the good row to go, and the reason", func() bool {
		return db.Count("exact") < 2 && strings.Contains(p.Logs(), "column name has text that is not UTF-8")
	})
	assert.Equal(t, []string{"a"}, db.Query("SELECT n FROM exact"))
	assert.NotContains(t, p.Stdout(), `"n":"a"`)
}
