package consumer

import (
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A message that was sent to two of the queues that a consumer reads arrives twice, as twins with one id. Some brokers
// apply an ack to the first twin that they delivered, whichever it names. An ack of the second would then remove one that
// the pipeline has not finished, and two acks in one transaction would leave one to come again. So a twin waits, unseen by
// the engine, until the one before it is settled.

// twins is nil for a session that cannot receive any.
type twins struct {
	// inTurn is set if a twin that has waited can be acked. Otherwise it waits for the next connection.
	inTurn bool

	mu sync.Mutex
	// behind has an entry for each message that the engine holds, with the twins that wait for it.
	behind  map[string][]transport.Delivery
	waiting int
}

func newTwins(s *Session) *twins {
	// A JMS session acks all that it has received, so it removes nothing unfinished.
	if broker := s.Conn.Broker(); broker.ConfusesTwins(s.Subscribed) && !s.Pulls() {
		return &twins{inTurn: broker.AcksTwinsInTurn, behind: map[string][]transport.Delivery{}}
	}
	return nil
}

// hold gives a burst without the deliveries that must wait. While any waits, the burst counts as filling the window, so
// that a batch does not wait for messages which only its own commit can release.
func (t *twins) hold(burst transport.Burst) (rest transport.Burst, waiting bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, d := range burst.Deliveries {
		if d.Unreadable == nil {
			key := keyOf(d.Message)
			if line, held := t.behind[key]; held {
				t.behind[key] = append(line, d)
				t.waiting++
				continue
			}
			t.behind[key] = nil
		}
		rest.Deliveries = append(rest.Deliveries, d)
	}
	rest.WindowFull = burst.WindowFull || t.waiting > 0
	return rest, t.waiting > 0
}

// release gives the twins whose turn has come now that some messages are settled.
func (t *twins) release(settled []*received) (next transport.Burst) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range settled {
		key := keyOf(r.Message)
		switch line := t.behind[key]; {
		case len(line) == 0:
			delete(t.behind, key)
		case t.inTurn:
			next.Deliveries, t.behind[key] = append(next.Deliveries, line[0]), line[1:]
			t.waiting--
		}
	}
	next.WindowFull = t.waiting > 0
	return next
}

// admitFirstTwins is admit for a session that can receive twins.
func (s *Session) admitFirstTwins(burst transport.Burst) {
	rest, waiting := s.twins.hold(burst)
	s.admit(rest)
	if waiting && !s.twins.inTurn {
		s.yielding.Do(func() {
			s.source.config.Log.Infof("Subscribing again for the second copy of a message that was sent to several of the destinations in %s, "+
				"since %s cannot ack both on one connection", s.Subscribed.Destination, s.Conn.Broker())
			s.intake.Yield(engine.OnceIdle)
		})
	}
}

// admitNextTwins follows a commit.
func (s *Session) admitNextTwins(settled []*received) {
	if s.twins == nil {
		return
	}
	if next := s.twins.release(settled); len(next.Deliveries) > 0 {
		s.admit(next)
	}
}
