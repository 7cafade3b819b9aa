package host

import (
	"context"
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// maskedAnswers stands around an http_server input, which tells each caller why its message has failed. That error may
// quote the login or the answer of a service further on.
type maskedAnswers[T any, Transaction transaction[T], Statuses any] struct {
	relay[T, Statuses]
}

func maskingAnswers[T any, Transaction transaction[T], Statuses any](inner streamedInput[T, Statuses]) streamedInput[T, Statuses] {
	m := &maskedAnswers[T, Transaction, Statuses]{relayOf(inner)}
	go m.forward()
	return m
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
		m.pass(masked)
	}
}
