package harness

import (
	"crypto/rand"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The databases that tests can use. All but the last are names of a [Server].
const (
	Postgres = "postgres"
	MariaDB  = "mariadb"
	MySQL    = "mysql"
	SQLite   = "sqlite"
)

// Database is an empty schema or file of a test's own, which the database's own client reads and writes.
type Database struct {
	Kind string
	// Server is nil for SQLite.
	Server *Server
	// Schema is the path of the file for SQLite.
	Schema string
	t      testing.TB
}

// NewDatabase makes a schema on the shared server of that kind, or names a new SQLite file.
func NewDatabase(t testing.TB, kind string) *Database {
	t.Helper()
	if kind != SQLite {
		return SharedServer(t, kind).NewDatabase(t)
	}
	if _, err := exec.LookPath("sqlite3"); err != nil {
		missing(t, "sqlite3 is missing: install SQLite's command-line client")
	}
	return &Database{Kind: kind, Schema: filepath.Join(t.TempDir(), "test.db"), t: t}
}

// NewDatabase makes a schema on a database server.
func (s *Server) NewDatabase(t testing.TB) *Database {
	t.Helper()
	db, schema := &Database{Kind: s.Name, Server: s, Schema: "test", t: t}, "test_"+strings.ToLower(rand.Text()[:10])
	db.Query("CREATE SCHEMA " + schema)
	db.Schema = schema
	return db
}

// EachDatabase runs a parallel subtest on a new database of each kind. With no kinds, they are PostgreSQL, MariaDB
// and SQLite. If the tests are [Heavy], MySQL runs wherever MariaDB does.
func EachDatabase(t *testing.T, test func(*testing.T, *Database), kinds ...string) {
	t.Helper()
	if len(kinds) == 0 {
		kinds = []string{Postgres, MariaDB, SQLite}
	}
	if Heavy && slices.Contains(kinds, MariaDB) && !slices.Contains(kinds, MySQL) {
		kinds = append(slices.Clone(kinds), MySQL)
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, NewDatabase(t, kind))
		})
	}
}

// Driver is the value of a component's driver field. It is also the name of the kind whose dialect the database speaks.
func (db *Database) Driver() string {
	if db.Kind == MariaDB {
		return MySQL
	}
	return db.Kind
}

// DSN is the value of a component's dsn field.
func (db *Database) DSN() string {
	if db.Kind == SQLite {
		return db.Schema
	}
	return db.DSNVia(db.Server.Addr())
}

// DSNVia is the DSN through a proxy.
func (db *Database) DSNVia(addr string) string {
	if db.Kind == Postgres {
		return db.DSNAs("postgres", addr)
	}
	return db.DSNAs("root", addr)
}

// DSNAs is the DSN for a login, which is a user, or a user and a password with a colon between.
func (db *Database) DSNAs(login, addr string) string {
	if db.Kind == Postgres {
		return "postgres://" + login + "@" + addr + "/postgres?sslmode=disable&search_path=" + db.Schema
	}
	return login + "@tcp(" + addr + ")/" + db.Schema
}

// Query runs statements, and returns a line for each row, with tabs between the values and NULL for a null.
func (db *Database) Query(statements string) []string {
	db.t.Helper()
	client := exec.Command("sqlite3", "-batch", "-bail", "-init", "/dev/null", "-cmd", ".timeout 60000", "-separator", "\t", "-nullvalue", "NULL", db.Schema)
	if db.Kind != SQLite {
		client = exec.Command(filepath.Join(Root(), "tests", "brokers", "run"), db.Kind, "--port", strconv.Itoa(db.Server.Port()), "--client", db.Schema)
	}
	var complaints strings.Builder
	client.Stdin, client.Stderr = strings.NewReader(statements+";\n"), &complaints
	output, err := client.Output()
	require.NoError(db.t, err, "%s\n%s", tail(statements), &complaints)
	lines := strings.Split(string(output), "\n")
	return lines[:len(lines)-1]
}

// Numbers runs a query that selects one whole number in each row.
func (db *Database) Numbers(query string) []int {
	db.t.Helper()
	numbers := []int{}
	for _, line := range db.Query(query) {
		n, err := strconv.Atoi(line)
		require.NoError(db.t, err)
		numbers = append(numbers, n)
	}
	return numbers
}

// Count counts the rows of a table, whose name a WHERE clause may follow.
func (db *Database) Count(table string) int {
	db.t.Helper()
	return db.Numbers("SELECT count(*) FROM " + table)[0]
}
