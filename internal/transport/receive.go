package transport

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Source says what to receive.
type Source struct {
	Destination message.Destination
	// Selector is sent as it is: render it with Broker.Selectors, and leave it empty if that is nil.
	Selector     string
	Subscription Subscription
	// Browse reads copies. Acks then only make room for more.
	Browse    bool
	Consumers int
	// MaxMessageBytes is the size past which a message arrives as unreadable, its body not held unless it is to be renewed.
	MaxMessageBytes int64

	// Window bounds what is delivered and not yet acked, over all consumers.
	Window message.Amount
	// DispatchAll has the broker dispatch as many messages as are allowed at once, even if it must then
	// buffer those whose bytes are not yet allowed.
	DispatchAll bool
	// AssumedSize is set where Window.Messages is no limit of the user's, but the number of messages
	// of this size that must fit. A transport that cannot count messages may then let in more.
	AssumedSize int64
	// RenewsFrom, unless 0, is the number of returns from which the caller replaces a message with a copy.
	RenewsFrom uint32
	// PrefetchChange is nil for a caller that will not reconnect to fit the window. Any other caller passes
	// the last connection's PrefetchChange, or the zero value for the first connection.
	PrefetchChange *PrefetchChange
}

// Renews reports whether the caller will replace a delivery with a copy.
func (s *Source) Renews(d Delivery) bool { return s.RenewsFrom > 0 && d.Returned() >= s.RenewsFrom }

// PrefetchChange is a correction to Window.Messages, which keeps a window's bytes bounded on a broker that counts only
// messages. Such a broker learns the count when a consumer subscribes, so a correction needs a new connection. The
// transport works out the count from the sizes that it has seen.
type PrefetchChange struct {
	// Messages is the count for the next connection. It is zero where there is nothing to correct.
	Messages int64
	// Due is set once the count has proved so wrong that this connection delivers nothing more.
	// The caller then finishes what it holds, closes the connection and makes another.
	Due bool
}

// Handler takes deliveries in arrival order. It holds up the connection's reader, so it must not block or
// call the connection, except for Allow and PrefetchChange. It may not keep the burst's slice.
type Handler func(Burst)

// Burst is the deliveries that were read together. It has none where it only reports a full window.
type Burst struct {
	Deliveries []Delivery
	// WindowFull is set where nothing more will come until something is acked or the prefetch is changed.
	// A broker's own count can get there before the caller's does.
	WindowFull bool
}

// Delivery is one received, unsettled message.
type Delivery struct {
	Tag Tag
	// Size is what the delivery counts against the window. Expansion is the part of that which is not on the wire, but
	// taken by its lists and maps once they are decoded.
	Size, Expansion int64
	// Message is never nil. Of an unreadable message it holds the headers that could be read.
	Message *message.Message
	// Returns counts how often the message has gone back to its queue, where the broker holds more against its
	// delivery limit than Message.Redeliveries shows. Elsewhere it is 0.
	Returns uint32
	// Unreadable says why the message cannot be passed on: too large, malformed, or blanked by the
	// broker. Such a delivery must never be acked. The transport sets it aside, so that the rest flows.
	Unreadable error
	// Packed stands in for Unreadable on a message that is to be renewed, and whose body is whole though it is too large or
	// we cannot unpack it. It is not set aside, so that it can be acked once it has been copied.
	Packed error
}

// Returned counts the returns that the broker holds against the message.
func (d *Delivery) Returned() uint32 { return max(d.Returns, d.Message.Redeliveries) }

// CheckWrapper marks a delivery from a source if a JMS client has packed its body.
func (d *Delivery) CheckWrapper(w *provider.Wrapper, from *Source) {
	switch {
	case d.Unreadable != nil || d.Packed != nil:
	case from.Renews(*d):
		d.Packed = w.Check(d.Message.Body.Data)
	default:
		d.Unreadable = w.Check(d.Message.Body.Data)
	}
}

// TooLarge is why a message is unreadable whose size on the wire is over the limit.
func TooLarge(size, limit int64) error {
	return fmt.Errorf("it has %d bytes, more than max_message_bytes (%d)", size, limit)
}

// TooLargeInflated is why a compressed message is unreadable.
func TooLargeInflated(limit int64) error {
	return fmt.Errorf("it inflates to more than max_message_bytes (%d)", limit)
}

// TooLargeDecoded is why a message is unreadable whose size on the wire is within the limit.
func TooLargeDecoded(size, limit int64) error {
	return fmt.Errorf("its lists and maps have so many values that it would take %d bytes, more than max_message_bytes (%d)", size, limit)
}

// Tag identifies a delivery to the connection that gave it. Its value means nothing to anyone else.
type Tag uint64

// Held is a delivery that is given back unsettled.
type Held struct {
	Tag  Tag
	Seen bool // the pipeline has had it
}
