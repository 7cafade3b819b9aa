package core

import (
	"context"
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
)

// The broker confirms and drops a message that reaches no queue. So the write that has the sends also asks, before and after
// them, whether each destination is still there. That costs no round trip. If one has gone, the transaction is discarded,
// and is tried once more after the destination has been looked up, and perhaps created, again.

// requestSize is the size from which the sends so far are written, so that a large commit is never held encoded as a whole.
const requestSize = 256 << 10

// requestsAhead is how many of those may be unanswered, which keeps a distant broker busy.
const requestsAhead = 8

// requestRoom has room for the message that takes a request past requestSize, unless that is a large one.
const requestRoom = requestSize + wire.LargeSize

// likelySize is about what a message takes on the wire, if it is text with a few properties.
func likelySize(m *message.Message) int { return 2*len(m.Body.Data) + 512 }

var errGone = notFound("the destination was deleted as the message was being sent")

// route is one destination of a commit.
type route struct {
	*target
	// refusal, if set, is that of every message for the destination.
	refusal error
	bytes   int
}

// sending is one attempt at the sends of a work.
type sending struct {
	*steps
	routes []*route
	// routeOf and refusals have one for each message.
	routeOf  []*route
	refusals []error
}

func (s *steps) Send(ctx context.Context) (transport.Refusals, error) {
	for again := s.work.Transacted; ; again = false {
		attempt := sending{steps: s, refusals: make([]error, len(s.work.Sends))}
		if err := attempt.run(ctx); err != nil {
			return nil, err
		}
		if !again || !attempt.mendable() {
			return attempt.refused(), nil
		}
		if err := s.discard(ctx); err != nil {
			return nil, err
		}
	}
}

func (s *sending) run(ctx context.Context) error {
	if err := s.findRoutes(ctx); err != nil {
		return err
	}
	var open []*route
	for _, r := range s.routes {
		if r.refusal == nil {
			if err := s.awaitRoom(ctx, r.target); err != nil {
				return err
			}
			open = append(open, r)
		}
	}
	if len(open) == 0 {
		return nil
	}
	take := s.directSession
	if s.work.Transacted {
		take = s.transaction
	}
	on, err := take(ctx)
	if err != nil {
		return err
	}
	return s.write(ctx, on, open)
}

func (s *sending) findRoutes(ctx context.Context) error {
	byDestination := map[message.Destination]*route{}
	s.routeOf = make([]*route, len(s.work.Sends))
	for i, m := range s.work.Sends {
		if i > 0 && m.To == s.work.Sends[i-1].To {
			s.routeOf[i] = s.routeOf[i-1]
			continue
		}
		r := byDestination[m.To]
		if r == nil {
			r = &route{}
			// Sends outside a transaction cannot be taken back and repeated, so they need to know first.
			if r.target, r.refusal = s.target(ctx, m.To, !s.work.Transacted); s.Err() != nil {
				return s.Err()
			}
			byDestination[m.To], s.routes = r, append(s.routes, r)
		}
		s.routeOf[i] = r
	}
	return nil
}

// write sends every message that has an open route, and waits for the answers.
func (s *sending) write(ctx context.Context, on *session, open []*route) error {
	var sent []*request
	r := on.request()
	r.answers = make([]answer, 0, len(s.work.Sends)+2*len(open))
	for _, route := range open {
		route.look(r)
	}
	sender, left := *s.sender.Load(), 0
	for _, m := range s.work.Sends {
		left += likelySize(m)
	}
	r.Expect(min(left, requestRoom))
	for i, m := range s.work.Sends {
		route := s.routeOf[i]
		if route.refusal != nil {
			continue
		}
		if r.Len() >= requestSize {
			if sent = append(sent, s.queue(r)); len(sent) > requestsAhead {
				if err := s.await(ctx, sent[len(sent)-1-requestsAhead]); err != nil {
					return err
				}
			}
			r = on.request()
			r.Expect(min(left, requestRoom))
		}
		left -= likelySize(m)
		before, serial := r.Len(), s.serial.Add(wire.MaxAnswers)
		answers, err := r.Send(wire.Send{Message: m, Address: route.name, Routing: route.routing, Sender: sender, Serial: serial})
		for n := range answers {
			r.answers = append(r.answers, answer{want: wire.TypeSuccess, serial: serial + int64(n), index: i})
		}
		s.refusals[i] = err
		route.bytes += r.Len() - before
	}
	for _, route := range open {
		route.look(r)
		s.targets.spend(r, route.target, route.bytes)
	}
	sent = append(sent, s.queue(r))
	if err := s.await(ctx, r); err != nil {
		return err
	}
	s.judge(sent, open)
	return nil
}

func (s *sending) queue(r *request) *request {
	if s.send(r); s.last == nil {
		s.last = r
	}
	return r
}

// judge reads the answers. The first and the last are the looks at the open routes.
func (s *sending) judge(sent []*request, open []*route) {
	for _, r := range sent {
		for i := range r.answers {
			if a := &r.answers[i]; a.serial != 0 && s.refusals[a.index] == nil {
				s.refusals[a.index] = a.err
			}
		}
	}
	before, after := sent[0].answers, sent[len(sent)-1].answers
	after = after[len(after)-len(open):]
	for i, route := range open {
		// A temporary destination never comes back, and may end as soon as its reply has been read.
		if !route.seenIn(&before[i]) || !route.seenIn(&after[i]) && !route.to.Kind.Temporary() {
			route.refusal = errGone
			s.targets.forget(route.target)
		}
	}
}

// mendable reports whether a destination has gone that another attempt may create again.
func (s *sending) mendable() bool {
	for _, r := range s.routes {
		if errors.Is(r.refusal, errGone) && !r.to.Kind.Temporary() {
			return true
		}
	}
	return false
}

func (s *sending) refused() (refusals transport.Refusals) {
	for i, m := range s.work.Sends {
		reason := s.refusals[i]
		if reason == nil {
			reason = s.routeOf[i].refusal
		}
		if reason != nil {
			refusals = append(refusals, transport.Refusal{
				Index: i, Destination: m.To, Reason: reason, Bulky: transport.BulkyProperty(m),
				NotFound: isNotFound(reason), Full: hasCode(reason, wire.CodeFull),
			})
		}
	}
	return refusals
}
