package transport

import (
	"context"
	"errors"
)

var (
	// ErrClientIDTaken marks a connection that was refused because another has its client id.
	ErrClientIDTaken = errors.New("another connection has the client id")
	// ErrNoSubscription says that there was no durable subscription to delete.
	ErrNoSubscription = errors.New("the broker has no such subscription")
)

// Subscription says how to receive from a topic. With the zero value the connection gets a copy of
// its own, for as long as it lasts.
type Subscription struct {
	Name    string
	Durable bool
	// Shared is set where several consumers may divide the subscription's messages.
	Shared bool
	// Global is set for a shared subscription that belongs to no client id.
	Global bool
	// NoLocal is JMS's flag of that name. Where the broker can describe an existing durable subscription, the
	// transport uses the stored flag instead.
	NoLocal bool
	// Spellings are other ways to write Source.Selector. If an existing durable subscription uses one of them, the
	// transport subscribes with that text, so that the broker does not see a changed selector.
	Spellings []string
}

// Unsubscriber is a Conn that can delete a durable subscription.
type Unsubscriber interface {
	// Unsubscribe deletes the source's subscription, with its messages. It takes the place of Subscribe.
	Unsubscribe(ctx context.Context, src Source) error
}
