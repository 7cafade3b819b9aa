package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/internal/client/claims"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// farewellTimeout bounds the tidying up that nothing depends on.
const farewellTimeout = 2 * time.Second

// transactor runs one transaction at a time. Its id is random, so replicas need no identity of their own.
type transactor struct {
	config SinkConfig
	id     string
	client *client // It is nil after any failure, so that no transaction inherits another's troubles.
	// topics has those that the client has found. It may not create topics as it writes, since it would then
	// also create a missing topic for claims, with unsafe settings.
	topics map[string]bool
	// claiming is set from the sending of a claim until its commit is confirmed.
	claiming bool
}

// transact commits the work, or returns why it may not have.
func (x *transactor) transact(ctx context.Context, t *tail, work sink.Work) error {
	if err := x.connect(); err != nil {
		return err
	}
	err := x.attempt(ctx, t, work)
	if errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		err = fmt.Errorf("this user may not use transactions: grant it Write on the transactional ids that start with %q (%w)",
			x.config.Claims.Topic, code(err))
	}
	if err != nil || x.client.closed.Load() {
		x.abandon()
	}
	return err
}

func (x *transactor) connect() error {
	if x.client != nil {
		return nil
	}
	if x.id == "" {
		x.id = x.config.Claims.Topic + "-" + rand.Text()
	}
	cl, err := x.config.newClient(x.config.options(
		kgo.TransactionalID(x.id), kgo.TransactionTimeout(x.config.Timeout),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if topic == x.config.Claims.Topic {
				return maxClaimBytes
			}
			return x.config.MaxMessageBytes
		}),
	)...)
	if err == nil {
		x.client, x.topics = cl, map[string]bool{}
	}
	return err
}

func (x *transactor) attempt(ctx context.Context, t *tail, work sink.Work) error {
	cl := x.client
	ctx, cancel := context.WithTimeout(ctx, x.config.Timeout)
	defer cancel()
	defer cl.bound(ctx)()

	records := make([]*Record, len(work.Writes))
	for i, write := range work.Writes {
		records[i] = write.(*Record)
		if topic := records[i].Topic; !x.topics[topic] {
			if err := x.config.findTopic(ctx, cl, topic); err != nil {
				return x.config.blameTopic(err)
			}
			x.topics[topic] = true
		}
	}
	if err := cl.BeginTransaction(); err != nil {
		return cl.explain(err, "")
	}
	// The claim goes last, so that others wait on it only briefly, and a refused record leaves none behind.
	if _, err := cl.produce(ctx, records); err != nil {
		return x.config.blameTopic(err)
	}
	key := claims.NewKey()
	claim := &kgo.Record{Topic: t.topic, Key: []byte(key), Value: claims.Claim{IDs: work.IDs, Keyed: work.Keyed}.Marshal()}
	x.claiming = true
	if err := cl.ProduceSync(ctx, claim).FirstErr(); err != nil {
		if isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID) {
			t.end(err) // The next tail creates the topic again.
		}
		return cl.explain(err, t.topic)
	}
	if err := x.judge(ctx, t, key, claim.Offset, work); err != nil {
		return err
	}
	if err := cl.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("a commit is in doubt: %w", cl.explain(err, ""))
	}
	x.claiming = false
	t.with(func(table *claims.Table) { table.Commit(key) })
	return nil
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

// abandon ends whatever is left of a transaction, and gives up the client.
func (x *transactor) abandon() {
	x.disconnect()
	x.fence()
	if x.claiming {
		x.id, x.claiming = "", false // A new id is a new producer, as rule 6 of package claims demands.
	}
}

// fence has the cluster abort the id's transaction, unless that is committing already. It works in any
// state, as an abort through the failed client would not. If it fails, readers wait for the timeout.
func (x *transactor) fence() {
	cl, err := x.config.newClient()
	if err != nil {
		return
	}
	defer cl.close()
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &x.id, int32(x.config.Timeout.Milliseconds())
	_, _ = request.RequestWith(ctx, cl)
}

func (x *transactor) disconnect() {
	if x.client != nil {
		x.client.close()
		x.client = nil
	}
}
