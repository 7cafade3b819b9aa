package input

import (
	"cmp"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// The properties that a message gains when it is dead-lettered.
const (
	deadLetterPrefix     = "dead_letter_"
	deadLetterReason     = deadLetterPrefix + "reason"
	deadLetterRule       = deadLetterPrefix + "rule"
	deadLetterAttempts   = deadLetterPrefix + "attempts"
	deadLetterOrigin     = deadLetterPrefix + "origin"
	deadLetterExpiration = deadLetterPrefix + "expiration"
	deadLetterMessageID  = deadLetterPrefix + "message_id"
)

// deadLetter copies a message for the dead-letter queue, less whatever could make the broker drop it
// there: its expiry, which becomes a property, and its duplicate id.
func deadLetter(letter engine.Letter, origin, to message.Destination) *message.Message {
	original := consumer.MessageOf(letter.Delivery)
	m := *original
	m.To, m.Expiration, m.DeliveryTime, m.UserID = to, 0, 0, nil
	m.DeadLetter = true
	m.Properties, m.Annotations = convert.Inheritance(original)
	m.Properties = convert.WithoutNames(m.Properties, []string{deadLetterPrefix})
	reason := letter.Reason()
	if letter.Rule == epoch.MaxDeliveries {
		reason = fmt.Sprintf("%s: the broker delivered it %d times, so it was not run again", letter.Rule, original.Redeliveries+1)
	}
	m.Properties = append(m.Properties,
		message.Entry{Key: deadLetterReason, Value: convert.Printable(reason)},
		message.Entry{Key: deadLetterRule, Value: string(letter.Rule)},
		message.Entry{Key: deadLetterAttempts, Value: int32(letter.Attempts)},
		message.Entry{Key: deadLetterOrigin, Value: origin.String()})
	if original.Expiration != 0 {
		m.Properties = append(m.Properties, message.Entry{Key: deadLetterExpiration, Value: original.Expiration})
	}
	// The letter's own id will not do: a replay gave it a new one, and so may the broker that takes the letter.
	replayed, _ := original.Properties.Get(convert.ReplayedIDProperty)
	if id := cmp.Or(convert.HeaderText(replayed), original.ID.MessageID()); id != "" {
		m.Properties = append(m.Properties, message.Entry{Key: deadLetterMessageID, Value: id})
	}
	return &m
}
