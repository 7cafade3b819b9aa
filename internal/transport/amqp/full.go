package amqp

import (
	"context"
	"errors"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// This file sends to a broker that has FullWithholdsCredit. There a destination that refuses messages looks just like
// one that asks us to wait, so a send that finds no credit asks which it is.

const (
	// A send waits askAfter for credit before it asks, or reaskAfter if the last send on its link gave up.
	askAfter, reaskAfter = 250 * time.Millisecond, time.Millisecond
	// A send that was told to wait asks again in every askEvery, since the broker's policy may change.
	askEvery = 5 * time.Second
	// relayPatience is how long a new anonymous relay may be without credit before the whole broker counts as full.
	relayPatience = 5 * time.Second
)

var errBrokerFull = errors.New("the broker takes no message for any destination, so its memory or its disk is full")

func (s *sender) patience() time.Duration {
	if s.starved.Load() {
		return reaskAfter
	}
	return askAfter
}

// sendUnlessFull sends the encoded message, or refuses it and the later ones for its destination.
func (s *sending) sendUnlessFull(ctx context.Context, on *sender, to message.Destination, index int) error {
	for patience := on.patience(); ; patience = askEvery {
		err := s.adapter.SendWithin(ctx, patience, on.link, s.encoded.Buf, s.txn, &s.receipts, index)
		if !errors.Is(err, engine.ErrNoCredit) {
			on.starved.Store(false)
			return err
		}
		refusal, err := s.askWhetherFull(ctx, to)
		if err != nil {
			return err
		}
		if refusal != nil {
			on.starved.Store(true)
			s.routes[to], s.receipts.Outcomes[index].Err = route{sender: on, refusal: refusal}, refusal
			return nil
		}
	}
}

// relayUnlessFull is sendUnlessFull for the shared anonymous relay. A relay's credit follows the last destination that
// it sent to, which may be another's. So a message that finds none gets a relay for its own destination alone.
func (s *sending) relayUnlessFull(ctx context.Context, shared *sender, to message.Destination, index int) error {
	err := s.adapter.SendWithin(ctx, shared.patience(), shared.link, s.encoded.Buf, s.txn, &s.receipts, index)
	starved := errors.Is(err, engine.ErrNoCredit)
	shared.starved.Store(starved)
	if !starved {
		return err
	}
	own, err := s.route(ctx, to)
	if err != nil || own.refusal != nil {
		s.receipts.Outcomes[index].Err = own.refusal
		return err
	}
	return s.sendUnlessFull(ctx, own.sender, to, index)
}

// askWhetherFull rehearses an empty message through a new anonymous relay, which gets its first credit whatever the
// state of any one destination. It returns the broker's refusal if that says that the destination is full.
func (c *conn) askWhetherFull(ctx context.Context, to message.Destination) (refusal, err error) {
	empty := amqpcodec.Writer{OmitKind: c.relays(to)}
	if err := empty.Message(&message.Message{To: to, Body: message.Bytes(nil)}, c.dialect, time.Now().UnixMilli()); err != nil {
		return nil, c.adapter.Fail(err)
	}
	receipts := engine.Receipts{Outcomes: make([]engine.Outcome, 1)}
	err = c.withNewRelay(ctx, func(relay *engine.Link) error {
		trial := &steps{conn: c}
		err := trial.Begin(ctx)
		if err == nil {
			err = c.adapter.SendWithin(ctx, relayPatience, relay, empty.Buf, trial.id, &receipts, 0)
		}
		if errors.Is(err, engine.ErrNoCredit) {
			receipts.Outcomes[0].Err, err = errBrokerFull, nil
		}
		if err == nil {
			err = c.adapter.Await(ctx, &receipts)
		}
		if err != nil {
			return c.adapter.Fail(err)
		}
		return c.driver.RollBack(ctx, trial)
	})
	if err != nil || !isFull(receipts.Outcomes[0].Err) {
		return nil, err
	}
	return receipts.Outcomes[0].Err, nil
}

// withNewRelay attaches a link with no address for one use, unless the broker refuses that. An error means that the
// connection has ended.
func (c *conn) withNewRelay(ctx context.Context, use func(*engine.Link) error) error {
	if err := c.lockLinks(ctx); err != nil {
		return err
	}
	relay, err := c.attachSender(ctx, engine.Sender, "", &goamqp.SenderOptions{})
	c.linkLock.Release(1)
	if err != nil {
		return c.Err()
	}
	if err := use(relay.link); err != nil {
		return err
	}
	if err := c.lockLinks(ctx); err != nil {
		return err
	}
	defer c.linkLock.Release(1)
	return c.detach(ctx, relay)
}
