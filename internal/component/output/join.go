package output

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

var errNoEpoch = errors.New("transactions: join needs a message of a live epoch, but this one did not come straight from a jms_input: " +
	"remove any buffer, or set transactions to auto and give the output its own urls")

// joiner is the sender of an output with transactions: join. It stages each message on that message's epoch,
// and returns without waiting for the commit. Waiting would deadlock, since an epoch commits only after
// the output has returned and Benthos has acked the batch.
type joiner struct {
	log     *service.Logger
	replier *replier // nil unless the messages are replies

	source     atomic.Pointer[consumer.Group]
	mixWarning sync.Once
}

func (j *joiner) Connect(context.Context) error { return nil }
func (j *joiner) Close(context.Context) error   { return nil }

// share is the part of a batch that belongs to one attempt.
type share struct {
	attempt *consumer.Attempt
	sends   []consumer.Send
	// receivedIDs has the duplicate ids that came with the epoch, once a message has needed them.
	receivedIDs map[string]bool
}

func (j *joiner) send(_ context.Context, batch service.MessageBatch, messages []*message.Message) error {
	var dropped func(*message.Message)
	if j.replier != nil {
		dropped = j.replier.dropped
	}
	// Every check comes before any staging. An output that retries would otherwise stage part of the batch again.
	var shares []*share
	byAttempt := map[*consumer.Attempt]*share{}
	for i, msg := range batch {
		attempt := input.AttemptOf(msg)
		if attempt == nil {
			return errNoEpoch
		}
		s := byAttempt[attempt]
		if s == nil {
			if err := j.admit(attempt); err != nil {
				return err
			}
			s = &share{attempt: attempt}
			shares, byAttempt[attempt] = append(shares, s), s
		}
		if err := s.dropDuplicateID(messages[i]); err != nil {
			return err
		}
		s.sends = append(s.sends, consumer.Send{Message: messages[i], Dropped: dropped})
	}
	for _, s := range shares {
		if err := s.attempt.Stage(s.sends...); err != nil {
			return input.JoinRefusal(err)
		}
	}
	return nil
}

var errJoinedDuplicateID = errors.New("transactions: join cannot send " + convert.DuplicateIDProperty + ", since one duplicate would roll back " +
	"every message of the commit: delete the property, as a joined send happens once, or set transactions to auto")

// dropDuplicateID keeps duplicate ids out of a transaction with acks. Artemis fails that only at its
// commit, names no culprit, and counts a delivery attempt against every message. An id that came
// with the epoch has done its work. One that the pipeline set asks for a check that we cannot give.
func (s *share) dropDuplicateID(m *message.Message) error {
	id, ok := duplicateID(m)
	if !ok {
		return nil
	}
	if s.receivedIDs == nil {
		s.receivedIDs = map[string]bool{}
		for _, item := range s.attempt.Epoch().Items {
			if received, ok := duplicateID(item.Delivery.Message); ok {
				s.receivedIDs[received] = true
			}
		}
	}
	if !s.receivedIDs[id] {
		return errJoinedDuplicateID
	}
	m.Properties = convert.WithoutNames(m.Properties, []string{convert.DuplicateIDProperty})
	return nil
}

// duplicateID gives a message's duplicate id, whatever its type, as text that can be a map's key.
func duplicateID(m *message.Message) (string, bool) {
	id, ok := m.Properties.Get(convert.DuplicateIDProperty)
	if !ok {
		return "", false
	}
	return fmt.Sprintf("%#v", id), true
}

func (j *joiner) admit(attempt *consumer.Attempt) error {
	if err := attempt.Joinable(); err != nil {
		return input.JoinRefusal(err)
	}
	if other := j.source.Swap(attempt.Group()); other != nil && other != attempt.Group() {
		j.mixWarning.Do(func() {
			j.log.Warn("Messages of more than one jms_input join here. Each input has its own transactions, " +
				"so never merge messages of different inputs into one: a crash could lose the data of all but the first")
		})
	}
	return nil
}
