package consumer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ErrUnconfirmed marks a Remainder that may well be empty, although the broker cannot confirm it.
var ErrUnconfirmed = errors.New("messages may be left unread")

// Remainder is what is known of a source from which nothing more arrives.
type Remainder struct {
	// Unread says why messages that the consumer was asked for are, or may be, still on the broker.
	Unread error
	// Stays is a warning that changes no exit code, as of scheduled messages that stay by right. It may be empty.
	Stays string
	// Unknown words what the broker cannot tell.
	Unknown string
	// NoneHeld is set where the broker has shown that no other connection holds a message.
	NoneHeld bool
	// Recheck is set where messages were found that might yet be delivered.
	Recheck bool
	// paused is set where the queue delivers to nobody, and blind where nothing could be found out about it.
	paused, blind bool
}

// AfterBrowse says what a browse that has ended has missed.
func (s *Session) AfterBrowse(ctx context.Context, received message.Amount) (r Remainder) {
	broker := s.Conn.Broker()
	if counts, err := s.count(ctx, transport.Source{Destination: s.Subscribed.Destination}); err == nil {
		r.Stays = listOf(counted(counts.Scheduled, "scheduled for later"), counted(counts.Delivering, "held by consumers"))
		return r
	}
	r.Unknown = "whether messages are scheduled for later or held by consumers"
	if received.Messages == 0 && !s.Exists {
		r.Stays = "found nothing, and cannot know whether the queue existed: check its name"
	}
	if broker.BrowsesByPage {
		if why := cutShort(broker, received); why != "" {
			r.Unread = fmt.Errorf("%w: %s; compare the count with the broker's own, or use mode: drain", ErrUnconfirmed, why)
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

// AfterDrain finds out what a drain has left. The consumer itself holds only the messages that it has set aside.
func (s *Session) AfterDrain(ctx context.Context, setAside message.Amount, lostAny bool) Remainder {
	return s.survey(ctx, inquiry{kept: setAside, keptName: "set-aside messages", lostAny: lostAny, mayDial: true})
}

// inquiry is what a survey starts from.
type inquiry struct {
	// kept is what the consumer itself holds, and keptName words that.
	kept     message.Amount
	keptName string
	// lostAny is set if a connection that was lost may still hold messages.
	lostAny bool
	// mayDial is set if the answer is worth another connection.
	mayDial bool
}

// selectsFromPages reports whether messages that do not match the selector can hide those that do.
func (s *Session) selectsFromPages() bool {
	return s.Conn.Broker().Paging.Bytes > 0 && s.Subscribed.Destination.Kind == message.Queue && s.Subscribed.Selector != ""
}

// survey finds out what the broker withholds, by the best means that it and the user's permissions offer.
func (s *Session) survey(ctx context.Context, q inquiry) (r Remainder) {
	broker, source := s.Conn.Broker(), s.Subscribed
	// blockers names the messages that could hide others, if there are any.
	var blockers string
	switch {
	case broker.Paging.MayFill(q.kept):
		blockers = q.keptName
	case s.selectsFromPages():
		blockers = "messages that do not match the selector"
	}
	if counts, err := s.count(ctx, source); err == nil {
		return countedRemainder(broker, counts, q.kept, blockers)
	}

	r.Unknown = "whether messages are scheduled for later or held by other consumers"
	unconfirmed := fmt.Errorf("%w: %s", ErrUnconfirmed, hiding(broker, blockers, "may hide"))
	switch canBrowse := source.Destination.Kind == message.Queue && broker.Browses && q.mayDial; {
	case canBrowse && broker.BrowsesByPage && (blockers != "" || q.lostAny):
		// Such a browser lists the messages that consumers hold too. It also makes the broker page the queue in, which
		// brings the consumer those that were hidden. A selector would end it at the first page without a match.
		listed, err := queuestats.Browse(ctx, s.dialSpare, transport.Source{Destination: source.Destination}, broker.Paging.MayFill)
		r.Recheck = listed.Messages > q.kept.Messages
		r.NoneHeld = err == nil && !r.Recheck
		switch why := cutShort(broker, listed); {
		case blockers == "":
		case err != nil || broker.Paging.MayFill(listed):
			r.Unread, r.blind = unconfirmed, err != nil
		case why != "":
			r.Unread = fmt.Errorf("%w: %s may hide what lies behind them, which only a browse brings out, and %s; remove those, or raise that limit",
				ErrUnconfirmed, blockers, why)
		}
	case blockers == "":
	case canBrowse:
		// This browser reads past the page limit, and lists only the messages that no consumer holds.
		listed, err := queuestats.Browse(ctx, s.dialSpare, source, func(a message.Amount) bool { return a.Messages > 0 })
		if err != nil {
			r.Unread, r.blind = unconfirmed, true
		} else if listed.Messages > 0 {
			r.Unread, r.Recheck = fmt.Errorf("messages are still unread: %s", hiding(broker, blockers, "hide")), true
		}
	default:
		r.Unread, r.blind = unconfirmed, true
	}
	return r
}

// hiding words how the messages at the head of a queue hide the rest.
func hiding(broker transport.Broker, blockers, verb string) string {
	return fmt.Sprintf("%s reads no further into a queue than %s, so %s %s what lies behind them; remove those, or raise the limit",
		broker.Provider.Title, broker.Paging.Limit, blockers, verb)
}

func countedRemainder(broker transport.Broker, counts queuestats.Counts, kept message.Amount, blockers string) Remainder {
	others := max(0, counts.Delivering-kept.Messages)
	r := Remainder{NoneHeld: others == 0, Recheck: counts.Ready > 0, paused: counts.Paused}
	var cause, reserved string
	switch {
	case counts.Ready == 0:
	case counts.Paused:
		cause = "the queue is paused"
	case counts.Reserved && !broker.Paging.MayFill(kept):
		reserved = counted(counts.Ready, "kept for other consumers")
	case blockers != "":
		cause = hiding(broker, blockers, "hide")
	case others > 0:
		cause = hiding(broker, "messages that other consumers hold", "may hide")
	default:
		cause = "the broker does not deliver them; check the queue's settings for dispatch, and " + broker.Paging.Limit
	}
	if cause != "" {
		r.Unread = fmt.Errorf("%d messages are still unread: %s", counts.Ready, cause)
	}
	r.Stays = listOf(counted(counts.Scheduled, "scheduled for later"), counted(others, "held by other consumers"), reserved)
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
