package transport

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Broker describes the other end of a connection.
type Broker struct {
	Provider *provider.Provider
	// Capabilities is what the provider can do over this protocol.
	provider.Capabilities
	Protocol string // such as "AMQP 1.0" or "STOMP 1.2"
	Version  string // the broker's own, if it told us
	// HasCredit is set where the broker delivers only as much as Creditor.Allow has allowed.
	HasCredit bool
	// SettlesTogether is set where deliveries can settle only together, as those of a transacted JMS session do.
	//
	// A commit that has acks must then name every delivery that has arrived and is not yet committed, the unreadable
	// ones too, or else it rolls back and the connection ends. A commit with no acks settles no delivery. A browser
	// consumes nothing, so its acks need not name them all.
	//
	// A send that the broker refuses can be undone only together with the receives. A commit with acks may therefore
	// report RolledBack with its Refusals set. The transport reports Refused where it found out beforehand.
	SettlesTogether bool
	// ReportsIDs is set where a commit can say which ids its messages were given in place of ours.
	ReportsIDs bool
	// Untyped is set where every property arrives as a string.
	Untyped bool
	// Contradicted is set where the broker introduced itself as another provider than the configured one.
	Contradicted bool
}

// ConfusesTwins reports whether a source can deliver two copies of one message, whose acks the broker would mix up. A
// browser and a subscription that is not durable settle nothing.
func (b Broker) ConfusesTwins(src Source) bool {
	settles := !src.Browse && (src.Destination.Kind == message.Queue || src.Subscription.Durable)
	return settles && b.Names.ConfusesCopies(src.Destination)
}

// CheckJoin says why a message of a source could come again after the transaction with its ack has committed, or returns
// nil.
func (b Broker) CheckJoin(src Source) error {
	if b.ConfusesTwins(src) && !b.AcksTwinsInTurn {
		return fmt.Errorf("a jms_output cannot join an input of %s, since %s confuses the acks of a message that was sent to "+
			"several of those destinations: use an amqp:// URL, or give each destination an input of its own", src.Destination, b)
	}
	return nil
}

func (b Broker) String() string {
	if b.Version == "" {
		return fmt.Sprintf("%s over %s", b.Provider.Title, b.Protocol)
	}
	return fmt.Sprintf("%s %s over %s", b.Provider.Title, b.Version, b.Protocol)
}
