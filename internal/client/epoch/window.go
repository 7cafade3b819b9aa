package epoch

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// AloneAtDelivery is the delivery at which a message that keeps coming back has the window to itself,
// unless MaxDeliveries is lower. It leaves room beneath the limit of 10 that several brokers have.
const AloneAtDelivery = 7

// window bounds the messages that have been received and not yet committed (rule 6).
//
// The message limit is hard. The byte limit is soft: a message is admitted while any room is left,
// so one that is larger than the whole window still passes.
type window struct {
	limit    message.Amount
	held     message.Amount
	received message.Amount // This is the total on the present connection.
	allowed  int64          // This is the most that received.Messages has been allowed to reach.
	staged   int64          // These bytes of staged sends count against the limit as well.

	// Of the messages held, the pipeline has never had the unseen ones, and the failing ones wait for
	// a retry or for the end of an outage.
	unseen, failing int64

	// narrowed is a smaller limit for messages that keep coming back, or 0. It starts at 1, since only
	// the first delivery can tell us whether they do. Once widened is set it stays at 0.
	narrowed int64
	widened  bool

	// rotates is set for a broker on which the window must not narrow, and unpaced while the window must
	// be wide open there, to take all that has come back. See lineup.
	rotates, unpaced bool
	// hasCondemned is set once a delivery has been past MaxDeliveries.
	hasCondemned bool

	// exhausted is set while the broker will send no more until a commit. A commit clears it as it
	// begins, since deliveries can exhaust the broker anew before its answer comes, and wasExhausted
	// restores it if that commit is refused.
	exhausted, wasExhausted bool
}

func (w *window) add(size int64) {
	w.held.Messages++
	w.held.Bytes += size
	w.received.Messages++
	w.received.Bytes += size
	w.unseen++
	w.exhausted = false
}

func (w *window) free(a message.Amount) {
	w.held.Messages -= a.Messages
	w.held.Bytes -= a.Bytes
}

// Held is what has been received and not committed. Its bytes include those of staged sends.
func (l *Ledger[D, S]) Held() message.Amount {
	return message.Amount{Messages: l.window.held.Messages, Bytes: l.window.held.Bytes + l.window.staged}
}

// Allowance is the total that this connection may have delivered. It can fall, but what a broker has
// been allowed cannot be taken back.
func (l *Ledger[D, S]) Allowance() message.Amount {
	w, room := &l.window, l.room()
	w.allowed = max(w.allowed, w.received.Messages+room.Messages)
	return message.Amount{Messages: w.received.Messages + room.Messages, Bytes: w.received.Bytes + room.Bytes}
}

// Exhausted records that the broker's own prefetch is used up, which is as good as a full window.
func (l *Ledger[D, S]) Exhausted() { l.window.exhausted = true }

// Full reports whether receiving has paused until the pipeline moves.
func (l *Ledger[D, S]) Full() bool {
	room := l.room()
	return room.Messages == 0 || room.Bytes == 0 || l.window.exhausted
}

// room is how much more may be received now.
//
// A paced window bounds only what the pipeline has yet to take. A slow pipeline so holds a few epochs,
// while one that keeps asking for more, to fill its own batch or its many connections, gets up to the
// whole limit.
func (l *Ledger[D, S]) room() message.Amount {
	w, consumers := &l.window, int64(max(1, l.config.Consumers))
	messages := w.limit.Messages - w.held.Messages
	if l.together.on {
		messages = min(messages, l.roomInEpoch())
	} else if l.config.PaceWindow && !w.unpaced {
		ahead := w.unseen
		if l.config.Ordering == ByKey {
			ahead -= l.order.waiting // Messages of other keys may lie behind those on the broker.
		}
		messages = min(messages, max(consumers, EpochsInWindow*int64(l.epochSize()))-ahead)
	}
	if w.narrowed > 0 {
		messages = min(messages, max(consumers, w.narrowed)-(w.held.Messages-l.Stuck()))
	}
	return message.Amount{Messages: max(0, messages), Bytes: max(0, w.limit.Bytes-l.Held().Bytes)}
}

// fitWindowTo sets the window by the latest delivery (rule 14).
func (l *Ledger[D, S]) fitWindowTo(item Item[D]) {
	switch w := &l.window; {
	case item.Record != nil:
		w.narrowed = 1
	case w.rotates:
		w.narrowed, w.unpaced = 0, l.config.Ordering != Unordered || l.suspect(item)
	case w.widened:
	case l.suspect(item):
		w.narrowed = 1
	default:
		w.narrowed = l.windowFor(item.Redeliveries)
	}
}

// windowFor is the window for a message that has come back so often, or 0 for the usual one.
//
// A crash costs every message in the window a delivery, so a message that kills the process would take
// its neighbours with it to the limit. Each further delivery quarters the window. At the default limit
// it is 256 at the third delivery, and then 64 and 16. A suspect has the window to itself.
func (l *Ledger[D, S]) windowFor(redeliveries int) int64 {
	alone := AloneAtDelivery
	if l.config.MaxDeliveries > 0 {
		alone = min(alone, l.config.MaxDeliveries)
	}
	deliveriesLeft := max(0, alone-1-redeliveries)
	if redeliveries == 0 || (redeliveries == 1 && deliveriesLeft > 0) {
		return 0
	}
	return 1 << (2 * deliveriesLeft)
}

// widen gives up a narrowed window that an output which batches by count may need more than to answer.
// It returns when that will be due, if it is not yet.
func (l *Ledger[D, S]) widen(now time.Time) time.Time {
	w := &l.window
	if w.narrowed == 0 || !l.Full() || l.together.on {
		return time.Time{}
	}
	due := l.awaitAnswer(now)
	if due.IsZero() || now.Before(due) {
		return due
	}
	w.narrowed, w.widened = 0, true
	return time.Time{}
}
