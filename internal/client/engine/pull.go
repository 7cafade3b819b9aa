package engine

import (
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// A Puller delivers nothing unasked. Only the caller of Take pulls, so nothing is received before Benthos wants a batch.

// pullWait bounds one wait for a message.
const pullWait = time.Second

// Pull receives from a Puller what the ledger has room for, and waits until some time for the first message.
// It reports whether there was any room.
func (e *Engine) Pull(ctx context.Context, until time.Time) (received int, asked bool) {
	s := e.session
	e.mu.Lock()
	var limit message.Amount
	if !s.over {
		limit = e.ledger.BeginPull(time.Now())
	}
	e.mu.Unlock()
	if limit.Messages == 0 {
		return 0, false
	}
	received, err := s.Session.(Puller).Pull(ctx, limit, max(0, time.Until(until)))
	if err != nil && (ctx.Err() == nil || s.Err() != nil) {
		// The session may hold messages that never reached us, so the pull stays open, and nothing commits.
		if s.Err() == nil {
			e.config.Log.Warnf("Connecting again, since receiving failed: %v", err)
			s.endInGoodOrder()
		}
		return 0, false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ledger.Pulled()
	if received > 0 {
		s.giveUpIfNeedBe()
	}
	e.advance() // All that came may be dead letters.
	return received, true
}

// giveUpIfNeedBe ends a session whose deliveries can get further only one by one, and reports one that can get no
// further at all. The caller holds the lock.
func (s *session) giveUpIfNeedBe() {
	switch config, status := &s.engine.config, s.engine.ledger.Status(); {
	case status.MustGiveBack:
		s.ending.GaveUp = true
		config.Log.Warnf("Giving %d messages back to the broker, to take them one at a time, since they cannot commit together", status.Held.Messages)
		s.endInGoodOrder()
	case status.Halted:
		config.Metrics.SetAside()
		config.Log.Errorf("Receiving has stopped: %v", s.unreadable)
	}
}
