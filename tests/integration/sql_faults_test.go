package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// sqlCanary is in every value and password that must stay out of the logs.
const sqlCanary = "canary"

const debugLogs = "\nlogger: { level: trace }\n"

// fussyTables refuse a row in every way that each database has, and most of those ways quote the value.
var fussyTables = map[string]string{
	harness.Postgres: `CREATE TABLE fussy (n integer NOT NULL, name varchar(20) UNIQUE DEFERRABLE INITIALLY DEFERRED CHECK (name <> 'canary-check'));
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.name = 'canary-trigger' THEN RAISE 'no %', NEW.name USING ERRCODE = '42501', COLUMN = NEW.name; END IF; RETURN NEW; END $$;
		CREATE TRIGGER refuse BEFORE INSERT ON fussy FOR EACH ROW EXECUTE FUNCTION refuse()`,
	harness.MySQL: `CREATE TABLE fussy (n integer NOT NULL, name varchar(20) UNIQUE CHECK (name <> 'canary-check'));
DELIMITER //
		CREATE TRIGGER refuse BEFORE INSERT ON fussy FOR EACH ROW
			IF NEW.name = 'canary-trigger' THEN SIGNAL SQLSTATE '42000' SET MESSAGE_TEXT = 'no column ''canary'''; END IF //
DELIMITER ;
		SELECT 1`,
	harness.SQLite: `CREATE TABLE fussy (n integer NOT NULL, name text UNIQUE CHECK (name <> 'canary-check' AND length(name) <= 20)) STRICT;
		CREATE TRIGGER refuse BEFORE INSERT ON fussy WHEN NEW.name = 'canary-trigger' BEGIN SELECT RAISE(ABORT, 'UNIQUE constraint failed: canary'); END`,
}

func TestSQLPoisonMovesAloneAndUnquoted(t *testing.T) {
	plainAndJoined(t, func(t *testing.T, db *harness.Database, transactions string) {
		tg := artemisOverAMQP(t)
		queue, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		db.Query(fussyTables[db.Driver()] + "; INSERT INTO fussy VALUES (-1, 'canary-taken')")
		poison := []string{
			`["canary-number", "a"]`, `[null, "canary-null"]`, `[1, "canary-taken"]`, `[1, "canary-check"]`, `[1, "canary-trigger"]`,
			`[1, "canary-that-is-far-too-long"]`, `[99999999999999999999, "canary-range"]`,
			`["canary-count"]`, `{"canary": "no array"}`, `canary that is no JSON`,
		}
		var messages []harness.Message
		for i := range 50 {
			if messages = append(messages, harness.Text(fmt.Sprintf(`[%d, "canary-%[1]d"]`, i))); i%5 == 2 {
				messages = append(messages, harness.Text(poison[i/5]))
			}
		}
		tg.Java(t).Send(queue, messages...)
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, input: drainMode + ", " + fmt.Sprintf(quickDeadLetters, dead),
			target: "table: fussy, columns: [ n, name ], args_mapping: 'root = this'", output: transactions}.String()+debugLogs)

		require.Zero(t, p.Wait())
		assert.Equal(t, harness.Numbers(50), db.Numbers("SELECT n FROM fussy WHERE n >= 0 ORDER BY n"))
		letters := tg.Java(t).Receive(dead, len(poison))
		assert.ElementsMatch(t, poison, harness.Texts(letters))
		for _, letter := range letters {
			assert.NotContains(t, fmt.Sprint(letter.Properties), sqlCanary)
		}
		assert.NotContains(t, p.Logs(), sqlCanary)
		assert.Regexp(t, `cannot write to table fussy: .*(column name|constraint fussy_name|key '(fussy.)?name'|failed: fussy.name)`, p.Logs())
	})
}

// unlistedErrors fail for the value "canary" alone, with a code that does not say whose fault that is.
var unlistedErrors = map[string]string{
	harness.Postgres: `INSERT INTO numbers SELECT CASE WHEN $1::text = 'canary' THEN date_part('timezone', localtimestamp) ELSE $1::integer END`,
	harness.MariaDB:  `INSERT INTO numbers VALUES (JSON_EXTRACT(?, '$'))`,
	harness.MySQL:    `INSERT INTO numbers SELECT v FROM (SELECT CAST(? AS CHAR) v) t WHERE REGEXP_LIKE(v, IF(v = 'canary', '(', '.'))`,
}

func TestSQLRowWithAnUnlistedErrorHoldsUpNoOther(t *testing.T) {
	plainAndJoined(t, func(t *testing.T, db *harness.Database, transactions string) {
		tg := artemisOverAMQP(t)
		queue, dead := backlog(t, tg, 25), tidyQueue(t, tg.Broker)
		tg.Java(t).Send(queue, harness.Text(sqlCanary))
		tg.Java(t).SendSeries(queue, harness.Series{From: 25, Count: 25})
		db.Query(numberTable)
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, input: fmt.Sprintf(quickDeadLetters, dead),
			target: fmt.Sprintf("query: %q, args_mapping: 'root = [ content().string() ]'", unlistedErrors[db.Kind]), output: transactions}.String())

		tg.WaitDepth(t, queue, 1)
		assert.Equal(t, harness.Numbers(50), db.Numbers(allNumbers))
		assert.Zero(t, tg.Queue(t, dead).Depth, "the error may be an outage, so the message has its time of grace")
		p.WaitLog("the database failed (")
		assert.NotContains(t, p.Logs(), sqlCanary)
	}, harness.Postgres, harness.MariaDB)
}

func TestSQLOutageDeadLettersNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{harness.Postgres, harness.MariaDB} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			tg, db := artemisOverAMQP(t), harness.PrivateServer(t, kind).NewDatabase(t)
			dead := tidyQueue(t, tg.Broker)
			queues, pipelines := map[string]string{}, map[string]*harness.Process{}
			for _, mode := range []string{"auto", "join"} {
				queues[mode] = backlog(t, tg, 50)
				db.Query("CREATE TABLE by_" + mode + " (n integer)")
				pipelines[mode] = harness.Run(t, intoSQL{url: tg.URL(), queue: queues[mode], db: db, input: fmt.Sprintf(quickDeadLetters, dead),
					target: "table: by_" + mode + ", columns: [ n ], args_mapping: 'root = [ this ]'", output: "transactions: " + mode}.String())
			}
			for _, queue := range queues {
				tg.WaitDepth(t, queue, 0)
			}

			db.Server.Kill(t)
			for mode, queue := range queues {
				harness.Eventually(t, "the outage to be logged", func() bool {
					// A backend can outlive its PostgreSQL for a moment, and write a few more.
					tg.Java(t).SendSeries(queue, harness.Series{From: 50, Count: 1})
					return strings.Contains(pipelines[mode].Logs(), "connection refused")
				})
				tg.Java(t).SendSeries(queue, harness.Series{From: 51, Count: 49})
			}
			db.Server.Restart(t)

			for mode, queue := range queues {
				tg.WaitDepth(t, queue, 0)
				assert.Equal(t, harness.Numbers(100), db.Numbers("SELECT DISTINCT n FROM by_"+mode+" ORDER BY n"))
			}
			assert.Zero(t, tg.Queue(t, dead).Depth)
		})
	}
}

// A table that goes missing is no message's fault, whether at the start or later.
func TestSQLWaitsForAMissingTable(t *testing.T) {
	plainAndJoined(t, func(t *testing.T, db *harness.Database, transactions string) {
		tg := artemisOverAMQP(t)
		queue, dead := backlog(t, tg, 10), tidyQueue(t, tg.Broker)
		p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, input: fmt.Sprintf(quickDeadLetters, dead), output: transactions}.String())
		p.WaitLog("Waiting for the database: cannot write to table numbers")
		db.Query(numberTable)
		tg.WaitDepth(t, queue, 0)
		assert.Equal(t, 1, strings.Count(p.Logs(), "level=error"))
		assert.Regexp(t, `numbers.* (does not|doesn't) exist|no such table: numbers`, p.Logs())

		db.Query("ALTER TABLE numbers RENAME TO away")
		tg.Java(t).SendSeries(queue, harness.Series{From: 10, Count: 10})
		p.WaitLogCount("cannot write to table numbers", 2)
		db.Query("ALTER TABLE away RENAME TO numbers")
		tg.WaitDepth(t, queue, 0)
		assert.Equal(t, harness.Numbers(20), db.Numbers(allNumbers))
		assert.Zero(t, tg.Queue(t, dead).Depth)
	})
}
