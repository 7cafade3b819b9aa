package output

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

var errNoEpoch = errors.New("transactions: join needs a message of a live epoch, but this one did not come straight from a jms_input: " +
	"remove any buffer, or set transactions to auto and give the output its own urls")

// joiner stages each message on its epoch, and returns at once: the epoch cannot commit until it has.
type joiner struct {
	log     *service.Logger
	replier *replier // nil unless the messages are replies

	source     atomic.Pointer[consumer.Consumer]
	mixWarning sync.Once
}

func (j *joiner) Connect(context.Context) error { return nil }
func (j *joiner) Close(context.Context) error   { return nil }

func (j *joiner) send(_ context.Context, batch service.MessageBatch, messages []*message.Message) error {
	// Find every epoch first. An output that retries would otherwise stage part of the batch again.
	var trips []*consumer.Trip
	sends := map[*consumer.Trip][]consumer.Send{}
	var dropped func(*message.Message)
	if j.replier != nil {
		dropped = j.replier.dropped
	}
	for i, msg := range batch {
		trip := input.TripOf(msg)
		if trip == nil {
			return errNoEpoch
		}
		if sends[trip] == nil {
			if err := j.admit(trip); err != nil {
				return err
			}
			trips = append(trips, trip)
		}
		if err := dropDuplicateID(messages[i], trip); err != nil {
			return err
		}
		sends[trip] = append(sends[trip], consumer.Send{Message: messages[i], Dropped: dropped})
	}
	for _, trip := range trips {
		if err := trip.Stage(sends[trip]...); err != nil {
			return errNoEpoch
		}
	}
	return nil
}

var errJoinedDuplicateID = errors.New("transactions: join cannot send " + convert.DuplicateIDProperty + ", since one duplicate would roll back " +
	"every message of the commit: delete the property, as a joined send happens once, or set transactions to auto")

// dropDuplicateID keeps duplicate ids out of a transaction with acks. Artemis fails that only at its
// commit, names no culprit, and counts a delivery attempt against every message. An id that came
// with the epoch has done its work. One that the pipeline set asks for a check that we cannot give.
func dropDuplicateID(m *message.Message, trip *consumer.Trip) error {
	id, ok := m.Properties.Get(convert.DuplicateIDProperty)
	if !ok {
		return nil
	}
	if !slices.ContainsFunc(trip.Epoch().Items, func(item epoch.Item[consumer.Delivery]) bool {
		received, _ := item.Delivery.Message.Properties.Get(convert.DuplicateIDProperty)
		return reflect.DeepEqual(received, id)
	}) {
		return errJoinedDuplicateID
	}
	m.Properties = convert.WithoutNames(m.Properties, []string{convert.DuplicateIDProperty})
	return nil
}

func (j *joiner) admit(trip *consumer.Trip) error {
	if err := trip.Joinable(); err != nil {
		return fmt.Errorf("transactions: join is refused: %w", err)
	}
	if other := j.source.Swap(trip.Consumer()); other != nil && other != trip.Consumer() {
		j.mixWarning.Do(func() {
			j.log.Warn("Messages of more than one jms_input join here. Each input has its own transactions, " +
				"so never merge messages of different inputs into one: a crash could lose the data of all but the first")
		})
	}
	return nil
}
