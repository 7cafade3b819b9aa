package stomp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
)

const schedulerSubscription = "scheduler"

var errNoScheduler = errors.New("the broker would ignore delivery_delay")

// schedulerCheck finds out, once for a connection, whether a broker with an optional scheduler runs it.
type schedulerCheck struct {
	lock   chan struct{} // holds a token while someone uses the fields below
	marked chan bool

	known   bool
	verdict error
}

// saw is called by the reader when the trial message comes back, and says whether it has the ScheduledHeader.
func (s *schedulerCheck) saw(marked bool) {
	select {
	case s.marked <- marked:
	default:
	}
}

// checkScheduler returns an error that wraps errNoScheduler if a delayed message would, or might, be delivered at
// once. After any other error the caller must end the connection.
func (c *conn) checkScheduler(ctx context.Context) error {
	s := &c.scheduler
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !s.known {
		s.known, s.verdict = true, c.tryScheduler(ctx)
	}
	return s.verdict
}

// tryScheduler sends a message with the least delay to a temporary queue, and looks at what comes back.
func (c *conn) tryScheduler(ctx context.Context) error {
	subscribe, err := c.subscribeFrame(c.tempQueue(), frame.AckAuto)
	if err != nil {
		return err
	}
	subscribe.Header.Add(frame.Id, schedulerSubscription)
	trial := frame.New(frame.SEND, frame.Destination, subscribe.Header.Get(frame.Destination), c.codec.DelayHeader, "1")
	for _, f := range []*frame.Frame{subscribe, trial} {
		if err := c.confirm(ctx, f); errors.As(err, new(*brokerError)) {
			return fmt.Errorf("%w if it has no scheduler, and checking that needs a temporary queue: %w", errNoScheduler, err)
		} else if err != nil {
			return err
		}
	}
	select {
	case marked := <-c.scheduler.marked:
		if !marked {
			return fmt.Errorf("%w; turn on its scheduler (schedulerSupport)", errNoScheduler)
		}
		return nil
	case <-time.After(c.opts.IdleTimeout):
		return fmt.Errorf("a trial of the broker's scheduler did not come back in %v (idle_timeout)", c.opts.IdleTimeout)
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
