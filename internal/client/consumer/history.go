package consumer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// The ledger forgets a connection's messages when it ends. But a connection can end through no proven fault of any
// message, in a way that would happen again, or that the broker counts against them all. So the source keeps a past for
// each message that was held then (rule 14):
//
//   - The broker took the messages back, having waited too long for them. That delivery is excused.
//   - The broker hung up during sends. Their sends are doubtful, and may be rehearsed.
//   - A JMS session could undo a send only by rolling its deliveries back too. That delivery is excused, and
//     each comes back to a transaction of its own, so a good message pays with one delivery at most for another's fault.

// maxPasts bounds the pasts, some of which are of messages that another consumer has taken since.
const maxPasts = 100_000

// past is what is known of one message from earlier connections.
type past struct {
	// excused counts the deliveries that max_deliveries ignores, and rollbacks those of them that we spent ourselves.
	excused, rollbacks int
	doubtful           bool
	// record is set if the message is to have a transaction of its own.
	record *epoch.Record
	// tooManySends is a number of sends with which this message alone was too large for a transaction, or 0.
	tooManySends int
}

// history is the source's one memory across connections. The source's lock guards it.
type history struct {
	pasts map[string]*past
	// The source does not connect again before resume.
	resume time.Time

	// hangUps counts the connections that have ended during sends. proved is set once the broker has hung up on a
	// rehearsal, and largest is the footprint of the largest message that it has taken.
	hangUps int
	proved  bool
	largest int64
}

// keyOf makes do with the timestamp and the body for a message that has no id.
func keyOf(m *message.Message) string {
	if id := m.ID.MessageID(); id != "" {
		return id
	}
	return fmt.Sprintf("%d %x", m.Timestamp, sha256.Sum256(m.Body.Data))
}

func (h *history) find(m *message.Message) *past {
	if len(h.pasts) == 0 {
		return nil
	}
	return h.pasts[keyOf(m)]
}

// open gives a message's past, which may be a new one.
func (h *history) open(m *message.Message) *past {
	key := keyOf(m)
	if h.pasts[key] == nil {
		if len(h.pasts) >= maxPasts {
			clear(h.pasts)
		}
		h.pasts[key] = &past{}
	}
	return h.pasts[key]
}

// forget drops the pasts of messages that have left the broker.
func (h *history) forget(settled []*received) {
	for _, r := range settled {
		if r.past != nil {
			delete(h.pasts, keyOf(r.Message))
		}
	}
}

// remember turns the end of a session into pasts and a pause. The caller holds the lock.
func (src *Source) remember(s *Session, ending engine.Ending) {
	h, takenBack := &src.history, errors.Is(s.Err(), transport.ErrTakenBack)
	if !takenBack && !ending.GaveUp && !s.hungUp {
		return
	}
	worst, rollbacks := s.worstSetAside, 0
	for item := range ending.Deliveries {
		m := MessageOf(item.Delivery)
		p := h.open(m)
		p.doubtful = p.doubtful || s.hungUp
		if takenBack || ending.GaveUp {
			p.excused++
		}
		if ending.GaveUp {
			p.rollbacks++
			// A reply whose requester has gone is dropped once the transport finds that out beforehand.
			if ending.Record != nil && (p.record != nil || !s.replyGone) {
				p.record = ending.Record
			} else if p.record == nil {
				p.record = &epoch.Record{}
			}
		}
		rollbacks, worst = max(rollbacks, p.rollbacks), worst.orWorse(spending{returns: m.Redeliveries, since: item.Delivery.Key.Timestamp()})
	}

	// Unless it hung up, the broker is well, so the next connection should go to the same one with no backoff.
	switch {
	case takenBack:
		src.config.Dialer.Answered()
		h.resume = time.Now().Add(s.pauseFor(worst))
	case ending.GaveUp && rollbacks > 0:
		src.config.Dialer.Answered()
		if rollbacks > 1 { // The broker has a limit of its own.
			h.resume = time.Now().Add(src.config.Backoff(rollbacks - 1))
		}
	case s.hungUp:
		h.hangUps++
	}
}

// sitOutPause waits for the end of a pause that remember has begun.
func (src *Source) sitOutPause(ctx context.Context) error {
	src.mu.Lock()
	pause := time.Until(src.history.resume)
	src.mu.Unlock()
	if pause <= 0 {
		return nil
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
