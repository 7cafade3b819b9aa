package input

import (
	"cmp"

	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// planFor fits the config to a broker, or says why that broker could not keep its promises.
func (s *settings) planFor(broker transport.Broker) (subscription.Plan, error) {
	plan, err := s.request.Plan(broker)
	if err != nil {
		return plan, err
	}
	return plan, cmp.Or(s.ordering.check(broker, plan.Source), s.checkRedelivery(broker))
}
