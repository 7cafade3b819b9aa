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
