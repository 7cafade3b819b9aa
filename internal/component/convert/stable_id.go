package convert

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/host"
)

// WithStableID is for an input that reads from a store, and may read a message twice. It sets
// jms_message_id, and has the message sent under that id, so that a receiver can tell a repeat.
// Any other message gets a new id with each send, as in JMS.
func WithStableID(msg *service.Message, id string) *service.Message {
	msg.MetaSetMut(MetaMessageID, id)
	return msg.WithContext(host.NumberParts(msg.Context(), MetaMessageID))
}

// stableID gives the id under which a message is sent, if it has one. That of a part ends in its number.
func (e *Encoder) stableID(msg *service.Message) (_ string, found bool) {
	v, _ := e.metadata(msg, MetaMessageID)
	if id := HeaderText(v); id != "" {
		return host.PartID(msg.Context(), id)
	}
	return "", false
}
