package transport

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Directory is a Conn that looks names up in Java's JNDI.
type Directory interface {
	// LookUp gives the destination that is bound to a name with Lookup set.
	LookUp(ctx context.Context, name message.Destination) (message.Destination, error)
}
