// Package provider holds what differs between brokers, as data: one entry, and one file, for each.
package provider

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/selector"
)

// Provider is one broker product.
type Provider struct {
	Name  string // the value of the provider field
	Title string
	// Untested is set where the entry follows the documentation and has not met the real broker.
	Untested bool
	// ClosedPortAdvice is set where the broker ships with the ports that we need closed, and says how to open them.
	ClosedPortAdvice string
	// Capabilities has an entry for each protocol that the broker speaks, and for no other.
	Capabilities map[Protocol]Capabilities
	// AMQP, STOMP and Java say how the broker's wire, or its client, differs from others'. Only the transports read them.
	AMQP  AMQPQuirks
	STOMP STOMPQuirks
	Java  JavaQuirks
}

// Protocol names a way of talking to a broker.
type Protocol string

// The protocols.
const (
	AMQP  Protocol = "AMQP"
	STOMP Protocol = "STOMP"
	// OpenWire is ActiveMQ Classic's own protocol, and Core is Artemis's.
	OpenWire Protocol = "OpenWire"
	Core     Protocol = "Core"
	// Java stands for whatever the vendor's own client speaks.
	Java Protocol = "Java"
	// Native is that of a URL meant for the broker's own protocol, such as tcp://. Its port may serve AMQP too.
	Native Protocol = "native"
)

// Dialled lists the protocols in which we may talk to a port of this one.
func (p Protocol) Dialled() []Protocol {
	if p == Native {
		return []Protocol{AMQP, OpenWire, Core}
	}
	return []Protocol{p}
}

// Meets reports whether a port of this protocol and one of another may be dialled in the same way.
func (p Protocol) Meets(other Protocol) bool {
	return slices.Contains(p.Dialled(), other) || slices.Contains(other.Dialled(), p) || p == other
}

// Speaks reports whether the broker can be reached over a protocol.
func (p *Provider) Speaks(protocol Protocol) bool {
	_, ok := p.Capabilities[protocol]
	return ok
}

// Capabilities is what a broker can do over one protocol. The client packages plan from it, and know
// nothing else of a provider's entry.
type Capabilities struct {
	// AtomicSend is set where a transaction's sends take effect together or not at all.
	AtomicSend bool
	// AtomicAck is set where acks can be part of that transaction.
	AtomicAck bool
	// Transaction bounds one transaction.
	Transaction TransactionLimit
	// BestWindow is set where a commit costs the broker more for each message that the consumer holds. It is the
	// window beyond which that outweighs what a larger one gains.
	BestWindow int64
	// DropsDuplicates is set where, outside a transaction, the broker confirms and drops a message whose
	// duplicate id the address has had before.
	DropsDuplicates bool
	// DeliveryLimit is set where, at its defaults, the broker drops a message that goes back to its queue more often.
	DeliveryLimit uint32
	// CountsStops is set where a clean stop adds to the count of deliveries, just as a crash does.
	CountsStops bool
	// DeclaresOnce is set where a connection's first send to a queue creates it if need be, and the broker confirms and
	// drops the later ones if the queue has been deleted since.
	DeclaresOnce bool
	// ExistingQueueKind is the kind of destination under which a send reaches a queue that exists, whatever its type.
	ExistingQueueKind message.Kind
	// Obeys lists the properties by which a sender is known to be able to steer the broker.
	Obeys []string
	// BlanksBlobs is set where a message whose body is kept outside the broker arrives like one without a body.
	BlanksBlobs bool
	// ForeignSelector is set where, at stock settings, clients of other protocols get what we send as raw bytes. It selects
	// the messages that are not stored so.
	ForeignSelector string
	// ReplacesID is set where a message loses the id that its sender gave it.
	ReplacesID bool
	// RequeuesAtTail is set where the messages that a consumer gives back go behind those that were given
	// back before, and not to the head of the queue.
	RequeuesAtTail bool
	// AcksTwinsInTurn is set where, despite Names.AcksByID, a connection that holds two copies of a message can ack each,
	// if it does so in their order and in separate commits.
	AcksTwinsInTurn bool
	// DropsConsumers is set where the broker can close a consumer without telling its client.
	DropsConsumers bool
	// HidesGroups is set where a delivery lacks the JMSXGroupID that its sender gave it.
	HidesGroups bool
	// KeepsGroups is set where, at its defaults, the broker gives all the messages of a JMSXGroupID to one consumer.
	KeepsGroups bool
	// ConvertsOnlyUUIDs is set where the broker's own JMS client sees a sender's message id only if it is a UUID.
	ConvertsOnlyUUIDs bool

	// Selectors says how the broker wants a selector written. It is nil where one would be ignored.
	Selectors *selector.Dialect
	// Browses is set where a queue can be read without consuming it.
	Browses bool
	// BrowsesByPage is set where a browser ends at a limit of the broker's, or at the first page of
	// messages in which its selector matches none.
	BrowsesByPage bool
	// BrowseAdvice is set where a browser can end early for a cause of its own, and says what to do then.
	BrowseAdvice string
	// BrowsesHeld is set where a browser is also shown the messages that consumers hold.
	BrowsesHeld bool
	// CreatesQueues is set where, at its defaults, the broker creates the queue that a consumer names.
	CreatesQueues bool
	Paging        Paging
	Management    Management
	Advisories    Advisories
	Scheduler     Scheduler
	// HidesScheduled is set where a job can confirm that a queue is empty, but cannot see its scheduled messages.
	HidesScheduled bool
	Topics         Topics
	Names          Names
}

// TransactionLimit is what one transaction may hold at the broker's stock settings. A zero field sets no limit.
type TransactionLimit struct {
	Receives, Sends int
	// Operations counts receives and sends together.
	Operations int
}

// MaxSends is how many messages a transaction that receives none may send.
func (l TransactionLimit) MaxSends() int {
	return min(cmp.Or(l.Sends, math.MaxInt32), cmp.Or(l.Operations, math.MaxInt32))
}

// Allows reports whether a transaction is within the limit.
func (l TransactionLimit) Allows(receives, sends int) bool {
	return sends <= l.MaxSends() && receives <= cmp.Or(l.Receives, receives) && receives+sends <= cmp.Or(l.Operations, receives+sends)
}

// Dialect is how a broker names itself and its destinations over one protocol.
type Dialect struct {
	// Products are the starts of the names by which the broker introduces itself.
	Products []string
	// Prefixes turn a name of each message.Kind into an address.
	Prefixes [4]string
	Escaping Escaping
	// Wrapper is set where the broker's own JMS client packs a message into a body that only it can read.
	Wrapper *Wrapper
	// ListsCreateNothing is set where a consumer creates the queue that it names, but none of a list of queues.
	ListsCreateNothing bool
}

// All lists the providers. The last is the cautious one that stands in for unknown brokers.
var All = []*Provider{&artemis, &classic, &qpid, &rabbitmq, &ibmMQ, &solace, &serviceBus, &generic}

// Named returns the provider of that name, or nil.
func Named(name string) *Provider {
	for _, p := range All {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Contradicts reports whether p, as detected, is a known broker other than the configured one.
func (p *Provider) Contradicts(configured *Provider) bool { return p != configured && p != &generic }

// Address returns what the broker calls a destination.
func (d *Dialect) Address(dest message.Destination) string {
	return d.Prefixes[dest.Kind] + d.Escaping.escape(dest.Name)
}

// BrowseAddress spells a queue's address so that browsing does not create the queue, where there is such a spelling.
// It leaves alone an address that is a list or a wildcard already, or has options.
func (d *Dialect) BrowseAddress(address string) string {
	if d.ListsCreateNothing && !strings.ContainsAny(address, ",*>?&") {
		return address + "," + address
	}
	return address
}

// Destination is the reverse of Address. An address that does not show its kind gets the one given.
func (d *Dialect) Destination(address string, kind message.Kind) message.Destination {
	if prefix := d.Prefixes[kind]; prefix != "" && strings.HasPrefix(address, prefix) {
		return message.Destination{Kind: kind, Name: d.Escaping.unescape(address[len(prefix):])}
	}
	for other, prefix := range d.Prefixes {
		if prefix != "" && strings.HasPrefix(address, prefix) {
			return message.Destination{Kind: message.Kind(other), Name: d.Escaping.unescape(address[len(prefix):])}
		}
	}
	return message.Destination{Kind: kind, Name: address}
}

// detect returns the provider with the longest product name that starts product.
func detect(product string, dialect func(*Provider) *Dialect) *Provider {
	best, length := &generic, 0
	for _, p := range All {
		for _, name := range dialect(p).Products {
			if len(name) > length && strings.HasPrefix(product, name) {
				best, length = p, len(name)
			}
		}
	}
	return best
}
