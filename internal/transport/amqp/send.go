package amqp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

var errDiscards = errors.New("that is no queue but an exchange that drops what it cannot route; name a queue, " +
	"or set the exchange's unroutableMessageBehaviour to REJECT")

// route is the link to a destination, or why there is none.
type route struct {
	sender  *sender
	refusal error
}

// sending is the state of one call of send.
type sending struct {
	*conn
	txn      engine.ID
	routes   map[message.Destination]route
	receipts engine.Receipts
	encoded  amqpcodec.Writer
	now      int64
}

// send writes messages and waits for the broker's answer to each.
func (c *conn) send(ctx context.Context, messages []*message.Message, id engine.ID) (transport.Refusals, error) {
	if len(messages) == 0 {
		return nil, nil
	}
	s := sending{conn: c, txn: id, routes: map[message.Destination]route{}, now: time.Now().UnixMilli()}
	s.receipts.Outcomes = make([]engine.Outcome, len(messages))
	for i, m := range messages {
		if err := s.write(ctx, m, i); err != nil {
			return nil, err
		}
	}
	if err := s.finish(ctx); err != nil {
		return nil, err
	}
	var refusals transport.Refusals
	for i, outcome := range s.receipts.Outcomes {
		if outcome.Err != nil {
			refusals = append(refusals, transport.Refusal{
				Index: i, Destination: messages[i].To, Reason: outcome.Err, Bulky: transport.BulkyProperty(messages[i]),
				NotFound: c.notFound(messages[i].To, outcome.Err), Full: isFull(outcome.Err),
			})
		}
	}
	return refusals, nil
}

func (s *sending) write(ctx context.Context, m *message.Message, index int) error {
	via := m.To
	relayed := s.relays(m.To)
	s.encoded.OmitKind = relayed
	if relayed {
		via = anonymousRelay
	}
	r, err := s.route(ctx, via)
	if err != nil {
		return err
	}
	refusal := r.refusal
	if refusal == nil && m.To.Kind == message.Queue && s.discards(r.sender) {
		refusal = errDiscards
	}
	if refusal == nil && m.DeliveryTime > s.now && s.dialect.DelayAnnotation == "" {
		refusal = s.checkDelay(ctx, r.sender)
	}
	if refusal == nil {
		s.encoded.Buf = s.encoded.Buf[:0]
		refusal = s.encoded.Message(s.adapted(m), s.dialect, s.now)
	}
	if refusal != nil {
		s.receipts.Outcomes[index].Err = refusal
		return nil
	}
	switch {
	case !s.dialect.FullWithholdsCredit:
		return s.adapter.Send(ctx, r.sender.link, s.encoded.Buf, s.txn, &s.receipts, index)
	case relayed:
		return s.relayUnlessFull(ctx, r.sender, m.To, index)
	}
	return s.sendUnlessFull(ctx, r.sender, m.To, index)
}

// relays reports whether messages for a destination must go on a link with no address. No link can be attached to a
// temporary name that only the broker's management reads.
func (c *conn) relays(to message.Destination) bool {
	return to.Kind.Temporary() && (c.dialect.RelayTemporaries || c.broker.Management.Takes(to))
}

// discards reports whether the target of a link accepts messages that it cannot route, and drops them.
func (s *sending) discards(on *sender) bool {
	return s.dialect.DiscardCapability != "" && s.adapter.Offered(on.link, s.dialect.DiscardCapability)
}

// adapted returns the message, or a copy in the form that the broker needs.
func (s *sending) adapted(m *message.Message) *message.Message {
	if m.Body.Splits != nil && s.dialect.OneBodySection {
		joined := *m
		joined.Body.Splits, m = nil, &joined
	}
	if s.dialect.NeedsBody && m.Body.Section == message.NoSection {
		null := *m // The message's JMS type survives in an annotation.
		null.Body.Section, m = message.ValueSection, &null
	}
	if key := message.Symbol(s.dialect.DelayAnnotation); key != "" && m.DeliveryTime > s.now {
		delayed := *m
		delayed.Annotations = slices.DeleteFunc(slices.Clone(m.Annotations), func(e message.Entry) bool { return e.Key == key })
		delayed.Annotations, m = append(delayed.Annotations, message.Entry{Key: key, Value: message.Timestamp(m.DeliveryTime)}), &delayed
	}
	return m
}

func (s *sending) route(ctx context.Context, to message.Destination) (route, error) {
	if r, ok := s.routes[to]; ok {
		return r, nil
	}
	if len(s.routes) == maxSenders {
		if err := s.finish(ctx); err != nil {
			return route{}, err
		}
	}
	var r route
	r.sender, r.refusal = s.acquire(ctx, to)
	if r.refusal != nil && s.Err() != nil {
		return route{}, s.Err()
	}
	s.routes[to] = r
	return r, nil
}

// finish waits for the outcomes of the sends so far. It then releases their links, which may be evicted from the
// cache.
func (s *sending) finish(ctx context.Context) error {
	err := s.adapter.Await(ctx, &s.receipts)
	for _, r := range s.routes {
		if r.sender != nil {
			r.sender.users.Add(-1)
		}
	}
	clear(s.routes)
	return err
}

func (c *conn) notFound(to message.Destination, err error) bool {
	remote, ok := errors.AsType[*engine.RemoteError](err)
	return ok && (remote.Condition == string(goamqp.ErrCondNotFound) || remote.Condition == string(goamqp.ErrCondResourceDeleted) ||
		(c.dialect.NotFoundIsAddress && remote.Description == c.dialect.Address(to)) ||
		slices.ContainsFunc(c.dialect.NotFoundTexts, func(text string) bool { return strings.Contains(remote.Description, text) }))
}

func isFull(err error) bool {
	remote, ok := errors.AsType[*engine.RemoteError](err)
	return errors.Is(err, errBrokerFull) || (ok && remote.Condition == string(goamqp.ErrCondResourceLimitExceeded))
}
