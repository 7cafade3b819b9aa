package output

import (
	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Inspect reads a config for the jms command, and starts nothing.
func Inspect(r *fields.Reader, _ string) (s inspect.Subject) {
	transactions := commit.Transactions(r.Text(fields.Transactions))
	if s.Joins = transactions == transactionsJoin; s.Joins {
		s.Conn = connection.ReadNamesOnly(r)
	} else {
		s.Conn = connection.Read(r)
	}
	if s.ReadDestination(r); r.Flag(fieldReply) {
		s.Destination = "(each reply-to)"
	}
	s.Judge = func(broker transport.Broker) (inspect.Verdict, error) {
		transacted, err := transactions.ForSends(broker)
		return inspect.Verdict{Guarantee: inspect.AtLeastOnce(transacted, "batch")}, err
	}
	return s
}
