package consumer

import (
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

var errNoMessageID = errors.New("a message has no JMSMessageID that lasts, so a joined output could not tell its repeat: " +
	"have the sender give it one, read it over AMQP if the broker hides or changes it over this protocol, or set the input's identity to a business key")

// Identify is the engine.Claimable's.
func (s *Session) Identify(m engine.Message, key string) (sink.Identity, error) {
	original, broker, source := m.(*received).Message, s.Conn.Broker(), s.source.config.Source.Destination
	if key != "" {
		return sink.OfKey(key, original), nil
	}
	route := sink.Route{Renewable: broker.DeliveryLimit > 0}
	if broker.Names.ConfusesCopies(source) {
		// The copies of a message in two queues of one source share their id, and each is to be written.
		route.Queue = broker.Names.Origin(source, original.To).String()
	} else {
		route.Wildcard = broker.Names.Several(source)
	}
	if identity, ok := sink.OfMessage(original, route); ok {
		return identity, nil
	}
	return sink.Identity{}, errNoMessageID
}
