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

// noteLoss records a lost connection, unless it can have held nothing. One that we have given up counts too, since a
// broker may delay what it redelivers. The caller holds the lock.
func (c *Consumer) noteLoss(conn *connection, rolledBack []epoch.RolledBack[Delivery]) {
	g, cause, source := c.config.Group, conn.Err(), conn.source
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stir()
	if !c.config.Drain || cause == nil && !conn.givenUp || !conn.subscribed || conn.browsing ||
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
			id := item.Delivery.Message.ID.MessageID()
			if to := g.returned[id]; to != nil && to != conn {
				return // The broker noticed before we did, and another of our connections has the message.
			}
			l.ids[id] = true
		}
	}
	g.losses = append(g.losses, l)
}

// noteArrivals tells the group of a drain's deliveries, and forgets each loss that they show to be over.
func (g *Group) noteArrivals(conn *connection, deliveries []transport.Delivery) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stir()
	for _, d := range deliveries {
		m := d.Message
		if g.size > 1 && m.Redeliveries > 0 && !m.ID.IsZero() {
			if len(g.returned) >= maxRecords {
				clear(g.returned)
			}
			g.returned[m.ID.MessageID()] = conn
		}
		// A message without an id can only be told by its mark.
		if len(g.losses) > 0 && (!m.ID.IsZero() || m.Redeliveries > 0) {
			id := m.ID.MessageID()
			g.losses = slices.DeleteFunc(g.losses, func(l loss) bool { return l.ids[id] })
		}
	}
}

// lastLoss gives the time of the latest loss that is not over, or zero. With noneHeld, those of this broker are over.
func (g *Group) lastLoss(conn *connection, noneHeld bool) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.losses = slices.DeleteFunc(g.losses, func(l loss) bool { return noneHeld && l.address == conn.endpoint.Address })
	if len(g.losses) == 0 {
		return time.Time{}
	}
	return g.losses[len(g.losses)-1].at
}
