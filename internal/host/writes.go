package host

import (
	"context"
	"reflect"
	"sync"
)

// answerField names the field of a transaction that holds what its Ack calls.
const answerField = "responseFunc"

type answer = func(context.Context, error) error

// transaction is a pointer to Benthos's type of a batch with its answer.
type transaction[T any] interface {
	*T
	Ack(context.Context, error) error
}

// tappedWrites is the tap around the output of one case of a switch. When a write fails, it blames the messages of
// that write and answers success, so that those of the other cases are not written again.
type tappedWrites[T any, Transaction transaction[T], Statuses statuses] struct {
	streamedOutput[T, Statuses]
	blame     Blame
	closed    chan struct{}
	closeOnce sync.Once
}

func (w *tappedWrites[T, _, _]) Consume(writes <-chan T) error {
	tapped := make(chan T)
	if err := w.streamedOutput.Consume(tapped); err != nil {
		return err
	}
	go w.forward(writes, tapped)
	return nil
}

// forward leaves a write unanswered if it is closed by force, as Benthos's own outputs do.
func (w *tappedWrites[T, _, _]) forward(writes <-chan T, tapped chan<- T) {
	defer close(tapped)
	for {
		select {
		case write, open := <-writes:
			if !open {
				return
			}
			select {
			case tapped <- w.tap(write):
			case <-w.closed:
				return
			}
		case <-w.closed:
			return
		}
	}
}

// tap returns a write whose answer passes through the tap. If Benthos's type has changed, it returns the same write.
func (w *tappedWrites[T, Transaction, _]) tap(write T) T {
	// The contexts are taken now, since the messages are the output's to change once it has them.
	var messages []context.Context
	for _, message := range reflect.ValueOf(write).FieldByName("Payload").Seq2() {
		messages = append(messages, message.Interface().(part).GetContext())
	}
	tapped := write
	poke[answer](&tapped, answerField, func(ctx context.Context, err error) error {
		if err != nil && len(messages) > 0 && w.blame.Together(err, messages...) {
			err = nil
		}
		return Transaction(&write).Ack(ctx, err)
	})
	return tapped
}

func (w *tappedWrites[_, _, _]) TriggerCloseNow() {
	w.closeOnce.Do(func() { close(w.closed) })
	w.streamedOutput.TriggerCloseNow()
}
