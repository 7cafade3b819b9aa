package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// mendPeriod is the pause between two looks for hanging records.
const mendPeriod = 2 * time.Second

// A mender writes the markers that the cluster has skipped, for its own replica and for any other. The coordinator still
// knows the outcome, because a transactor never uses an id again until it has seen all of its markers.
//
// To abort, it runs an empty transaction over the partition under the same id, which needs no further right. It must
// not commit that way: if it died halfway, the transaction would time out, and the marker of that abort would discard
// records that have been committed. So it asks the partition's leader for the marker, in one request.
type mender struct {
	config SinkConfig
	client *client
	// needed is set for good once the cluster has had a node that skips markers.
	needed atomic.Bool

	mu sync.Mutex
	// chosen says when this replica last met each topic that a message chose. A dead replica's messages come to
	// another, so that meets their topics too.
	chosen map[string]time.Time

	// The rest belongs to the one goroutine that sweeps. earlier is what its last sweep found.
	earlier []opening
	// reported has the ids that it cannot mend.
	reported map[string]bool
}

func newMender(config SinkConfig, cl *client) *mender {
	return &mender{config: config, client: cl, chosen: map[string]time.Time{}, reported: map[string]bool{}}
}

// assess finds out whether the cluster needs a mender. It may come to, as its nodes are upgraded.
func (m *mender) assess(ctx context.Context) error {
	if m.needed.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	needed, err := m.client.maySkipMarkers(ctx)
	m.needed.CompareAndSwap(false, needed)
	return err
}

// watch has the next sweeps cover some topics that messages chose.
func (m *mender) watch(topics []string) {
	if !m.needed.Load() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, topic := range topics {
		m.chosen[topic] = time.Now()
	}
}

// withOwn adds the topics that the config names.
func (m *mender) withOwn(topics []string) []string {
	if m.config.Topic != "" {
		topics = append(topics, m.config.Topic)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(topics, m.config.Claims.Topic))))
}

// look gives the openings that it can see in all the watched topics. It stops watching those that have fallen quiet.
func (m *mender) look(ctx context.Context) []opening {
	m.mu.Lock()
	topics := m.withOwn(slices.Collect(maps.Keys(m.chosen)))
	m.mu.Unlock()
	open, err := m.client.openingsIn(ctx, topics)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		maps.DeleteFunc(m.chosen, func(topic string, met time.Time) bool {
			// By then, any transaction that was writing to the topic has shown itself.
			return time.Since(met) > m.config.Timeout+abortDelay && !slices.ContainsFunc(open, func(o opening) bool { return o.topic == topic })
		})
	}
	return open
}

// awaitMarkers returns nil once none of the producers has records without a marker, in the config's topics or the chosen ones.
func (m *mender) awaitMarkers(ctx context.Context, producers []int64, chosen []string) error {
	if len(producers) == 0 || !m.needed.Load() {
		return nil
	}
	m.watch(chosen)
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	topics := m.withOwn(chosen)
	return until(ctx, func() error {
		open, err := m.client.openingsIn(ctx, topics)
		return cmp.Or(err, marked(open, producers...))
	})
}

// run sweeps until life ends, and then once more, since a drain may be over before its first sweep.
func (m *mender) run(life context.Context) {
	for life.Err() == nil {
		m.sweep(life)
		select {
		case <-time.After(mendPeriod):
		case <-life.Done():
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(life), farewellTimeout)
	defer cancel()
	for range 2 { // It takes two to tell that records hang.
		m.sweep(ctx)
	}
}

// sweep takes the next step for each producer whose records hang. What it cannot see is left to the next sweep.
// Each question has a timeout of its own, so that one silent node does not keep it from the others' partitions.
func (m *mender) sweep(ctx context.Context) {
	if _ = m.assess(ctx); !m.needed.Load() {
		return
	}
	// Most openings are of transactions under way, which will be over by the next sweep.
	open := m.look(ctx)
	lasting := common(open, m.earlier)
	if m.earlier = open; len(lasting) == 0 {
		return
	}
	transactions := m.transactionsOf(ctx, lasting)
	if len(transactions) == 0 {
		return
	}
	// Records hang if they had no marker both before and after the coordinator said that it was done.
	hanging := map[int64][]opening{}
	for _, o := range common(m.look(ctx), lasting) {
		hanging[o.producer] = append(hanging[o.producer], o)
	}
	for _, txn := range transactions {
		if open := hanging[txn.ProducerID]; len(open) > 0 && ctx.Err() == nil {
			m.mend(ctx, txn, open)
		}
	}
}

func common(a, b []opening) []opening {
	return slices.DeleteFunc(slices.Clone(a), func(o opening) bool { return !slices.Contains(b, o) })
}

// transactionsOf describes the ids behind the openings, but for those of other programs.
func (m *mender) transactionsOf(ctx context.Context, open []opening) (transactions []kadm.DescribedTransaction) {
	producers := make([]int64, len(open))
	for i, o := range open {
		producers[i] = o.producer
	}
	listing, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	listed, _ := kadm.NewClient(m.client.Client).ListTransactions(listing, producers, nil)

	ctx, cancel = context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	for id := range listed {
		if !strings.HasPrefix(id, m.config.Claims.idPrefix()) {
			continue
		}
		if txn, err := m.client.transactionOf(ctx, id); err == nil {
			transactions = append(transactions, txn)
		}
	}
	return transactions
}

// A remedy is the next step for an id whose records have no marker.
type remedy uint8

const (
	wait remedy = iota // The coordinator is not done.
	commit
	abort
	unknown // The id may have run further transactions, so its last outcome need not be theirs.
)

func remedyFor(txn kadm.DescribedTransaction) remedy {
	switch {
	case !over(txn.State):
		return wait
	case !strings.HasSuffix(txn.TxnID, idSuffix):
		return unknown
	case txn.State == stateCommitted:
		return commit
	}
	return abort // This covers stateEmpty, since a transactor initialises an id only to abort.
}

func (m *mender) mend(ctx context.Context, txn kadm.DescribedTransaction, open []opening) {
	// A replica that is told to stop halfway still finishes.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.config.Timeout)
	defer cancel()
	var partitions kadm.TopicsSet
	for _, o := range open {
		partitions.Add(o.topic, o.partition)
	}
	p := producer{txn.TxnID, txn.ProducerID, txn.ProducerEpoch}
	what := fmt.Sprintf("Kafka skipped the marker of the transaction %q in %v, which holds up readers", p.id, partitions.Sorted())
	var err error
	outcome := "committed"
	switch remedyFor(txn) {
	case wait:
		return
	case unknown:
		m.report(p.id, what+". It is from an older benthos-jms, so its outcome is not known")
		return
	case commit:
		for _, o := range open {
			err = cmp.Or(err, m.client.commitOpening(ctx, o, p.epoch))
		}
	case abort:
		if outcome, err = "aborted", m.client.include(ctx, p, partitions); err == nil {
			err = m.client.end(ctx, p, false)
		}
	}
	switch {
	case err == nil:
		m.config.Log.Warnf("%s. It has now been written, and the records are %s", what, outcome)
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		m.report(p.id, what+". Its records are committed and safe. To let them through, grant this user Alter on the cluster until the marker has been written")
	case !isAny(err, kerr.ProducerFenced, kerr.ConcurrentTransactions, kerr.InvalidProducerEpoch): // Those say that another replica got there first.
		m.config.Log.Errorf("%s. Keep a replica running until it has been written: %v", what, m.client.explainAdmin(err))
	}
}

// report logs, once for each id, what only an operator can mend.
func (m *mender) report(id, trouble string) {
	if !m.reported[id] {
		m.reported[id] = true
		m.config.Log.Errorf("%s: see docs/kafka.md#when-a-partition-loses-its-leader", trouble)
	}
}
