package transport

import (
	"context"
	"errors"
	"fmt"
)

var (
	// ErrClientIDTaken marks a connection that was refused because another has its client id.
	ErrClientIDTaken = errors.New("another connection has the client id")
	// ErrNoSubscription says that there was no durable subscription to delete.
	ErrNoSubscription = errors.New("the broker has no such subscription")
	// ErrSubscriptionInUse says that a durable subscription was not deleted, because it has a consumer.
	ErrSubscriptionInUse = errors.New("the subscription is in use: stop its consumers first")
	// ErrNoSource marks a STOMP subscription that was refused because its destination does not exist.
	ErrNoSource = errors.New("the destination does not exist")
)

// SubscriptionChanged refuses other terms than those that a durable subscription was made with.
type SubscriptionChanged struct {
	// What names the setting that differs, and Stored gives its value in the subscription, if that is known.
	Name, What, Stored string
}

// SelectorChanged is the SubscriptionChanged of a subscription with this selector, which may be empty.
func SelectorChanged(name, stored string) SubscriptionChanged {
	if stored == "" {
		stored = "none"
	}
	return SubscriptionChanged{Name: name, What: "selector", Stored: stored}
}

func (c SubscriptionChanged) Error() string {
	what := c.What
	if c.Stored != "" {
		what += " (" + c.Stored + ")"
	}
	return fmt.Sprintf("the durable subscription %q exists with another %s, and a change would lose or strand its messages: "+
		"run the old config with mode: drain, give that config to `benthos-jms jms unsubscribe`, and then start this one; "+
		"or choose another subscription.name", c.Name, what)
}

// Subscription says how to receive from a topic. With the zero value the connection gets a copy of
// its own, for as long as it lasts.
type Subscription struct {
	Name    string
	Durable bool
	// ClientID is that of the connection which subscribes, if it is known to have one.
	ClientID string
	// Shared is set where several consumers may divide the subscription's messages.
	Shared bool
	// Global is set for a shared subscription that belongs to no client id.
	Global bool
	// NoLocal is JMS's flag of that name.
	NoLocal bool
	// Spellings are other ways to write Source.Selector. If an existing durable subscription uses one of them, the
	// transport subscribes with that text, so that the broker does not see a changed selector.
	Spellings []string
}

// SubscriptionFinder is a Conn that can ask whether a durable subscription exists, before it subscribes. Unless the broker
// has provider.Topics.Described, the question empties a subscription that has a selector.
type SubscriptionFinder interface {
	HasSubscription(ctx context.Context, s Subscription) (bool, error)
}

// Unsubscriber is a Conn that can delete a durable subscription.
type Unsubscriber interface {
	// Unsubscribe deletes the source's subscription, with its messages. It takes the place of Subscribe.
	Unsubscribe(ctx context.Context, src Source) error
}
