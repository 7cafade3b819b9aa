package stomp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

const schedulerSubscription = "scheduler"

func (c *conn) SchedulerRuns(ctx context.Context) (bool, error) {
	return c.driver.SchedulerRuns(ctx, c.tryScheduler)
}

// tryScheduler sends a message with the least delay to a temporary queue, and looks at what comes back. It refuses
// if a delayed message would, or might, be delivered at once. After an error the caller must end the connection.
func (c *conn) tryScheduler(ctx context.Context) (refusal, err error) {
	subscribe, err := c.subscribeFrame(c.tempQueue(), frame.AckAuto)
	if err != nil {
		return nil, err
	}
	subscribe.Header.Add(frame.Id, schedulerSubscription)
	trial := frame.New(frame.SEND, frame.Destination, subscribe.Header.Get(frame.Destination), c.codec.DelayHeader, "1")
	for _, f := range []*frame.Frame{subscribe, trial} {
		if err := c.confirm(ctx, f); errors.As(err, new(*brokerError)) {
			return txn.NoTrial(err), nil
		} else if err != nil {
			return nil, err
		}
	}
	select {
	case marked := <-c.scheduled:
		if !marked {
			return txn.ErrNoScheduler, nil
		}
		return nil, nil
	case <-time.After(c.opts.IdleTimeout):
		return nil, fmt.Errorf("a trial of the broker's scheduler did not come back in %v (idle_timeout)", c.opts.IdleTimeout)
	case <-c.Done():
		return nil, c.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
