package input

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// attemptKey finds the consumer.Attempt in the context of a received message.
type attemptKey struct{}

// AttemptOf returns the attempt that msg belongs to, or nil if it did not come straight from a jms_input.
func AttemptOf(msg *service.Message) *consumer.Attempt {
	attempt, _ := msg.Context().Value(attemptKey{}).(*consumer.Attempt)
	return attempt
}

var errNoAttempt = errors.New("transactions: join needs a message of a live epoch, but this one did not come straight from a jms_input: " +
	"remove any buffer, or set transactions to auto")

// JoinRefusal is the error of an output that cannot join an attempt. The cause lies in the config or the
// broker, and would fail every message, so it must not send them all to dead_letter.
func JoinRefusal(cause error) error {
	return failure.Error{Kind: failure.Outage, Err: fmt.Errorf("transactions: join is refused: %w", cause)}
}

// StageWrites is the WriteBatch of an output that joins as a sink. It stages the write of each message on
// that message's epoch, and returns at once: the sink performs them when the epoch commits.
func StageWrites(s sink.Sink, batch service.MessageBatch, writes []sink.Write) error {
	// Every check comes before any staging. An output that retries would otherwise stage part of the batch again.
	// The attempts stage in the order of the batch, since that is the order in which they will commit.
	var attempts []*consumer.Attempt
	shares := map[*consumer.Attempt][]sink.Write{}
	for i, msg := range batch {
		attempt := AttemptOf(msg)
		if attempt == nil {
			return errNoAttempt
		}
		if shares[attempt] == nil {
			if err := attempt.Join(s); err != nil {
				return JoinRefusal(err)
			}
			attempts = append(attempts, attempt)
		}
		shares[attempt] = append(shares[attempt], writes[i])
	}
	for _, attempt := range attempts {
		if err := attempt.StageWrites(s, shares[attempt]...); err != nil {
			return JoinRefusal(err)
		}
	}
	return nil
}
