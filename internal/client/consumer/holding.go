package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// holding is what the consumer knows of a broker that takes back the messages which it holds for too long (rule 17).
// The consumer's lock guards it.
type holding struct {
	// takeBacks counts the connections that have ended so. Each may have raised the delivery count of a message through
	// no fault of its own, and so is not held against it under max_deliveries.
	takeBacks int
	// The consumer does not connect again before resume.
	resume       time.Time
	limitWarning throttle
}

// spending says how much of the broker's delivery limit a message has used, and since when we have held it.
type spending struct {
	returns uint32
	since   time.Time
}

func (s spending) orWorse(other spending) spending {
	if other.returns > s.returns {
		return other
	}
	return s
}

const limitAdvice = "Give the queue a dead-letter exchange or a delivery-limit of -1, and set redelivery.dead_letter for messages that keep failing"

// noteReturns warns of a message that has used half of the broker's delivery limit. The caller holds the lock.
func (c *Consumer) noteReturns(conn *connection, d transport.Delivery, now time.Time) {
	returns := max(d.Returns, d.Message.Redeliveries)
	if returns == 0 {
		return
	}
	if d.Unreadable != nil {
		conn.worstSetAside = conn.worstSetAside.orWorse(spending{returns: d.Message.Redeliveries, since: now})
	}
	if limit := conn.Broker().DeliveryLimit; limit > 0 && returns >= limit/2 && c.holding.limitWarning.due() {
		c.config.Log.Warnf("Message %q has gone back to its queue %d times, and by default the broker drops it after %d. "+
			"Each stop, lost connection and consumer timeout can count. %s", d.Message.ID.MessageID(), returns, limit, limitAdvice)
	}
}

// noteTakeBack follows the end of a connection. If the broker took messages back and counts that, then taking them
// again and again would have it drop them. So once they have used half of its limit, the consumer stays away for as
// long as it held them, and twice as long for each further delivery. At RabbitMQ's defaults that stretches the limit
// from ten hours to three weeks. The caller holds the lock.
func (c *Consumer) noteTakeBack(conn *connection, rolledBack []epoch.RolledBack[Delivery]) {
	if !errors.Is(conn.Err(), transport.ErrTakenBack) {
		return
	}
	c.holding.takeBacks++
	c.config.Dialer.Answered() // The broker is well, so this calls for no backoff.
	worst, limit := conn.worstSetAside, conn.Broker().DeliveryLimit
	for _, r := range rolledBack {
		for _, item := range r.Items {
			worst = worst.orWorse(spending{returns: item.Delivery.Message.Redeliveries, since: item.Delivery.Key.Timestamp()})
		}
	}
	// A message that is past the default limit shows that this queue has another one, or none.
	if limit == 0 || worst.returns < limit/2 || worst.returns > limit {
		return
	}
	pause := time.Since(worst.since) << (worst.returns - limit/2)
	c.holding.resume = time.Now().Add(pause)
	c.config.Log.Errorf("Receiving pauses for %v, or until a restart: messages have been held past the broker's timeout so often "+
		"that they have used %d of the %d returns after which it drops them by default. %s",
		pause.Round(time.Second), worst.returns+1, limit, limitAdvice)
}

// sitOutPause waits for the end of a pause that noteTakeBack has begun.
func (c *Consumer) sitOutPause(ctx context.Context) error {
	c.mu.Lock()
	resume := c.holding.resume
	c.mu.Unlock()
	if !time.Now().Before(resume) {
		return nil
	}
	select {
	case <-at(resume):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
