package consumer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// remainder is what is known of a source from which nothing more arrives.
type remainder struct {
	// unread says why messages that the consumer was asked for are, or may be, still on the broker.
	unread error
	// stays is a warning that changes no exit code, as of scheduled messages that stay by right. It may be empty.
	stays string
	// unknown words what the broker cannot tell.
	unknown string
	// noneHeld is set where the broker has shown that no other connection holds a message.
	noneHeld bool
	// recheck is set where messages were found that might yet be delivered.
	recheck bool
}

var errNoStats = errors.New("the broker cannot be asked")

func (c *Consumer) spareDial(conn *connection) queuestats.Dial {
	return func(ctx context.Context) (transport.Conn, error) {
		return c.config.Dialer.DialSpare(ctx, conn.endpoint)
	}
}

func (c *Consumer) count(ctx context.Context, conn *connection, source transport.Source) (queuestats.Counts, error) {
	// A Puller's second connection would take a second JVM.
	if conn.Broker().Management.Form != provider.JSONOperations || conn.puller != nil || source.Destination.Kind != message.Queue {
		return queuestats.Counts{}, errNoStats
	}
	counts, err := queuestats.Count(ctx, c.spareDial(conn), source)
	if err != nil {
		c.config.Log.Debugf("Cannot read the broker's counters for %s: %v", source.Destination, err)
	}
	return counts, err
}

// checkBrowsable refuses to browse a queue that the broker says it lacks, since subscribing would create it.
func (c *Consumer) checkBrowsable(ctx context.Context, conn *connection) error {
	_, err := c.count(ctx, conn, transport.Source{Destination: conn.source.Destination})
	if errors.Is(err, queuestats.ErrNoQueue) {
		return fmt.Errorf("cannot browse %s: %w; check the name, and leave out any prefix that the broker strips", conn.source.Destination, err)
	}
	conn.exists = err == nil
	return nil
}

// afterBrowse says what a browse that has ended has missed.
func (c *Consumer) afterBrowse(ctx context.Context, conn *connection, received message.Amount) (r remainder) {
	broker := conn.Broker()
	if counts, err := c.count(ctx, conn, transport.Source{Destination: conn.source.Destination}); err == nil {
		r.stays = listOf(counted(counts.Scheduled, "scheduled for later"), counted(counts.Delivering, "held by consumers"))
		return r
	}
	r.unknown = "whether messages are scheduled for later or held by consumers"
	if received.Messages == 0 && !conn.exists {
		r.stays = "found nothing, and cannot know whether the queue existed: check its name"
	}
	if broker.BrowsesByPage {
		if why := cutShort(broker, received); why != "" {
			r.unread = fmt.Errorf("%w: %s; compare the count with the broker's own, or use mode: drain", ErrUnconfirmed, why)
		}
	}
	return r
}

// cutShort says why a browse that has listed so much may have ended early. It is empty for a browse that has
// stayed clear of the broker's usual limits.
func cutShort(broker transport.Broker, listed message.Amount) string {
	const silently = "%s ends a browse without saying so at %s, and this one ended after %d messages"
	switch paging := broker.Paging; {
	case paging.MayFill(listed):
		return fmt.Sprintf(silently, broker.Provider.Title, paging.Limit, listed.Messages)
	case listed.Messages == paging.BrowseMessages:
		return fmt.Sprintf(silently, broker.Provider.Title, "a policy's maxBrowsePageSize", listed.Messages)
	}
	return ""
}

// afterDrain finds out what a drain has left, by the best means that the broker and the user's permissions offer.
// The consumer itself holds only the messages that it has set aside.
func (c *Consumer) afterDrain(ctx context.Context, conn *connection, setAside message.Amount, lostAny bool) (r remainder) {
	broker, source := conn.Broker(), conn.source
	isQueue := source.Destination.Kind == message.Queue
	// blockers names the messages that could hide others, if there are any.
	var blockers string
	switch {
	case broker.Paging.MayFill(setAside):
		blockers = "set-aside messages"
	case broker.Paging.Bytes > 0 && isQueue && source.Selector != "":
		blockers = "messages that do not match the selector"
	}
	if counts, err := c.count(ctx, conn, source); err == nil {
		return countedRemainder(broker, counts, setAside, blockers)
	}

	r.unknown = "whether messages are scheduled for later or held by other consumers"
	unconfirmed := fmt.Errorf("%w: %s", ErrUnconfirmed, hiding(broker, blockers, "may hide"))
	switch canBrowse := isQueue && broker.Browses; {
	case canBrowse && broker.BrowsesByPage && (blockers != "" || lostAny):
		// Such a browser lists the messages that consumers hold too. It also makes the broker page the queue in, which
		// brings the consumer those that were hidden. A selector would end it at the first page without a match.
		listed, err := queuestats.Browse(ctx, c.spareDial(conn), transport.Source{Destination: source.Destination}, broker.Paging.MayFill)
		r.recheck = listed.Messages > setAside.Messages
		r.noneHeld = err == nil && !r.recheck
		if blockers != "" && (err != nil || cutShort(broker, listed) != "") {
			r.unread = unconfirmed
		}
	case blockers == "":
	case canBrowse:
		// This browser reads past the page limit, and lists only the messages that no consumer holds.
		listed, err := queuestats.Browse(ctx, c.spareDial(conn), source, func(a message.Amount) bool { return a.Messages > 0 })
		if err != nil {
			r.unread = unconfirmed
		} else if listed.Messages > 0 {
			r.unread, r.recheck = fmt.Errorf("messages are still unread: %s", hiding(broker, blockers, "hide")), true
		}
	default:
		r.unread = unconfirmed
	}
	return r
}

func countedRemainder(broker transport.Broker, counts queuestats.Counts, setAside message.Amount, blockers string) remainder {
	others := max(0, counts.Delivering-setAside.Messages)
	r := remainder{noneHeld: others == 0, recheck: counts.Ready > 0}
	var cause, reserved string
	switch {
	case counts.Ready == 0:
	case counts.Paused:
		cause = "the queue is paused"
	case counts.Reserved && !broker.Paging.MayFill(setAside):
		reserved = counted(counts.Ready, "kept for other consumers")
	case blockers != "":
		cause = hiding(broker, blockers, "hide")
	case others > 0:
		cause = hiding(broker, "messages that other consumers hold", "may hide")
	default:
		cause = "the broker does not deliver them; check the queue's settings for dispatch, and " + broker.Paging.Limit
	}
	if cause != "" {
		r.unread = fmt.Errorf("%d messages are still unread: %s", counts.Ready, cause)
	}
	r.stays = listOf(counted(counts.Scheduled, "scheduled for later"), counted(others, "held by other consumers"), reserved)
	return r
}

// hiding words how the messages at the head of a queue hide the rest.
func hiding(broker transport.Broker, blockers, verb string) string {
	return fmt.Sprintf("%s reads no further into a queue than %s, so %s %s what lies behind them; remove those, or raise the limit",
		broker.Provider.Title, broker.Paging.Limit, blockers, verb)
}

func counted(n int64, state string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d messages %s", n, state)
}

// listOf joins the counts that are not empty into what a drain or a browse leaves.
func listOf(counts ...string) string {
	var parts []string
	for _, count := range counts {
		if count != "" {
			parts = append(parts, count)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "leaves out " + strings.Join(parts, " and ")
}

// watchPaging reports when the messages that the consumer keeps have stopped the broker from reading the rest of the
// queue. The window has room then, so nothing else would tell this from an idle queue. It returns when ctx ends.
func (c *Consumer) watchPaging(ctx context.Context, conn *connection) {
	broker, warned := conn.Broker(), false
	if broker.Paging.Bytes == 0 || conn.browsing {
		return
	}
	for before, wait := int64(0), stallAfter/2; ; {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		c.mu.Lock()
		kept, arrivals := c.ledger.Held(), conn.arrivals
		kept.Messages, kept.Bytes = kept.Messages+int64(conn.setAside), kept.Bytes+conn.setAsideBytes
		waiting := arrivals == before && !c.ledger.Full() && !c.inOutage() && (conn.setAside > 0 || c.ledger.Failing())
		c.mu.Unlock()
		if before, wait = arrivals, stallAfter/2; !waiting || !broker.Paging.MayFill(kept) {
			continue
		}

		const blockers = "set-aside or failing messages"
		counts, err := c.count(ctx, conn, conn.source)
		switch wait = repeatEvery; {
		case ctx.Err() != nil || !c.quiet(conn, arrivals):
		case err == nil && counts.Ready > 0 && !counts.Paused:
			c.config.Log.Errorf("Receiving has stopped with %d messages unread: %s", counts.Ready, hiding(broker, blockers, "hide"))
		case err != nil && !warned:
			warned = true
			c.config.Log.Warnf("Receiving may have stopped: %s", hiding(broker, blockers, "may hide"))
		}
	}
}
