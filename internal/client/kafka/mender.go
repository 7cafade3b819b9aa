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

// A mender writes the markers that the cluster has skipped, for its own replica and for any other. It runs
// an empty transaction over the partition, under the same id and with the same outcome. The coordinator still
// knows that outcome, because a transactor never uses an id again until it has seen all of its markers.
//
// A commit takes care. If the mender died halfway, its transaction would time out, and the marker of that abort
// would discard records that have been committed. So it first pledges the id, by giving it one of pledgeTimeouts.
// That one request gives the other replicas time to finish the job, and tells them that it is to be a commit.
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
	// pledged has the time at which it first knew of each pledge, and reported has the ids that it cannot mend.
	pledged  map[string]time.Time
	reported map[string]bool
}

// pledgeTimeouts are tried in turn, since a cluster may allow less than the stock 15 minutes. No transactor
// asks for one of them: see transactor.timeout.
var pledgeTimeouts = []time.Duration{899_997 * time.Millisecond, 299_997 * time.Millisecond, 59_997 * time.Millisecond, 9_997 * time.Millisecond}

func newMender(config SinkConfig, cl *client) *mender {
	return &mender{config: config, client: cl, chosen: map[string]time.Time{}, pledged: map[string]time.Time{}, reported: map[string]bool{}}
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
		clear(m.pledged)
		return
	}
	transactions := m.transactionsOf(ctx, lasting)
	if len(transactions) == 0 {
		return
	}
	// Records hang if they had no marker both before and after the coordinator said that it was done.
	hanging := map[int64]kadm.TopicsSet{}
	for _, o := range common(m.look(ctx), lasting) {
		partitions := hanging[o.producer]
		partitions.Add(o.topic, o.partition)
		hanging[o.producer] = partitions
	}
	for _, txn := range transactions {
		if partitions := hanging[txn.ProducerID]; len(partitions) > 0 && ctx.Err() == nil {
			m.mend(ctx, txn, partitions)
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
	wait   remedy = iota // The coordinator is not done.
	pledge               // They were committed.
	commit               // They were committed, and the id has been pledged.
	abort
	unknown // The id may have run further transactions, so its last outcome need not be theirs.
)

func remedyFor(txn kadm.DescribedTransaction) remedy {
	pledged := slices.Contains(pledgeTimeouts, time.Duration(txn.TimeoutMillis)*time.Millisecond)
	switch {
	case !over(txn.State) && (!pledged || txn.State != stateOngoing):
		return wait
	case !strings.HasSuffix(txn.TxnID, idSuffix):
		return unknown
	case pledged:
		return commit
	case txn.State == stateCommitted:
		return pledge
	}
	return abort // This covers stateEmpty, since a transactor initialises an id only to abort.
}

func (m *mender) mend(ctx context.Context, txn kadm.DescribedTransaction, partitions kadm.TopicsSet) {
	p := producer{txn.TxnID, txn.ProducerID, txn.ProducerEpoch}
	what := fmt.Sprintf("Kafka skipped the marker of the transaction %q in %v, which holds up readers", p.id, partitions.Sorted())
	var err error
	switch remedyFor(txn) {
	case wait:
	case pledge:
		err = m.pledge(ctx, p)
	case commit:
		// Another replica's pledge may be on its way, and would abort our transaction if it arrived meanwhile.
		if since, known := m.pledged[p.id]; !known {
			m.pledged[p.id] = time.Now()
		} else if time.Since(since) >= mendPeriod {
			err = m.writeMarkers(ctx, p, partitions, true, what)
		}
	case abort:
		err = m.writeMarkers(ctx, p, partitions, false, what)
	case unknown:
		if !m.reported[p.id] {
			m.reported[p.id] = true
			m.config.Log.Errorf("%s. It is from an older benthos-jms, so its outcome is not known: "+
				"see docs/kafka.md#when-a-partition-loses-its-leader", what)
		}
	}
	// These two say that another replica has got there first.
	if err != nil && !isAny(err, kerr.ProducerFenced, kerr.ConcurrentTransactions) {
		m.config.Log.Errorf("%s. Keep a replica running until it has been written: %v", what, m.client.explainAdmin(err))
	}
}

// pledge acts only on a state that it has read within half a mendPeriod. Whoever sees a pledge waits for a whole one.
func (m *mender) pledge(ctx context.Context, p producer) error {
	ctx, cancel := context.WithTimeout(ctx, mendPeriod/2)
	defer cancel()
	txn, err := m.client.transactionOf(ctx, p.id)
	if err != nil || remedyFor(txn) != pledge {
		return err
	}
	for _, timeout := range pledgeTimeouts {
		if err = m.client.initialise(ctx, p, timeout); !errors.Is(err, kerr.InvalidTransactionTimeout) {
			break
		}
	}
	if err == nil {
		m.pledged[p.id] = time.Now()
	}
	return err
}

func (m *mender) writeMarkers(ctx context.Context, p producer, partitions kadm.TopicsSet, committed bool, what string) error {
	// A replica that is told to stop between the two requests still makes the second.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.config.Timeout)
	defer cancel()
	if err := m.client.include(ctx, p, partitions); err != nil {
		return err
	}
	if err := m.client.end(ctx, p, committed); err != nil {
		if txn, _ := m.client.transactionOf(ctx, p.id); committed && strings.HasSuffix(txn.State, "Abort") {
			m.config.Log.Errorf("%s. The cluster has now aborted its records, although they had been committed: "+
				"only a read_uncommitted consumer can still copy them", what)
			return nil
		}
		return err
	}
	outcome := "aborted"
	if committed {
		outcome = "committed"
	}
	m.config.Log.Warnf("%s. It has now been written, and the records are %s", what, outcome)
	return nil
}
