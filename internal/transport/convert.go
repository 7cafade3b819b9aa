package transport

import "context"

// Converter is a Conn that can find out what a broker with a provider.Capabilities.ForeignSelector does with our messages.
type Converter interface {
	// Converts reports whether clients of other protocols could read what this connection sends. It needs a temporary queue.
	Converts(ctx context.Context) (bool, error)
}
