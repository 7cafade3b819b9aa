package openwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

var errConfusesJobs = errors.New("before 5.15.5, the broker drops one of two delayed messages that have the same id: " +
	"upgrade it, or remove delivery_delay")

func (c *conn) SchedulerRuns(ctx context.Context) (bool, error) {
	return c.driver.SchedulerRuns(ctx, c.tryScheduler)
}

// checkDelays gives the reason, if there is one, why the delayed messages among the sends must be refused.
func (s *steps) checkDelays(ctx context.Context, now int64) (refusal, err error) {
	if !slices.ContainsFunc(s.work.Sends, func(m *message.Message) bool { return m.DeliveryTime > now }) {
		return nil, nil
	}
	return s.driver.CheckScheduler(ctx, s.tryScheduler)
}

// tryScheduler sends a message with the least delay to a temporary queue, and looks at what comes back. It refuses if a delayed
// message would, or might, be delivered at once. After an error the caller must end the connection.
func (c *conn) tryScheduler(ctx context.Context) (refusal, err error) {
	queue, err := c.TempQueue(ctx)
	if err == nil {
		err = c.call(ctx, func(x *exchange) error {
			address, _ := codec.AddressOf(queue) // The broker has just taken the name.
			trial := codec.Send{Message: &message.Message{To: queue, DeliveryTime: 1}, Sequence: c.lastSequence.Add(1)}
			return cmp.Or(x.AddConsumer(x.ask(), codec.Consumer{Number: trialConsumer, From: address, Prefetch: 1}), x.Send(x.ask(), trial))
		})
	}
	if errors.As(err, new(*brokerError)) {
		return txn.NoTrial(err), nil
	} else if err != nil {
		return nil, err
	}
	select {
	case d := <-c.trial:
		decoder := codec.Decoder{MaxMessageBytes: otherFields, AMQPNames: &c.broker.Provider.AMQP}
		if _, kept := decoder.Decode(&d).Message.Properties.Get(c.broker.Scheduler.JobProperty); !kept {
			refusal = txn.ErrNoScheduler
		}
	case <-time.After(c.opts.IdleTimeout):
		return nil, fmt.Errorf("a trial of the broker's scheduler did not come back in %v (idle_timeout)", c.opts.IdleTimeout)
	case <-c.Done():
		return nil, c.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// A broker may close a consumer that never acks, which would end the connection.
	return refusal, c.call(ctx, func(x *exchange) error {
		x.RemoveConsumer(x.ask(), trialConsumer, codec.NoneDelivered)
		return nil
	})
}
