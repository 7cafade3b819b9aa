package chaos

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var topicKinds = []storeKind{
	{name: "kafka", start: startKafka, variants: variants, short: []variant{forgetting, unjoined}, messages: 200_000},
	{name: "kafka44-cluster", start: startCluster(harness.Kafka44), variants: []variant{joining}, messages: 40_000},
	{name: "kafka41-cluster", start: startCluster(harness.Kafka41), variants: []variant{joining}, messages: 40_000},
}

// claimsRetention is the least that may be set. Kafka's guarantee does not depend on it.
const claimsRetention = time.Second

type topic struct {
	variant
	t     *testing.T
	nodes []harness.Kafka
	via   []*harness.Proxy // Each node has its own.
	name  string
}

func startKafka(t *testing.T) func(*testing.T, variant) store {
	k := harness.PrivateKafka(t, harness.Kafka44)
	return func(t *testing.T, v variant) store { return newTopic(t, v, k) }
}

func newTopic(t *testing.T, v variant, nodes ...harness.Kafka) topic {
	tp := topic{variant: v, t: t, nodes: nodes, name: harness.Name(t)}
	for _, node := range nodes {
		tp.via = append(tp.via, node.Proxy(t))
	}
	return tp
}

func (tp topic) claimsTopic() string { return "jms-claims-" + tp.name }

func (tp topic) output(replica string) string {
	claims := ""
	if tp.forgets {
		claims = fmt.Sprintf(", claims: { retention: %v }", claimsRetention)
	}
	var seeds []string
	for _, proxy := range tp.via {
		seeds = append(seeds, strconv.Quote(proxy.Addr()))
	}
	// The key spreads each transaction over all the partitions.
	return fmt.Sprintf(`{ kafka_output: { seed_brokers: [ %s ], client_id: %s, topic: %s, key: '${! content() }',
          timeout: %v, transactions: %s%s } }`,
		strings.Join(seeds, ", "), replica, tp.name, storeTimeout, tp.transactions(), claims)
}

func (tp topic) proxies() []*harness.Proxy { return tp.via }

func (tp topic) faults() []sinkFault {
	return slices.Concat(sinkFaults, crashes(tp.nodes[0].Server, tp.via[0]))
}

func (tp topic) watcher() func(harness.Chunk) []moment {
	awaited := map[int]bool{}
	return func(c harness.Chunk) []moment { return tp.moments(c, awaited) }
}

// moments keeps in awaited the connections on which a commit has yet to be answered.
func (tp topic) moments(c harness.Chunk, awaited map[int]bool) []moment {
	// A request starts with its size, its key, its version, its number, and the length of its client's id.
	const keyAt, clientAt = 4, 14
	is := func(key kmsg.Key) bool {
		return len(c.Data) > clientAt && bytes.HasPrefix(c.Data[clientAt:], []byte(replicaPrefix)) &&
			kmsg.Key(binary.BigEndian.Uint16(c.Data[keyAt:])) == key
	}
	switch {
	case c.Direction == harness.ToClient && awaited[c.Conn]:
		delete(awaited, c.Conn)
		return []moment{committed}
	case is(kmsg.EndTxn):
		awaited[c.Conn] = true
		return []moment{committing}
	case is(kmsg.Produce) && tp.mode == plain:
		awaited[c.Conn] = true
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

func (tp topic) numbers() []int { return tp.nodes[0].Audit(tp.t, tp.name) }

func (tp topic) claims() (ids int) {
	const idSize = 16 // A claim's header is shorter than this.
	for _, record := range tp.nodes[0].Records(tp.t, tp.claimsTopic()) {
		ids += len(record.Value) / idSize
	}
	return ids
}
