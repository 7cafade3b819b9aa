// Package transport is the contract between the client packages and a protocol. The packages amqp, stomp and
// jvm implement it.
package transport

import (
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Sender is a connection in the role of sending, to any destination. In this role and the others,
// methods are safe for concurrent use and return when their context ends.
type Sender interface {
	// Broker describes the broker at the other end.
	Broker() Broker

	// Commit performs the sends, and the acks take effect only if the broker has accepted every send. A refused send
	// costs no delivery an attempt.
	//
	// Calls may overlap, even if each has acks. A send that waits for room in a full queue holds up no other call,
	// unless the broker stops reading the whole connection.
	Commit(ctx context.Context, work Work) Result

	// Done is closed when the connection has failed or been closed. Err then says why.
	Done() <-chan struct{}
	Err() error

	// Close gives back every unsettled delivery. Where the broker can tell the difference, only those
	// that were seen count as delivered. Close never deletes a durable subscription. It ends the
	// connection in good order while ctx lasts, and returns once the socket is closed and the
	// connection's goroutines have ended. It may be repeated.
	Close(ctx context.Context, held []Held)
}

// Receiver is a connection in the role of receiving, from at most one source. It is a Sender too,
// because acks and sends commit together. Every Receiver is either a Pusher or a Puller.
type Receiver interface {
	Sender

	// Subscribe starts deliveries, and returns once the broker has accepted every consumer.
	// Call it at most once. If the broker later closes a consumer, the connection fails.
	Subscribe(ctx context.Context, src Source, handler Handler) error

	// Ping returns nil only once the broker has answered something that was sent after the call began.
	Ping(ctx context.Context) error
}

// Witness is a Receiver whose client may connect again by itself, so that an answer to Ping need not come from the
// connection that holds its deliveries.
type Witness interface {
	// Unbroken is Ping, but ends the connection if the broker has seen it end since the first call.
	Unbroken(ctx context.Context) error
}

// Rehearser is a Sender that can find out whether the broker would hang up on messages, without sending them.
type Rehearser interface {
	// Rehearse sends messages in a transaction, which it rolls back. It returns nil if the broker answered, even with
	// a refusal. After an error, the connection has ended.
	Rehearse(ctx context.Context, sends []*message.Message) error
}

// ReplyQueues is a connection in the role of providing somewhere for replies to go.
type ReplyQueues interface {
	// TempQueue gives a queue that exists once this connection has subscribed to it, and ends with the connection.
	TempQueue(ctx context.Context) (message.Destination, error)
}

// ReplyTopics is a Conn that can have the broker drop the replies that a selector does not match. Each protocol's is one.
type ReplyTopics interface {
	// TempTopic is TempQueue for a topic.
	TempTopic(ctx context.Context) (message.Destination, error)
}

// Conn is one connection to a broker, in all of its roles.
type Conn interface {
	Receiver
	ReplyQueues
}

// CloseTimeout bounds the closing of a connection, for which Benthos gives no deadline.
const CloseTimeout = 2 * time.Second

// CloseWithTimeout closes a connection within CloseTimeout.
func CloseWithTimeout(ctx context.Context, conn Sender, held []Held) {
	ctx, cancel := context.WithTimeout(ctx, CloseTimeout)
	defer cancel()
	conn.Close(ctx, held)
}
