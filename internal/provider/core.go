package provider

import "regexp"

// OfCore is the provider at the other end of every Core connection. Red Hat AMQ, WildFly and JBoss EAP are built on it.
var OfCore = &artemis

// ConsumerPriority matches the one option after a name that a consumer of Artemis can have, and captures its value.
var ConsumerPriority = regexp.MustCompile(`^consumer-priority=(-?\d+)$`)

var coreCapabilities = Capabilities{
	AtomicSend:      true,
	AtomicAck:       true,
	Obeys:           []string{DuplicateIDProperty, LastValueProperty, ResourceProperty},
	DropsDuplicates: true,
	KeepsGroups:     true,
	Selectors:       artemisSelectors,
	Browses:         true,
	BrowseAdvice:    "it ends a browse at a message that it cannot convert for Core, so use an amqp:// URL",
	CreatesQueues:   true,
	Paging:          artemisPaging,
	Management:      artemisManagement,
	Topics:          Topics{Durable: true, Shared: true, SoleClientID: true, Described: true, OwnNames: true},
	Names:           artemisNames,
}

// HTTPUpgrade says how to reach Core through the HTTP port of WildFly or JBoss EAP.
type HTTPUpgrade struct {
	Enabled bool
	// Acceptor and Server name one of several that share the port. Either may be empty.
	Acceptor, Server string
}
