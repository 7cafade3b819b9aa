package convert

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
)

type stableIDKey struct{}

// WithStableID is for an input that reads from a store, and may read a message twice. It sets
// jms_message_id, and has the message sent under that id, so that a receiver can tell a repeat.
// Any other message gets a new id with each send, as in JMS.
func WithStableID(msg *service.Message, id string) *service.Message {
	msg.MetaSetMut(MetaMessageID, id)
	return msg.WithContext(context.WithValue(msg.Context(), stableIDKey{}, true))
}

func hasStableID(msg *service.Message) bool { return msg.Context().Value(stableIDKey{}) != nil }
