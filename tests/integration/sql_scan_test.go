package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// scanOf is a config that reads the table named outbox once, and sends each row's payload on.
func scanOf(db *harness.Database, dsn, input, processors, output string) string {
	return fmt.Sprintf(`
input: { sql_input: { driver: %s, dsn: %q, table: outbox, delete: false, %s } }
pipeline: { processors: [ { mapping: root = this.payload }, %s ] }
output: { reject_errored: { %s } }
`, db.Driver(), dsn, input, processors, output)
}

// scannedNumbers keeps the order in which they were printed.
func scannedNumbers(p *harness.Process) (numbers []int) {
	for line := range strings.Lines(p.Stdout()) {
		if n, err := strconv.Atoi(strings.TrimSpace(line)); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// readOnlyDSN can only read the table named outbox.
func readOnlyDSN(db *harness.Database) string {
	switch db.Driver() {
	case harness.Postgres:
		db.Query(fmt.Sprintf("CREATE USER %[1]s; GRANT USAGE ON SCHEMA %[1]s TO %[1]s; GRANT SELECT ON outbox TO %[1]s", db.Schema))
	case harness.MySQL:
		db.Query(fmt.Sprintf("CREATE USER %[1]s; GRANT SELECT ON outbox TO %[1]s", db.Schema))
	default:
		return "file:" + db.Schema + "?mode=ro"
	}
	return db.DSNAs(db.Schema, db.Server.Addr())
}

func TestSQLScanReadsEveryRowInOrderAndNeedsOnlySelect(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 250)
		// The keys are text, in two cases, whose order is the database's own.
		db.Query("ALTER TABLE outbox ADD COLUMN code varchar(20); UPDATE outbox SET code = " +
			map[bool]string{true: "CONCAT(IF(id % 2 = 0, 'a', 'B'), id)", false: "(CASE WHEN id % 2 = 0 THEN 'a' ELSE 'B' END) || id"}[db.Driver() == harness.MySQL])
		dsn := readOnlyDSN(db)
		for key, output := range map[string]string{
			"id":   toStdout,
			"code": "broker: { outputs: [ " + toStdout + " ], batching: { count: 20, period: 10ms } }",
		} {
			p := harness.Run(t, scanOf(db, dsn, "batch_size: 40, key_column: "+key, "", output))
			require.Zero(t, p.Wait())
			assert.Equal(t, db.Numbers("SELECT payload FROM outbox ORDER BY "+key), scannedNumbers(p))
			assert.Contains(t, p.Logs(), "Finished reading table outbox: 250 messages")
			assert.NotRegexp(t, "level=(warn|error)", p.Logs())
		}
		assert.Equal(t, 250, db.Count("outbox"))
	})
}

func TestSQLScanLocksNothingAndFailsIfItIsStopped(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 30)
		web := harness.NewService(t, func(p harness.Post) int {
			if p.Has(12) {
				return http.StatusServiceUnavailable
			}
			return http.StatusOK
		})
		p := harness.Run(t, scanOf(db, db.DSN(), quickRedelivery(""), "", fmt.Sprintf("http_client: { url: %q, retries: 0 }", web.URL)))
		harness.Eventually(t, "a retry", func() bool { return web.Posts(12) > 1 })
		db.Query("UPDATE outbox SET payload = '0'; DROP TABLE outbox")
		assert.Equal(t, 1, p.Stop())
	})
}

func TestSQLScanCopiesABadRowAndThenFails(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 30)
		p := harness.Run(t, scanOf(db, db.DSN(), "batch_size: 10, "+quickRedelivery("dead_letter: dead"), rejectSeven, toStdout))
		assert.Equal(t, 1, p.Wait())
		assert.Contains(t, p.Logs(), "1 rows were not delivered, and have been copied to table dead")
		assert.Equal(t, without(harness.Numbers(30), 7), distinctNumbers(scannedNumbers(p)))
		assert.Equal(t, []string{`{"id":8,"payload":"7"}`}, db.Query("SELECT row_v1 FROM dead"))
		assert.Equal(t, 30, db.Count("outbox"))
	})
}

func TestSQLScanRefusesAKeyThatWouldSkipRows(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query("CREATE TABLE outbox (twice integer, absent integer, payload text); INSERT INTO outbox VALUES (1, 1, '0'), (1, NULL, '1'), (2, 2, '2')")
		const notUnique = "key_column has a null or a repeated value"
		keys := map[string]string{"twice": notUnique, "absent": notUnique}
		if db.Driver() == harness.MySQL {
			db.Query("ALTER TABLE outbox ADD COLUMN listed enum('z', 'y', 'x'); UPDATE outbox SET listed = payload + 1")
			keys["listed"] = "a key_column of type ENUM"
		}
		for key, complaint := range keys {
			p := harness.Run(t, scanOf(db, db.DSN(), "batch_size: 1, key_column: "+key, "", toStdout))
			assert.Equal(t, 1, p.Wait(), key)
			assert.Contains(t, p.Logs(), complaint, key)
		}
	})
}

func TestSQLScanGoesOnAfterALostConnection(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 60)
		proxy := db.Server.Proxy(t)
		var replies atomic.Int32
		proxy.Hook(func(c harness.Chunk) harness.Verdict {
			if c.Direction == harness.ToClient && strings.Contains(string(c.Data), "\x0233") && replies.Add(1) == 1 {
				return harness.CutBefore
			}
			return harness.Pass
		})
		p := harness.Run(t, scanOf(db, db.DSNVia(proxy.Addr()), "batch_size: 10", "", toStdout))
		require.Zero(t, p.Wait())
		assert.Positive(t, replies.Load())
		assert.Equal(t, harness.Numbers(60), scannedNumbers(p))
	}, harness.Postgres, harness.MariaDB)
}

func TestSQLScanFailsWithoutItsTableOrItsFile(t *testing.T) {
	t.Parallel()
	db, absent := harness.NewDatabase(t, harness.SQLite), filepath.Join(t.TempDir(), "absent.db")
	db.Query(numberTable)
	for dsn, complaint := range map[string]string{db.DSN(): "no such table", absent: "the file in the dsn does not exist"} {
		p := harness.Run(t, scanOf(db, dsn, "timeout: 2s", "", toStdout))
		assert.Equal(t, 1, p.Wait())
		assert.Contains(t, p.Logs(), complaint)
	}
	assert.NoFileExists(t, absent)
}
