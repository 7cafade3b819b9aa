package transport

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Describer is a Conn that can put a request to a broker with provider.HTTPOverAMQP, which no send can reach.
type Describer interface {
	// Describe gets a destination's entry, with the status that HTTP would give. It attaches no consumer.
	Describe(ctx context.Context, dest message.Destination) (status string, entry message.Map, err error)
}

// SchedulerTester is a Conn that tries a provider.Scheduler itself, since it would escape the property that asks for a delay.
type SchedulerTester interface {
	// SchedulerRuns needs a temporary queue. After an error the caller must end the connection.
	SchedulerRuns(ctx context.Context) (bool, error)
}
