package requester

import (
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	sweepEvery = time.Minute
	// clockSkew is how far another replica's clock may be behind ours, before a sweep could take a
	// reply that it still waits for.
	clockSkew = time.Minute
	// sweepIdle is how long a sweep waits for the next orphaned reply before it ends.
	sweepIdle = 2 * time.Second
)

// keepSweeping clears the shared queue of replies to replicas that have gone. No other
// consumer's selector matches those.
func (s *supervisor) keepSweeping() {
	for {
		if err := s.sweep(); err != nil && s.ctx.Err() == nil {
			s.config.Log.Warnf("Cannot clear %s of orphaned replies: %v", s.config.ReplyTo, err)
		}
		select {
		case <-time.After(sweepEvery):
		case <-s.ctx.Done():
			return
		}
	}
}

// sweep consumes the replies whose deadline has passed. It opens a new connection each time, since the
// selector names a time and a consumer's selector cannot change.
func (s *supervisor) sweep() error {
	conn, _, err := s.config.SweepDialer.Dial(s.ctx)
	if err != nil {
		return err
	}
	var swept atomic.Int64
	c, err := subscribe(s.ctx, conn, s.config.ReplyTo, repliesDueBefore(time.Now().Add(-clockSkew)), func(d transport.Delivery) {
		if d.Unreadable == nil {
			swept.Add(1)
		}
	})
	if err != nil {
		transport.CloseWithTimeout(s.ctx, conn, nil)
		return err
	}
	err = c.consume(s.ctx, sweepIdle)
	if err == nil && swept.Load() > 0 {
		s.config.Log.Infof("Cleared %s of %d replies that no request waits for", s.config.ReplyTo, swept.Load())
	}
	return err
}
