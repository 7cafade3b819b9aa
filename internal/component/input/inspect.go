package input

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Inspect reads a config for the jms command, and starts nothing.
func Inspect(r *fields.Reader, label string) inspect.Subject {
	config := readSettings(r, label)
	request, transactions := config.request, config.consumer.Transactions
	s := inspect.Subject{Conn: config.conn.Config, Destination: request.Destination.String()}
	s.Conn.ClientIDFor = nil // taking the id could lock out a running replica
	s.Judge = func(broker transport.Broker) (v inspect.Verdict, err error) {
		plan, err := config.planFor(broker)
		if err != nil || request.Browse {
			return inspect.Verdict{Guarantee: "browses, consumes nothing"}, err
		}
		v.Joinable, err = transactions.ForAcks(broker)
		v.Guarantee = inspect.AtLeastOnce(v.Joinable, "epoch")
		if request.Destination.Kind == message.Topic && !request.Durable {
			v.Guarantee, v.Loses = "not durable: a disconnect loses messages", true
		}
		if err := broker.CheckJoin(plan.Source); err != nil {
			v.Joinable, v.Notes = false, append(v.Notes, err.Error())
		}
		if request.Connections > 1 {
			v.Notes = append(v.Notes, fmt.Sprintf("it would receive on %d connections, of which one was tried", request.Connections))
		}
		if plan.Means != "" {
			v.Notes = append(v.Notes, "it would subscribe through "+plan.Means)
		}
		if plan.Filter != nil {
			v.Notes = append(v.Notes, "its selector would run here, not on the broker")
		}
		return v, err
	}
	return s
}

// Subscriber is an input with a durable subscription.
type Subscriber struct {
	Dialer  dial.Connector
	Request *subscription.Request
}

// ReadSubscriber reads how an input subscribes. It returns nil unless the subscription is durable.
func ReadSubscriber(r *fields.Reader, label string) *Subscriber {
	s := readSettings(r, label)
	if !s.request.Durable {
		return nil
	}
	return &Subscriber{dial.New(s.conn.Config), s.request}
}
