package output

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const fieldDuplicateID = "duplicate_id"

// duplicateIDNote is what jms check cannot see, since Artemis tells a client neither setting.
const duplicateIDNote = "Artemis remembers the last 20,000 ids of an address unless its id-cache-size says otherwise, " +
	"and none if the acceptor has amqpDuplicateDetection=false"

func duplicateIDField() *service.ConfigField {
	return service.NewInterpolatedStringField(fieldDuplicateID).
		Description("An id by which Artemis, over AMQP or Core, drops a message that the address has had before. A dropped repeat counts as sent. " +
			"Batches then go message by message, since in a transaction one repeat would fail them all. " +
			"Each part of a split message needs an id of its own. A message fails if its id fails, is empty or lacks a value. " +
			"Other brokers, STOMP, and `transactions: join` or `required` are refused.").
		Example(`${! @jms_message_id }`).Example(`${! @jms_message_id }/${! this.line_number }`).Default("")
}

// readDuplicateID returns nil if the field is not set.
func readDuplicateID(r *fields.Reader, transactions commit.Transactions) *fields.Interpolated {
	if r.Text(fieldDuplicateID) == "" {
		return nil
	}
	r.Require(transactions != transactionsJoin, fieldDuplicateID, "cannot go with transactions: join, since one repeat would roll back "+
		"every message of the commit: remove it, as a joined send happens once, or set transactions to auto")
	r.Require(transactions != commit.TransactionsRequired, fieldDuplicateID, "cannot go with transactions: required, since Artemis refuses "+
		"a whole transaction for one repeat, its new messages too: set transactions to auto")
	id := r.Interpolated(fieldDuplicateID)
	if id != nil {
		id.Fallback = "@" + convert.MetaMessageID // A constant would make repeats of them all.
		_, static := id.Static()
		r.Require(!static, fieldDuplicateID, "is the same for every message, so only the first would arrive: interpolate an id, as in ${! @jms_message_id }")
		r.RequireRepeatable(fieldDuplicateID)
	}
	return id
}

// setDuplicateIDs gives each message its duplicate id, in place of any that it had, and returns the ids.
func setDuplicateIDs(field *fields.Interpolated, batch service.MessageBatch, messages []*message.Message) ([]string, error) {
	ids, values := make([]string, len(batch)), field.In(batch)
	for i, m := range messages {
		id, err := values.TryString(i)
		if err == nil && id == "" {
			err = errors.New("duplicate_id is empty, so other messages could be dropped as its repeats: make it of values that every message has")
		}
		if textErr := convert.CheckText(id); err == nil && textErr != nil {
			err = fmt.Errorf("duplicate_id %w", textErr)
		}
		if err != nil {
			return nil, duplicateIDError(batch, i, err)
		}
		m.Properties = slices.DeleteFunc(m.Properties, func(e message.Entry) bool {
			name, _ := e.Name()
			return name == convert.DuplicateIDProperty
		})
		ids[i], m.Properties = id, append(m.Properties, message.Entry{Key: convert.DuplicateIDProperty, Value: id})
	}
	return ids, nil
}

// duplicateIDError does not quote the duplicate id, which may come from the payload.
func duplicateIDError(batch service.MessageBatch, i int, cause error) error {
	if id, _ := batch[i].MetaGet(convert.MetaMessageID); id != "" {
		return fmt.Errorf("cannot send message %q: %w", id, cause)
	}
	return fmt.Errorf("cannot send message %d of %d: %w", i+1, len(batch), cause)
}
