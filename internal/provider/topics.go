package provider

import "strings"

// Topics says which subscriptions a broker offers. The zero value allows only one that is neither durable nor shared.
type Topics struct {
	// QueuesOnly is set where a consumer cannot subscribe to a topic at all, and must name a queue.
	QueuesOnly bool
	// Advice says what to do instead of a subscription that the broker does not offer.
	Advice string

	// Durable is set where a client id and a name make a durable subscription, as in JMS 1.1.
	Durable bool
	// Shared is set where the broker has the shared subscriptions of JMS 2.0, which need no client id.
	Shared bool
	// SoleClientID is set where a client id admits one connection at a time, so others can stand by.
	SoleClientID bool
	// SharedClientID is set where connections with one client id share its durable subscriptions.
	SharedClientID bool
	// NamedQueues is set where a consumer may name the queue that the broker binds to the topic for it.
	NamedQueues bool

	// Described is set where an AMQP attach with no source describes a durable subscription, and leaves it unharmed. Where
	// there is a Names.QueueSeparator, it gives the queue instead of the topic.
	Described bool
	// Unrecorded is set where that is all it takes, since every client has the same name for a subscription.
	Unrecorded bool
	// OwnNames is set where the client names a subscription, or words its selector, unlike other clients of its broker.
	OwnNames bool
	// DeletesBlindly is set where deleting a subscription succeeds even if there is none.
	DeletesBlindly bool

	// ConsumerQueue is the name of a queue that the broker fills from a topic, with {name} for the
	// subscription and {topic}. It serves the topics that start with VirtualPrefix. A dot in {name}
	// becomes NameDot, if that is set.
	ConsumerQueue, VirtualPrefix, NameDot string
}

// clientIDClashes are how brokers say that a client id is taken.
var clientIDClashes = []string{"already connected from", "container-id", "sole-connection-enforcement", "Connection already open"}

// ClientIDTaken reports whether a connection was refused because its client id is in use. It tries every broker's
// wording, since a refused connection has not identified its broker.
func ClientIDTaken(reason string) bool {
	for _, text := range clientIDClashes {
		if strings.Contains(reason, text) {
			return true
		}
	}
	return false
}

// NoSubscription reports whether a STOMP broker's words say that there was no durable subscription to delete.
func NoSubscription(reason string) bool {
	return strings.Contains(reason, "No durable subscription exists")
}
