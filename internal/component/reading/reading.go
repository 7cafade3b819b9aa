// Package reading lets an output tell the parts of a split message from a message that was read again.
// Both share the message's id, but only the parts share a reading.
package reading

import (
	"context"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// ID stands for one pass of one message through the pipeline. Zero means that it is not known.
type ID uint64

type key struct{}

var last atomic.Uint64

// Mark gives msg a new reading. An input calls it each time that it hands a message to the pipeline,
// and so again for a retry.
func Mark(msg *service.Message) *service.Message {
	return msg.WithContext(context.WithValue(msg.Context(), key{}, ID(last.Add(1))))
}

// Of returns the reading that msg, or the message that it was made from, was marked with.
func Of(msg *service.Message) ID {
	id, _ := msg.Context().Value(key{}).(ID)
	return id
}
