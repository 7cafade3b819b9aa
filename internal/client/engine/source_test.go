package engine_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// sourceKind says which source a session is a model of. Each delivers what is not yet settled, in order.
type sourceKind int

const (
	// pushedQueue sends what it is allowed, and settles any of that in a transaction.
	pushedQueue sourceKind = iota
	// pulledQueue sends nothing unasked, and settles all that it has sent.
	pulledQueue
	// offsetLog reads no further than its window beyond the first record that is not done, as kafka_input does.
	offsetLog
	// outbox has one lease of rows at a time, and deletes those that were sent only when that ends, as sql_input does.
	outbox
)

// number is a message.
type number int

func (n number) Name() string       { return strconv.Itoa(int(n)) }
func (number) Mentions(string) bool { return false }

func numberOf(d *engine.Delivery) int { return int(d.Message.(number)) }

var errCut = errors.New("the connection was cut")

// session is an engine.Session, an engine.Puller and an engine.Claimable. It reports any breach of their contracts.
type session struct {
	*world
	life    context.Context
	end     context.CancelCauseFunc
	allowed atomic.Int64
	changed chan struct{}
	sending sync.WaitGroup

	// The world's lock guards the rest.
	intake engine.Intake
	// next is the first message that the session has yet to consider, and delivered counts those that it has sent.
	next, delivered int
	held            []int
	// calls has the calls that are under way: "pull", "acks" and "letters".
	calls         map[string]bool
	toldExhausted bool
	// lease has the rows of an outbox's lease, and sent those of them that have been acked.
	lease, sent []int
	leaseEnded  chan struct{}
}

func (w *world) Open(context.Context) (engine.Session, error) {
	s := &session{world: w, changed: make(chan struct{}, 1), calls: map[string]bool{}}
	s.life, s.end = context.WithCancelCause(context.Background())
	w.with(func() { w.session = s })
	return s, nil
}

func (s *session) Terms() engine.Terms {
	terms := engine.Terms{Terms: epoch.Terms{Window: s.window, Together: s.kind == pulledQueue}, LettersPerCommit: 1, ForgetsAcks: s.forgetsAcks}
	if s.kind <= pulledQueue {
		terms.LettersPerCommit = 10
	}
	return terms
}

func (s *session) Done() <-chan struct{}         { return s.life.Done() }
func (s *session) Err() error                    { return context.Cause(s.life) }
func (s *session) Confirm(context.Context) error { return s.Err() }

func (s *session) Identify(m engine.Message, _ string) (sink.Identity, error) {
	return identityOf(int(m.(number))), nil
}

func (s *session) Allow(total message.Amount) {
	s.allowed.Store(max(s.allowed.Load(), total.Messages))
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *session) Start(_ context.Context, intake engine.Intake) error {
	s.with(func() { s.intake = intake })
	if s.kind != pulledQueue {
		s.sending.Go(s.keepSending)
	}
	return nil
}

// keepSending acts only when it is allowed something, so a wake-up that the engine misses shows as work that never ends.
func (s *session) keepSending() {
	for {
		select {
		case <-s.changed:
		case <-s.Done():
			return
		}
		var arrivals []engine.Arrival
		status, exhausted, news := s.intake.Status(), false, false
		s.with(func() {
			room := int(s.allowed.Load()) - s.delivered
			switch s.kind {
			case offsetLog:
				limit := slices.Index(append(slices.Clip(s.settled), false), false) + int(s.window.Messages)
				arrivals = s.take(room, limit)
				exhausted = s.next >= limit
				news, s.toldExhausted = exhausted && !s.toldExhausted, exhausted
			case outbox:
				arrivals = s.takeLease(room, status)
			default:
				arrivals = s.take(room, len(s.settled))
			}
		})
		if len(arrivals) > 0 || news {
			s.intake.Receive(arrivals, exhausted)
		}
	}
}

// take gives up to so many messages before some limit. The caller holds the lock.
func (s *session) take(room, limit int) (arrivals []engine.Arrival) {
	for ; len(arrivals) < room && s.next < min(limit, len(s.settled)); s.next++ {
		if !s.settled[s.next] {
			arrivals, s.held = append(arrivals, engine.Arrival{Message: number(s.next), Size: 1, BodySize: 1}), append(s.held, s.next)
		}
	}
	s.delivered += len(arrivals)
	s.expect(len(s.held) <= int(s.window.Messages), "the session holds more than its window")
	return arrivals
}

// takeLease begins the next lease, once the rows of the last have been sent or have failed. The caller holds the lock.
func (s *session) takeLease(room int, status engine.Status) []engine.Arrival {
	if s.lease != nil && !status.Stalled && (status.InPipeline > 0 || status.Stuck < status.Held.Messages || int(status.Held.Messages) != len(s.held)) {
		return nil
	}
	s.endLease()
	arrivals := s.take(room, len(s.settled))
	if len(arrivals) > 0 {
		s.lease, s.leaseEnded = slices.Clone(s.held[len(s.held)-len(arrivals):]), make(chan struct{})
	}
	return arrivals
}

// endLease deletes the rows that have been sent. The caller holds the lock.
func (s *session) endLease() {
	if s.lease != nil && s.Err() == nil {
		s.settle(s.sent...)
		close(s.leaseEnded)
	}
	s.lease, s.sent = nil, nil
}

// call notes a call until the function that it returns. No other of some kinds may be under way.
func (s *session) call(kind string, excludes ...string) (ended func()) {
	s.with(func() {
		for _, other := range append(excludes, kind) {
			s.expect(!s.calls[other], "%s overlaps %s", kind, other)
		}
		s.calls[kind] = true
	})
	return func() { s.with(func() { delete(s.calls, kind) }) }
}

func (s *session) Pull(ctx context.Context, limit message.Amount, wait time.Duration) (int, error) {
	defer s.call("pull", "acks", "letters")()
	var arrivals []engine.Arrival
	if s.with(func() { arrivals = s.take(int(limit.Messages), len(s.settled)) }); len(arrivals) > 0 {
		s.intake.Receive(arrivals, false)
		return len(arrivals), nil
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	case <-s.Done():
	}
	return 0, s.Err()
}

func (s *session) Commit(_ context.Context, work engine.Work) engine.Result {
	if len(work.Acks) > 0 {
		defer s.call("acks", "pull")()
	}
	if len(work.Letters) > 0 {
		defer s.call("letters", "pull")()
		s.awaitLoose(numberOf(work.Letters[0].Delivery))
	}
	if err := s.Err(); err != nil {
		return engine.Result{Outcome: transport.RolledBack, Err: err}
	}
	time.Sleep(s.jitter(s.commitTime))

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Err() == nil || s.dice.IntN(2) == 0 {
		s.perform(work)
	}
	if err := s.Err(); err != nil {
		return engine.Result{Outcome: transport.InDoubt, Err: err}
	}
	return engine.Result{Outcome: transport.Committed}
}

// awaitLoose waits for the end of a row's lease, since a dead letter needs a transaction of its own. A lease whose
// rows are getting nowhere is given up.
func (s *session) awaitLoose(row int) {
	var ended chan struct{}
	s.with(func() {
		if slices.Contains(s.lease, row) {
			ended = s.leaseEnded
		}
	})
	if ended != nil {
		select {
		case <-ended:
		case <-time.After(time.Second):
			s.with(s.endLease)
		case <-s.Done():
		}
	}
}

// perform has a commit take effect. The caller holds the lock.
func (s *session) perform(work engine.Work) {
	letGo := func(d *engine.Delivery) int {
		n := numberOf(d)
		s.expect(slices.Contains(s.held, n), "settled message %d, which the session does not hold", n)
		s.held = slices.DeleteFunc(s.held, func(other int) bool { return other == n })
		return n
	}
	for _, send := range work.Sends {
		s.write(numberOf(send.From))
	}
	for _, d := range work.Acks {
		n := letGo(d)
		s.expect(s.written[n] > 0, "acked message %d, which has not been written", n)
		if slices.Contains(s.lease, n) {
			s.sent = append(s.sent, n)
		} else {
			s.settle(n)
		}
	}
	for _, letter := range work.Letters {
		n := letGo(letter.Delivery)
		s.expect(s.poison[n], "moved healthy message %d", n)
		s.settle(n)
	}
	s.expect(s.kind != pulledQueue || len(s.held) == 0, "the commit consumed %v, which it did not name", s.held)
	s.toldExhausted = false
}

func (s *session) Close(context.Context, engine.Ending) {
	s.call("close", "acks", "letters")()
	s.with(s.endLease)
	s.end(transport.ErrClosed)
	s.sending.Wait()
}
