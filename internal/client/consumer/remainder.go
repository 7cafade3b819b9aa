package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Remainder is what is known of a source from which nothing more arrives.
type Remainder struct {
	queuestats.Left
	// WithOthers counts the messages that other consumers may yet finish or give back.
	WithOthers int64
	// Crowded is set where all that is in doubt would be known once the queue has no consumers.
	Crowded bool
	// NoneHeld is set where the broker has shown that no other connection holds a message.
	NoneHeld bool
	// Recheck is set where messages were found that might yet be delivered.
	Recheck bool
	// paused is set where the queue delivers to nobody, and blind where nothing could be found out about it.
	paused, blind bool
}

// AfterBrowse says what a browse that has ended has missed.
func (s *Session) AfterBrowse(ctx context.Context, shown queuestats.Shown) (r Remainder) {
	broker := s.Conn.Broker()
	after, err := s.counters(ctx)
	switch {
	case err == nil && !broker.BrowsesHeld && s.Subscribed.Selector != "":
		after, err = s.depth(ctx, 0)
		r.withheld(after, err)
		r.unshown(broker, s.before, after, shown)
	case err == nil:
		if !broker.BrowsesHeld {
			r.Withheld(after, 0)
		}
		if s.Subscribed.Selector == "" {
			r.unshown(broker, s.before, after, shown)
		}
	case broker.BrowsesByPage:
		if why := queuestats.CutShort(ctx, s.dialSpare, broker, s.Subscribed.Destination, shown); why != "" {
			r.Doubt(why + "; compare the count with the broker's own, or use mode: drain")
		}
	case !broker.BrowsesHeld:
		r.Doubt(fmt.Sprintf("other consumers may hold some: %s leaves those out of a browse, and %v", broker.Provider.Title, err))
	}
	r.DoubtName(!s.mayBeMissing || shown.Messages > 0)
	return r
}

// unshown notes the messages that were there before a browse and after it, and so should have been shown.
func (r *Remainder) unshown(broker transport.Broker, before, after queuestats.Depth, shown queuestats.Shown) {
	if r.Err() == nil {
		r.Add(min(before.Messages, after.Messages)-shown.Messages, "on the queue, which the broker did not show; "+cmp.Or(broker.BrowseAdvice, "use mode: drain"))
	}
}

// withheld notes what a count shows that no browser gets.
func (r *Remainder) withheld(d queuestats.Depth, err error) {
	if err != nil {
		r.Doubt("the broker could not be asked what is left: " + err.Error())
	}
	r.Withheld(d, 0)
}

// Ending is what a drain knows of itself once nothing more arrives.
type Ending struct {
	// SetAside is all that its connections still hold.
	SetAside    message.Amount
	Connections int
	// Received is set if any message has arrived.
	Received bool
}

// AfterDrain finds out what a drain has left.
func (s *Session) AfterDrain(ctx context.Context, drain Ending) Remainder {
	own := drain.SetAside.Messages
	r, d, err := s.survey(ctx, inquiry{
		kept: drain.SetAside, keptName: "set-aside messages", connections: drain.Connections, mayDial: true, schedule: s.schedule(ctx),
	})
	r.Add(own, "set aside, and still on the broker")
	switch {
	case err != nil && s.alone():
		return r
	case err != nil:
		r.Doubt("other consumers may hold some: " + err.Error())
		r.Recheck = !errors.Is(err, queuestats.ErrUncountable) // The broker may be on its way down.
		return r
	case d.Held == nil && d.Broker.BrowsesHeld:
		r.WithOthers = max(0, d.Messages-own)
		r.Add(r.WithOthers, "held by other consumers, or kept for them")
	case d.Held != nil:
		r.WithOthers += max(0, *d.Held-own)
	}
	r.Withheld(d, own)
	r.DoubtName(!s.mayBeMissing || drain.Received || d.Exists)
	r.WithOthers += max(0, d.Unsorted.Held-own)
	r.NoneHeld = r.WithOthers == 0 && d.Unseen == "" && d.Partial == ""
	r.Crowded = d.Browsed == "" && d.Unseen != "" && own == 0
	return r
}

// AfterLeaving is AfterDrain for a drain that has closed its connections.
func (s *Session) AfterLeaving(ctx context.Context) (r Remainder) {
	d, err := s.depth(ctx, 0)
	r.withheld(d, err)
	r.Add(d.Messages, "on the queue, having arrived or come back as the drain ended")
	r.Crowded = d.Unseen != ""
	return r
}

// alone reports whether the broker lets no other consumer have the source's messages.
func (s *Session) alone() bool {
	return s.Subscribed.Destination.Kind != message.Queue && !s.Subscribed.Subscription.Shared
}

// inquiry is what a survey starts from.
type inquiry struct {
	// kept is what the consumer itself holds, and keptName words that.
	kept     message.Amount
	keptName string
	// connections is how many the input has, as far as it knows.
	connections int
	// mayDial is set if the answer is worth another connection.
	mayDial bool
	// schedule is what has been found out beforehand about scheduled messages.
	schedule queuestats.Schedule
}

// selectsFromPages reports whether messages that do not match the selector can hide those that do.
func (s *Session) selectsFromPages() bool {
	return s.Conn.Broker().Paging.Bytes > 0 && s.Subscribed.Destination.Kind == message.Queue && s.Subscribed.Selector != ""
}

// survey counts the source, and finds the messages that no consumer holds and that the broker still does not deliver.
func (s *Session) survey(ctx context.Context, q inquiry) (r Remainder, d queuestats.Depth, err error) {
	broker := s.Conn.Broker()
	// blockers names the messages that could hide others, if there are any.
	var blockers string
	switch {
	case broker.Paging.MayFill(q.kept):
		blockers = q.keptName
	case s.selectsFromPages():
		blockers = "messages that do not match the selector"
	}
	if err = errNoStats; q.mayDial {
		d, err = s.depth(ctx, q.connections)
	}
	if errors.Is(err, queuestats.ErrNoQueue) { // A wildcard's queues may all have been deleted.
		d, err = queuestats.Depth{}, nil
	}
	d.Note(q.schedule)
	held := *cmp.Or(d.Held, new(int64))
	ready := d.Messages - held
	if d.Held == nil && broker.BrowsesHeld {
		ready = 0 // Such a browse does not tell those that are held from the rest.
	}
	r.Recheck, r.paused, r.blind = ready > 0, d.Paused, err != nil

	const unread = "still unread: "
	switch {
	case err != nil && blockers != "":
		r.Doubt(hiding(broker, blockers, "may hide"))
	case d.Partial != "" && broker.BrowsesByPage && blockers != "":
		r.Doubt(fmt.Sprintf("%s may hide what lies behind them, which only a browse brings out, and %s; remove those, or raise that limit", blockers, d.Partial))
	case ready <= 0:
	case d.Paused:
		r.Add(ready, unread+"the queue is paused")
	case d.Reserved && !broker.Paging.MayFill(q.kept):
		r.WithOthers = ready
		r.Add(ready, "kept for other consumers")
	case blockers != "":
		r.Add(ready, unread+hiding(broker, blockers, "hide"))
	case held > q.kept.Messages || d.Unseen != "":
		r.WithOthers = ready
		r.Add(ready, unread+"the broker keeps them for other consumers, or behind the messages that those hold")
	default:
		r.Add(ready, unread+"the broker does not deliver them; check the queue's settings for dispatch, and whether they have expired")
	}
	return r, d, err
}

// hiding words how the messages at the head of a queue hide the rest.
func hiding(broker transport.Broker, blockers, verb string) string {
	return fmt.Sprintf("%s reads no further into a queue than %s, so %s %s what lies behind them; remove those, or raise the limit",
		broker.Provider.Title, broker.Paging.Limit, blockers, verb)
}
