package openwire

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

// The broker sends a consumer messages for as long as it holds fewer than its prefetch, which we can change at any time. This file
// makes credit of that: it raises a prefetch by what the caller allows, and lowers it ahead of the acks that would make room for
// more than that. The subscription's lock must be held for all but the methods that take it.

const (
	// firstCredit is how many messages may come before we know how large they are.
	firstCredit = 4
	// reshareAfter is how long credit may go unused while another consumer has none.
	reshareAfter = 100 * time.Millisecond
)

// consumer mirrors the broker's account of one consumer.
type consumer struct {
	number int64
	// prefetch is what the consumer should have, and told is what the broker has been told.
	prefetch, told int64
	// held counts what has arrived and is not settled, and received all that has arrived.
	held, received int64
	// pulled is the value that received will have once the latest pullLast has been served.
	pulled int64
	// mayFillAt is the value of received from which the broker may have found the consumer full since its queues were last woken.
	mayFillAt int64
}

func (k *consumer) credit() int64 { return max(0, k.prefetch-k.held) }

// account is what the caller has allowed, and how much of that is used.
type account struct {
	// handed leaves out the unreadable deliveries. pending is what has arrived and waits.
	allowed, handed, pending message.Amount
	averageSize              int64 // This is a moving average, and 0 before the first arrival.
	// queue is the destination that a change of prefetch names. Some releases create it, even if it is a wildcard or a list. So the
	// consumers of those start with some credit, and queue is nil until a message has shown the name of a real one.
	queue codec.Address
	// sinceWake counts the arrivals since the source was last woken.
	sinceWake int64
	// started is set once the broker has accepted the consumers, and frozen once they are to get nothing more.
	started, frozen bool
	resharing       *time.Timer
}

func (a *account) hasRoom() bool {
	return a.handed.Messages < a.allowed.Messages && a.handed.Bytes < a.allowed.Bytes
}

func (a *account) left() message.Amount { return a.allowed.Minus(a.handed).Minus(a.pending) }

// fitting is how many messages fit in some bytes, judging by recent sizes. One always fits in any.
func (a *account) fitting(bytes int64) int64 {
	switch {
	case bytes <= 0:
		return 0
	case a.averageSize == 0:
		return firstCredit
	}
	return max(1, bytes/a.averageSize)
}

func (a *account) noteSize(size int64) {
	if a.averageSize == 0 {
		a.averageSize = size
	}
	a.averageSize = max(1, a.averageSize+(size-a.averageSize)/16)
}

func (s *subscription) newConsumer(number int64) *consumer {
	k := &consumer{number: number}
	if s.queue == nil {
		k.prefetch = min(firstCredit, max(1, s.source.Window.Messages))
	}
	// A topic may drop what a consumer has no room for, and some work out how much they keep from its first prefetch.
	if !s.lasting && !s.source.Browse {
		k.prefetch = max(1, s.source.Window.Messages)
	}
	k.told, k.mayFillAt = k.toTell(), k.prefetch
	return k
}

// stockPrefetches are those of Java's client. A destination's policy takes each to mean that the client has no wish of its own, and
// puts its own in their place, which may be 0.
var stockPrefetches = []int64{100, 500, 1000, math.MaxInt16}

// toTell gives the prefetch to tell the broker. In place of a stock one it gives one less, and once that is full, 0. The last message
// is then left to pullLast.
func (k *consumer) toTell() int64 {
	switch {
	case !slices.Contains(stockPrefetches, k.prefetch):
		return min(k.prefetch, math.MaxInt32)
	case k.held < k.prefetch-1:
		return k.prefetch - 1
	}
	return 0
}

// pullLast asks for the one message that a stock prefetch still has room for, whenever there is one.
func (s *subscription) pullLast(k *consumer) {
	if k.told == 0 && k.credit() == 1 && k.pulled <= k.received {
		k.pulled = k.received + 1
		w := s.conn.newWriter()
		w.Pull(vital, k.number, s.queue, codec.Whenever)
		s.conn.writer.Queue(w.Batch)
	}
}

func (s *subscription) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
	s.regrant()
}

func (s *subscription) allow(total message.Amount) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allowed = message.Amount{Messages: max(s.allowed.Messages, total.Messages), Bytes: max(s.allowed.Bytes, total.Bytes)}
	s.regrant()
	s.resume()
}

// noteArrival charges a dispatch to its consumer.
func (s *subscription) noteArrival(a *arrival) {
	k := a.consumer
	k.held++
	k.received++
	s.sinceWake++
	if s.queue == nil && a.From != nil {
		s.queue = bytes.Clone(a.From)
	}
}

// wanted is how much credit the consumers should have between them.
func (s *subscription) wanted() int64 {
	left := s.left()
	switch {
	case s.frozen:
		return 0
	case s.dispatchesAll():
		return max(0, left.Messages)
	}
	return max(0, min(left.Messages, s.fitting(left.Bytes)))
}

// dispatchesAll reports whether credit takes no heed of sizes. That is needed only for the first window, which has all that an
// earlier connection gave back.
func (s *subscription) dispatchesAll() bool {
	return s.source.DispatchAll && s.handed.Messages+s.pending.Messages < s.source.Window.Messages
}

func (s *subscription) totalCredit() (total int64) {
	for _, k := range s.consumers {
		total += k.credit()
	}
	return total
}

// regrant tops up each consumer's credit, starting with those that have least. To save frames, it waits until the increase is large
// compared with what the consumer still has.
//
// Shares are rounded down, and their sum is bounded only by the allowed messages. That is because the broker may feed one consumer
// alone, and the credit of the idle ones must not use up what that one needs.
func (s *subscription) regrant() {
	if !s.started || s.stopped {
		return
	}
	count, wanted := int64(len(s.consumers)), s.wanted()
	share, ungranted := max(min(1, wanted), wanted/count), s.left().Messages-s.totalCredit()
	byCredit := s.consumers
	if count > 1 {
		byCredit = slices.SortedStableFunc(slices.Values(s.consumers), func(a, b *consumer) int { return cmp.Compare(a.credit(), b.credit()) })
	}
	for _, k := range byCredit {
		if more := min(ungranted, share-k.credit()); more > k.credit()/4 {
			k.prefetch, ungranted = k.held+k.credit()+more, ungranted-more
		}
		if s.frozen && !s.source.DispatchAll {
			k.prefetch = 0
		} else if fit := s.fitting(s.source.Window.Bytes); s.averageSize > 0 && k.credit() > 2*fit && !s.dispatchesAll() {
			k.prefetch = k.held + fit // The messages have grown since the credit was given.
		}
	}
	s.tellPrefetches()
	for _, k := range s.consumers {
		s.pullLast(k)
	}
	s.wake()
	if s.resharing == nil && s.starved() {
		before := s.handed.Messages
		s.resharing = time.AfterFunc(reshareAfter, func() { s.reshare(before) })
	}
}

// starved reports whether a consumer has no credit although there is enough for each to have some.
func (s *subscription) starved() bool {
	return s.wanted() > 0 && s.left().Messages >= int64(len(s.consumers)) &&
		slices.ContainsFunc(s.consumers, func(k *consumer) bool { return k.credit() == 0 })
}

// reshare takes unused credit back, so that it is shared out again. A broker that feeds only one consumer, as for a message
// group, would otherwise stop for good once the caller no longer raises its totals.
func (s *subscription) reshare(handedBefore int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resharing = nil; s.handed.Messages == handedBefore && s.starved() {
		for _, k := range s.consumers {
			k.prefetch = min(k.prefetch, k.held)
		}
	}
	s.regrant()
}

// release takes settled deliveries off a consumer's account. It lowers the prefetch where their room is not yet allowed again. A
// source that is not lasting gains nothing from that, since no other consumer could have its messages.
func (s *subscription) release(k *consumer, n int64) {
	before := k.credit()
	k.held -= n
	if excess := s.totalCredit() - s.wanted(); excess > 0 && s.lasting {
		k.prefetch -= min(excess, k.credit()-before)
	} else {
		s.sinceWake = 0 // The acks will wake the queue, and it will find room.
	}
}

// tellPrefetches queues the prefetches that have changed.
func (s *subscription) tellPrefetches() {
	for _, k := range s.consumers {
		if s.queue == nil {
			k.prefetch = k.told
		}
		next := k.toTell()
		if next == k.told {
			continue
		}
		if next < k.told {
			k.mayFillAt = 0
		}
		times := s.wakesFor(next - k.told)
		k.told, k.pulled = next, 0
		s.tell(k, times)
	}
}

func (s *subscription) tell(k *consumer, times int64) {
	w := s.conn.newWriter()
	for range times {
		w.SetPrefetch(vital, k.number, s.queue, int32(k.told))
	}
	s.conn.writer.Queue(w.Batch)
}

// halt ends all granting and handing on.
func (s *subscription) halt() {
	s.stopped = true
	if s.resharing != nil {
		s.resharing.Stop()
	}
}
