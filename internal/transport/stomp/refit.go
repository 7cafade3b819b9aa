package stomp

import (
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A STOMP broker bounds a subscription either by messages or by bytes, and a window bounds both.
// This file makes up for the half that the broker lacks.

// fitWindow gives the window to subscribe with.
func fitWindow(dialect *provider.STOMPQuirks, src transport.Source) message.Amount {
	window := src.Window
	if smallest := dialect.SmallestFrame; smallest > 0 && src.AssumedSize > 0 {
		// The prefetch will be the count times the smallest frame, which real messages would fill too soon.
		window.Messages *= (src.AssumedSize + smallest - 1) / smallest
	}
	if r := newRefitter(dialect, src); r != nil {
		window.Messages = r.messages
	}
	return window
}

const (
	// overrunAt is the multiple of the window's bytes at which deliveries are turned away.
	overrunAt = 2
	// A prefetch is widened again once a sample of this many deliveries would fit widenAt times as many.
	sampleSize = 1000
	widenAt    = 4
)

// refitter keeps a window's bytes on a broker whose prefetch counts only messages. That count cannot
// change after SUBSCRIBE. So once it proves wrong for the sizes that arrive, the refitter turns
// deliveries away. They stay unacked, and come again on a connection with a better count.
//
// A nil refitter admits everything.
type refitter struct {
	window      message.Amount // the most that the next connection may have
	minMessages int64          // one for each consumer
	messages    int64          // the count in force
	sample      message.Amount // the latest deliveries
	due         bool
}

func newRefitter(dialect *provider.STOMPQuirks, src transport.Source) *refitter {
	// From any other source, subscribing again would lose or repeat messages.
	resumable := !src.Browse && (src.Destination.Kind == message.Queue || src.Subscription.Durable)
	if dialect.SmallestFrame > 0 || src.PrefetchChange == nil || !resumable {
		return nil
	}
	r := &refitter{window: src.Window, minMessages: int64(max(1, src.Consumers)), messages: src.Window.Messages}
	if src.PrefetchChange.Messages > 0 {
		r.messages = min(r.messages, src.PrefetchChange.Messages)
	}
	return r
}

// admit reports whether to pass on a delivery that arrives while so many bytes are held. Once admit has
// turned a delivery away, it turns away all later ones too. Otherwise they would overtake that one.
func (r *refitter) admit(size, heldBytes int64) bool {
	if r == nil {
		return true
	}
	if !r.due && r.sample.Messages >= sampleSize {
		r.due = r.messages < r.window.Messages && r.fit() >= min(widenAt*r.messages, r.window.Messages)
		if !r.due {
			r.sample = message.Amount{}
		}
	}
	if !r.due && heldBytes/overrunAt >= r.window.Bytes && r.messages > r.minMessages {
		// The count at least halves. That bounds how often one message is turned away, which a broker may count.
		r.due, r.window.Messages = true, r.messages/2
	}
	r.sample.Messages++
	r.sample.Bytes += size
	return !r.due
}

// fit is how many messages of the sample's average size fill the window's bytes.
func (r *refitter) fit() int64 {
	return r.window.Bytes / max(1, r.sample.Bytes/max(1, r.sample.Messages))
}

func (r *refitter) refit() transport.PrefetchChange {
	switch {
	case r == nil:
		return transport.PrefetchChange{}
	case r.due:
		return transport.PrefetchChange{Messages: max(r.minMessages, min(r.fit(), r.window.Messages)), Due: true}
	}
	return transport.PrefetchChange{Messages: r.messages}
}
