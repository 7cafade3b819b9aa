package amqp

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
)

func (c *conn) Rehearse(ctx context.Context, sends []*message.Message) error {
	return c.rehearse(ctx, func(id engine.ID) error {
		_, err := c.send(ctx, sends, id)
		return err
	})
}

// rehearse calls send within a transaction, and rolls that back. After an error, the connection has ended.
func (c *conn) rehearse(ctx context.Context, send func(engine.ID) error) error {
	coordinator, id, err := c.begin(ctx)
	if err == nil {
		err = send(id)
	}
	if err != nil {
		return c.adapter.Fail(err)
	}
	unlock, err := c.lockEnd(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	answer, err := c.discharge(ctx, coordinator, id, dischargeOptions{})
	if err == nil && answer.Err != nil {
		return c.adapter.Fail(answer.Err)
	}
	return err
}
