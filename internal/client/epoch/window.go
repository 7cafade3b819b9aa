package epoch

import (
	"cmp"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// AloneAtDelivery is the delivery by which a message that keeps coming back has been parted from all others,
// unless MaxDeliveries is lower. It leaves room beneath the limit of 10 that several brokers have.
const AloneAtDelivery = 7

// window bounds the messages that have been received and not yet committed (rule 3).
//
// The message limit is hard. The byte limit is soft: a message is admitted while any room is left,
// so one that is larger than the whole window still passes.
type window struct {
	held     message.Amount
	received message.Amount // This is the total on the present connection.
	allowed  int64          // This is the most that received.Messages has been allowed to reach.
	staged   int64          // These bytes of staged sends count against the limit as well.

	// Of the messages held, the pipeline has never had the unseen ones, and the failing ones wait for
	// a retry or for the end of an outage.
	unseen, failing int64
	// blamed counts those of the failing that Config.RetryRoom is for.
	blamed int64

	width width
	// hasCondemned is set once a delivery has been past MaxDeliveries.
	hasCondemned bool

	// exhausted is set while the broker will send no more until a commit. A commit clears it as it
	// begins, since deliveries can exhaust the broker anew before its answer comes, and wasExhausted
	// restores it if that commit is refused.
	exhausted, wasExhausted bool
}

// width says how much of the window may be used (rule 8).
type width uint8

const (
	usual   width = iota
	single        // Messages keep coming back, or the first delivery has yet to show whether they do.
	widened       // An output could not answer for a single message, so the window stays as usual.
	unpaced       // The window is wide open, to take all that has come back to a source that rotates: see lineup.
)

func (w *window) add(size int64) {
	w.held.Messages++
	w.held.Bytes += size
	w.received.Messages++
	w.received.Bytes += size
	w.unseen++
	w.exhausted = false
}

func (w *window) free(a message.Amount) {
	w.held = w.held.Minus(a)
}

// held is what has been received and not committed. Its bytes include those of staged sends.
func (l *Ledger[D, S]) held() message.Amount {
	return message.Amount{Messages: l.window.held.Messages, Bytes: l.window.held.Bytes + l.window.staged}
}

// Allowance is the total that this connection may have delivered. It can fall, but what a broker has
// been allowed cannot be taken back.
func (l *Ledger[D, S]) Allowance() message.Amount {
	w, room := &l.window, l.room()
	w.allowed = max(w.allowed, w.received.Messages+room.Messages)
	return w.received.Plus(room)
}

// Exhausted records that the broker's own prefetch is used up, which is as good as a full window.
func (l *Ledger[D, S]) Exhausted() { l.window.exhausted = true }

// full reports whether receiving has paused until the pipeline moves.
func (l *Ledger[D, S]) full() bool {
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
	messages := l.terms.Window.Messages + min(w.blamed, l.config.RetryRoom) - w.held.Messages
	if l.terms.Together {
		messages = min(messages, l.roomInEpoch())
	} else if l.config.PaceWindow && w.width != unpaced {
		ahead := w.unseen
		if l.config.Ordering == ByKey {
			ahead -= l.order.waiting // Messages of other keys may lie behind those on the broker.
		}
		messages = min(messages, max(consumers, EpochsInWindow*int64(l.epochSize()))-ahead)
	}
	if w.width == single {
		messages = min(messages, consumers-(w.held.Messages-l.stuck()))
	}
	return message.Amount{Messages: max(0, messages), Bytes: max(0, l.terms.Window.Bytes-l.held().Bytes)}
}

// fitWindowTo sets the window by the latest delivery (rule 8).
func (l *Ledger[D, S]) fitWindowTo(item Item[D]) {
	switch w := &l.window; {
	case item.Record != nil:
		w.width = single
	case l.terms.Rotates && (l.config.Ordering != Unordered || l.suspect(item)):
		w.width = unpaced
	case w.width == widened:
	case l.keepsComingBack(item) && !l.terms.Rotates:
		w.width = single
	default:
		w.width = usual
	}
}

// keepsComingBack reports whether a message should have the window to itself. A crash costs every message in the
// window a delivery, so one that kills the process would take its neighbours with it to the limit.
func (l *Ledger[D, S]) keepsComingBack(item Item[D]) bool {
	return nearLimit(item.Redeliveries, min(AloneAtDelivery, cmp.Or(l.config.MaxDeliveries, AloneAtDelivery)))
}

// nearLimit reports whether a message is on one of its last two deliveries. A first redelivery, which follows any
// crash, counts only if it is the very last.
func nearLimit(redeliveries, limit int) bool {
	return redeliveries >= min(max(1, limit-1), max(2, limit-2))
}

// widen gives up a narrowed window that an output which batches by count may need more than to answer.
// It returns when that will be due, if it is not yet.
func (l *Ledger[D, S]) widen(now time.Time) time.Time {
	w := &l.window
	if w.width != single || !l.full() || l.terms.Together {
		return time.Time{}
	}
	due := l.awaitAnswer(now)
	if due.IsZero() || now.Before(due) {
		return due
	}
	w.width = widened
	return time.Time{}
}
