package queuestats

import (
	"context"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Schedule is what a broker says of a queue's scheduled messages, where its counters do not tell them apart. The zero
// value says nothing.
type Schedule struct {
	// asked is set once the broker has answered, and count is then its answer.
	asked bool
	count int64
	// unsorted is set where the count includes messages that the selector may not match.
	unsorted bool
	// queued is set where the queue's counters include those messages.
	queued bool
	// doubt, unless it is empty, says why more may be scheduled.
	doubt string
}

// Schedule counts the scheduled messages, on a connection of its own. Call it before Depth: a message that falls due
// between the two is then seen twice, and otherwise by neither.
func (q *Question) Schedule(ctx context.Context, broker transport.Broker) Schedule {
	source, filter, err := q.Plan(broker)
	s := Schedule{queued: broker.Management.HoldAttribute != ""}
	if err != nil || source.Destination.Kind != message.Queue || !s.queued && broker.Scheduler.Topic == "" {
		return Schedule{}
	}
	conn, err := q.Dial(ctx)
	if err == nil {
		defer transport.CloseWithTimeout(ctx, conn, nil)
		if s.queued {
			s.unsorted = source.Selector != ""
			err = s.countHeldBack(ctx, conn, source.Destination)
		} else {
			err = s.countJobs(ctx, conn, source)
		}
	}
	s.asked, s.unsorted = err == nil || s.count > 0, s.unsorted || filter != nil
	if err != nil {
		s.doubt = fmt.Sprintf("some may be scheduled for later, which %s could not be asked: %v", broker.Provider.Title, err)
	}
	return s
}

// Note adds what a Schedule has found to a depth that was taken at about the same time.
func (d *Depth) Note(s Schedule) {
	counted := s.queued && d.Browsed == ""
	if !counted { // Counters that include such messages leave none of them in doubt.
		d.Unscheduled = s.doubt
	}
	switch {
	case !s.asked:
	case s.unsorted && s.count > 0:
		d.Unsorted.Scheduled = s.count
	default:
		if d.Scheduled = &s.count; counted {
			d.Messages = max(0, d.Messages-s.count)
		}
	}
}

// maxListed bounds the messages that a management is asked to describe, since one reply holds them all.
const maxListed = 10_000

// countHeldBack asks a provider.ManagementNode, whose broker keeps a scheduled message on its queue.
func (s *Schedule) countHeldBack(ctx context.Context, conn transport.Conn, queue message.Destination) error {
	ctx, cancel := context.WithTimeout(ctx, counterTimeout)
	defer cancel()
	m, err := newManager(ctx, conn)
	if err != nil {
		return err
	}
	status, reply, err := m.askNode(ctx, queue, "READ")
	attributes, _ := reply.(message.Map)
	holds, found := attributes.Get(conn.Broker().Management.HoldAttribute)
	switch {
	case err != nil:
		return err
	case !found:
		return fmt.Errorf("its management did not describe the queue, with status %.10q", status)
	case holds != true: // Such a queue delivers every message at once.
		return nil
	}

	status, reply, err = m.askNode(ctx, queue, "getMessageInfo", message.Entry{Key: "first", Value: int32(0)}, message.Entry{Key: "last", Value: int32(maxListed - 1)})
	listed, isList := reply.(message.List)
	if err != nil {
		return err
	} else if !isList {
		return fmt.Errorf("its management did not list the messages, with status %.10q", status)
	}
	for _, item := range listed {
		entry, _ := item.(message.Map)
		if state, _ := entry.Get("state"); state == "Held" {
			s.count++
		}
	}
	if len(listed) >= maxListed {
		return errors.New("only the head of the queue was looked at")
	}
	return nil
}
