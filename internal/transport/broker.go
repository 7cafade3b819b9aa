package transport

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Broker describes the other end of a connection.
type Broker struct {
	Provider *provider.Provider
	Dialect  *provider.Dialect // the provider's entry for this protocol
	Protocol string            // such as "AMQP 1.0" or "STOMP 1.2"
	Version  string            // the broker's own, if it told us
	// CountsOnlyMessages is set where nothing holds the broker to the bytes of Source.Window.
	CountsOnlyMessages bool
	// SmallestMessage is set where the broker's prefetch counts bytes. No delivery is smaller.
	SmallestMessage int64
	// Untyped is set where every property arrives as a string.
	Untyped bool
	// Contradicted is set where the broker introduced itself as another provider than the configured one.
	Contradicted bool
}

// KeepsID reports whether a message keeps the id that its sender gave it.
func (b Broker) KeepsID() bool {
	stomp := b.Provider.STOMP
	return stomp == nil || b.Dialect != &stomp.Dialect || stomp.KeepsID
}

func (b Broker) String() string {
	if b.Version == "" {
		return fmt.Sprintf("%s over %s", b.Provider.Title, b.Protocol)
	}
	return fmt.Sprintf("%s %s over %s", b.Provider.Title, b.Version, b.Protocol)
}
