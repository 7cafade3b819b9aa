package feed

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
)

// receiver is where an input gets its batches: one connection, or several. Its errors are those of a Reader.
// One goroutine at a time calls it, except that any may call lost.
type receiver interface {
	connect(ctx context.Context) error
	read(ctx context.Context) (service.MessageBatch, service.AckFunc, error)
	lost() error
	close(ctx context.Context)
}

// Misconfigured is a failure to connect that no retry can mend.
type Misconfigured struct{ Err error }

func (m Misconfigured) Error() string { return m.Err.Error() }
func (m Misconfigured) Unwrap() error { return m.Err }

// endsInput reports whether a receiver's error means that there will be no more batches.
func endsInput(err error) bool {
	return errors.Is(err, drain.ErrDrained) || errors.As(err, new(drain.Unfinished)) || errors.As(err, new(Misconfigured))
}

// single is the receiver of one connection: an epoch is a batch, and the batch's ack commits it.
type single struct {
	Connection
	convert  Convert
	ordering Ordering
}

func (s *single) connect(ctx context.Context) error {
	if s.Connect != nil {
		return s.Connect(ctx)
	}
	return s.Reader.Connect(ctx)
}

func (s *single) read(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for {
		attempt, err := s.Reader.Next(ctx)
		if err != nil {
			return nil, nil, err
		}
		batch := s.batchOf(attempt)
		var verdict func(error) error
		if s.Prepare != nil {
			batch, verdict, err = s.Prepare(ctx, attempt, batch)
		}
		finish := func(answer error) {
			if verdict != nil {
				answer = verdict(answer)
			}
			attempt.Finish(answer)
		}
		// Processors that a stop interrupts may seem to have failed, or to have filtered everything.
		// That says nothing about the epoch, which close gives back.
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if err != nil || len(batch) == 0 {
			finish(err) // Benthos never acks an empty batch.
			continue
		}
		// The ack waits for its commit, because Benthos bounds the wait for acks by its shutdown
		// timeout, and gives Close no deadline at all.
		return batch, func(ctx context.Context, answer error) error {
			finish(answer)
			return attempt.Wait(ctx)
		}, nil
	}
}

// batchOf fails and leaves out the messages that have no place in the order.
func (s *single) batchOf(attempt *engine.Attempt) service.MessageBatch {
	e := attempt.Epoch()
	batch := make(service.MessageBatch, 0, len(e.Items))
	for i := range e.Items {
		d := e.Items[i].Delivery
		msg := s.convert(join.Context(attempt, d), d, e.Number)
		if s.Selects != nil && !s.Selects(msg) {
			continue
		}
		if err := s.ordering.keyError(e.Items[i].Key, msg); err != nil {
			attempt.Blame(err, true, d)
			continue
		}
		batch = append(batch, msg)
	}
	return batch
}

func (s *single) lost() error               { return s.Reader.Lost() }
func (s *single) close(ctx context.Context) { s.Reader.Close(ctx) }
