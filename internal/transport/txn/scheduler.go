package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"
)

const ignoresDelay = "the broker would ignore delivery_delay"

// ErrNoScheduler is the refusal of a trial whose delayed message came at once.
var ErrNoScheduler = errors.New(ignoresDelay + "; turn on its scheduler (schedulerSupport)")

// NoTrial is the refusal of a trial for which the broker would give no temporary queue.
func NoTrial(cause error) error {
	return fmt.Errorf(ignoresDelay+" if it has no scheduler, and checking that needs a temporary queue: %w", cause)
}

// schedulerCheck is what a connection has found out about a broker whose scheduler is optional.
type schedulerCheck struct {
	lock    *semaphore.Weighted
	known   bool
	refusal error
}

// CheckScheduler gives the reason, if there is one, why a delayed message would be delivered at once. It runs the
// protocol's trial until one ends without an error, and remembers that answer for the life of the connection.
func (d *Driver) CheckScheduler(ctx context.Context, trial func(context.Context) (refusal, err error)) (refusal, err error) {
	s := &d.scheduler
	if err := s.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.lock.Release(1)
	if !s.known {
		s.refusal, err = trial(ctx)
		s.known = err == nil
	}
	return s.refusal, err
}

// SchedulerRuns is CheckScheduler for a caller that sends nothing. A trial that could not tell is an error.
func (d *Driver) SchedulerRuns(ctx context.Context, trial func(context.Context) (refusal, err error)) (bool, error) {
	refusal, err := d.CheckScheduler(ctx, trial)
	if errors.Is(refusal, ErrNoScheduler) {
		return false, nil
	}
	err = cmp.Or(err, refusal)
	return err == nil, err
}
