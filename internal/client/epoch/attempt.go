package epoch

import (
	"fmt"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// state is where an attempt stands. An attempt begins as running, and transitions lists the rest.
type state uint8

const (
	// An attempt in one of these states is in the pipeline.
	running    state = iota // Its ack will commit it.
	void                    // Sends that may have carried its data are lost, so its epoch will run again.
	overflowed              // It staged more than the window can hold, so its epoch will run again in pieces.
	orphaned                // Its connection is gone, and the broker has its deliveries back.

	// An attempt in one of these states has been acked, and its commit is still to come.
	acked
	writing // The sink has it.
	written
	committing // The source has it.

	// These states are final.
	committed
	discarded // It was not nacked, yet it will not commit.
	nacked
)

var transitions = [...][]state{
	running:    {void, overflowed, orphaned, acked, nacked, discarded},
	void:       {orphaned, nacked, discarded},
	overflowed: {orphaned, nacked, discarded},
	orphaned:   {nacked, discarded},
	acked:      {writing, discarded},
	writing:    {written, acked, discarded}, // It is acked again when the write has failed through another's fault.
	written:    {committing, discarded},
	committing: {committed, acked, written, discarded},
	committed:  nil,
	discarded:  nil,
	nacked:     nil,
}

func (s state) inPipeline() bool { return s < acked }
func (s state) final() bool      { return s >= committed }

// Reason says why an epoch is handed out.
type Reason uint8

// The reasons.
const (
	First      Reason = iota // The pipeline has not had the epoch before.
	Retry                    // The epoch has failed.
	LastChance               // The epoch is one message, and one more failure dead-letters it.
	Probe                    // The attempt finds out whether an outage is over.
	Resume                   // The epoch failed in an outage that is over, or in a way that no other attempt had a part in.
	Rerun                    // The last attempt was discarded without having failed.
)

// Attempt is one pass of an epoch through the pipeline.
type Attempt[D, S any] struct {
	Epoch  *Epoch[D]
	Reason Reason
	// Sends commit together with the epoch's deliveries.
	Sends []S

	state   state
	settled chan struct{}
	// waitEnded is set once settled has been closed, and succeeded once the attempt has counted as a success.
	waitEnded, succeeded bool

	started time.Time
	// size is how many messages it started with, and position is that of its last one: see evidence.go.
	size     int
	position int64
	// bodyBytes is the size of the bodies that it started with.
	bodyBytes int64
	// awaited is when another attempt first had to wait for this one.
	awaited time.Time
	// alone is set if no other attempt has been in the pipeline beside this one.
	alone bool
	// contested is set on a last chance if another has been in the pipeline beside it.
	contested bool

	// pass is the logical time that the attempt spent in the pipeline, and staging runs from its first
	// staged send to its last. A send can carry another attempt's data only if the two overlap.
	pass, staging span
	// heldBytes is the size of Sends. stagedBytes also counts the sends that have been dropped.
	heldBytes, stagedBytes int64
	// sendsToSource counts those of Sends that are not for the sink.
	sendsToSource int
}

// Settled returns a channel that is closed once the attempt has reached a final state, or is held at the barrier.
func (a *Attempt[D, S]) Settled() <-chan struct{} { return a.settled }

func (a *Attempt[D, S]) endWait() {
	if !a.waitEnded {
		a.waitEnded = true
		close(a.settled)
	}
}

func (a *Attempt[D, S]) isLastChance() bool { return a.Reason == LastChance }

// become panics on a move that transitions does not list, since the ledger could then no longer be
// trusted to settle anything. The broker redelivers whatever a crash leaves unsettled.
func (a *Attempt[D, S]) become(next state) {
	if !slices.Contains(transitions[a.state], next) {
		panic(fmt.Sprintf("an attempt at epoch %d cannot go from state %d to state %d", a.Epoch.Number, a.state, next))
	}
	a.state = next
	if next.final() {
		a.endWait()
	}
}

func (l *Ledger[D, S]) start(e *Epoch[D], reason Reason, now time.Time) *Attempt[D, S] {
	if e.attempts == 0 {
		l.window.unseen -= int64(len(e.Items))
	}
	e.attempts++
	a := &Attempt[D, S]{Epoch: e, Reason: reason, settled: make(chan struct{}), started: now, alone: len(l.running) == 0}
	a.pass, a.size, a.bodyBytes = span{from: l.tick(), to: forever}, len(e.Items), e.bodyBytes()
	l.clock += int64(a.size) // Each message has a position of its own.
	a.position = l.clock
	if len(l.running) == 1 {
		l.running[0].alone = false
	}
	if reason == LastChance && l.config.Mixing != Separate {
		for _, other := range l.running {
			if other.isLastChance() {
				a.contested, other.contested = true, true
			}
		}
	}
	l.running = append(l.running, a)
	l.count(a, +1)
	return a
}

// count adds an attempt to what is in the pipeline, or with -1 takes it off.
func (l *Ledger[D, S]) count(a *Attempt[D, S], sign int) {
	l.inPipeline += sign * len(a.Epoch.Items)
	if a.Epoch.failures > 0 {
		l.retrying += sign
	}
}

// Ack records that the pipeline has delivered an attempt. Acks come in any order and outlive
// connections, so an ack vouches for this attempt alone, and only once (rule 1).
func (l *Ledger[D, S]) Ack(a *Attempt[D, S], now time.Time) Fate {
	if !a.state.inPipeline() {
		return Ignored
	}
	l.leavePipeline(a)
	if a.state != running {
		return l.abandon(a, discarded, now)
	}
	if l.mutesOthers(a) {
		a.become(void)
		l.discardSends(a)
		l.bePatient()
		return l.abandon(a, discarded, now)
	}
	a.become(acked)
	l.evidence.lastAck = max(l.evidence.lastAck, a.position)
	l.acked = append(l.acked, a)
	l.pacer.observe(a.size, now.Sub(a.started), a.stagedBytes)
	return Accepted
}

// Nack records that the pipeline failed an attempt. Its deliveries stay unsettled and are retried
// from memory, so that failures use up no broker's redelivery limit (rule 5).
func (l *Ledger[D, S]) Nack(a *Attempt[D, S], cause failure.Error, now time.Time) Fate {
	if !a.state.inPipeline() {
		return Ignored
	}
	l.leavePipeline(a)
	if a.state != running {
		return l.abandon(a, nacked, now)
	}
	a.become(nacked)
	return l.fail(a, cause, now)
}

// Recall takes back an attempt that was handed out and never reached the pipeline.
func (l *Ledger[D, S]) Recall(a *Attempt[D, S]) {
	if a.state != running && a.state != void {
		return
	}
	l.leavePipeline(a)
	a.become(discarded)
	if a.Epoch.attempts--; a.Epoch.attempts == 0 {
		l.window.unseen += int64(len(a.Epoch.Items))
	}
	l.ready = slices.Insert(l.ready, 0, a.Epoch)
}

func (l *Ledger[D, S]) leavePipeline(a *Attempt[D, S]) {
	l.running = remove(l.running, a)
	l.count(a, -1)
	a.pass.to = l.tick()
}

// abandon ends an attempt whose answer does not count, and arranges what must happen in its place.
func (l *Ledger[D, S]) abandon(a *Attempt[D, S], final state, now time.Time) Fate {
	was := a.state
	a.become(final)
	switch was {
	case overflowed:
		return l.splitToFit(a, now)
	case void:
		l.rerun(a.Epoch)
	default:
		l.advanceKeys(a.Epoch, now) // The orphan can no longer be overtaken.
	}
	return Ignored
}
