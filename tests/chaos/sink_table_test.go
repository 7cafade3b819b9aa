package chaos

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var tableKinds = []storeKind{
	{name: "postgres", start: tablesOn(harness.Postgres, alone), variants: variants, short: []variant{splitting, unjoined}, messages: 200_000},
	{name: "standby", start: tablesOn(harness.Postgres, withStandby), variants: []variant{joining}, messages: 30_000},
	{name: "cancels", start: tablesOn(harness.Postgres, underCancels), variants: []variant{joining}, messages: 40_000},
	{name: "pgbouncer", start: tablesOn(harness.Postgres, behindPgBouncer), variants: []variant{joining}, messages: 30_000},
	{name: "mysql", start: tablesOn(harness.MySQL, underCancels), variants: []variant{joining}, messages: 40_000},
}

// inboxRetention must exceed the time that a redelivery takes, or the inbox promises nothing.
const inboxRetention = 20 * time.Second

// A table has no key, so only the inbox can keep a repeat out of it.
type table struct {
	variant
	db        *harness.Database // After a failover, this is the new primary.
	via       *harness.Proxy
	ownFaults []sinkFault
	// cancelled counts the statements that the server has answered with a cancellation.
	cancelled atomic.Int64
}

// tablesOn takes a function that gives each table its proxy, its faults, and any other server that it has.
func tablesOn(kind string, arrange func(*testing.T, *table)) opener {
	return func(t *testing.T) func(*testing.T, variant) store {
		server := harness.PrivateServer(t, kind)
		return func(t *testing.T, v variant) store {
			tb := &table{variant: v, db: server.NewDatabase(t)}
			tb.db.Query("CREATE TABLE numbers (n integer)")
			arrange(t, tb)
			return tb
		}
	}
}

func alone(t *testing.T, tb *table) {
	tb.via = tb.db.Server.Proxy(t)
	tb.ownFaults = slices.Concat(sinkFaults, crashes(tb.db.Server, tb.via))
}

func behindPgBouncer(t *testing.T, tb *table) {
	pooler := tb.db.PgBouncer(t).Server
	tb.via = pooler.Proxy(t)
	poolerCrashes := crashes(pooler, tb.via)
	for i := range poolerCrashes {
		poolerCrashes[i].name, poolerCrashes[i].times = "pooler-sigkill", 3
	}
	tb.ownFaults = slices.Concat(onceEach(sinkFaults), crashes(tb.db.Server, tb.via), poolerCrashes, tb.cancels(t, 8))
}

// namedDSN goes through the proxy, and has each connection give the replica's name.
func namedDSN(db *harness.Database, via *harness.Proxy, replica int) string {
	if db.Kind == harness.MySQL {
		return db.DSNVia(via.Addr()) + "?connectionAttributes=program_name:" + replicaName(replica)
	}
	return db.DSNVia(via.Addr()) + "&application_name=" + replicaName(replica)
}

func (tb *table) output(replica int) string {
	inbox := ""
	if tb.forgets {
		inbox = fmt.Sprintf(", inbox: { retention: %v }", inboxRetention)
	}
	return fmt.Sprintf(`{ sql_output: { driver: %s, dsn: %q, table: numbers, columns: [ n ],
          args_mapping: 'root = [ this ]', timeout: %v, transactions: %s%s } }`,
		tb.db.Driver(), namedDSN(tb.db, tb.via, replica), storeTimeout, tb.transactions(), inbox)
}

func (tb *table) taps() taps          { return taps{sharedTap(tb.via, tb.watcher())} }
func (tb *table) faults() []sinkFault { return tb.ownFaults }

// wireMarks are the bytes by which a proxy knows each step of a commit.
type wireMarks struct{ claiming, committing, committed, cancelled string }

var tableMarks = map[string]wireMarks{
	// The claim travels with the BEGIN, and the server's reply names the command.
	harness.Postgres: {claiming: "BEGIN\x00", committing: "COMMIT\x00", committed: "COMMIT\x00", cancelled: "C57014\x00"},
	// The claim has just been made when the rows are prepared, and the reply is a bare OK.
	harness.MySQL: {claiming: "INSERT INTO `numbers`", committing: "COMMIT", committed: "\x07\x00\x00\x01\x00", cancelled: "#70100"},
}

func (tb *table) watcher() watcher {
	marks, awaited := tableMarks[tb.db.Kind], map[int]bool{}
	return func(c harness.Chunk) []moment {
		switch toStore := c.Direction == harness.ToBroker; {
		case toStore && holds(c, marks.claiming):
			return []moment{claiming}
		case toStore:
			if awaited[c.Conn] = holds(c, marks.committing); awaited[c.Conn] {
				return []moment{committing}
			}
		case holds(c, marks.cancelled):
			tb.cancelled.Add(1)
		case awaited[c.Conn] && holds(c, marks.committed):
			return []moment{committed}
		}
		return nil
	}
}

// memory allows for the purge, which lags the retention by up to three quarters of it.
func (tb *table) memory() memory {
	return memory{span: 2*inboxRetention + pastTimeout, times: 1}
}

func (tb *table) numbers() []int { return tb.db.Numbers("SELECT n FROM numbers ORDER BY n") }
func (tb *table) claims() int    { return tb.db.Count("jms_inbox") }
