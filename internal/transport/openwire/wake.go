package openwire

import (
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
)

// A queue dispatches only when it is woken, and then only one page of its backlog. Each acked message wakes it, which is of no use
// while we have lowered the prefetch. Each change of prefetch does so too, even one to the same value. This file wakes the queues
// often enough for all credit to be used. The subscription's lock must be held for all but pull.

const (
	// stockPage is the broker's maxPageSize, and maxPagesAhead bounds how many pages we ask for at once.
	stockPage     = 200
	maxPagesAhead = 10
	// A queue is woken again after so many arrivals, since its pages may be smaller. Waking several queues costs the broker more.
	wakeOneAfter     = 8
	wakeSeveralAfter = stockPage / 2
)

// wakesFor is how often to tell the broker of a prefetch that has risen by so much.
func (s *subscription) wakesFor(rise int64) int64 {
	if !s.sharesQueue() || s.several || rise <= 0 {
		return 1
	}
	s.sinceWake = 0
	return min(1+rise/stockPage, maxPagesAhead)
}

// wake has the broker go on dispatching, if it may have stopped short of the credit.
func (s *subscription) wake() {
	mayHaveFilled := func(k *consumer) bool { return k.received >= k.mayFillAt && k.credit() > 0 }
	switch {
	case !s.sharesQueue() || s.totalCredit() == 0:
	case !s.several && s.sinceWake >= wakeOneAfter:
		s.sinceWake = 0
		s.tell(s.consumers[0], 1)
	case s.several && (s.sinceWake >= wakeSeveralAfter || slices.ContainsFunc(s.consumers, mayHaveFilled)):
		s.wakeSeveral()
	}
}

// wakeSeveral adds a consumer that has no room for a message, and removes it again. That wakes every queue of the source, where a
// commit or a prefetch wakes only the one that it names.
func (s *subscription) wakeSeveral() {
	w, waking := s.conn.newWriter(), s.template
	waking.Number = wakingConsumer
	_ = w.AddConsumer(vital, waking) // The same has been written before.
	w.RemoveConsumer(vital, wakingConsumer, codec.NoneDelivered)
	s.conn.writer.Queue(w.Batch)
	s.sinceWake = 0
	for _, k := range s.consumers {
		k.mayFillAt = k.received + min(k.credit(), max(1, k.told-k.held))
	}
}

// pull makes the broker look for a message at once for each consumer with credit, on the thread that reads our frames. The broker
// takes a pull only at a prefetch of 0. It reports false if it could not ask.
func (s *subscription) pull() (asked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.sharesQueue() || s.stopped {
		return true // A topic dispatches on the thread that gives it a message or room.
	}
	if s.queue == nil {
		return false
	}
	w := s.conn.newWriter()
	for _, k := range s.consumers {
		if k.credit() > 0 {
			w.SetPrefetch(vital, k.number, s.queue, 0)
			w.Pull(vital, k.number, s.queue, codec.AtOnce)
			k.told, k.pulled, k.mayFillAt = 0, 0, 0
		}
	}
	s.conn.writer.Queue(w.Batch)
	s.regrant()
	return true
}
