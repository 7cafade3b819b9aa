package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// maxLosses is how many connections in a row may end with nothing done. A broker may refuse a message by hanging up,
// and each loss costs the messages in hand a delivery attempt.
const maxLosses = 3

// reading gives a subcommand the epochs of a queue, one at a time.
type reading struct {
	*input.Reader
	log *service.Logger
	// connections counts all that were made, and losses those that have ended since an epoch last got through.
	connections, losses int
}

// startReading fails at once if the broker cannot be reached. A connection that is lost later is made again.
func startReading(ctx context.Context, q *input.Queue, limit int64, res *service.Resources) (*reading, error) {
	r := &reading{Reader: q.Read(res, limit), log: res.Logger(), connections: 1}
	return r, r.Connect(ctx)
}

// next waits for an epoch. It gives nil and no error once the queue has no more.
func (r *reading) next(ctx context.Context) (*engine.Attempt, error) {
	for {
		if refusal := r.Tally().Refusal; refusal != nil { // A consumer would try again for ever.
			return nil, fmt.Errorf("%w; the rest stays on the queue: mend the cause, or leave the message out with --selector", refusal)
		}
		if r.ReachedLimit() {
			return nil, nil
		}
		attempt, err := r.Next(ctx)
		switch {
		case errors.Is(err, drain.ErrDrained):
			return nil, nil
		case !errors.Is(err, engine.ErrDisconnected):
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
func (r *reading) commit(ctx context.Context, attempt *engine.Attempt) error {
	before := r.Tally().Committed
	attempt.Finish(nil)
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(transport.CloseTimeout, cancel) })()
	err := attempt.Wait(patient)
	if r.Tally().Committed > before {
		r.losses = 0
	}
	return err
}

// end closes the reading, and turns the error that ended it into the subcommand's. Its exit code is 3 for an
// error that errors.Join has made of nothing but drain.ErrUnconfirmed.
func (r *reading) end(ctx context.Context, cause error) error {
	r.Close(context.WithoutCancel(ctx))
	var setAside, inDoubt error
	if r.Status().SetAside.Messages > 0 && !errors.As(cause, new(drain.Unfinished)) {
		setAside = errors.New("the messages that were set aside are still on the queue")
	}
	if n := r.Tally().InDoubt; n > 0 {
		inDoubt = fmt.Errorf("%w: the commit of %s was never answered, so the count may be short by as many", drain.ErrUnconfirmed, messages(n))
	}
	return errors.Join(cause, setAside, inDoubt)
}
