package amqp

import (
	"context"
	"errors"
	"fmt"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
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

// tryScheduler reports whether a plain message overtakes a delayed one on a temporary queue. It has
// a connection of its own, since every delivery on ours belongs to the subscription.
func tryScheduler(ctx context.Context, options transport.Options) (bool, error) {
	login, err := saslType(options)
	if err != nil {
		return false, err
	}
	netConn, err := socket.Dial(ctx, options.Address, options.TLS)
	if err != nil {
		return false, err
	}
	hangUp := func() { _ = socket.Close(netConn) }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	client, err := goamqp.NewConn(ctx, netConn, &goamqp.ConnOptions{HostName: hostName(options), SASLType: login})
	if err != nil {
		return false, err
	}
	defer client.Close()
	session, err := client.NewSession(ctx, nil)
	if err != nil {
		return false, err
	}
	temporary := []string{capabilities[message.TempQueue]}
	sender, err := session.NewSender(ctx, "", &goamqp.SenderOptions{DynamicAddress: true, TargetCapabilities: temporary})
	if err != nil {
		return false, err
	}
	receiver, err := session.NewReceiver(ctx, sender.Address(), &goamqp.ReceiverOptions{SourceCapabilities: temporary})
	if err != nil {
		return false, err
	}
	delayed := &goamqp.Message{Value: "delayed", Annotations: goamqp.Annotations{"x-opt-delivery-delay": trialDelay.Milliseconds()}}
	plain := &goamqp.Message{Value: "plain"}
	if err := errors.Join(sender.Send(ctx, delayed, nil), sender.Send(ctx, plain, nil)); err != nil {
		return false, err
	}
	first, err := receiver.Receive(ctx, nil)
	if err != nil {
		return false, err
	}
	return first.Value == plain.Value, receiver.AcceptMessage(ctx, first)
}
