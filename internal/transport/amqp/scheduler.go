package amqp

import (
	"context"
	"errors"
	"fmt"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	delayedDelivery = "DELAYED_DELIVERY"
	// trialDelay must outlast any pause between the two sends of a trial.
	trialDelay = time.Minute
)

var errNoDelay = errors.New("this broker would deliver the message at once; remove delivery_delay, or turn on its scheduler")

// checkDelay gives the reason, if there is one, why a delayed message must not be sent on a link.
func (c *conn) checkDelay(ctx context.Context, on *sender) error {
	if !c.adapter.Offered(on.link, delayedDelivery) {
		return errNoDelay
	}
	if !c.dialect.AlwaysOffersDelay {
		return nil
	}
	refusal, err := c.driver.CheckScheduler(ctx, func(ctx context.Context) (refusal, err error) {
		ctx, cancel := c.answerTimeout(ctx)
		defer cancel()
		if runs, err := tryScheduler(ctx, c.options); runs || err != nil {
			return nil, err
		}
		return errNoDelay, nil
	})
	if err != nil {
		return fmt.Errorf("the broker ignores delivery_delay if it has no scheduler, and checking that needs "+
			"a second connection and a temporary queue: %s", c.options.Reason(err.Error()))
	}
	return refusal
}

// tryScheduler reports whether a plain message overtakes a delayed one.
func tryScheduler(ctx context.Context, options transport.Options) (bool, error) {
	delayed := &goamqp.Message{Value: "delayed", Annotations: goamqp.Annotations{"x-opt-delivery-delay": trialDelay.Milliseconds()}}
	plain := &goamqp.Message{Value: "plain"}
	first, err := echo(ctx, options, delayed, plain)
	return err == nil && first.Value == plain.Value, err
}
