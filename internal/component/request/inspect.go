package request

import (
	"cmp"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Inspect reads a config for the jms command, and starts nothing.
func Inspect(r *fields.Reader, _ string) (s inspect.Subject) {
	s.Conn = connection.Read(r)
	s.ReadDestination(r)
	config := readRequester(r, s.Conn)
	s.Judge = func(broker transport.Broker) (inspect.Verdict, error) {
		replies := cmp.Or(config.ReplyTo.String(), "a temporary queue")
		return inspect.Verdict{Guarantee: "a reply on " + replies + ", or an error"}, config.Suits(broker)
	}
	return s
}
