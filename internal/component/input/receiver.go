package input

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
)

// receiver is where an input gets its batches: one connection, or several. Its errors are those of a consumer.
// One goroutine at a time calls it, except that any may call lost.
type receiver interface {
	connect(ctx context.Context) error
	read(ctx context.Context) (service.MessageBatch, service.AckFunc, error)
	lost() error
	close(ctx context.Context)
}

// misconfigured is a failure to connect that no retry can mend.
type misconfigured struct{ error }

func (m misconfigured) Unwrap() error { return m.error }

// endsInput reports whether a receiver's error means that there will be no more batches.
func endsInput(err error) bool {
	return errors.Is(err, consumer.ErrDrained) || errors.As(err, new(consumer.Unfinished)) || errors.As(err, new(misconfigured))
}

// single is the receiver of one connection: an epoch is a batch, and the batch's ack commits it.
type single struct {
	consumer *consumer.Consumer
	source   *source
	format   convert.Format
	batching *batching
	metrics  *inputMetrics
	traced   bool
	res      *service.Resources
}

func (s *single) connect(ctx context.Context) error {
	err := s.source.connect(ctx, s.consumer.Connect)
	if s.source.misconfigured(err) {
		return misconfigured{err}
	}
	return err
}

func (s *single) read(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for {
		attempt, err := s.consumer.Next(ctx)
		if err != nil {
			return nil, nil, err
		}
		batch := s.source.selected(s.batchOf(attempt))
		objects := s.objectsOf(attempt, batch)
		if err = s.admitObjects(objects); err == nil {
			batch, err = s.batching.process(ctx, batch)
		}
		// Processors that a stop interrupts may seem to have failed, or to have filtered everything.
		// That says nothing about the epoch, which close gives back.
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if err != nil || len(batch) == 0 {
			attempt.Finish(keepingObjects(attempt, objects, err)) // Benthos never acks an empty batch
			continue
		}
		// The ack waits for its commit, because Benthos bounds the wait for acks by its shutdown
		// timeout, and gives Close no deadline at all.
		return batch, func(ctx context.Context, cause error) error {
			attempt.Finish(keepingObjects(attempt, objects, cause))
			return attempt.Wait(ctx)
		}, nil
	}
}

func (s *single) batchOf(attempt *consumer.Attempt) service.MessageBatch {
	e, ctx := attempt.Epoch(), context.WithValue(context.Background(), attemptKey{}, attempt)
	s.metrics.epochSize.Set(int64(len(e.Items)))
	batch := make(service.MessageBatch, len(e.Items))
	for i, item := range e.Items {
		ctx := ctx
		if s.traced {
			ctx = convert.ContinueTrace(ctx, item.Delivery.Message)
		}
		batch[i] = s.format.Inbound(ctx, item.Delivery.Message, item.Delivery.Key.String(), e.Number)
	}
	return batch
}

func (s *single) lost() error               { return s.consumer.Lost() }
func (s *single) close(ctx context.Context) { s.consumer.Close(ctx) }
