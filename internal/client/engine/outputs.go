package engine

import (
	"context"
	"errors"
	"time"
)

// Each crash, and on some brokers each stop, counts a delivery against every message that is held. So a process that
// restarts again and again while its database is down must hold none: nothing is received until the outputs have connected.

const (
	// outputsPatience is how long outputs may take to connect before that is an outage.
	outputsPatience = 2 * time.Second
	// longestPoll bounds the time between two looks at outputs that have yet to connect.
	longestPoll = 50 * time.Millisecond
)

// OutputsDown is the error of a Connect whose deadline passed while it waited for the outputs.
type OutputsDown struct{ error }

// start starts the session, and returns once deliveries may be allowed.
func (s *session) start(ctx context.Context) error {
	if !s.terms.StartsAtOnce {
		if err := s.awaitOutputs(ctx); err != nil {
			return err
		}
	}
	if err := s.Start(ctx, s); err != nil {
		return err
	}
	return s.awaitOutputs(ctx)
}

func (s *session) awaitOutputs(ctx context.Context) error {
	for began := time.Now(); !s.engine.lookAtOutputs(time.Since(began) > outputsPatience); {
		select {
		case <-time.After(min(time.Millisecond+time.Since(began)/16, longestPoll)):
		case <-s.done:
			return s.Err()
		case <-ctx.Done():
			if cause := s.engine.config.Outputs(); cause != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return OutputsDown{cause}
			}
			return ctx.Err()
		}
	}
	return nil
}

// lookAtOutputs reports whether the outputs are connected. If they are not, and are overdue, that is an outage.
func (e *Engine) lookAtOutputs(overdue bool) (connected bool) {
	if e.config.Outputs == nil {
		return true
	}
	err := e.config.Outputs()
	if err == nil || overdue {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.outputFailure = err
		e.reportOutage()
	}
	return err == nil
}
