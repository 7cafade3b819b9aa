package command

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// maxLosses is how many connections in a row may end with nothing done. A broker may refuse a message by hanging up,
// and each loss costs the messages in hand a delivery attempt.
const maxLosses = 3

// reading gives a subcommand the epochs of a queue, one at a time.
type reading struct {
	*input.Reader
	log    *service.Logger
	events *events
	// connections counts all that were made, and losses those that have ended since an epoch last got through.
	connections, losses int
}

// events counts what a consumer would get over by itself, but a subcommand has to report.
type events struct {
	consumer.Metrics
	retries, setAside atomic.Int64
}

func (e *events) Retry()    { e.retries.Add(1) }
func (e *events) SetAside() { e.setAside.Add(1) }

// startReading fails at once if the broker cannot be reached. A connection that is lost later is made again.
func startReading(ctx context.Context, q *input.Queue, limit int64, res *service.Resources) (*reading, error) {
	r := &reading{log: res.Logger(), events: &events{}, connections: 1}
	r.Reader = q.Read(res, limit, func(m consumer.Metrics) consumer.Metrics {
		r.events.Metrics = m
		return r.events
	})
	return r, r.Connect(ctx)
}

// next waits for an epoch. It gives nil and no error once the queue has no more.
func (r *reading) next(ctx context.Context) (*consumer.Attempt, error) {
	for {
		attempt, err := r.Next(ctx)
		switch {
		case errors.Is(err, consumer.ErrDrained):
			return nil, nil
		case !errors.Is(err, consumer.ErrDisconnected):
			return attempt, err
		}
		if r.losses++; r.losses == maxLosses {
			return nil, fmt.Errorf("%d connections in a row ended with nothing done: %w", maxLosses, r.Lost())
		}
		if err := reconnect(ctx, r.log, r.Connect); err != nil {
			return nil, err
		}
		r.connections++
	}
}

// commit acks an epoch, and waits for the broker's answer. A stop gives that a moment more, so that the count is known.
func (r *reading) commit(ctx context.Context, attempt *consumer.Attempt) error {
	before, _ := r.Taken()
	attempt.Finish(nil)
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(transport.CloseTimeout, cancel) })()
	err := attempt.Wait(patient)
	if after, _ := r.Taken(); after > before {
		r.losses = 0
	}
	return err
}

// end closes the reading, and turns the error that ended it into the subcommand's. Its exit code is 3 for an
// error that errors.Join has made of nothing but consumer.ErrUnconfirmed.
func (r *reading) end(ctx context.Context, cause error) error {
	r.Close(context.WithoutCancel(ctx))
	var setAside, inDoubt error
	if r.events.setAside.Load() > 0 {
		setAside = errors.New("the messages that were set aside are still on the queue")
	}
	if _, n := r.Taken(); n > 0 {
		inDoubt = fmt.Errorf("%w: the commit of %s was never answered, so the count may be short by as many", consumer.ErrUnconfirmed, messages(n))
	}
	return errors.Join(cause, setAside, inDoubt)
}
