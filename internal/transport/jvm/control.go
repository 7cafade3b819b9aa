package jvm

import (
	"context"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// control makes a call that needs no particular session. If ctx ends first, the call goes on unheeded.
func (c *conn) control(ctx context.Context, r *request) (answer, error) {
	l, answers := c.lanes[controlLane], make(chan answer, 1)
	go func() {
		l.turn.Lock()
		defer l.turn.Unlock()
		var a answer
		err := c.open(l)
		if err == nil {
			a, err = c.call(l, r)
		}
		a.err = err
		answers <- a
	}()
	select {
	case a := <-answers:
		return a, a.err
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
}

// Ping makes and deletes a temporary queue. A broker that forbids that has answered all the same.
func (c *conn) Ping(ctx context.Context) error {
	_, err := c.control(ctx, newRequest(opPing, controlLane))
	return c.unlessAnswered(ctx, err)
}

// Unbroken takes no refusal for an answer once the broker has allowed a temporary queue, since a client that has
// connected again is told that its queue does not exist.
func (c *conn) Unbroken(ctx context.Context) error {
	_, err := c.control(ctx, newRequest(opWitness, controlLane))
	if err == nil {
		c.witnessed.Store(true)
	} else if c.witnessed.Load() && answered(err) {
		return c.fail(fmt.Errorf("the client seems to have connected again by itself, so the broker has taken back its messages: %w", err))
	}
	return c.unlessAnswered(ctx, err)
}

// unlessAnswered ends the connection after a failure that is not the broker's own refusal.
func (c *conn) unlessAnswered(ctx context.Context, err error) error {
	switch {
	case err == nil, answered(err):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return c.fail(err)
}

func (c *conn) TempQueue(ctx context.Context) (message.Destination, error) {
	return c.temporary(ctx, false)
}

func (c *conn) TempTopic(ctx context.Context) (message.Destination, error) {
	return c.temporary(ctx, true)
}

func (c *conn) temporary(ctx context.Context, topic bool) (message.Destination, error) {
	a, err := c.control(ctx, newRequest(opTemporary, controlLane).flag(topic))
	if err != nil {
		return message.Destination{}, err
	}
	return c.readDestination(&a.fields), nil
}

func (c *conn) LookUp(ctx context.Context, name message.Destination) (message.Destination, error) {
	r := newRequest(opLookUp, controlLane)
	c.writeDestination(r, name)
	a, err := c.control(ctx, r)
	if err != nil {
		return message.Destination{}, err
	}
	return c.readDestination(&a.fields), nil
}

func (c *conn) Unsubscribe(ctx context.Context, src transport.Source) error {
	_, err := c.control(ctx, newRequest(opUnsubscribe, controlLane).string(src.Subscription.Name))
	if threw(err, "InvalidDestinationException") {
		return fmt.Errorf("%w: %w", transport.ErrNoSubscription, err)
	}
	return err
}
