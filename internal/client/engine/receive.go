package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

const (
	// strictKey is the one ordering key of epoch.Strict.
	strictKey = "all"
	// noKey is shared by the messages to which the source gives no key, so that they too keep their order.
	noKey = "\x00"
)

// Receive is the Intake's.
func (s *session) Receive(arrivals []Arrival, exhausted bool) {
	e, now, redelivered := s.engine, time.Now(), 0
	e.mu.Lock()
	defer e.mu.Unlock()
	if s.over {
		return
	}
	s.bursts++
	e.keyTime = max(e.keyTime, ulid.Timestamp(now)) // The clock may be set back.
	for i := range arrivals {
		a := &arrivals[i]
		if a.Redelivered {
			redelivered++
		}
		switch {
		case a.Unreadable == nil:
		case s.terms.Together && !s.terms.Copies:
			s.unreadable = fmt.Errorf("message %q cannot be read, and a JMS session cannot commit past it: "+
				"remove it and restart, or set redelivery.dead_letter to move it aside: %w", a.Message.Name(), a.Unreadable)
		default:
			s.passOver(a, now)
			continue
		}
		e.ledger.Deliver(epoch.Item[*Delivery]{
			Delivery: &Delivery{Message: a.Message, Key: ulid.MustNew(e.keyTime, e.keys), redelivered: a.Redelivered || a.Resumed},
			Size:     a.Size, BodySize: a.BodySize, Redeliveries: a.Redeliveries, Key: e.keyOf(a), Unreadable: a.Unreadable, Record: a.Record,
		}, now)
	}
	if exhausted {
		e.ledger.Exhausted()
	}
	e.config.Metrics.Redeliveries(redelivered)
	e.changedLedger()
}

// passOver notes a message that the source has set aside.
func (s *session) passOver(a *Arrival, now time.Time) {
	e, others := s.engine, "while the rest flows"
	s.setAside.Messages++
	s.setAside.Bytes += a.Size
	e.config.Metrics.SetAside()
	if key := e.keyOf(a); key != "" || e.config.OrderingKey != nil {
		e.ledger.Deliver(epoch.Item[*Delivery]{Key: key, Gap: true}, now)
		others = "and ordering holds back the messages that must not overtake it"
	}
	e.config.Log.Errorf("Message %q stays %s, set aside, %s: %v", a.Message.Name(), e.config.Home, others, a.Unreadable)
}

// keyOf gives a message's ordering key, unless only the user's code can.
func (e *Engine) keyOf(a *Arrival) string {
	switch ordering := e.config.Ledger.Ordering; {
	case ordering == epoch.Strict:
		return strictKey
	case ordering == epoch.ByKey && e.config.OrderingKey == nil:
		return cmp.Or(a.Key, noKey)
	}
	return ""
}

// inspect runs the user's code on the deliveries that wait for it. The caller holds the lock, which
// inspect lets go of meanwhile, so that a slow mapping holds up neither the socket nor the commits.
func (s *session) inspect() {
	for e := s.engine; ; {
		item, first, ok := e.ledger.Uninspected()
		if !ok {
			return
		}
		e.mu.Unlock()
		if e.config.OrderingKey != nil {
			item.Key = e.config.OrderingKey(item.Delivery)
		}
		seals := e.config.Check != nil && e.config.Check(item.Delivery, first)
		e.mu.Lock()
		if s.over {
			return
		}
		e.ledger.Inspected(item.Key, seals, time.Now())
	}
}
