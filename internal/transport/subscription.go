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
	// NoLocal is JMS's flag of that name. A durable subscription that can be recalled keeps its own.
	NoLocal bool
	// Spellings are other texts of Source.Selector. A durable subscription that has one keeps it.
	Spellings []string
}

// Unsubscriber is a Conn that can delete a durable subscription.
type Unsubscriber interface {
	// Unsubscribe deletes the source's subscription, with its messages. It takes the place of Subscribe.
	Unsubscribe(ctx context.Context, src Source) error
}
