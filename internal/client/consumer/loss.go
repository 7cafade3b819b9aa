package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// loss is a connection that a drain has lost, and for which the broker may still hold messages. Until the broker
// notices that the connection is gone, it gives those to nobody, and the queue looks empty.
type loss struct {
	at      time.Time
	address string
	// ids are those of the deliveries that were rolled back. A broker releases all that a connection held at once,
	// so the loss is over when any of them comes again.
	ids map[string]bool
}

// noteLoss records a lost connection, unless it can have held nothing. The caller holds the lock.
func (c *Consumer) noteLoss(conn *connection, rolledBack []epoch.RolledBack[Delivery]) {
	cause, source := conn.Err(), conn.source
	if !c.config.Drain || cause == nil || !conn.subscribed || conn.browsing ||
		source.Destination.Kind == message.Topic && !source.Subscription.Durable {
		return
	}
	// A broker that fell silent may have sent messages that never arrived. After any other end, only the epochs
	// that are not in doubt are sure to be owed.
	silent := errors.Is(cause, socket.ErrIdle) || errors.Is(cause, context.DeadlineExceeded)
	if !silent && len(rolledBack) <= int(conn.inDoubt.Load()) {
		return
	}
	l := loss{at: time.Now(), address: conn.endpoint.Address, ids: map[string]bool{}}
	for _, r := range rolledBack {
		for _, item := range r.Items {
			l.ids[item.Delivery.Message.ID.MessageID()] = true
		}
	}
	c.losses = append(c.losses, l)
}

// noteReturn forgets each loss that a delivery shows to be over. The caller holds the lock.
func (c *Consumer) noteReturn(d transport.Delivery) {
	if len(c.losses) == 0 || d.Message.ID.IsZero() && d.Message.Redeliveries == 0 {
		return // A message without an id can only be told by its mark.
	}
	id := d.Message.ID.MessageID()
	c.losses = slices.DeleteFunc(c.losses, func(l loss) bool { return l.ids[id] })
}

// lastLoss gives the time of the latest loss that is not over, or zero. With noneHeld, those of this broker are over.
func (c *Consumer) lastLoss(conn *connection, noneHeld bool) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.losses = slices.DeleteFunc(c.losses, func(l loss) bool { return noneHeld && l.address == conn.endpoint.Address })
	if len(c.losses) == 0 {
		return time.Time{}
	}
	return c.losses[len(c.losses)-1].at
}
