package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/internal/client/claims"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// farewellTimeout bounds the tidying up that nothing depends on.
const farewellTimeout = 2 * time.Second

// idSuffix ends the ids of the transactors that keep to the rules below. No topic's name has a colon.
const idSuffix = ":2"

// lastEpoch is where an id is given up. At 32,766 the cluster would give it a new number, and no marker
// could then be written for the old one.
const lastEpoch = 32_000

// transactor runs one transaction at a time. Its id is random, so replicas need no identity of their own.
//
// The mender counts on two rules. An id is used again only once its last transaction has all its markers.
// And an id is never initialised after a commit has been asked for, since that would erase the outcome.
//
// Nor is an id used again after its commit has been sent twice. Before Kafka 4.0, all the transactions of a client
// share an epoch, so a first request that the network had only delayed would commit half of a later transaction.
type transactor struct {
	config   SinkConfig
	mender   *mender
	pace     *pace
	portions *portions
	id       string
	client   *client // It is nil after any failure, so that no transaction inherits another's troubles.
	// lax has the topics that the client has found, with what client.vet said of each. The client may not create topics
	// as it writes, since it would then also create a missing topic for claims, with unsafe settings.
	lax map[string]bool
	// commits counts the requests to end the latest transaction.
	commits atomic.Int32
}

// OnBrokerWrite is a hook of franz-go, which repeats a request that has had no answer.
func (x *transactor) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.EndTxn.Int16() {
		x.commits.Add(1)
	}
}

// transaction is how far one attempt has got.
type transaction struct {
	stage    stage
	producer producer
	written  ends
}

type stage uint8

const (
	unbegun stage = iota
	writing
	claiming
	committing
	ended // We have nothing more to ask of the coordinator.
)

// transact commits the work, or returns why it may not have.
func (x *transactor) transact(ctx context.Context, t *tail, work sink.Work) error {
	if err := x.connect(); err != nil {
		return err
	}
	txn := &transaction{written: ends{}}
	x.commits.Store(0)
	timed, cancel := context.WithTimeout(ctx, x.config.Timeout)
	defer cancel()
	err := x.attempt(timed, t, work, txn)
	switch {
	case err == nil:
		err = x.verifyEnd(ctx, x.client, txn)
	case timed.Err() != nil && ctx.Err() == nil && resultOf(err).Outcome == sink.Unavailable && !isLoginFailure(err):
		err = x.pace.explain(err, x.config.Cluster)
	}
	if errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		err = fmt.Errorf("this user may not use transactions: grant it Write on the transactional ids that start with %q (%w)",
			x.config.Claims.Topic, code(err))
	}
	if err != nil || x.client.closed.Load() || x.commits.Load() > 1 || txn.producer.epoch >= lastEpoch {
		x.abandon(txn, err)
	}
	return err
}

func (x *transactor) verifyEnd(ctx context.Context, cl *client, txn *transaction) error {
	if !x.mender.needed.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, x.config.Timeout)
	defer cancel()
	return cl.verifyEnd(ctx, txn.producer, txn.written.partitions())
}

func (x *transactor) connect() error {
	if x.client != nil {
		return nil
	}
	if x.id == "" {
		x.id = x.config.Claims.idPrefix() + rand.Text() + idSuffix
	}
	cl, err := x.config.newClient(x.config.options(
		kgo.TransactionalID(x.id), kgo.TransactionTimeout(x.config.Timeout),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond), kgo.WithHooks(x.pace, x),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if topic == x.config.Claims.Topic {
				return maxClaimBytes
			}
			return x.config.batchBytes()
		}),
	)...)
	if err == nil {
		x.client, x.lax = cl, map[string]bool{}
	}
	return err
}

func (x *transactor) attempt(ctx context.Context, t *tail, work sink.Work, txn *transaction) error {
	cl := x.client
	defer cl.bound(ctx)()

	records := make([]*Record, len(work.Writes))
	for i, write := range work.Writes {
		records[i] = write.(*Record)
		if err := x.findTopic(ctx, records[i].Topic); err != nil {
			return x.config.blameTopic(err)
		}
	}
	if err := x.config.checkPartitions(ctx, cl, records); err != nil {
		return err
	}
	if err := cl.BeginTransaction(); err != nil {
		return cl.explain(err, "")
	}
	number, epoch, err := cl.ProducerID(ctx)
	if err != nil {
		return cl.explain(err, "")
	}
	txn.stage, txn.producer = writing, producer{x.id, number, epoch}
	// The claim goes last, so that others wait on it only briefly, and a refused record leaves none behind.
	if _, err := x.portions.produce(ctx, cl, x.config.Producing, records, txn.written); err != nil {
		return x.config.blameTopic(err)
	}
	key := claims.NewKey()
	claim := x.config.claimRecord(key, work)
	txn.stage = claiming
	txn.written.add(t.topic, 0, 0)
	if err := cl.ProduceSync(ctx, claim).FirstErr(); err != nil {
		if isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID) {
			t.end(err) // The next tail creates the topic again.
		}
		if isTooLarge(err) {
			return claimTooLarge(t.topic, work)
		}
		return cl.explain(err, t.topic)
	}
	txn.written.add(t.topic, 0, claim.Offset+1)
	if err := x.awaitCopies(ctx, txn.written); err != nil {
		return err
	}
	if err := x.judge(ctx, t, key, claim.Offset, work); err != nil {
		return err
	}
	// After some errors franz-go starts a new epoch and carries on, although that aborts what it had written.
	if number, epoch, err := cl.ProducerID(ctx); err != nil || txn.producer != (producer{x.id, number, epoch}) {
		return cmp.Or(cl.explain(err, ""), errors.New("the cluster aborted a transaction while it was being written"))
	}
	txn.stage = committing
	if err := cl.EndTransaction(ctx, kgo.TryCommit); err != nil {
		if _, answered := errors.AsType[*kerr.Error](err); answered {
			txn.stage = ended // It must not be asked for again. franz-go refuses so if a topic has been replaced.
		}
		return fmt.Errorf("a commit is in doubt: %w", cl.explain(err, ""))
	}
	txn.stage = ended
	t.with(func(table *claims.Table) { table.Commit(key) })
	return nil
}

// tooMany is the error of work whose claim is larger than its topic allows. fits is how many writes to try next.
type tooMany struct {
	error
	fits int
}

// claimTooLarge blames no message, not even for a claim that cannot be made smaller.
func claimTooLarge(topic string, work sink.Work) error {
	err := fmt.Errorf("a claim of %d ids is too large for the topic %q: raise its max.message.bytes", len(work.IDs), topic)
	const ofOneMessage = 2
	if len(work.IDs) <= ofOneMessage {
		return err
	}
	return tooMany{err, max(1, len(work.Writes)/2)}
}

func (c SinkConfig) claimRecord(key claims.Key, work sink.Work) *kgo.Record {
	record := &kgo.Record{Topic: c.Claims.Topic, Key: []byte(key), Value: claims.Claim{IDs: work.IDs, Keyed: work.Keyed}.Marshal()}
	if topics := c.chosenTopics(work); len(topics) > 0 {
		record.Headers = []kgo.RecordHeader{{Key: claims.TopicsHeader, Value: []byte(strings.Join(topics, ","))}}
	}
	return record
}

func (x *transactor) findTopic(ctx context.Context, topic string) error {
	if _, found := x.lax[topic]; found {
		return nil
	}
	err := x.config.findTopic(ctx, x.client, topic)
	if err == nil && x.mender.needed.Load() {
		err = untilKnown(ctx, x.config.CreateTopics, func() error { return x.client.requireRead(ctx, topic) })
	}
	if err != nil {
		return err
	}
	return untilKnown(ctx, x.config.CreateTopics, func() error { return x.vet(ctx, topic) })
}

func (x *transactor) vet(ctx context.Context, topic string) error {
	lax, err := x.client.vet(ctx, topic, x.config.Claims.Topic)
	if err == nil {
		x.lax[topic] = lax
	}
	return err
}

// awaitCopies returns nil once two nodes have what was written to the topics for which the cluster does not see to that.
func (x *transactor) awaitCopies(ctx context.Context, written ends) error {
	if _, found := x.lax[x.config.Claims.Topic]; !found {
		if err := x.vet(ctx, x.config.Claims.Topic); err != nil {
			return err
		}
	}
	written = maps.Clone(written)
	maps.DeleteFunc(written, func(topic string, _ map[int32]int64) bool { return !x.lax[topic] })
	return x.client.awaitCopies(ctx, written)
}

// judge returns nil if the claim may commit.
func (x *transactor) judge(ctx context.Context, t *tail, key claims.Key, offset int64, work sink.Work) error {
	verdict, err := t.await(ctx, func(table *claims.Table) claims.Verdict { return table.Judge(key, offset, work.Confirmed) })
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("waiting for the claims before ours: %w", t.client.explain(err, ""))
	case err != nil:
		return err
	case verdict == claims.Conflict:
		return errConflict
	case verdict == claims.Lapsed:
		// The usual cause is a timeout. But if the topic has been replaced, only a new tail can see our claims.
		err = fmt.Errorf("a transaction was no longer open when its turn came: it may have taken longer than timeout, %v", x.config.Timeout)
		t.end(err)
		return err
	case verdict == claims.Unsure:
		if err := work.Confirm(ctx); err != nil {
			return fmt.Errorf("another replica may have had these messages, since the JMS broker does not answer: %w", err)
		}
	}
	return nil
}

// abandon gives up the client, and ends whatever is left of the transaction. It gives up the id too, as rule 6
// of package claims demands after a claim. The exception is a refused record: the cluster remembers
// each id for a week, and refusals can come many times a second.
func (x *transactor) abandon(txn *transaction, cause error) {
	answered := !x.client.closed.Load() // Otherwise a request may still be on its way.
	x.disconnect()
	keep := answered && txn.stage <= writing && txn.producer.epoch < lastEpoch && resultOf(cause).Outcome == sink.Refused
	if txn.stage != unbegun && txn.stage != ended {
		keep = x.conclude(txn, keep) == nil && keep
	}
	if !keep {
		x.id = ""
	}
}

// conclude ends a transaction through a client of its own, since the failed one may be in any state.
// If that fails too, readers wait for the transaction's timeout.
func (x *transactor) conclude(txn *transaction, verify bool) error {
	cl, err := x.config.newClient()
	if err != nil {
		return err
	}
	defer cl.close()
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	if txn.stage == committing {
		return cl.end(ctx, txn.producer, true)
	}
	if err := cl.initialise(ctx, txn.producer, x.config.Timeout); err != nil && !errors.Is(err, kerr.ConcurrentTransactions) {
		return err
	}
	if !verify {
		return nil
	}
	return x.verifyEnd(ctx, cl, txn)
}

func (x *transactor) disconnect() {
	if x.client != nil {
		x.client.close()
		x.client = nil
	}
}
