package transport

import "context"

// Life says whether a connection has ended, and why. A transport embeds it to get Done and Err.
type Life struct {
	ctx context.Context
	end context.CancelCauseFunc
}

// NewLife returns the life of a connection that has just been made.
func NewLife() Life {
	ctx, end := context.WithCancelCause(context.Background())
	return Life{ctx, end}
}

// Context ends with the connection.
func (l Life) Context() context.Context { return l.ctx }

// Done is closed once the connection has ended.
func (l Life) Done() <-chan struct{} { return l.ctx.Done() }

// Err gives the first cause that End was given, or nil.
func (l Life) Err() error { return context.Cause(l.ctx) }

// End marks the connection as ended, unless it is already.
func (l Life) End(cause error) { l.end(cause) }
