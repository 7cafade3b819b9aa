package openwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

func (c *conn) Subscribe(ctx context.Context, src transport.Source, handler transport.Handler) error {
	s, err := newSubscription(c, src, handler)
	if err == nil && !c.subscription.CompareAndSwap(nil, s) {
		return errors.New("the connection is already subscribed")
	}
	if err == nil {
		err = c.call(ctx, s.addConsumers)
	}
	if err != nil {
		err = fmt.Errorf("cannot subscribe to %s: %w", src.Destination, err)
		_ = c.Fail(err)
		return err
	}
	s.start()
	return nil
}

// Allow makes conn a transport.Creditor.
func (c *conn) Allow(total message.Amount) {
	if s := c.subscription.Load(); s != nil {
		s.allow(total)
	}
}

// Window makes conn a transport.Prefetcher, which it is only so that it can ask for a new connection. See turnAway.
func (c *conn) Window(src transport.Source) message.Amount { return src.Window }

func (c *conn) PrefetchChange() transport.PrefetchChange {
	if s := c.subscription.Load(); s != nil && s.overrun.Load() > 0 {
		return transport.PrefetchChange{Messages: s.overrun.Load(), Due: true}
	}
	return transport.PrefetchChange{}
}

// Unbroken makes conn a transport.Witness. The answer to a Ping could overtake the notice that the broker has closed a consumer,
// and has given its messages to another. So each consumer that holds some must meet the challenge.
func (c *conn) Unbroken(ctx context.Context) error {
	x := c.newExchange()
	x.Ping(x.ask())
	if s := c.subscription.Load(); s != nil && s.lasting {
		s.challengeHolders(x)
	}
	if err := x.run(ctx); err != nil {
		return err
	}
	if err := cmp.Or(c.errorOf(x.responses[0]), checkChallenges(x.responses[1:])); err != nil {
		return c.Fail(err)
	}
	return nil
}

// dispatchWait is how long Probe gives the broker's other threads, where it cannot make the broker dispatch at once.
const dispatchWait = 500 * time.Millisecond

func (c *conn) Probe(ctx context.Context) error {
	s := c.subscription.Load()
	switch {
	case s == nil:
		return c.Ping(ctx)
	case s.source.Browse:
		return cmp.Or(s.awaitBrowser(ctx), c.Ping(ctx))
	}
	fenced, err := c.canFence(ctx)
	if err != nil {
		return c.Fail(err)
	}
	if pulled := s.pull(); !pulled || !fenced {
		if err := c.Ping(ctx); err != nil {
			return err
		}
		select {
		case <-time.After(dispatchWait):
		case <-c.Done():
		case <-ctx.Done():
		}
	}
	x := c.newExchange()
	if fenced {
		x.addFence()
	} else {
		x.Ping(x.ask())
	}
	if err := x.run(ctx); err != nil {
		return err
	}
	if e := cmp.Or(firstOf(x.fenced), firstOf(x.responses)); e != nil {
		return c.Fail(fmt.Errorf("the broker reported an error: %w", c.errorOf(e)))
	}
	s.handOn(nil)
	return nil
}

func (c *conn) TempQueue(ctx context.Context) (message.Destination, error) {
	return c.temporary(ctx, message.TempQueue)
}

func (c *conn) TempTopic(ctx context.Context) (message.Destination, error) {
	return c.temporary(ctx, message.TempTopic)
}

// temporary names a destination as Java does. The broker finds the owner's id in the name.
func (c *conn) temporary(ctx context.Context, kind message.Kind) (message.Destination, error) {
	dest := message.Destination{Kind: kind, Name: c.id + ":" + strconv.FormatInt(c.lastTemporary.Add(1), 10)}
	return dest, c.call(ctx, func(x *exchange) error {
		address, err := codec.AddressOf(dest)
		x.AddDestination(x.ask(), address)
		return err
	})
}

func (c *conn) Unsubscribe(ctx context.Context, src transport.Source) error {
	err := c.call(ctx, func(x *exchange) error { return x.Unsubscribe(x.ask(), c.clientID(), src.Subscription.Name) })
	switch refusal, refused := errors.AsType[*brokerError](err); {
	case refused && provider.NoSubscription(refusal.Quote()):
		return transport.ErrNoSubscription
	case refused && strings.Contains(refusal.Quote(), "in use"):
		return transport.ErrSubscriptionInUse
	}
	return err
}
