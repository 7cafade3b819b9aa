package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// upsertBatch writes the numbers from 1 to 90 in one batch, under three keys.
func upsertBatch(t *testing.T, db *harness.Database, table string) {
	require.Zero(t, harness.Run(t, fmt.Sprintf(`
input: { generate: { count: 90, batch_size: 90, interval: "", mapping: 'root.n = counter()' } }
output:
  sql_output:
    driver: mysql
    dsn: %q
    query: INSERT INTO %s (k, latest, total, began) VALUES (?, ?, ?, NOW(6)) ON DUPLICATE KEY UPDATE latest = VALUES(latest), total = total + VALUES(total)
    args_mapping: root = [ this.n %% 3, this.n, this.n ]`, db.DSN(), table)).Wait())
	require.Equal(t, []string{"0\t90\t1395", "1\t88\t1335", "2\t89\t1365"}, db.Query("SELECT k, latest, total FROM "+table+" ORDER BY k"))
}

func TestMySQLUpsertsShareAStatementUnlessThatWouldShow(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		const columns = " (k int PRIMARY KEY, latest int, total int, began datetime(6))"
		statements := func(table string) []int { return db.Numbers("SELECT count(DISTINCT began) FROM " + table) }

		db.Query("CREATE TABLE Plain" + columns)
		upsertBatch(t, db, "Plain")
		require.Equal(t, []int{1}, statements("Plain"))

		db.Query("CREATE TABLE watched" + columns + "; CREATE TRIGGER watch BEFORE INSERT ON watched FOR EACH ROW SET NEW.k = NEW.k")
		upsertBatch(t, db, "watched")
		require.Equal(t, []int{3}, statements("watched"))

		if db.Kind == harness.MariaDB {
			db.Query("CREATE TABLE versioned" + columns + " WITH SYSTEM VERSIONING")
			upsertBatch(t, db, "versioned")
			require.Equal(t, 90, db.Count("versioned FOR SYSTEM_TIME ALL"))
		}
	}, harness.MariaDB)
}
