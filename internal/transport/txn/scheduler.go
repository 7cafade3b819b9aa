package txn

import (
	"context"

	"golang.org/x/sync/semaphore"
)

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
