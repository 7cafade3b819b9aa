package output

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// joiner is the sender of an output with transactions: join. It stages each message on that message's epoch,
// and returns without waiting for the commit. Waiting would deadlock, since an epoch commits only after
// the output has returned and Benthos has acked the batch.
type joiner struct {
	log     *service.Logger
	replier *replier // nil unless the messages are replies

	source     atomic.Pointer[engine.Group]
	mixWarning sync.Once
}

func (j *joiner) Connect(context.Context) error { return nil }
func (j *joiner) Close(context.Context) error   { return nil }

// share is the part of a batch that belongs to one attempt.
type share struct {
	attempt *engine.Attempt
	sends   []engine.Send
}

func (j *joiner) send(_ context.Context, batch service.MessageBatch, messages []*message.Message) error {
	var dropped func(*message.Message)
	if j.replier != nil {
		dropped = j.replier.dropped
	}
	parts, err := join.Shares(batch)
	if err != nil {
		return err
	}
	var shares []*share
	received := receivedIDs{}
	for _, part := range parts {
		if err := j.admit(part.Attempt); err != nil {
			return err
		}
		s := &share{attempt: part.Attempt, sends: make([]engine.Send, len(part.Indexes))}
		for i, index := range part.Indexes {
			if err := received.drop(batch[index], messages[index]); err != nil {
				return err
			}
			s.sends[i] = engine.Send{Message: messages[index], Dropped: dropped, From: part.From[i]}
		}
		shares = append(shares, s)
	}
	for _, s := range shares {
		if err := s.attempt.Stage(s.sends...); err != nil {
			return join.Refusal(err)
		}
	}
	return nil
}

var errJoinedDuplicateID = errors.New("transactions: join cannot send " + convert.DuplicateIDProperty + ", since one duplicate would roll back " +
	"every message of the commit: delete the property, as a joined send happens once, or set transactions to auto")

// receivedIDs has the duplicate ids that came with each epoch, once a message has needed them.
type receivedIDs map[*engine.Attempt]map[string]bool

// drop keeps duplicate ids out of a transaction with acks. Artemis fails that only at its
// commit, names no culprit, and counts a delivery attempt against every message. An id that came
// with the epoch has done its work. One that the pipeline set asks for a check that we cannot give.
func (r receivedIDs) drop(from *service.Message, m *message.Message) error {
	id, ok := duplicateID(m)
	if !ok {
		return nil
	}
	attempt, _ := join.Of(from.Context())
	if attempt != nil && r[attempt] == nil {
		r[attempt] = map[string]bool{}
		for _, item := range attempt.Epoch().Items {
			if original := consumer.MessageOf(item.Delivery); original != nil {
				if received, ok := duplicateID(original); ok {
					r[attempt][received] = true
				}
			}
		}
	}
	if !r[attempt][id] {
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

func (j *joiner) admit(attempt *engine.Attempt) error {
	if err := attempt.Joinable(); err != nil {
		return join.Refusal(err)
	}
	if other := j.source.Swap(attempt.Group()); other != nil && other != attempt.Group() {
		j.mixWarning.Do(func() {
			j.log.Warn("Messages of more than one jms_input join here. Each input has its own transactions, " +
				"so never merge messages of different inputs into one: a crash could lose the data of all but the first")
		})
	}
	return nil
}
