package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Trip is one attempt at an epoch, as the pipeline holds it. Its methods are safe on any goroutine,
// also after the connection has gone.
type Trip struct {
	consumer *Consumer
	link     *link
	attempt  *attempt
}

// Send is a message that commits together with an epoch.
type Send struct {
	Message *message.Message
	// Dropped, if set, lets the epoch commit without a message whose temporary destination has gone,
	// and is told when it has.
	Dropped func(*message.Message)
}

// Epoch gives the deliveries. Nobody may change them.
func (t *Trip) Epoch() *epoch.Epoch[Delivery] { return t.attempt.Epoch }

// Consumer gives the consumer that the trip came from.
func (t *Trip) Consumer() *Consumer { return t.consumer }

// Finish records the pipeline's answer: nil lets the epoch commit. Only the first answer counts.
func (t *Trip) Finish(cause error) {
	c := t.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	if cause == nil {
		c.ledger.Ack(t.attempt)
		signal(c.link.acked)
		signal(c.changed)
		return
	}
	c.reportFailure(t.attempt, c.ledger.Nack(t.attempt, cause, time.Now()))
	c.wakeAll()
}

// lastCall is what a commit still gets once nobody waits for it. The process is about to exit, and a
// commit in doubt must be reported before it does.
const lastCall = 200 * time.Millisecond

// Wait returns once the trip's commit has had its outcome, whichever that was. If ctx ends first,
// so does the connection.
func (t *Trip) Wait(ctx context.Context) error {
	c := t.consumer
	for {
		c.mu.Lock()
		settling, settled := t.attempt.Settling(), c.settled
		c.mu.Unlock()
		if !settling {
			return nil
		}
		select {
		case <-settled:
		case <-ctx.Done():
			time.AfterFunc(lastCall, t.link.cancel)
			return ctx.Err()
		}
	}
}

// Joinable says why sends cannot commit together with the epoch, or nil.
func (t *Trip) Joinable() error {
	switch broker := t.link.conn.Broker(); {
	case t.link.transacted:
		return nil
	case t.link.browsing:
		return errors.New("the jms_input has mode: browse, so there is no transaction to join")
	case broker.AtomicAck:
		return errors.New("the jms_input has transactions: none, so there is no transaction to join")
	default:
		return fmt.Errorf("%s cannot receive and send in one transaction: use a protocol on which it can, or transactions: auto", broker)
	}
}

// Stage adds sends to the transaction that will commit the epoch, which must be Joinable.
func (t *Trip) Stage(sends ...Send) error {
	c := t.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.wakeAll() // a send that is dropped sends other attempts back
	return c.ledger.Stage(t.attempt, sends...)
}

// reportFailure leaves the cause out, since a pipeline's errors may quote the payload.
func (c *Consumer) reportFailure(a *attempt, fate epoch.Fate) {
	if fate == epoch.Ignored || fate == epoch.DeadLettered {
		return
	}
	c.config.Metrics.Retry()
	switch failures := a.Epoch.Failures(); {
	case fate == epoch.TakenApart:
		c.config.Log.Debugf("Taking %s apart, to find what fails", describe(a))
	case failures == c.config.WarnAfter && c.config.Ledger.MaxAttempts == 0:
		c.config.Log.Warnf("Retrying %s for ever, as it has failed %d times and redelivery.dead_letter is not set", describe(a), failures)
	default:
		c.config.Log.Debugf("Retrying %s after failure %d", describe(a), failures)
	}
}

func describe(a *attempt) string {
	e := a.Epoch
	if len(e.Items) == 1 {
		return fmt.Sprintf("message %q", e.Items[0].Delivery.Message.ID.MessageID())
	}
	return fmt.Sprintf("epoch %d (%d messages)", e.Number, len(e.Items))
}
