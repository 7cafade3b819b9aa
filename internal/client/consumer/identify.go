package consumer

import (
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

var (
	errNoMessageID = errors.New("a message has no JMSMessageID, so a joined output could not tell its repeat: " +
		"have the sender give it one, read it over AMQP if the broker leaves it out over STOMP, or set the input's identity to a business key")
	errNoIdentity = errors.New("the input's identity fails or is empty for a message, so a joined output could not tell its repeat")
)

// identified has the id under which a sink claims each item of an epoch.
type identified struct {
	// An item that has no id gets the zero id, and is not claimed. missing then says why it has none.
	ids     []sink.ID
	missing error
}

// identifiedOf gives the ids that came with an attempt's writes, or else works them out.
func (c *Consumer) identifiedOf(conn *connection, s sink.Sink, a *ledgerAttempt) *identified {
	for _, send := range a.Sends {
		if send.identified != nil {
			return send.identified
		}
	}
	return c.identify(conn, s, a)
}

func (c *Consumer) identify(conn *connection, s sink.Sink, a *ledgerAttempt) *identified {
	namespace := sink.Namespace{Source: c.config.Origin, Scope: s.Scope()}
	all := &identified{ids: make([]sink.ID, len(a.Epoch.Items))}
	for i, item := range a.Epoch.Items {
		var err error
		if all.ids[i], err = c.idOf(conn, namespace, item.Delivery); err != nil {
			all.missing = err
		}
	}
	return all
}

func (c *Consumer) idOf(conn *connection, namespace sink.Namespace, d Delivery) (sink.ID, error) {
	if c.config.Identity != nil {
		if key := c.config.Identity(d); key != "" {
			return namespace.OfKey(key), nil
		}
		return sink.ID{}, errNoIdentity
	}
	if names, source := conn.Broker().Names, c.config.Source.Destination; names.ConfusesCopies(source) {
		// The copies of a message in two queues of one source share their id, and each is to be written.
		namespace.Source += "\x00" + names.Origin(source, d.Message.To).String()
	}
	if id, ok := namespace.OfMessage(d.Message); ok {
		return id, nil
	}
	return sink.ID{}, errNoMessageID
}
