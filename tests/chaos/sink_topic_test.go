package chaos

import (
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

func (tp topic) output(replica int) string {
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
		strings.Join(seeds, ", "), replicaName(replica), tp.name, storeTimeout, tp.transactions(), claims)
}

func (tp topic) faults() []sinkFault {
	return slices.Concat(sinkFaults, crashes(tp.nodes[0].Server, tp.via[0]))
}

func (tp topic) taps() (all taps) {
	produce := kafkaRequest(kmsg.Produce)
	claim, commit := produce, produce
	if tp.mode == joined {
		// A claim has a transactional id, unlike a tombstone, and a key of its own kind.
		claim = func(c harness.Chunk) bool { return produce(c) && holds(c, tp.claimsTopic()+"-") && holds(c, "claim/") }
		commit = kafkaRequest(kmsg.EndTxn)
	}
	for _, proxy := range tp.via {
		all = append(all, sharedTap(proxy, storeWatcher(claim, commit, anything)))
	}
	return all
}

// memory allows for the others having to wait until the frozen replica's transaction has timed out.
func (tp topic) memory() memory {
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
