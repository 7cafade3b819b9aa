package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Status is how far the ledger has got with what it holds.
type Status struct {
	// Held is what has been received and not committed. Its bytes include those of staged sends.
	Held message.Amount
	// InPipeline counts the messages for which the pipeline has yet to answer.
	InPipeline int
	// Stuck counts the messages that will not move until a failure stops: those that wait for a retry, or
	// for their move to the dead-letter queue, and those that the ordering holds behind them.
	Stuck int64
	// Progressed is the time of the last commit, or of the first delivery into an empty window.
	Progressed time.Time
	// Counted is the time of the latest failure that has brought messages nearer to the end of their tries.
	Counted time.Time

	// Writing is set while the sinks have some attempts.
	Writing bool
	// Full is set while receiving has paused until the pipeline moves.
	Full bool
	// Idle is set if all that is held, if anything, is Stuck, and no commit is due.
	Idle bool
	// Failing is set if any message that is held has failed and is to be retried or moved.
	Failing bool
	// Outage is set once a probe has failed, until something succeeds. A single failure is not yet worth a report.
	Outage bool
	// MassFailure is set if messages wait in an outage whose errors do not look like one.
	MassFailure bool
	// Spent is set if nothing is left to run but messages that have failed more than Config.Tries times, or a mass
	// failure in which as many probes have.
	Spent bool

	// BusiestKey is the ordering key behind which the most messages wait, and Followers counts them.
	BusiestKey string
	Followers  int

	// These two are set only where deliveries settle together. MustGiveBack says that they cannot commit together,
	// although some might alone. The caller then disconnects, and gives each a Record when it comes again.
	MustGiveBack bool
	// Halted says that all that is held is a delivery that can be neither read nor moved, so nothing more will happen.
	Halted bool
}

// Status is cheap enough to ask for after every event.
func (l *Ledger[D, S]) Status() Status {
	held, stuck, unreadable := l.window.held.Messages, l.stuck(), len(l.barrier.unreadable)
	return Status{
		Held: l.held(), InPipeline: l.inPipeline, Stuck: stuck, Progressed: l.progressed, Counted: l.counted,
		Writing:     len(l.writing) > 0,
		Full:        l.full(),
		Idle:        held == stuck && len(l.running)+len(l.deadLetters)+len(l.moving) == 0,
		Failing:     l.failing() > 0 || l.retrying > 0,
		Outage:      l.outage.failedProbes > 0 || l.barrier.refusals > 1,
		MassFailure: l.outage.massFailure, Spent: l.spent(),
		BusiestKey: l.order.busiest, Followers: len(l.order.lanes[l.order.busiest]),
		MustGiveBack: held > 1 && (unreadable > 0 || l.barrier.refusals >= refusalsToGiveBack),
		Halted:       held == 1 && unreadable == 1,
	}
}

func (l *Ledger[D, S]) spent() bool {
	o, resting := &l.outage, l.window.failing+l.order.waiting
	if l.window.failing == 0 || len(l.running) > 0 || len(o.parked) > 0 && (!o.massFailure || o.failedProbes <= l.config.Tries) {
		return false
	}
	if l.terms.Together {
		resting += l.atBarrier()
	}
	return l.window.held.Messages == resting && !slices.ContainsFunc(l.retries, func(e *Epoch[D]) bool { return e.failures <= l.config.Tries })
}

func (l *Ledger[D, S]) stuck() int64 {
	failing := l.failing()
	if failing == 0 && !l.order.gapped {
		return 0
	}
	return failing + l.order.waiting
}

// failing counts the messages that wait for a retry, or for their move to the dead-letter queue.
func (l *Ledger[D, S]) failing() int64 {
	return l.window.failing + int64(len(l.deadLetters)+len(l.moving))
}

// commitComing reports whether a write or a commit is under way, which will make room in the window.
func (l *Ledger[D, S]) commitComing() bool {
	return len(l.writing)+len(l.written)+len(l.committing) > 0
}
