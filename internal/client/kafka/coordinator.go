package kafka

// These are the requests to a transaction's coordinator that we make ourselves, and not through franz-go's producer.

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// producer is a transactional id, with the number and the epoch that the cluster knows it by.
type producer struct {
	id     string
	number int64
	epoch  int16
}

// The states of a transactional id that has no transaction under way.
const (
	stateCommitted = "CompleteCommit"
	stateAborted   = "CompleteAbort"
	stateEmpty     = "Empty" // The id has been initialised, which erases the outcome of its last transaction.
)

// over reports whether the coordinator has no more markers to write for an id in that state.
func over(state string) bool {
	return state == stateCommitted || state == stateAborted || state == stateEmpty
}

func (cl *client) transactionOf(ctx context.Context, id string) (kadm.DescribedTransaction, error) {
	described, err := kadm.NewClient(cl.Client).DescribeTransactions(ctx, id)
	return described[id], cmp.Or(err, described[id].Err)
}

// initialise starts the producer's next epoch, and sets the timeout of its transactions. If one is under way, the
// cluster aborts that instead, and answers kerr.ConcurrentTransactions. Otherwise the last outcome is erased.
func (cl *client) initialise(ctx context.Context, p producer, timeout time.Duration) error {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = &p.id, p.number, p.epoch
	request.TransactionTimeoutMillis = int32(timeout.Milliseconds())
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// include adds partitions to the producer's transaction, which this begins if need be.
func (cl *client) include(ctx context.Context, p producer, partitions kadm.TopicsSet) error {
	request := kmsg.NewPtrAddPartitionsToTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = p.id, p.number, p.epoch
	for _, topic := range partitions.IntoList() {
		request.Topics = append(request.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: topic.Topic, Partitions: topic.Partitions})
	}
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	return err
}

// end commits or aborts the producer's transaction. From Kafka 4.0 that starts a new epoch, so of two replicas
// that mend the same records, the slower one is refused.
func (cl *client) end(ctx context.Context, p producer, commit bool) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = p.id, p.number, p.epoch, commit
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}
