package input

import (
	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Inspect reads a config for the jms command, and starts nothing.
func Inspect(r *fields.Reader, label string) (s inspect.Subject) {
	s.Conn = connection.ReadForInput(r)
	request := readRequest(r, s.Conn, label)
	transactions := commit.Transactions(r.Text(fields.Transactions))
	if r.Text(fieldRedelivery+"."+fieldDeadLetter) != "" {
		s.Conn.Destination(r, fieldRedelivery+"."+fieldDeadLetter)
	}
	s.Destination = request.Destination.String()
	s.Judge = func(broker transport.Broker) (v inspect.Verdict, err error) {
		plan, err := request.Plan(broker)
		if err != nil || request.Browse {
			return inspect.Verdict{Guarantee: "browses, consumes nothing"}, err
		}
		v.Joinable, err = transactions.ForAcks(broker)
		v.Guarantee = inspect.AtLeastOnce(v.Joinable, "epoch")
		if request.Destination.Kind == message.Topic && !request.Durable {
			v.Guarantee = "not durable: a disconnect loses messages"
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
	Dialer  *dial.Dialer
	Request *subscription.Request
}

// ReadSubscriber reads how an input subscribes. It returns nil unless the subscription is durable.
func ReadSubscriber(r *fields.Reader, label string) *Subscriber {
	conn := connection.ReadForInput(r)
	request := readRequest(r, conn, label)
	if !request.Durable {
		return nil
	}
	conn.ClientIDFor = clientIDFor(request)
	return &Subscriber{conn.Dialer(r), request}
}
