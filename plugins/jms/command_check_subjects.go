package jms

import (
	"cmp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// subject is a component as jms check sees it.
type subject struct {
	component   component
	conn        connection
	joins       bool // it has no connection, and no judge
	destination string
	// judge asks of a broker's kind what the component itself asks on connecting.
	judge func(transport.Broker) (verdict, error)
}

// verdict is what a component would get from a broker.
type verdict struct {
	guarantee string
	joinable  bool
	notes     []string
}

func readSubject(c component) (subject, error) {
	kind := map[string]struct {
		spec func() *service.ConfigSpec
		read func(*subject, *fieldReader)
	}{
		"jms_input":   {inputSpec, (*subject).readInput},
		"jms_output":  {outputSpec, (*subject).readOutput},
		"jms_request": {requestSpec, (*subject).readRequester},
	}[c.name]
	s := subject{component: c}
	r, err := c.reader(kind.spec())
	if err != nil {
		return s, err
	}
	kind.read(&s, r)
	return s, r.err
}

func (s *subject) readInput(r *fieldReader) {
	s.conn = readInputConnection(r)
	request := readRequest(r, s.conn, s.component.label)
	transactions := transport.Transactions(r.text(fieldTransactions))
	if r.text(fieldRedelivery+"."+fieldDeadLetter) != "" {
		s.conn.destination(r, fieldRedelivery+"."+fieldDeadLetter)
	}
	s.destination = request.Destination.String()
	s.judge = func(broker transport.Broker) (v verdict, err error) {
		plan, err := request.Plan(broker)
		if err != nil || request.Browse {
			return verdict{guarantee: "browses, consumes nothing"}, err
		}
		v.joinable, err = transactions.ForAcks(broker)
		v.guarantee = atLeastOnce(v.joinable, "epoch")
		if request.Destination.Kind == message.Topic && !request.Durable {
			v.guarantee = "not durable: a disconnect loses messages"
		}
		if plan.Means != "" {
			v.notes = append(v.notes, "it would subscribe through "+plan.Means)
		}
		if plan.Filter != nil {
			v.notes = append(v.notes, "its selector would run here, not on the broker")
		}
		return v, err
	}
}

func (s *subject) readOutput(r *fieldReader) {
	transactions := transport.Transactions(r.text(fieldTransactions))
	if s.joins = transactions == transactionsJoin; s.joins {
		s.conn = readNamesOnly(r)
	} else {
		s.conn = readConnection(r)
	}
	if s.readDestination(r); r.flag(fieldReply) {
		s.destination = "(each reply-to)"
	}
	s.judge = func(broker transport.Broker) (verdict, error) {
		transacted, err := transactions.ForSends(broker)
		return verdict{guarantee: atLeastOnce(transacted, "batch")}, err
	}
}

func (s *subject) readRequester(r *fieldReader) {
	s.conn = readConnection(r)
	s.readDestination(r)
	config := readRequester(r, s.conn)
	s.judge = func(broker transport.Broker) (verdict, error) {
		replies := cmp.Or(config.ReplyTo.String(), "a temporary queue")
		return verdict{guarantee: "a reply on " + replies + ", or an error"}, config.Suits(broker)
	}
}

func (s *subject) readDestination(r *fieldReader) {
	if name := r.text(fieldDestination); name == "" || strings.Contains(name, "${!") {
		s.destination = "(per message)"
	} else {
		s.destination = s.conn.destination(r, fieldDestination).String()
	}
}

func atLeastOnce(transacted bool, unit string) string {
	if transacted {
		return "at least once, a transaction per " + unit
	}
	return "at least once, message by message"
}
