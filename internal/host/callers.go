package host

import (
	"context"
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// maskedAnswers stands around an http_server input, which tells each caller why its message has failed. That error may
// quote the login or the answer of a service further on.
type maskedAnswers[T any, Transaction transaction[T], Statuses any] struct {
	streamedInput[T, Statuses]
	out chan T
	// open ends when the input is closed by force.
	open  context.Context
	close context.CancelFunc
}

func maskingAnswers[T any, Transaction transaction[T], Statuses any](inner streamedInput[T, Statuses]) streamedInput[T, Statuses] {
	m := &maskedAnswers[T, Transaction, Statuses]{streamedInput: inner, out: make(chan T)}
	m.open, m.close = context.WithCancel(context.Background())
	go m.forward()
	return m
}

func (m *maskedAnswers[T, _, _]) TransactionChan() <-chan T { return m.out }

func (m *maskedAnswers[_, _, _]) TriggerCloseNow() {
	m.close()
	m.streamedInput.TriggerCloseNow()
}

func (m *maskedAnswers[_, Transaction, _]) forward() {
	defer close(m.out)
	for call := range m.streamedInput.TransactionChan() {
		masked := call
		poke[answer](&masked, answerField, func(ctx context.Context, err error) error {
			if err != nil {
				err = errors.New(mask.Text(err.Error()))
			}
			return Transaction(&call).Ack(ctx, err)
		})
		select {
		case m.out <- masked:
		case <-m.open.Done():
		}
	}
}
