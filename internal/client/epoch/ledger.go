// Package epoch decides what the pipeline gets next, and what may be committed when. It is pure:
// events go in, with the time where that matters, and decisions come out. docs/design.md gives the
// rules that comments cite by number, and works through the hard ones.
package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Config is fixed for the life of a Ledger.
type Config struct {
	Policy Policy
	// PaceWindow narrows the window to a few epochs beyond what the pipeline has taken (rule 4).
	PaceWindow bool
	// RetryRoom is how many messages that have failed a processor may wait for their retry beyond the window's count.
	// Each waits far longer than a good message is held, so a few in a hundred would otherwise fill it.
	RetryRoom int64
	// Consumers is how many consumers share the window. Each needs room for one message.
	Consumers int
	// Inspects is set if the caller must see each delivery before it enters an epoch: see Uninspected.
	Inspects bool
	Ordering Ordering
	Mixing   Mixing
	// Parses is set if the pipeline may parse the bodies, which makes them many times as large: see parsing.go.
	Parses bool

	// Numbers, if set, numbers the epochs in place of the ledger's own count. Each number must be higher than the last.
	Numbers func() int64

	// Backoff gives the wait after the nth failure in a row.
	Backoff func(n int) time.Duration
	// MaxAttempts is how often a message may fail on its own before it is dead-lettered.
	// It is 0 if there is nowhere to move a message, which is then retried for ever.
	MaxAttempts int
	// OutageGrace is how long the outage errors of a single message never count against it (rule 7).
	OutageGrace time.Duration
	// Hearing is how long a message waits to move while nothing has succeeded since it first failed. Others get that
	// time to fail too, and so to show a mass failure.
	Hearing time.Duration
	// Tries is how many failures of a message, or of probes, make it Spent. It is MaxAttempts unless that is 0.
	Tries int
	// MaxDeliveries is the broker's count past which a message is dead-lettered without being run.
	// With 0 there is no such limit.
	MaxDeliveries int
}

// Mixing says how far the pipeline can mix the messages of different epochs. The more it can, the
// more attempts must wait for each other. The zero value is the cautious one.
type Mixing uint8

const (
	// MayMerge means that one message at the output may hold the data of several epochs.
	MayMerge Mixing = iota
	// MayBatch means that epochs may be written together, and so fail together, but are never merged.
	MayBatch
	// Separate means that every epoch passes through the pipeline on its own.
	Separate
)

func (m Mixing) String() string {
	return [...]string{MayMerge: "may merge", MayBatch: "may batch", Separate: "separate"}[m]
}

// Item is one delivery. D is whatever the caller needs to process and settle it.
type Item[D any] struct {
	Delivery D
	Size     int64 // The window counts this size, which is the one on the wire.
	BodySize int64 // The batch policy counts this one.
	// Redeliveries is how often the broker says that it has delivered the message before.
	Redeliveries int
	// Key names the messages among which this one keeps its place. An empty key has no order.
	Key string
	// These two are set only where deliveries settle together. Unreadable says why the message cannot be passed on.
	Unreadable error
	Record     *Record
	// Gap is set if the item only stands in for a message that was set aside, and is no delivery. The later messages
	// of its key must not overtake it, so they wait for as long as the session lasts. With no Key, all keyed ones do.
	Gap bool

	arrival   int64 // This many deliveries came before it on its connection.
	place     int64 // This many entered an epoch before it.
	seals     bool  // The batch policy's check ends the epoch with this item.
	condemned bool  // The item is to be moved without being run.
}

// Record is what is held against a message from earlier connections, whose transactions could not commit. A message
// that has one narrows the window to one, so that the next such failure is its own, and costs no other a delivery.
type Record struct {
	// Failures counts the refused commits that held this message alone, and Last is the latest.
	Failures int
	Last     failure.Error
}

// Epoch is a set of deliveries that are processed as one batch and commit together.
// When it is split, its pieces are epochs with the same number.
type Epoch[D any] struct {
	Number int64
	Items  []Item[D]

	attempts int  // The pipeline has had these deliveries so often, in this epoch or in its parent.
	muted    bool // A sink has written them: see Muted.
	history
}

// Failures counts the failed attempts that are held against exactly these deliveries.
func (e *Epoch[D]) Failures() int { return e.failures }

// piece makes an epoch of some of another's items. It has failed as much as they have together, and not yet on its own.
func (e *Epoch[D]) piece(items []Item[D]) *Epoch[D] {
	return &Epoch[D]{
		Number: e.Number, Items: items, attempts: e.attempts, muted: e.muted,
		history: history{firstFailed: e.firstFailed, firstFailedAt: e.firstFailedAt, overtakable: e.overtakable},
	}
}

func (e *Epoch[D]) amount() message.Amount {
	total := message.Amount{Messages: int64(len(e.Items))}
	for i := range e.Items {
		total.Bytes += e.Items[i].Size
	}
	return total
}

// Ledger tracks every delivery from its arrival to its commit. It is not safe for concurrent use.
// S is a send that is staged on an epoch.
type Ledger[D, S any] struct {
	config     Config
	terms      Terms
	window     window
	pacer      pacer
	budget     budget
	writeLimit writeLimit
	evidence   evidence
	places     int64 // This counts the items that have entered an epoch.
	clock      int64 // The logical clock orders events that the wall clock cannot tell apart.
	number     int64 // This is the number of the last epoch that was sealed.

	// Every delivery that is held is in exactly one of these, which are in the order of its life.
	uninspected []Item[D]
	lineup      lineup[D]
	order       order[D]
	open        openEpoch[D]
	ready       []*Epoch[D]
	running     []*Attempt[D, S] // Orphans are here too, though their deliveries are no longer held.
	reruns      []*Epoch[D]
	retries     retryQueue[D]
	outage      outage[D, S]
	acked       []*Attempt[D, S]
	writing     []*Attempt[D, S]
	written     []*Attempt[D, S]
	committing  []*Attempt[D, S]
	barrier     barrier[D]
	deadLetters []*DeadLetter[D]
	moving      []*DeadLetter[D]

	// inPipeline counts the messages of the running attempts, and retrying those attempts whose epochs have failed.
	inPipeline, retrying int
	// progressed is the time of the last commit, or of the first delivery into an empty window.
	progressed time.Time
	counted    time.Time // See Status.Counted.
	// patience is how long one attempt waits for another: see await.
	patience time.Duration
	// joined is set once any send has been staged.
	joined bool
	// hunting is set while retrying an epoch whole has lately been of no use: see fail.
	hunting bool
}

// New returns a ledger with no connection.
func New[D, S any](config Config) *Ledger[D, S] {
	return &Ledger[D, S]{config: config, pacer: pacer{size: 1}, patience: FirstPatience}
}

// Terms is what the ledger must know of a session.
type Terms struct {
	// Window bounds what is received and not yet committed.
	Window message.Amount
	// Rotates is set for a source that puts the messages which it gets back behind those that it got back before.
	Rotates bool
	// Together is set if a commit must cover every delivery that is held. Transaction then limits its size, and the
	// caller gets deliveries with BeginPull.
	Together    bool
	Transaction provider.TransactionLimit
}

// Connect opens the window of a new session.
func (l *Ledger[D, S]) Connect(terms Terms) {
	l.terms, l.window = terms, window{width: single}
	if terms.Rotates && l.config.Ordering != Unordered {
		l.window.width = unpaced
	}
}

// Exposure says how far the pipeline had got with deliveries that are rolled back.
type Exposure uint8

// The exposures.
const (
	Unseen     Exposure = iota // The pipeline never had them.
	Answered                   // It has had them, and has acked or nacked them.
	Unanswered                 // It still has them.
)

// RolledBack is an epoch, or deliveries that were not yet in one, that the broker gets back.
type RolledBack[D any] struct {
	Items    []Item[D]
	Exposure Exposure
}

// Disconnect rolls everything back, since the broker now has the deliveries again. Attempts that are
// still in the pipeline become orphans, whose answers settle nothing (rule 1).
func (l *Ledger[D, S]) Disconnect() (all []RolledBack[D]) {
	unsealed := slices.Concat(l.open.items, l.order.followers(), l.lineup.items, l.uninspected, l.barrier.unreadable)
	if unsealed = slices.DeleteFunc(unsealed, func(item Item[D]) bool { return item.Gap }); len(unsealed) > 0 {
		all = append(all, RolledBack[D]{Items: unsealed})
	}
	epochs := slices.Concat(l.ready, l.reruns, l.retries, l.outage.parked)
	for _, a := range slices.Concat(l.committing, l.written, l.writing, l.acked) {
		epochs = append(epochs, a.Epoch)
		l.dropSends(a)
		a.become(discarded)
	}
	for _, d := range slices.Concat(l.deadLetters, l.moving) {
		epochs = append(epochs, d.Epoch)
	}
	for _, e := range epochs {
		exposure := Unseen
		if e.attempts > 0 {
			exposure = Answered
		}
		all = append(all, RolledBack[D]{Items: e.Items, Exposure: exposure})
	}

	l.order, l.lineup = order[D]{}, lineup[D]{}
	for _, a := range l.running {
		if a.state != orphaned {
			all = append(all, RolledBack[D]{Items: a.Epoch.Items, Exposure: Unanswered})
			l.dropSends(a)
			a.become(orphaned)
		}
		l.order.occupy(a.Epoch.Items)
	}
	l.uninspected, l.open, l.ready, l.reruns, l.retries = nil, openEpoch[D]{}, nil, nil, nil
	l.acked, l.writing, l.written, l.committing, l.deadLetters, l.moving = nil, nil, nil, nil, nil, nil
	l.outage.parked, l.outage.suspected, l.outage.holding = nil, 0, 0
	// Only a success ends a mass failure that has lasted. Short of one, messages would count twice when they come again.
	if !l.outage.massFailure || l.outage.failedProbes == 0 {
		l.evidence.failed = slices.Clone(l.evidence.moved)
	}
	l.window, l.barrier = window{}, barrier[D]{}
	return all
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

// shift takes the first element off a queue, and leaves no reference to it behind.
func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return first
}

// earliest returns the earlier of two times, where the zero time means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
