package request

import (
	"cmp"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Inspect reads a config for the jms command, and starts nothing.
func Inspect(r *fields.Reader, _ string) inspect.Subject {
	config := readSettings(r)
	s := inspect.Subject{Conn: config.conn.Config, Destination: cmp.Or(config.addresser.Fixed.String(), inspect.PerMessage)}
	s.Target = config.addresser.Fixed
	s.Judge = func(broker transport.Broker) (inspect.Verdict, error) {
		replies := cmp.Or(config.requester.ReplyTo.String(), "a temporary queue")
		return inspect.Verdict{Guarantee: "a reply on " + replies + ", or an error"}, config.requester.Suits(broker)
	}
	return s
}
