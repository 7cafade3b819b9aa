package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ErrUnconfirmed marks an Unfinished drain that may well be complete, although the broker cannot confirm it.
var ErrUnconfirmed = errors.New("messages may be left unread")

// Unfinished ends a drain or a browse that has left messages which it was asked for.
type Unfinished struct{ Cause error }

var errBehindSetAside = errors.New("ordering holds messages back behind one that was set aside: remove that one, or raise max_message_bytes")

func (u Unfinished) Error() string { return u.Cause.Error() }
func (u Unfinished) Unwrap() error { return u.Cause }

// foundEmpty follows a look at the source that began at some activity of the group, and found nothing. It returns
// ErrDrained or an Unfinished error, or nil if the drain is to go on, as it does while another connection has work.
func (c *Consumer) foundEmpty(ctx context.Context, conn *connection, activity int64, blocked bool) (end error) {
	c.mu.Lock()
	received := conn.received
	own := leftovers{setAside: message.Amount{Messages: int64(conn.setAside), Bytes: conn.setAsideBytes}, blocked: blocked}
	c.mu.Unlock()
	all, concludes, end := c.config.Group.foundEmpty(c, activity, own)
	if !concludes {
		return end
	}
	defer func() { c.config.Group.concluded(end) }()
	if all.blocked {
		return Unfinished{errBehindSetAside}
	}
	return c.conclude(ctx, conn, activity, received, all.setAside)
}

// conclude decides about a drain to which nothing more arrives, on any connection.
func (c *Consumer) conclude(ctx context.Context, conn *connection, activity int64, received, setAside message.Amount) error {
	group := c.config.Group
	job, left := "drain", remainder{}
	if conn.browsing {
		job, left = "browse", c.afterBrowse(ctx, conn, received)
	} else {
		left = c.afterDrain(ctx, conn, setAside, !group.lastLoss(conn, false).IsZero())
		// Messages that were found may have only just come, so they get one more chance to be delivered.
		secondLook := conn.lookedAfter == activity
		conn.lookedAfter = activity
		if group.latestActivity() != activity || conn.Err() != nil || left.recheck && !secondLook {
			return nil
		}
	}
	if ctx.Err() != nil {
		return nil
	}

	if lost := group.lastLoss(conn, left.noneHeld); !lost.IsZero() {
		if wait := c.config.Patience - time.Since(lost); wait > 0 {
			if c.lossWarning.due() {
				c.config.Log.Warnf("The drain waits up to %v for the broker to release the messages of the lost connection", wait.Round(time.Second))
			}
			return nil
		}
		left.unread = fmt.Errorf("%w: the broker may still hold some for a connection that was lost; "+
			"drain again once it has dropped that connection", ErrUnconfirmed)
	}
	if setAside.Messages > 0 {
		c.config.Log.Warnf("The %s ends with %d messages set aside, which are still on the broker", job, setAside.Messages)
	}
	if left.stays != "" {
		c.config.Log.Warnf("The %s %s", job, left.stays)
	}
	if left.unknown != "" {
		c.config.Log.Infof("The %s cannot know %s", job, left.unknown)
	}
	if left.unread != nil {
		return Unfinished{left.unread}
	}
	return ErrDrained
}

// quiet reports whether the connection is alive, and nothing has arrived since it had that many arrivals.
func (c *Consumer) quiet(conn *connection, arrivals int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return conn.arrivals == arrivals && !conn.over
}

// emptyFor is how long a broker gets to page messages in before we believe that it has none.
const emptyFor = time.Second

// confirmEmpty reports whether nothing arrives, into an empty window, from one round trip to another
// some time later. Silence alone could be a frozen broker.
func (c *Consumer) confirmEmpty(ctx context.Context, conn *connection, arrivals int64) (bool, error) {
	still := func() bool { return c.quiet(conn, arrivals) }
	if conn.puller != nil {
		err := c.pullBetweenPings(ctx, conn)
		return err == nil && still(), err
	}
	// A probe may end only after a commit, which needs Next to hand out what has arrived. But cancelling
	// a probe would end the connection. So an arrival leaves it running, for the next call to wait for.
	probe := func() error {
		if conn.probe == nil {
			result := make(chan error, 1)
			go func() { result <- conn.Receiver.(transport.Pusher).Probe(context.WithoutCancel(ctx)) }()
			conn.probe = result
		}
		for still() {
			select {
			case err := <-conn.probe:
				conn.probe = nil
				return err
			case <-c.changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
	// A probe left from before says nothing about now, and Artemis may answer the next with its late reply.
	stale := conn.probe != nil
	if err := probe(); err != nil || stale || !still() {
		return false, err
	}
	// A browser has caught up as soon as the broker says so, or a busy queue would keep it for ever.
	for until := time.Now().Add(emptyFor); !conn.browsing && time.Now().Before(until); c.wait(ctx, conn, until) {
		if !still() || ctx.Err() != nil || conn.Err() != nil {
			return false, nil
		}
	}
	err := probe()
	return err == nil && still(), err
}
