package epoch

import "time"

// lull is how long arrivals must stop before an epoch that cannot fill is sealed.
const lull = time.Second

// Policy says when the open epoch is sealed. A zero limit does not apply.
type Policy struct {
	Count  int
	Bytes  int64
	Period time.Duration // from the epoch's first delivery
	// Eager seals whatever has arrived as soon as the pipeline can take it (rule 7).
	Eager bool
	// Draining does not sit out the period once arrivals have stopped.
	Draining bool
}

type openEpoch[D any] struct {
	items       []Item[D]
	bodyBytes   int64
	first, last time.Time // arrivals
}

// Deliver adds a delivery to the open epoch, and seals that if it is complete.
func (l *Ledger[D, S]) Deliver(item Item[D], now time.Time) {
	o, policy := &l.open, l.config.Policy
	if len(o.items) == 0 {
		o.first = now
	}
	if l.window.held.Messages == 0 {
		l.progressed = now
	}
	o.items = append(o.items, item)
	o.bodyBytes += item.BodySize
	o.last, l.exhausted = now, false
	l.window.add(item.Size)

	if len(o.items) == policy.Count || (policy.Bytes > 0 && o.bodyBytes >= policy.Bytes) {
		l.Seal()
	}
}

// Exhausted records that the broker's own prefetch is used up, which is as good as a full window.
func (l *Ledger[D, S]) Exhausted() { l.exhausted = true }

// Open counts the deliveries of the open epoch.
func (l *Ledger[D, S]) Open() int { return len(l.open.items) }

// Seal closes the open epoch, if it holds anything. Later deliveries belong to the next.
func (l *Ledger[D, S]) Seal() {
	if len(l.open.items) == 0 {
		return
	}
	l.number++
	l.ready = append(l.ready, &Epoch[D]{Number: l.number, Items: l.open.items})
	l.open = openEpoch[D]{}
}

// sealTime says when the open epoch is to be sealed if nothing more arrives.
func (l *Ledger[D, S]) sealTime() (time.Time, bool) {
	o, policy := &l.open, l.config.Policy
	if len(o.items) == 0 {
		return time.Time{}, false
	}
	// A commit that is on its way will make room, and is worth a short wait for a whole batch.
	roomComing := len(l.running)+len(l.acked)+len(l.committing) > 0
	if policy.Eager || (l.Full() && !roomComing) {
		return o.last, true
	}
	var at time.Time
	if policy.Period > 0 {
		at = o.first.Add(policy.Period)
	}
	if policy.Period == 0 || policy.Draining || l.Full() {
		at = earliest(at, o.last.Add(lull))
	}
	return at, true
}
