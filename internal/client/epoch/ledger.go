// Package epoch decides what may be committed, and when. It is pure: events go in, with the time
// where that matters, and decisions come out. docs/design.md gives the rules that comments cite.
package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Config is fixed for the life of a Ledger.
type Config struct {
	Policy Policy
	// Backoff gives the wait after the nth failure in a row.
	Backoff func(n int) time.Duration
	// MaxAttempts is how often a message may fail on its own before it is dead-lettered.
	// With 0 it is retried for ever.
	MaxAttempts int
}

// Item is one delivery. D is whatever the caller needs to process and settle it.
type Item[D any] struct {
	Delivery D
	Size     int64 // on the wire, which the window counts
	BodySize int64 // which the batch policy counts
}

// Epoch is a set of deliveries that are processed as one batch and commit together.
// When it is taken apart, its pieces are epochs with the same number.
type Epoch[D any] struct {
	Number int64
	Items  []Item[D]

	seen     bool      // it has been handed out
	piece    bool      // it came from taking an epoch apart
	failures int       // as this very set of deliveries
	due      time.Time // of its retry
}

// Seen reports whether the pipeline has had these deliveries.
func (e *Epoch[D]) Seen() bool { return e.seen }

// Failures counts the failed attempts of exactly these deliveries.
func (e *Epoch[D]) Failures() int { return e.failures }

func (e *Epoch[D]) amount() message.Amount {
	total := message.Amount{Messages: int64(len(e.Items))}
	for i := range e.Items {
		total.Bytes += e.Items[i].Size
	}
	return total
}

type state uint8

const (
	running  state = iota // in the pipeline
	settling              // waiting for a commit, or in one
	finished
)

// Attempt is one trip of an epoch through the pipeline. S is a send staged on it.
type Attempt[D, S any] struct {
	Epoch *Epoch[D]
	// Sends commit together with the epoch's deliveries.
	Sends []S
	// Failure is set on a settling attempt whose message is to be dead-lettered.
	Failure error

	state   state
	acked   bool
	void    bool // whatever the pipeline answers, this attempt will not commit
	orphan  bool // its connection is gone, and the broker has its deliveries back
	retry   bool // it follows a failure
	rerun   bool // it follows a void attempt
	verdict bool // a failure may be blamed on its message
	last    bool // it is the last before dead-lettering
	started time.Time

	// Logical times, which order stagings against the trips that they may have drawn data from.
	trip, staged span
}

// Settling reports whether the attempt still waits for the outcome of a commit.
func (a *Attempt[D, S]) Settling() bool { return a.state == settling }

// Ledger tracks every delivery from its arrival to its commit. It is not safe for concurrent use.
type Ledger[D, S any] struct {
	config Config
	window window
	clock  int64 // logical
	number int64 // of the last epoch sealed

	open       openEpoch[D]
	ready      []*Epoch[D] // sealed, in the order to hand them out
	failed     []*Epoch[D] // waiting for a retry
	running    []*Attempt[D, S]
	acked      []*Attempt[D, S]
	committing []*Attempt[D, S]

	progressed time.Time // the last commit, or the first delivery into an empty window
	// exhausted is set while the broker will send no more until a commit. A commit clears it as it
	// begins, since deliveries can exhaust the broker anew before its answer comes.
	exhausted, wasExhausted bool
	joined                  bool // some send has been staged
}

// New returns a ledger with no connection.
func New[D, S any](config Config) *Ledger[D, S] { return &Ledger[D, S]{config: config} }

// Connect opens the window of a new connection.
func (l *Ledger[D, S]) Connect(limit message.Amount) {
	l.window = window{limit: limit}
}

// Disconnect rolls every epoch back, since the broker now has the deliveries again.
// It returns those epochs, the open one included.
func (l *Ledger[D, S]) Disconnect() []*Epoch[D] {
	l.Seal()
	epochs := slices.Concat(l.ready, l.failed)
	for _, a := range l.running {
		if !a.orphan {
			epochs = append(epochs, a.Epoch)
		}
		a.void, a.orphan, a.Sends, a.staged = true, true, nil, span{}
	}
	for _, a := range slices.Concat(l.acked, l.committing) {
		epochs = append(epochs, a.Epoch)
		a.state, a.Sends = finished, nil
	}
	l.ready, l.failed, l.acked, l.committing = nil, nil, nil, nil
	l.window.held, l.exhausted = message.Amount{}, false
	return epochs
}

// Held is what has been received and not committed.
func (l *Ledger[D, S]) Held() message.Amount { return l.window.held }

// Waited is how long deliveries have been held with no commit.
func (l *Ledger[D, S]) Waited(now time.Time) time.Duration {
	if l.window.held.Messages == 0 {
		return 0
	}
	return now.Sub(l.progressed)
}

// Allowance is the total that this connection may have delivered (rule 6).
func (l *Ledger[D, S]) Allowance() message.Amount { return l.window.allowance() }

// Full reports whether receiving has paused for want of a commit.
func (l *Ledger[D, S]) Full() bool { return l.window.full() || l.exhausted }

// Resting reports whether all that is held, if anything, is waiting for a retry.
func (l *Ledger[D, S]) Resting() bool {
	return len(l.open.items)+len(l.ready)+len(l.running)+len(l.acked)+len(l.committing) == 0
}

// Next hands out an epoch, if one may go now. If not, it says when to ask again;
// the zero time means only after another event.
func (l *Ledger[D, S]) Next(now time.Time) (*Attempt[D, S], time.Time) {
	if until := l.barrier(); now.Before(until) {
		return nil, until
	}
	retry, retryAt, quiet := l.nextRetry(now)
	switch {
	case retry != nil:
		a := l.start(retry, now)
		a.retry, a.last = true, l.lastChance(retry)
		a.verdict = a.verdict || a.last
		return a, time.Time{}
	case quiet:
		return nil, retryAt
	}
	if len(l.ready) == 0 {
		if sealAt, ok := l.sealTime(); !ok || now.Before(sealAt) {
			return nil, earliest(retryAt, sealAt)
		}
		l.Seal()
	}
	e := l.ready[0]
	l.ready = slices.Delete(l.ready, 0, 1)
	rerun := e.seen
	a := l.start(e, now)
	a.rerun = rerun
	return a, time.Time{}
}

func (l *Ledger[D, S]) start(e *Epoch[D], now time.Time) *Attempt[D, S] {
	e.seen = true
	// An output may batch attempts that run together, and then fails them together.
	if len(l.running) == 1 && !l.running[0].last {
		l.running[0].verdict = false
	}
	a := &Attempt[D, S]{Epoch: e, started: now, verdict: len(l.running) == 0}
	a.trip = span{from: l.tick(), to: forever}
	l.running = append(l.running, a)
	return a
}

// Ack records that the pipeline has delivered an attempt. Acks come in any order and outlive
// connections, so it vouches for this attempt alone, and only once (rules 2 and 4).
func (l *Ledger[D, S]) Ack(a *Attempt[D, S]) {
	if a.state != running {
		return
	}
	a.acked = true
	if l.stop(a) {
		a.state = settling
		l.acked = append(l.acked, a)
	}
}

// stop takes an attempt out of the pipeline, and reports whether its result counts.
func (l *Ledger[D, S]) stop(a *Attempt[D, S]) bool {
	l.running = remove(l.running, a)
	a.state, a.trip.to = finished, l.tick()
	if a.void && !a.orphan {
		l.requeue(a.Epoch)
	}
	return !a.void
}

func (l *Ledger[D, S]) tick() int64 {
	l.clock++
	return l.clock
}

func remove[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// earliest ignores the zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
