package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// session is a Session with what the engine knows of it. It is the Intake that the Session gets.
type session struct {
	Session
	engine *Engine
	terms  Terms
	done   <-chan struct{}

	// Cancelling ctx ends the session at once. Closing stop ends it after the commits that are due.
	ctx      context.Context
	cancel   context.CancelFunc
	stop     chan struct{}
	stopOnce sync.Once
	// sinkCtx also ends when the source is lost, so that a sink which hangs cannot put off the reconnect.
	sinkCtx     context.Context
	abandonSink context.CancelFunc
	// finished is closed once the session has been rolled back and closed.
	finished chan struct{}

	// releasing counts the releases that wait for the source to keep its acks.
	releasing sync.WaitGroup

	// The engine's lock guards the rest. sinks is in the order in which they joined, and only ever grows.
	sinks   []*joined
	started bool
	over    bool // The ledger has rolled its epochs back.
	yield   Moment
	// working counts the writes and commits that are under way, and rested is signalled as each ends.
	working int
	rested  sync.Cond
	// commitTimer begins a commit that waits only for its time. It is nil until one does.
	commitTimer *time.Timer
	// confirmed is when the latest round trip began that the source has answered.
	confirmed time.Time

	bursts   int64
	setAside message.Amount
	// unreadable is why the latest delivery that a Puller could not read cannot be passed on.
	unreadable error
	tooLarge   bool
	ending     Ending
}

func newSession(e *Engine, opened Session) *session {
	s := &session{Session: opened, engine: e, terms: opened.Terms(), done: opened.Done(), stop: make(chan struct{}), finished: make(chan struct{})}
	s.rested.L = &e.mu
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.sinkCtx, s.abandonSink = context.WithCancel(s.ctx)
	return s
}

// Status is the Intake's.
func (s *session) Status() Status { return s.engine.Status() }

// Yield is the Intake's.
func (s *session) Yield(when Moment) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.yield = max(s.yield, when)
	s.engine.changedLedger()
}

// alive reports whether a write or a commit may begin. The caller holds the lock.
func (s *session) alive() bool {
	select {
	case <-s.done:
		return false
	default:
		return !s.over && s.ctx.Err() == nil
	}
}

// work runs a write or a commit in a goroutine of its own, and then under the lock what that returns. The caller holds the lock.
func (s *session) work(perform func() (conclude func())) {
	s.working++
	go func() {
		conclude := perform()
		s.engine.mu.Lock()
		defer s.engine.mu.Unlock()
		conclude()
		s.engine.changedLedger()
		s.working--
		s.rested.Broadcast()
	}()
}

// endInGoodOrder ends the session after the commits that are due.
func (s *session) endInGoodOrder() { s.stopOnce.Do(func() { close(s.stop) }) }

// end is endInGoodOrder with a bound, and waits for the end.
func (s *session) end(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, transport.CloseTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.cancel)()
	s.endInGoodOrder()
	<-s.finished
}

// run waits for the session to end, and for the work that is under way, and then rolls back the rest.
func (s *session) run() {
	defer close(s.finished)
	defer s.cancel()
	e := s.engine
	s.watchForStalls()
	cause := s.Err()
	if cause != nil {
		s.abandonSink()
	}

	e.mu.Lock()
	for s.working > 0 {
		s.rested.Wait()
	}
	s.over = true
	if s.commitTimer != nil {
		s.commitTimer.Stop()
	}
	if s.tooLarge || errors.Is(cause, transport.ErrTransactionTooLarge) {
		s.ending.GaveUp = true
		e.ledger.TooLarge()
	}
	s.ending.RolledBack = e.ledger.Disconnect()
	ending := s.ending
	e.changedLedger()
	e.mu.Unlock()

	e.config.Metrics.Epochs(transport.InDoubt, ending.InDoubt)
	e.config.Metrics.Epochs(transport.RolledBack, len(ending.RolledBack)-ending.InDoubt)
	s.releasing.Wait()
	s.Close(s.ctx, ending)
}

// Deliveries gives everything that was rolled back.
func (e Ending) Deliveries(yield func(epoch.Item[*Delivery]) bool) {
	for _, r := range e.RolledBack {
		for _, item := range r.Items {
			if !yield(item) {
				return
			}
		}
	}
}
