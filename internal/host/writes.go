package host

import (
	"context"
	"reflect"
)

// answerField names the field of a transaction that holds what its Ack calls.
const answerField = "responseFunc"

type answer = func(context.Context, error) error

// transaction is a pointer to Benthos's type of a batch with its answer.
type transaction[T any] interface {
	*T
	Ack(context.Context, error) error
}

// filter gives the part of a batch that is to be written. If it gives a verdict too, that replaces the write's answer.
type filter[Batch any] func(Batch) (Batch, verdict)

type verdict func(written error) error

// tapped is an output whose writes pass through a filter.
type tapped[T any, Transaction transaction[T], Statuses statuses, Batch ~[]Part, Part any] struct {
	streamedOutput[T, Statuses]
	filter filter[Batch]
	// open ends when the output is closed by force.
	open  context.Context
	close context.CancelFunc
}

func (w *tapped[T, _, _, _, _]) Consume(writes <-chan T) error {
	filtered := make(chan T)
	if err := w.streamedOutput.Consume(filtered); err != nil {
		return err
	}
	go w.forward(writes, filtered)
	return nil
}

// forward leaves a write unanswered if it is closed by force, as Benthos's own outputs do.
func (w *tapped[T, _, _, _, _]) forward(writes <-chan T, filtered chan<- T) {
	defer close(filtered)
	for {
		select {
		case write, open := <-writes:
			if !open {
				return
			}
			if write, left := w.tap(write); left {
				select {
				case filtered <- write:
				case <-w.open.Done():
					return
				}
			}
		case <-w.open.Done():
			return
		}
	}
}

// tap returns what the filter leaves of a write. If that is nothing, it answers the write itself.
func (w *tapped[T, Transaction, _, Batch, _]) tap(write T) (rest T, left bool) {
	rest = write
	payload := reflect.ValueOf(&rest).Elem().FieldByName("Payload").Addr().Interface().(*Batch)
	var judge verdict
	*payload, judge = w.filter(*payload)
	if judge != nil {
		// A change here fails TestAFailedWriteOfOneCaseBlamesItsMessagesTogether.
		poke[answer](&rest, answerField, func(ctx context.Context, err error) error { return Transaction(&write).Ack(ctx, judge(err)) })
	}
	if len(*payload) == 0 {
		_ = Transaction(&rest).Ack(w.open, nil) // It fails only if the stream is being closed.
	}
	return rest, len(*payload) > 0
}

func (w *tapped[_, _, _, _, _]) TriggerCloseNow() {
	w.close()
	w.streamedOutput.TriggerCloseNow()
}

// blamingWrites is the filter around the output of one case of a switch. When a write fails, it blames the messages of
// that write and answers success, so that those of the other cases are not written again.
func blamingWrites[Batch ~[]Part, Part part[Part]](blame Blame) filter[Batch] {
	return func(batch Batch) (Batch, verdict) {
		// The contexts are taken now, since the messages are the output's to change once it has them.
		messages := make([]context.Context, len(batch))
		for i, message := range batch {
			messages[i] = message.GetContext()
		}
		return batch, func(err error) error {
			if err != nil && len(messages) > 0 && blame.Together(err, messages...) {
				return nil
			}
			return err
		}
	}
}
