package commit

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Transactions is the user's choice of whether to use them.
type Transactions string

// The choices.
const (
	TransactionsAuto     Transactions = "auto"
	TransactionsRequired Transactions = "required"
	TransactionsNone     Transactions = "none"
	// TransactionsNoneForDuplicateIDs is TransactionsNone on a broker that must drop repeats. In a transaction,
	// Artemis would refuse the new messages along with a repeat.
	TransactionsNoneForDuplicateIDs Transactions = "none, for duplicate ids"
)

// ForAcks reports whether acks go in a transaction on this broker, or why the choice cannot be met.
func (t Transactions) ForAcks(b transport.Broker) (bool, error) {
	return t.decide(b, b.AtomicAck, "acknowledge")
}

// ForSends is ForAcks for sends. It also refuses a broker whose confirmation of a send would mean nothing.
func (t Transactions) ForSends(b transport.Broker) (bool, error) {
	if b.DeclaresOnce {
		return false, fmt.Errorf("%s confirms and drops a send to a deleted queue, or to a topic that nothing is bound to: "+
			"send with an amqp:// URL, which it serves on port 5672", b)
	}
	if t == TransactionsNoneForDuplicateIDs {
		if !b.DropsDuplicates {
			return false, fmt.Errorf("duplicate_id is set, but %s would not detect a repeat: "+
				"send to Artemis with an amqp:// URL, or remove duplicate_id and have the receiver tell repeats by a property", b)
		}
		return false, nil
	}
	return t.decide(b, b.AtomicSend, "send")
}

func (t Transactions) decide(b transport.Broker, able bool, verb string) (bool, error) {
	if t == TransactionsRequired && !able {
		return false, fmt.Errorf("transactions is required, but %s cannot %s in a transaction: "+
			"use a protocol on which it can, or set transactions to auto", b, verb)
	}
	return able && t != TransactionsNone, nil
}
