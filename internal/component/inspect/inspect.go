// Package inspect is how a component describes its config to the jms command.
package inspect

import (
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Subject is a component as jms check sees it.
type Subject struct {
	Conn        dial.Config
	Joins       bool // The component uses an input's connection, so Judge is nil.
	Destination string
	// Target is where the component sends every message, or zero.
	Target message.Destination
	// Judge applies to a broker the same checks that the component makes when it connects.
	Judge func(transport.Broker) (Verdict, error)
}

// Verdict is what a component would get from a broker.
type Verdict struct {
	Guarantee string
	Joinable  bool
	Loses     bool // The input can lose messages, whatever its outputs do.
	Notes     []string
}

// PerMessage is the Destination of a component whose messages each have their own.
const PerMessage = "(per message)"

// AtLeastOnce words the guarantee of a component that commits each unit in a transaction, or does not.
func AtLeastOnce(transacted bool, unit string) string {
	if transacted {
		return "at least once, a transaction per " + unit
	}
	return "at least once, message by message"
}
