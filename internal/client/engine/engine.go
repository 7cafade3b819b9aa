// Package engine runs an epoch ledger for one source: it feeds the ledger deliveries and the pipeline's answers,
// and performs the writes and the commits that the ledger allows. docs/design.md follows a message through it.
package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
	"golang.org/x/time/rate"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// ErrDisconnected asks the caller to Connect.
var ErrDisconnected = errors.New("not connected to the source")

type (
	ledgerAttempt = epoch.Attempt[*Delivery, staged]
	ledgerCommit  = epoch.Commit[*Delivery, staged]
	deadLetter    = epoch.DeadLetter[*Delivery]
)

// Engine receives from one source. One goroutine calls all of its methods but Status and Lost.
type Engine struct {
	config Config
	// changed wakes that goroutine.
	changed chan struct{}
	// handedOut is the attempt that was handed out last, until the caller asks again. Benthos asks again
	// as soon as its pipeline has taken the batch, so at Close this attempt has not reached the pipeline.
	handedOut   *ledgerAttempt
	knownErrors knownErrors

	// mu guards the rest. Nobody waits for the network or the user's code while holding it.
	mu      sync.Mutex
	ledger  *epoch.Ledger[*Delivery, staged]
	session *session // It is nil before the first.
	keys    *ulid.MonotonicEntropy
	keyTime uint64
	held    message.Amount // This is what the group has been told that we hold.

	// sinkFailure is why a sink cannot commit, and outputFailure why the outputs are not connected, while that is an outage.
	sinkFailure, outputFailure error
	// lastFailure is what may be logged of the latest failure, and busiestHead names the failing message of Status.BusiestKey.
	lastFailure, busiestHead string

	// droppedRepeats counts the first deliveries that a sink has left out.
	droppedRepeats int
	repeatWarning  rate.Sometimes

	outageReported                                             bool
	rerunWarning, overflowWarning, sinkWarning, tooSlowWarning rate.Sometimes
	refusalLines                                               *rate.Limiter
}

// New returns an engine with no session.
func New(config Config) *Engine {
	config.Ledger.Inspects, config.Ledger.Tries = config.Check != nil || config.OrderingKey != nil, config.WarnAfter
	if config.Group == nil {
		config.Group = NewGroup(1)
	}
	config.Ledger.Numbers = func() int64 { return config.Group.epochs.Add(1) }
	return &Engine{
		config: config, changed: make(chan struct{}, 1),
		ledger: epoch.New[*Delivery, staged](config.Ledger), keys: ulid.Monotonic(rand.Reader, 1),
		rerunWarning: rate.Sometimes{Interval: RepeatEvery}, overflowWarning: rate.Sometimes{Interval: RepeatEvery},
		sinkWarning: rate.Sometimes{Interval: RepeatEvery}, tooSlowWarning: rate.Sometimes{Interval: RepeatEvery},
		repeatWarning: rate.Sometimes{Interval: RepeatEvery}, refusalLines: rate.NewLimiter(refusalsPerSecond, refusalsAtOnce),
	}
}

// Connect opens a session and starts it, unless there is a live one.
func (e *Engine) Connect(ctx context.Context) error {
	previous := e.session
	if previous != nil {
		if previous.Err() == nil {
			return nil
		}
		<-previous.finished // That comes soon, since the session has ended.
	}
	opened, err := e.config.Source.Open(ctx)
	if err != nil {
		return err
	}
	s := newSession(e, opened)
	e.mu.Lock()
	e.session = s
	e.ledger.Connect(s.terms.Terms)
	e.mu.Unlock()
	go s.run()

	if err := s.start(ctx); err != nil {
		s.cancel()
		<-s.finished
		return err
	}
	if previous != nil {
		e.config.Metrics.Reconnect()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	s.started = true
	e.advance()
	return nil
}

// Lost says why the last session ended, or can receive no more. It is nil before the first and while one works.
func (e *Engine) Lost() error {
	e.mu.Lock()
	s, halted := e.session, e.ledger.Status().Halted
	if halted {
		defer e.mu.Unlock()
		return s.unreadable
	}
	e.mu.Unlock()
	if s == nil {
		return nil
	}
	return s.Err()
}

// Status says how the engine is getting on.
func (e *Engine) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	status := Status{Status: e.ledger.Status(), Failure: e.outageCause()}
	// A sink's failure may be that of a session which has ended. It then holds nothing up, and only a new write can end it.
	status.Stalled = status.Outage || e.outputFailure != nil || e.sinkFailure != nil && status.Writing
	if s := e.session; s != nil {
		status.Bursts, status.SetAside, status.Ending = s.bursts, s.setAside, s.over || s.yield != 0
	}
	return status
}

// Next waits for an epoch to process.
func (e *Engine) Next(ctx context.Context) (*Attempt, error) {
	for {
		a, wake, err := e.Take(ctx)
		if a != nil || err != nil {
			return a, err
		}
		e.Await(ctx, wake)
	}
}

// Take is Next without the wait. If no epoch may go now, it says when to ask again at the latest, unless that is never.
func (e *Engine) Take(ctx context.Context) (_ *Attempt, wake time.Time, _ error) {
	s := e.session
	e.handedOut = nil
	if ctx.Err() != nil {
		return nil, wake, ctx.Err()
	}
	if s == nil || s.Err() != nil {
		return nil, wake, ErrDisconnected
	}
	e.mu.Lock()
	s.inspect()
	status := e.ledger.Status()
	// Messages that are retried for ever must not put off the next session, so the source gets those back.
	yields := s.yield == OnceIdle && status.Idle || s.yield == OnceAnswered && status.InPipeline == 0 && s.working == 0
	if !yields && s.yield != OnceAnswered {
		e.handedOut, wake = e.ledger.Next(time.Now())
	}
	if e.handedOut != nil && e.handedOut.Reason == epoch.Rerun {
		e.reportRerun(e.handedOut)
	}
	e.advance() // A paced window has room for more once the pipeline takes an epoch.
	e.mu.Unlock()

	switch {
	case yields:
		s.end(ctx)
		return nil, wake, ErrDisconnected
	case e.handedOut == nil:
		return nil, wake, nil
	}
	e.config.Metrics.HandedOut(len(e.handedOut.Epoch.Items))
	return &Attempt{session: s, inLedger: e.handedOut, epoch: e.handedOut.Epoch}, wake, nil
}

// Await returns when Take may have something new to say, and at the latest at wake unless that is zero.
// It pulls meanwhile, if the session needs that.
func (e *Engine) Await(ctx context.Context, wake time.Time) {
	if e.session.terms.Together {
		until := time.Now().Add(pullWait)
		if !wake.IsZero() && wake.Before(until) {
			until = wake
		}
		if received, asked := e.Pull(ctx, until); received > 0 {
			return
		} else if asked {
			wake = until // A browser that has ended may not have waited.
		}
	}
	select {
	case <-e.changed:
	case <-at(wake):
	case <-e.session.done:
	case <-ctx.Done():
	}
}

// OutageGrace is the ledger's.
func (e *Engine) OutageGrace() time.Duration { return e.config.Ledger.OutageGrace }

// Changed gives a value when the Status may have changed, for a caller that waits for more than Await does.
func (e *Engine) Changed() <-chan struct{} { return e.changed }

// Close commits what has been acked, gives back the rest and ends the session.
func (e *Engine) Close(ctx context.Context) {
	if e.session == nil {
		return
	}
	e.mu.Lock()
	if e.handedOut != nil {
		e.ledger.Recall(e.handedOut)
	}
	unanswered := e.ledger.Status().InPipeline
	e.mu.Unlock()
	if unanswered > 0 {
		e.config.Log.Warnf("Stopping abandons %d messages that the pipeline had not finished, which will be delivered again: "+
			"raise shutdown_timeout, or make the epochs smaller", unanswered)
	}
	e.session.end(ctx)
}

// changedLedger passes a change in the ledger on to the source, the log and the caller of Await. The caller holds the lock.
func (e *Engine) changedLedger() {
	e.advance()
	e.reportOutage()
	select {
	case e.changed <- struct{}{}:
	default:
	}
}

// advance begins the write and the commits that are due, and passes the room in the window on to the source.
// The caller holds the lock.
func (e *Engine) advance() {
	s := e.session
	if s.alive() {
		s.beginWrite()
		s.beginCommits()
	}
	held := e.ledger.Status().Held
	e.config.Group.addHeld(e.held, held, e.config.Metrics)
	e.held = held
	if s.started && !s.over {
		s.Allow(e.ledger.Allowance())
	}
}

// at returns a channel that fires at a time, or never for the zero time.
func at(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(time.Until(t))
}
