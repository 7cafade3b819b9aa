package harness

import (
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// PgBouncer starts a pool of two connections to a PostgreSQL database, in transaction mode, for this test alone.
// It returns the same database, as seen through the pool.
func (db *Database) PgBouncer(t testing.TB) *Database {
	t.Helper()
	pooler := PrivateServer(t, "pgbouncer", "--upstream", strconv.Itoa(db.Server.Port()), "--schema", db.Schema)
	return &Database{Kind: Postgres, Server: pooler, Schema: db.Schema, t: t}
}

// Standby is a PostgreSQL for which every commit of its primary waits.
type Standby struct {
	*Database
	// Link carries the primary's log to the standby.
	Link *Proxy
}

// AddStandby copies the database's server, which must be private, and returns once the copy is synchronous.
func (db *Database) AddStandby(t testing.TB) Standby {
	t.Helper()
	require.True(t, db.Server.private, "other tests use this server: start one with harness.PrivateServer")
	db.Query("ALTER SYSTEM SET synchronous_standby_names = 'walreceiver'; SELECT pg_reload_conf()")
	link := db.Server.Proxy(t)
	_, port, err := net.SplitHostPort(link.Addr())
	require.NoError(t, err)
	server := PrivateServer(t, Postgres, "--upstream", port)
	Eventually(t, "the standby to catch up", func() bool { return db.Count("pg_stat_replication WHERE sync_state = 'sync'") == 1 })
	return Standby{Database: &Database{Kind: Postgres, Server: server, Schema: db.Schema, t: t}, Link: link}
}

// CutOff keeps the primary's log from the standby, until Rejoin.
func (s Standby) CutOff() {
	s.Link.Refuse()
	s.Link.Cut()
}

// Rejoin undoes CutOff.
func (s Standby) Rejoin() { s.Link.Accept() }

// Promote makes the standby a primary. Its commits then wait until it has a standby of its own.
func (s Standby) Promote() {
	s.t.Helper()
	require.Equal(s.t, []string{"t"}, s.Query("SELECT pg_promote()"))
}

// Redirect sends a proxy's new connections to another server, as a host name does after a failover.
func (p *Proxy) Redirect(to *Server) { p.locked(func() { p.target = to.Addr() }) }
