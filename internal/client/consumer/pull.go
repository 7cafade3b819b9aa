package consumer

import (
	"context"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A transport.Puller delivers nothing unasked. Only Next pulls, so nothing is received before Benthos wants a batch.

const (
	// pullWait bounds one wait for a message. A drain waits less, since it then goes on to confirm that there is none.
	pullWait, drainPullWait = time.Second, 50 * time.Millisecond
)

// pull receives what the ledger has room for, or else waits as Next would. It returns by wake unless that is zero,
// and reports whether nothing is held and nothing came. An error ends a drain.
func (c *Consumer) pull(ctx context.Context, conn *connection, wake time.Time) (idle bool, _ error) {
	c.mu.Lock()
	halted, unreadable, empty := c.ledger.Halted(), conn.unreadable, c.ledger.Held().Messages == 0
	c.mu.Unlock()
	if halted && c.config.Drain {
		return false, Unfinished{unreadable}
	}
	wait := pullWait
	if empty && c.config.Drain {
		wait = drainPullWait
	}
	until := time.Now().Add(wait)
	if !wake.IsZero() && wake.Before(until) {
		until = wake
	}
	switch received, asked := c.pullUntil(ctx, conn, until); {
	case !asked:
		c.wait(ctx, conn, wake)
	case received == 0 && empty:
		return true, nil
	case received == 0:
		c.wait(ctx, conn, until) // A browser that has ended may not have waited.
	}
	return false, nil
}

// pullUntil makes one pull, if the ledger allows any.
func (c *Consumer) pullUntil(ctx context.Context, conn *connection, until time.Time) (received int, asked bool) {
	c.mu.Lock()
	var limit message.Amount
	if !conn.over && !c.quota.full() {
		limit = c.quota.boundPull(c.ledger.BeginPull(time.Now()))
	}
	c.mu.Unlock()
	if limit.Messages == 0 {
		return 0, false
	}
	received, err := conn.puller.Pull(ctx, limit, max(0, time.Until(until)))
	if err != nil && (ctx.Err() == nil || conn.Err() != nil) {
		// The session may hold messages that never reached us, so the pull stays open, and nothing commits.
		if conn.Err() == nil {
			c.config.Log.Warnf("Connecting again, since receiving failed: %v", err)
			conn.endInGoodOrder()
		}
		return 0, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger.Pulled()
	if received > 0 {
		c.giveUpIfNeedBe(conn)
	}
	signal(conn.epochsDue) // All that came may be dead letters.
	return received, true
}

// pullBetweenPings gives a drain's broker the time to deliver, and makes sure that it was awake throughout. A vendor's
// client answers for a frozen broker just as for an empty one.
func (c *Consumer) pullBetweenPings(ctx context.Context, conn *connection) error {
	waits := []time.Duration{emptyFor, drainPullWait}
	if conn.browsing {
		waits = waits[1:] // A browser has caught up as soon as the broker says so.
	}
	for _, wait := range waits {
		if err := conn.Ping(ctx); err != nil {
			return err
		}
		if received, _ := c.pullUntil(ctx, conn, time.Now().Add(wait)); received > 0 {
			return nil
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return conn.Err()
}

// noteUnreadable follows the arrival of a delivery that cannot be passed on. The caller holds the lock.
func (c *Consumer) noteUnreadable(conn *connection, d transport.Delivery) {
	conn.unreadable = fmt.Errorf("message %q cannot be read, and a JMS session cannot commit past it: "+
		"remove it and restart, or set redelivery.dead_letter to move it aside: %w", d.Message.ID.MessageID(), d.Unreadable)
}
