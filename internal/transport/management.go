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

// Counter is a Conn that can count a queue with no permission to manage the broker.
type Counter interface {
	// Count creates nothing, and applies no selector. It gives nil if the source has no queue.
	Count(ctx context.Context, src Source) (*Count, error)
}

// Count is what a Counter finds. Its messages include those that are held or scheduled.
type Count struct{ Messages, Consumers int64 }

// SchedulerTester is a Conn that tries a provider.Scheduler itself, since it would escape the property that asks for a delay.
type SchedulerTester interface {
	// SchedulerRuns needs a temporary queue. After an error the caller must end the connection.
	SchedulerRuns(ctx context.Context) (bool, error)
}
