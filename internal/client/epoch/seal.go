package epoch

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// lull is how long arrivals must stop before an epoch that cannot fill is sealed.
const lull = time.Second

// Policy says when the open epoch is sealed. A zero limit does not apply.
type Policy struct {
	Count  int
	Bytes  int64
	Period time.Duration // It counts from the epoch's first delivery.
	// Eager makes an epoch of whatever has arrived when the pipeline can take one (rule 4). Count and
	// Bytes are then upper bounds, beneath which the pacer sets the size.
	Eager bool
	// Draining does not sit out the period once arrivals have stopped.
	Draining bool
}

// openEpoch holds the deliveries that are not yet sealed. Under an eager policy they may be more than
// one epoch will take.
type openEpoch[D any] struct {
	items       []Item[D]
	bodyBytes   int64
	expected    int       // This is the size of the epoch before, for which room is made at once.
	first, last time.Time // These are the times of the first and the latest arrival.
}

// Deliver takes a delivery into the window.
func (l *Ledger[D, S]) Deliver(item Item[D], now time.Time) {
	if item.Gap {
		l.arrive(item, now)
		return
	}
	if l.window.held.Messages == 0 {
		l.progressed = now
	}
	item.arrival, item.condemned = l.window.received.Messages, l.condemns(item)
	l.window.add(item.Size)
	l.fitWindowTo(item)
	if item.Unreadable != nil {
		l.holdUnreadable(item)
		return
	}
	l.arrive(item, now)
}

func (l *Ledger[D, S]) arrive(item Item[D], now time.Time) {
	if l.config.Inspects && (!item.Gap || len(l.uninspected) > 0) {
		l.uninspected = append(l.uninspected, item)
	} else {
		l.admit(item, now)
	}
}

// Uninspected returns the oldest item that waits for Inspected, and whether it would be the first of an
// epoch. The user's own code inspects it, which the caller can so run without holding up the ledger.
func (l *Ledger[D, S]) Uninspected() (item Item[D], first, ok bool) {
	if len(l.uninspected) == 0 {
		return item, false, false
	}
	return l.uninspected[0], len(l.open.items) == 0, true
}

// Inspected gives that item its key, and says whether its epoch ends with it.
func (l *Ledger[D, S]) Inspected(key string, seals bool, now time.Time) {
	item := shift(&l.uninspected)
	item.Key, item.seals = key, seals
	l.admit(item, now)
	for len(l.uninspected) > 0 && l.uninspected[0].Gap {
		l.admit(shift(&l.uninspected), now)
	}
}

// enter adds an item to the open epoch, and seals that if it is complete. An item that has been
// refused or delivered too often becomes a dead letter instead (rule 8).
func (l *Ledger[D, S]) enter(item Item[D], now time.Time) {
	item.place, l.places = l.places, l.places+1
	// max_deliveries goes first, since a dead letter under another rule is run again if its move is refused.
	if item.condemned {
		l.window.unseen--
		l.deadLetter(&Epoch[D]{Items: []Item[D]{item}}, MaxDeliveries, nil)
		return
	}
	if item.Record != nil {
		e := epochOf(0, []Item[D]{item})
		// Its failures ended their sessions, so the evidence hears of them only now.
		if rule, broken := l.ruleBrokenBy(e); broken && (e.last.Kind == failure.Permanent || len(l.evidence.moved) < massFailure-1) {
			e.firstFailed = l.tick()
			l.window.unseen--
			e.attempts = 1 // The pipeline has had it on an earlier connection.
			l.deadLetter(e, rule, e.last.Err)
			return
		}
	}
	o, policy := &l.open, l.config.Policy
	if len(o.items) == 0 {
		o.first, o.items = now, slices.Grow(o.items, o.expected)
	}
	o.items, o.last = append(o.items, item), now
	if policy.Eager {
		return
	}
	o.bodyBytes += item.BodySize
	if item.seals || len(o.items) == policy.Count || (policy.Bytes > 0 && o.bodyBytes >= policy.Bytes) {
		l.ready = append(l.ready, l.seal())
	}
}

// takeFresh returns the oldest epoch that the pipeline has not had, and seals one if need be.
func (l *Ledger[D, S]) takeFresh() *Epoch[D] {
	if len(l.ready) > 0 {
		return l.fitToWrite(shift(&l.ready))
	}
	return l.fitToWrite(l.seal())
}

// seal makes an epoch of the open deliveries, or under an eager policy of as many as one should hold.
func (l *Ledger[D, S]) seal() *Epoch[D] {
	if l.number++; l.config.Numbers != nil {
		l.number = l.config.Numbers()
	}
	o := &l.open
	e := epochOf(l.number, o.items)
	if n := l.nextSize(); n < len(o.items) {
		e.Items = slices.Clone(o.items[:n])
		clear(o.items[:n])
		o.items = o.items[n:]
	} else {
		*o = openEpoch[D]{expected: n}
	}
	return e
}

// epochOf makes a fresh epoch. A single message starts with the failures on its record.
func epochOf[D any](number int64, items []Item[D]) *Epoch[D] {
	e := &Epoch[D]{Number: number, Items: items}
	if record := items[0].Record; record != nil && len(items) == 1 {
		e.failures, e.last = record.Failures, record.Last
	}
	return e
}

// nextSize is how many of the open deliveries the next epoch takes.
func (l *Ledger[D, S]) nextSize() int {
	items, policy := l.open.items, l.config.Policy
	if !policy.Eager || l.terms.Together {
		return len(items)
	}
	n := min(len(items), l.epochSize())
	if l.keepsComingBack(items[0]) && !l.terms.Rotates {
		n = 1
	}
	bytes, most := int64(0), l.eagerBytes()
	for i := range n {
		bytes += items[i].BodySize
		if most > 0 && bytes >= most {
			return i + 1
		}
	}
	return n
}

// sealTime says when the open epoch is to be sealed if nothing more arrives, and false if it is empty.
func (l *Ledger[D, S]) sealTime() (time.Time, bool) {
	o, policy := &l.open, l.config.Policy
	if len(o.items) == 0 {
		return time.Time{}, false
	}
	// A commit that is on its way will make room, and is worth a short wait for a whole batch.
	roomComing := len(l.running)+len(l.acked) > 0 || l.commitComing()
	if policy.Eager || (l.full() && !roomComing) || l.holdsUpFollowers() {
		return o.last, true
	}
	var at time.Time
	if policy.Period > 0 {
		at = o.first.Add(policy.Period)
	}
	// A broker may stop delivering to a transaction that has grown large, until that commits.
	if policy.Period == 0 || policy.Draining || l.full() || l.terms.Together {
		at = earliest(at, o.last.Add(lull))
	}
	return at, true
}

// holdsUpFollowers reports whether a message waits for one in the open epoch. Waiting out the policy
// would then let each key move by only one message a period.
func (l *Ledger[D, S]) holdsUpFollowers() bool {
	return l.order.waiting > 0 && slices.ContainsFunc(l.open.items, func(item Item[D]) bool { return len(l.order.lanes[item.Key]) > 0 })
}
