// Package transport is the small interface that AMQP and STOMP both implement.
package transport

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Conn is one connection to a broker. It sends to any destination and receives from at most one.
// Its methods are safe for concurrent use and return when their context ends.
type Conn interface {
	// Broker says who answered.
	Broker() Broker

	// Subscribe starts deliveries, and returns once the broker has accepted every consumer.
	// Call it at most once. If the broker later closes a consumer, the connection fails.
	Subscribe(ctx context.Context, src Source, sink Sink) error

	// Allow raises the totals that may be delivered over the life of the connection. It never blocks.
	// A protocol without credit ignores it and holds to Source.Window.
	Allow(total Amount)

	// Commit performs the sends, and the acks only once the broker has accepted every send.
	// Only one call with acks may be in flight.
	//
	// nil: the broker has confirmed the sends. Refusals: nothing was acked, and if the work was
	// transacted nothing was sent; the connection lives on unless Done is closed. Any other error
	// has closed the connection, and wraps ErrInDoubt if the work may have taken effect.
	Commit(ctx context.Context, work Work) error

	// Probe makes a round trip that asks the broker for whatever it has ready, within what is allowed.
	// Those deliveries reach the sink before it returns.
	Probe(ctx context.Context) error

	// TempQueue makes a queue that lasts as long as the connection.
	TempQueue(ctx context.Context) (message.Destination, error)

	// Done is closed when the connection has failed or been closed. Err then says why.
	Done() <-chan struct{}
	Err() error

	// Close gives back every unsettled delivery, and where the broker can tell, counts an attempt
	// only against those that were seen. It never deletes a durable subscription. It says goodbye while ctx lasts,
	// and returns once the socket is closed and its goroutines have ended. It may be repeated.
	Close(ctx context.Context, held []Held)
}

// Amount is a number of messages and their size on the wire.
type Amount struct {
	Messages int64
	Bytes    int64
}

// Source says what to receive.
type Source struct {
	Destination message.Destination
	// Selector is sent as it is: render it with the dialect's Selectors, and leave it empty if that is nil.
	Selector     string
	Subscription Subscription
	// Browse reads copies. Acks then only make room for more.
	Browse    bool
	Consumers int
	// Window bounds what is delivered and not yet acked, over all consumers.
	Window Amount
	// MaxMessageBytes is the size past which a message arrives as unreadable, its body never held.
	MaxMessageBytes int64
}

// Sink takes deliveries in arrival order, as many at once as have been read. It runs on the
// connection's reader, so it must not block or call the connection, Allow excepted, and may not keep
// the slice.
type Sink func(deliveries []Delivery)

// Delivery is one received, unsettled message.
type Delivery struct {
	Tag  Tag
	Size int64
	// Message is never nil. Of an unreadable message it holds the headers that could be read.
	Message *message.Message
	// Unreadable says why the message cannot be passed on: too large, malformed, or blanked by the
	// broker. It is never to be acked. The transport keeps it from blocking the messages behind it.
	Unreadable error
	// Exhausts marks the delivery after which the broker's own prefetch accounting, which may count
	// differently from Source.Window, lets it send no more until something is acked.
	Exhausts bool
}

// Tag identifies a delivery to the connection that gave it.
type Tag struct {
	Number uint32 // AMQP: the delivery id; STOMP: the subscription
	Text   string // STOMP: the ack id
}

// Held is a delivery that is given back unsettled.
type Held struct {
	Tag  Tag
	Seen bool // the pipeline has had it
}

// Work is what one commit does.
type Work struct {
	Sends []*message.Message // each to its own To
	Acks  []Tag
	// Transacted asks for one broker transaction. The caller has checked that the dialect has it.
	Transacted bool
}
