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

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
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
	// topics has those that this replica has been given records for. A dead replica's messages come to
	// another, so that learns of their topics too.
	topics map[string]bool

	// The rest belongs to the one goroutine that sweeps. earlier is what its last sweep found.
	earlier []opening
	// noticed has the time at which it first found each id that is pledged, or that it cannot mend.
	noticed map[string]time.Time
}

// pledgeTimeouts are tried in turn, since a cluster may allow less than the stock 15 minutes. No transactor
// asks for one of them: see transactor.connect.
var pledgeTimeouts = []time.Duration{899_997 * time.Millisecond, 299_997 * time.Millisecond, 59_997 * time.Millisecond, 9_997 * time.Millisecond}

func newMender(config SinkConfig, cl *client) *mender {
	return &mender{config: config, client: cl, topics: map[string]bool{}, noticed: map[string]time.Time{}}
}

// assess finds out whether the cluster needs a mender. It may come to, as its nodes are upgraded.
func (m *mender) assess(ctx context.Context) error {
	if m.needed.Load() {
		return nil
	}
	needed, err := m.client.maySkipMarkers(ctx)
	m.needed.CompareAndSwap(false, needed)
	return err
}

// watch notes the topics of some writes.
func (m *mender) watch(writes []sink.Write) {
	if m.config.Topic != "" || !m.needed.Load() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, write := range writes {
		m.topics[write.(*Record).Topic] = true
	}
}

// look gives the openings in all the topics. If some partitions cannot be asked, it also returns an error.
func (m *mender) look(ctx context.Context) ([]opening, error) {
	m.mu.Lock()
	topics := slices.AppendSeq([]string{m.config.Claims.Topic}, maps.Keys(m.topics))
	m.mu.Unlock()
	if m.config.Topic != "" {
		topics = append(topics, m.config.Topic)
	}
	cluster, err := m.client.describe(ctx, false, topics...)
	if cluster == nil {
		return nil, err
	}
	var partitions kadm.TopicsSet
	var leaderless error
	for _, topic := range cluster.Topics {
		if len(topic.Partitions) == 0 || !readable(topic) {
			m.forget(*topic.Topic) // It is missing or forbidden, so no transactor writes to it.
			continue
		}
		for _, p := range topic.Partitions {
			if p.Leader < 0 {
				leaderless = fmt.Errorf("partition %d of the topic %q has no leader", p.Partition, *topic.Topic)
			} else {
				partitions.Add(*topic.Topic, p.Partition)
			}
		}
	}
	open, err := m.client.openings(ctx, partitions)
	return open, cmp.Or(leaderless, err)
}

func (m *mender) forget(topic string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.topics, topic)
}

// awaitMarkers returns nil once none of the producers has records without a marker.
func (m *mender) awaitMarkers(ctx context.Context, producers []int64) error {
	if len(producers) == 0 || !m.needed.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	return until(ctx, func() error {
		open, err := m.look(ctx)
		return cmp.Or(err, marked(open, producers...))
	})
}

// run sweeps until life ends, and then once more, since a drain may be over before its first sweep.
func (m *mender) run(life context.Context) {
	for life.Err() == nil {
		m.sweep(life, m.config.Timeout)
		select {
		case <-time.After(mendPeriod):
		case <-life.Done():
		}
	}
	for range 2 { // It takes two to tell that records hang.
		m.sweep(context.WithoutCancel(life), farewellTimeout/2)
	}
}

// sweep takes the next step for each producer whose records hang. What it cannot see is left to the next sweep.
func (m *mender) sweep(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if _ = m.assess(ctx); !m.needed.Load() {
		return
	}
	// Most openings are of transactions under way, which will be over by the next sweep.
	open, _ := m.look(ctx)
	lasting := common(open, m.earlier)
	if m.earlier = open; len(lasting) == 0 {
		return
	}
	transactions := m.transactionsOf(ctx, lasting)
	if len(transactions) == 0 {
		return
	}
	// Records hang if they had no marker both before and after the coordinator said that it was done.
	open, _ = m.look(ctx)
	hanging := map[int64]kadm.TopicsSet{}
	for _, o := range common(open, lasting) {
		partitions := hanging[o.producer]
		partitions.Add(o.topic, o.partition)
		hanging[o.producer] = partitions
	}
	for _, txn := range transactions {
		if partitions := hanging[txn.ProducerID]; len(partitions) > 0 {
			m.mend(ctx, txn, partitions)
		}
	}
}

func common(a, b []opening) []opening {
	return slices.DeleteFunc(slices.Clone(a), func(o opening) bool { return !slices.Contains(b, o) })
}

// transactionsOf describes the ids behind the openings, but for those of other programs.
func (m *mender) transactionsOf(ctx context.Context, open []opening) kadm.DescribedTransactions {
	producers := make([]int64, len(open))
	for i, o := range open {
		producers[i] = o.producer
	}
	admin := kadm.NewClient(m.client.Client)
	listed, _ := admin.ListTransactions(ctx, producers, nil)
	ids := slices.DeleteFunc(listed.TransactionalIDs(), func(id string) bool { return !strings.HasPrefix(id, m.config.Claims.idPrefix()) })
	if len(ids) == 0 {
		return nil // kadm would describe every id.
	}
	described, _ := admin.DescribeTransactions(ctx, ids...)
	return described
}

// A remedy is the next step for an id whose records have no marker.
type remedy uint8

const (
	wait   remedy = iota // The coordinator is not done.
	pledge               // They were committed.
	commit               // They were committed, and the id has been pledged.
	abort
	unknown // Their outcome has been lost.
)

func remedyFor(txn kadm.DescribedTransaction) remedy {
	pledged := slices.Contains(pledgeTimeouts, time.Duration(txn.TimeoutMillis)*time.Millisecond)
	switch {
	case pledged && (over(txn.State) || txn.State == stateOngoing):
		return commit
	case !over(txn.State):
		return wait
	case txn.State == stateCommitted:
		return pledge
	case strings.HasSuffix(txn.TxnID, idSuffix):
		return abort // This covers stateEmpty, since a transactor initialises an id only to abort.
	}
	return unknown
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
		if m.knownFor(p.id) >= mendPeriod {
			err = m.mark(ctx, p, partitions, true, what)
		}
	case abort:
		err = m.mark(ctx, p, partitions, false, what)
	case unknown:
		if m.knownFor(p.id) == 0 {
			m.config.Log.Errorf("%s. An older benthos-jms has used that id since, so its records may have been committed: "+
				"copy them with a read_uncommitted consumer before you end it with kafka-transactions.sh", what)
		}
	}
	// These two say that another replica has got there first.
	if err != nil && !isAny(err, kerr.ProducerFenced, kerr.ConcurrentTransactions) {
		m.config.Log.Errorf("%s. Keep a replica running until it has been written: %v", what, m.client.explainAdmin(err))
	}
}

// knownFor says how long ago it was first called with that id.
func (m *mender) knownFor(id string) time.Duration {
	first, known := m.noticed[id]
	if !known {
		m.noticed[id] = time.Now()
		return 0
	}
	return time.Since(first)
}

func (m *mender) pledge(ctx context.Context, p producer) (err error) {
	for _, timeout := range pledgeTimeouts {
		if err = m.client.initialise(ctx, p, timeout); !errors.Is(err, kerr.InvalidTransactionTimeout) {
			break
		}
	}
	if err == nil {
		m.knownFor(p.id) // From now on, no replica finds a reason to pledge it.
	}
	return err
}

func (m *mender) mark(ctx context.Context, p producer, partitions kadm.TopicsSet, commit bool, what string) error {
	// A replica that is stopping does not leave this half done.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.config.Timeout)
	defer cancel()
	if err := m.client.include(ctx, p, partitions); err != nil {
		return err
	}
	if err := m.client.end(ctx, p, commit); err != nil {
		return err
	}
	outcome := "aborted"
	if commit {
		outcome = "committed"
	}
	m.config.Log.Warnf("%s. It has now been written, and the records are %s", what, outcome)
	return nil
}
