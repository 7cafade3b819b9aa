// Package inspect is how a component describes its config to the jms command.
package inspect

import (
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Subject is a component as jms check sees it.
type Subject struct {
	Conn        connection.Settings
	Joins       bool // it has no connection, and no judge
	Destination string
	// Judge asks of a broker's kind what the component itself asks on connecting.
	Judge func(transport.Broker) (Verdict, error)
}

// Verdict is what a component would get from a broker.
type Verdict struct {
	Guarantee string
	Joinable  bool
	Notes     []string
}

func (s *Subject) ReadDestination(r *fields.Reader) {
	if name := r.Text(fields.Destination); name == "" || strings.Contains(name, "${!") {
		s.Destination = "(per message)"
	} else {
		s.Destination = s.Conn.Destination(r, fields.Destination).String()
	}
}

func AtLeastOnce(transacted bool, unit string) string {
	if transacted {
		return "at least once, a transaction per " + unit
	}
	return "at least once, message by message"
}
