package drain

import (
	"context"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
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

// afterBrowse says what a browse that has ended has missed.
func afterBrowse(ctx context.Context, s *consumer.Session, received message.Amount) (r remainder) {
	broker := s.Conn.Broker()
	if counts, err := s.Count(ctx, transport.Source{Destination: s.Subscribed.Destination}); err == nil {
		r.stays = listOf(counted(counts.Scheduled, "scheduled for later"), counted(counts.Delivering, "held by consumers"))
		return r
	}
	r.unknown = "whether messages are scheduled for later or held by consumers"
	if received.Messages == 0 && !s.Exists {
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
func afterDrain(ctx context.Context, s *consumer.Session, setAside message.Amount, lostAny bool) (r remainder) {
	broker, source := s.Conn.Broker(), s.Subscribed
	isQueue := source.Destination.Kind == message.Queue
	// blockers names the messages that could hide others, if there are any.
	var blockers string
	switch {
	case broker.Paging.MayFill(setAside):
		blockers = "set-aside messages"
	case broker.Paging.Bytes > 0 && isQueue && source.Selector != "":
		blockers = "messages that do not match the selector"
	}
	if counts, err := s.Count(ctx, source); err == nil {
		return countedRemainder(broker, counts, setAside, blockers)
	}

	r.unknown = "whether messages are scheduled for later or held by other consumers"
	unconfirmed := fmt.Errorf("%w: %s", ErrUnconfirmed, consumer.Hiding(broker, blockers, "may hide"))
	switch canBrowse := isQueue && broker.Browses; {
	case canBrowse && broker.BrowsesByPage && (blockers != "" || lostAny):
		// Such a browser lists the messages that consumers hold too. It also makes the broker page the queue in, which
		// brings the consumer those that were hidden. A selector would end it at the first page without a match.
		listed, err := queuestats.Browse(ctx, s.DialSpare, transport.Source{Destination: source.Destination}, broker.Paging.MayFill)
		r.recheck = listed.Messages > setAside.Messages
		r.noneHeld = err == nil && !r.recheck
		if blockers != "" && (err != nil || cutShort(broker, listed) != "") {
			r.unread = unconfirmed
		}
	case blockers == "":
	case canBrowse:
		// This browser reads past the page limit, and lists only the messages that no consumer holds.
		listed, err := queuestats.Browse(ctx, s.DialSpare, source, func(a message.Amount) bool { return a.Messages > 0 })
		if err != nil {
			r.unread = unconfirmed
		} else if listed.Messages > 0 {
			r.unread, r.recheck = fmt.Errorf("messages are still unread: %s", consumer.Hiding(broker, blockers, "hide")), true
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
		cause = consumer.Hiding(broker, blockers, "hide")
	case others > 0:
		cause = consumer.Hiding(broker, "messages that other consumers hold", "may hide")
	default:
		cause = "the broker does not deliver them; check the queue's settings for dispatch, and " + broker.Paging.Limit
	}
	if cause != "" {
		r.unread = fmt.Errorf("%d messages are still unread: %s", counts.Ready, cause)
	}
	r.stays = listOf(counted(counts.Scheduled, "scheduled for later"), counted(others, "held by other consumers"), reserved)
	return r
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
