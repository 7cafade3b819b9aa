package chaos

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// storeTimeout is the output's timeout. It is short, since a dead replica's transaction holds the others up.
const storeTimeout = 3 * time.Second

// A store is the table or the topic of one run.
type store interface {
	// output is the config of a replica's output, which goes through the proxy.
	output(replica string) string
	proxy() *harness.Proxy
	// moments says what a chunk at the proxy shows. It is given every chunk, in order.
	moments(harness.Chunk) []moment
	memory() memory

	// numbers and claims ask the store's own client what was written, and how many ids are still claimed.
	numbers() []int
	claims() int
}

// memory describes a short retention. It is zero in a run that leaves the retention at its default.
type memory struct {
	// span is long enough for a frozen replica's deliveries to be written by another, and then forgotten.
	span time.Duration
	// times is how often a full run freezes a replica for that long.
	times int
}

var storeKinds = []struct {
	name  string
	start func(*testing.T) *harness.Server
	open  func(*testing.T, *harness.Server, variant) store
	// shortVariant is the one joined run that a short run has time for.
	shortVariant string
}{
	{"postgres", func(t *testing.T) *harness.Server { return harness.PrivateServer(t, harness.Postgres) }, openTable, "split"},
	{"kafka", func(t *testing.T) *harness.Server { return harness.PrivateKafka(t).Server }, openTopic, "forgetting"},
}

func (v variant) transactions() string {
	if v.mode == joined {
		return "join"
	}
	return "auto"
}

// inboxRetention must exceed the time that a redelivery takes, or the inbox promises nothing.
const inboxRetention = 20 * time.Second

// A table has no key, so only the inbox can keep a repeat out of it.
type table struct {
	variant
	db  *harness.Database
	via *harness.Proxy
}

func openTable(t *testing.T, server *harness.Server, v variant) store {
	db := server.NewDatabase(t)
	db.Query("CREATE TABLE numbers (n integer)")
	return table{v, db, server.Proxy(t)}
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

func (tb table) proxy() *harness.Proxy { return tb.via }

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

// claimsRetention is the least that may be set. Kafka's guarantee does not depend on it.
const claimsRetention = time.Second

type topic struct {
	variant
	t     *testing.T
	kafka harness.Kafka
	via   *harness.Proxy
	name  string
	// awaited has the connections on which a commit has yet to be answered.
	awaited map[int]bool
}

func openTopic(t *testing.T, server *harness.Server, v variant) store {
	k := harness.Kafka{Server: server}
	return topic{v, t, k, k.Proxy(t), harness.Name(t), map[int]bool{}}
}

func (tp topic) claimsTopic() string { return "jms-claims-" + tp.name }

func (tp topic) output(replica string) string {
	claims := ""
	if tp.forgets {
		claims = fmt.Sprintf(", claims: { retention: %v }", claimsRetention)
	}
	return fmt.Sprintf(`{ kafka_output: { seed_brokers: [ %q ], client_id: %s, topic: %s, timeout: %v, transactions: %s%s } }`,
		tp.via.Addr(), replica, tp.name, storeTimeout, tp.transactions(), claims)
}

func (tp topic) proxy() *harness.Proxy { return tp.via }

func (tp topic) moments(c harness.Chunk) []moment {
	// A request starts with its size, its key, its version, its number, and the length of its client's id.
	const keyAt, clientAt = 4, 14
	is := func(key kmsg.Key) bool {
		return len(c.Data) > clientAt && bytes.HasPrefix(c.Data[clientAt:], []byte(replicaPrefix)) &&
			kmsg.Key(binary.BigEndian.Uint16(c.Data[keyAt:])) == key
	}
	switch {
	case c.Direction == harness.ToClient && tp.awaited[c.Conn]:
		delete(tp.awaited, c.Conn)
		return []moment{committed}
	case is(kmsg.EndTxn):
		tp.awaited[c.Conn] = true
		return []moment{committing}
	case is(kmsg.Produce) && tp.mode == plain:
		tp.awaited[c.Conn] = true
		return []moment{claiming, committing}
	case is(kmsg.Produce) && holds(c, tp.claimsTopic()+"-") && holds(c, "claim/"):
		return []moment{claiming} // It has a transactional id, unlike a tombstone, and a claim's key.
	}
	return nil
}

// memory allows for the others having to wait until the frozen replica's transaction has timed out.
func (tp topic) memory() memory {
	if !tp.forgets {
		return memory{}
	}
	return memory{span: pastTimeout + 4*claimsRetention, times: 4}
}

func (tp topic) numbers() []int { return tp.kafka.Audit(tp.t, tp.name) }

func (tp topic) claims() (ids int) {
	const idSize = 16 // A claim's header is shorter than this.
	for _, record := range tp.kafka.Records(tp.t, tp.claimsTopic()) {
		ids += len(record.Value) / idSize
	}
	return ids
}
