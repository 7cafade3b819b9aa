package integration

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestMySQLUpsertsShareAStatementUnlessThatWouldShow(t *testing.T) {
	t.Parallel()
	kinds := []string{harness.MariaDB}
	if harness.Heavy {
		kinds = append(kinds, harness.MySQL)
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			checkFolding(t, harness.PrivateServer(t, kind).NewDatabase(t)) // The server's counter must count only our statements.
		})
	}
}

func checkFolding(t *testing.T, db *harness.Database) {
	inserts := func() int {
		n, err := strconv.Atoi(strings.Fields(db.Query("SHOW GLOBAL STATUS LIKE 'Com_insert'")[0])[1])
		require.NoError(t, err)
		return n
	}
	// write has one batch of the numbers from 1 to 90, under three keys. It counts the statements that this takes.
	write := func(user, query string) int {
		before := inserts()
		require.Zero(t, harness.Run(t, fmt.Sprintf(`
input: { generate: { count: 90, batch_size: 90, interval: "", mapping: 'root.n = counter()' } }
output: { sql_output: { driver: mysql, dsn: %q, query: %q, args_mapping: 'root = [ this.n %% 3, this.n ]' } }`, db.DSNAs(user, db.Server.Addr()), query)).Wait())
		return inserts() - before
	}
	const upsert = " (k, n) VALUES (?, ?) ON DUPLICATE KEY UPDATE n = n + VALUES(n)"
	const timed = " (k int, at datetime(6) %s, n int, PRIMARY KEY (k, at))"
	db.Query("CREATE USER app; GRANT SELECT, INSERT, UPDATE ON " + db.Schema + ".* TO app")
	db.Query("CREATE USER owner; GRANT ALL ON " + db.Schema + ".* TO owner")

	db.Query("CREATE TABLE Plain (k int PRIMARY KEY, n int, note varchar(9) DEFAULT 'none')")
	for _, user := range []string{"root", "owner"} {
		db.Query("DELETE FROM Plain")
		require.Equal(t, 1, write(user, "INSERT INTO Plain"+upsert), user)
		require.Equal(t, []string{"0\t1395", "1\t1335", "2\t1365"}, db.Query("SELECT k, n FROM Plain ORDER BY k"))
	}

	// In each of these the clock is all that tells the rows apart.
	db.Query("CREATE TABLE in_query" + fmt.Sprintf(timed, ""))
	write("root", "INSERT INTO in_query VALUES (?, NOW(6), ?) ON DUPLICATE KEY UPDATE n = VALUES(n)")
	require.Equal(t, 90, db.Count("in_query"))

	db.Query("CREATE TABLE by_default" + fmt.Sprintf(timed, "DEFAULT CURRENT_TIMESTAMP(6)"))
	write("root", "INSERT IGNORE INTO by_default (k, n) VALUES (?, ?)")
	require.Equal(t, 90, db.Count("by_default"))

	for _, user := range []string{"root", "app"} {
		db.Query(fmt.Sprintf("CREATE TABLE by_%[1]s%[2]s; CREATE TRIGGER for_%[1]s BEFORE INSERT ON by_%[1]s FOR EACH ROW SET NEW.at = NOW(6)",
			user, fmt.Sprintf(timed, "DEFAULT '2000-01-01'")))
		write(user, "INSERT INTO by_"+user+upsert)
		require.Equal(t, 90, db.Count("by_"+user), user)
	}

	if db.Kind == harness.MariaDB {
		db.Query("CREATE TABLE versioned (k int PRIMARY KEY, n int) WITH SYSTEM VERSIONING")
		write("root", "INSERT INTO versioned"+upsert)
		require.Equal(t, 90, db.Count("versioned FOR SYSTEM_TIME ALL"))
	}
}
