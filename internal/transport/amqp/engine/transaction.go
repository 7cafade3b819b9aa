package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// ID is the broker's name for a transaction.
type ID []byte

func (id ID) field() amqpcodec.Field {
	return amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Binary(id) })
}

// state is an outcome that takes effect when the transaction commits.
func (id ID) state(outcome amqpcodec.Field) amqpcodec.Field {
	return amqpcodec.Compose(amqpcodec.TransactionalState, id.field(), outcome)
}

// Request is a declare or a discharge that awaits its answer. Several may be outstanding, so that one round trip can
// end a transaction and declare the next.
type Request struct{ receipts Receipts }

func (a *Adapter) request(ctx context.Context, coordinator *Link, body amqpcodec.Field) (*Request, error) {
	r := &Request{receipts: Receipts{Outcomes: make([]Outcome, 1)}}
	payload := amqpcodec.Encode(func(w *amqpcodec.Writer) {
		w.Describe(amqpcodec.AMQPValue)
		w.Field(body)
	})
	return r, a.Send(ctx, coordinator, payload, nil, &r.receipts, 0)
}

// Declare asks for a new transaction.
func (a *Adapter) Declare(ctx context.Context, coordinator *Link) (*Request, error) {
	return a.request(ctx, coordinator, amqpcodec.Compose(amqpcodec.Declare))
}

// Declared waits for the answer to Declare.
func (a *Adapter) Declared(ctx context.Context, r *Request) (ID, error) {
	if err := a.Await(ctx, &r.receipts); err != nil {
		return nil, err
	}
	switch outcome := r.receipts.Outcomes[0]; {
	case outcome.Err != nil:
		return nil, fmt.Errorf("the broker would not begin a transaction: %w", outcome.Err)
	case len(outcome.declared) == 0:
		return nil, errors.New("the broker began a transaction without an id")
	default:
		return outcome.declared, nil
	}
}

// Discharge asks to commit a transaction, or to roll it back.
func (a *Adapter) Discharge(ctx context.Context, coordinator *Link, id ID, commit bool) (*Request, error) {
	fail := amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Bool(!commit) })
	return a.request(ctx, coordinator, amqpcodec.Compose(amqpcodec.Discharge, id.field(), fail))
}

// Discharged waits for the answer to Discharge. An error means that no answer came.
func (a *Adapter) Discharged(ctx context.Context, r *Request) (answer Outcome, err error) {
	if err := a.Await(ctx, &r.receipts); err != nil {
		return Outcome{}, err
	}
	return r.receipts.Outcomes[0], nil
}
