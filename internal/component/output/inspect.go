package output

import (
	"cmp"

	"github.com/benthos-jms/benthos-jms/internal/client/token"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const stateQueueNote = "this check does not look into the state_queue: jms init sets that up and tries it out, and is safe to repeat"

// Inspect reads a config for the jms command, and starts nothing.
func Inspect(r *fields.Reader, _ string) inspect.Subject {
	config := readSettings(r)
	s := inspect.Subject{
		Conn:        config.conn.Config,
		Joins:       config.transactions == transactionsJoin && config.stateQueue.IsZero(),
		Destination: cmp.Or(config.addresser.Fixed.String(), inspect.PerMessage),
		Target:      config.addresser.Fixed,
	}
	if config.reply {
		s.Destination = "(each reply-to)"
	}
	s.Judge = func(broker transport.Broker) (inspect.Verdict, error) {
		if queue := config.stateQueue; !queue.IsZero() {
			return inspect.Verdict{Guarantee: token.Guarantee(queue), Notes: []string{stateQueueNote}}, token.Supports(broker, queue)
		}
		transacted, err := config.transactions.ForSends(broker)
		if config.duplicateID != nil {
			return inspect.Verdict{Guarantee: "at least once, and no repeats within the broker's id cache", Notes: []string{duplicateIDNote}}, err
		}
		return inspect.Verdict{Guarantee: inspect.AtLeastOnce(transacted, "batch")}, err
	}
	return s
}
