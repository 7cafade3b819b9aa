// Package drain wraps an engine, and decides when a job that has an end is done: a drain, or a browse.
package drain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var (
	// ErrDrained says that the source is empty and every epoch is settled.
	ErrDrained = errors.New("the source is drained")
	// ErrUnconfirmed marks an Unfinished drain that may well be complete, although the source cannot confirm it.
	ErrUnconfirmed = queuestats.ErrUnconfirmed
)

// Unfinished ends a drain or a browse that has left messages which it was asked for.
type Unfinished struct{ Cause error }

func (u Unfinished) Error() string { return u.Cause.Error() }
func (u Unfinished) Unwrap() error { return u.Cause }

// Source is an engine's source that can tell when it has nothing more.
type Source interface {
	// Drained is called whenever the engine has nothing to do. It returns soon after anything arrives. An error ends
	// the drain as Unfinished.
	Drained(ctx context.Context) (bool, error)
}

// maxRefusals is how many refusals in a row end a drain. One alone could come from a broker that is starting.
const maxRefusals = 3

// Reader is an engine whose Connect and Next can end with ErrDrained or an Unfinished error.
type Reader struct {
	*engine.Engine
	source Source
	// patience is how long a source that has served us may go on refusing, and the least that an outage gets.
	patience time.Duration

	everConnected bool
	// refusals counts the attempts to connect that the source has turned down in a row, since some time.
	refusals     int
	refusedSince time.Time
}

// New wraps an engine whose Policy has Draining.
func New(e *engine.Engine, source Source, patience time.Duration) *Reader {
	return &Reader{Engine: e, source: source, patience: patience}
}

// Connect waits for a source that is down as a stream does, but it ends the drain once the source keeps refusing it,
// or the outputs have been down for too long.
func (r *Reader) Connect(ctx context.Context) error {
	if lost := r.Lost(); errors.Is(lost, transport.ErrBlocked) {
		return Unfinished{lost} // A new connection would get the same messages first.
	}
	patient, cancel := context.WithTimeout(ctx, r.outagePatience())
	defer cancel()
	err := r.Engine.Connect(patient)
	if outputs, waited := errors.AsType[engine.OutputsDown](err); waited && ctx.Err() == nil {
		return Unfinished{outputs}
	}
	if ctx.Err() != nil || !errors.As(err, new(engine.Refused)) {
		r.refusals, r.everConnected = 0, r.everConnected || err == nil
		return err
	}
	if r.refusals++; r.refusals == 1 {
		r.refusedSince = time.Now()
	}
	// A broker that has served us may only be restarting, or still have our lost connection.
	if r.refusals < maxRefusals || r.everConnected && time.Since(r.refusedSince) < r.patience {
		return err
	}
	return Unfinished{err}
}

// Next waits for an epoch to process, or for the end.
func (r *Reader) Next(ctx context.Context) (*engine.Attempt, error) {
	for {
		a, wake, err := r.Take(ctx)
		if a != nil || err != nil {
			return a, err
		}
		status := r.Status()
		if status.Halted {
			return nil, Unfinished{r.Lost()}
		}
		if cause := r.impasse(status); cause != nil {
			r.Close(ctx) // Benthos would otherwise go on waiting for the commits of what it has acked.
			return nil, Unfinished{cause}
		}
		if !atRest(status) {
			if soon := time.Now().Add(spentPatience); wake.IsZero() || soon.Before(wake) {
				wake = soon
			}
			r.Await(ctx, wake)
			continue
		}
		switch drained, err := r.source.Drained(ctx); {
		case ctx.Err() != nil:
		case err != nil:
			return nil, Unfinished{err}
		case drained:
			return nil, ErrDrained
		}
	}
}

// spentPatience is how long a drain goes on retrying messages that have used up their attempts, once nothing else moves.
const spentPatience = 30 * time.Second

// outagePatience is twice the grace of an outage, so that a message whose error only looks like one has the time to move.
func (r *Reader) outagePatience() time.Duration {
	return max(r.patience, 2*r.OutageGrace(), spentPatience)
}

// impasse says why a drain can get no further, or returns nil while it may. Attempts that count against a message
// take as long as they take.
func (r *Reader) impasse(status engine.Status) error {
	waited, left := time.Since(status.Progressed), status.Held.Messages
	switch {
	case left == 0 || status.InPipeline > 0 || waited < spentPatience:
	case status.Spent && status.MassFailure:
		return fmt.Errorf("%d messages wait, since every one that was tried has failed: %s. %s", left, status.Failure, engine.MassFailureAdvice)
	case status.Spent:
		return fmt.Errorf("%d messages are left, since some keep failing: %s. Mend that, or set a redelivery.dead_letter that takes them", left, status.Failure)
	case (status.Stalled || status.Failing) && min(waited, time.Since(status.Counted)) > r.outagePatience():
		return fmt.Errorf("%d messages wait, and none has committed for %v: %s", left, waited.Round(time.Second), status.Failure)
	}
	return nil
}

// atRest reports whether an engine holds nothing, or only what waits for good behind a message that was set aside.
func atRest(status engine.Status) bool { return status.Idle && !status.Failing && !status.Ending }
