package chaos

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var tableKinds = []storeKind{
	{name: "postgres", start: startPostgres, variants: variants, short: []variant{splitting, unjoined}, messages: 200_000},
}

// inboxRetention must exceed the time that a redelivery takes, or the inbox promises nothing.
const inboxRetention = 20 * time.Second

// A table has no key, so only the inbox can keep a repeat out of it.
type table struct {
	variant
	db  *harness.Database
	via *harness.Proxy
}

func startPostgres(t *testing.T) func(*testing.T, variant) store {
	server := harness.PrivateServer(t, harness.Postgres)
	return func(t *testing.T, v variant) store {
		db := server.NewDatabase(t)
		db.Query("CREATE TABLE numbers (n integer)")
		return table{v, db, server.Proxy(t)}
	}
}

func (tb table) output(replica string) string {
	inbox := ""
	if tb.forgets {
		inbox = fmt.Sprintf(", inbox: { retention: %v }", inboxRetention)
	}
	return fmt.Sprintf(`{ sql_output: { driver: postgres, dsn: "%s&application_name=%s", table: numbers, columns: [ n ],
          args_mapping: 'root = [ this ]', timeout: %v, transactions: %s%s } }`,
		tb.db.DSNVia(tb.via.Addr()), replica, storeTimeout, tb.transactions(), inbox)
}

func (tb table) proxies() []*harness.Proxy { return []*harness.Proxy{tb.via} }

func (tb table) faults() []sinkFault { return slices.Concat(sinkFaults, crashes(tb.db.Server, tb.via)) }

func (tb table) watcher() func(harness.Chunk) []moment { return tb.moments }

// moments relies on the claim travelling with the BEGIN, and on the server's reply naming the command.
func (table) moments(c harness.Chunk) []moment {
	switch {
	case c.Direction == harness.ToBroker && holds(c, "BEGIN\x00"):
		return []moment{claiming}
	case c.Direction == harness.ToBroker && holds(c, "COMMIT\x00"):
		return []moment{committing}
	case holds(c, "COMMIT\x00"):
		return []moment{committed}
	}
	return nil
}

// memory allows for the purge, which lags the retention by up to three quarters of it.
func (tb table) memory() memory {
	if !tb.forgets {
		return memory{}
	}
	return memory{span: 2*inboxRetention + pastTimeout, times: 1}
}

func (tb table) numbers() []int { return tb.db.Numbers("SELECT n FROM numbers ORDER BY n") }
func (tb table) claims() int    { return tb.db.Count("jms_inbox") }
