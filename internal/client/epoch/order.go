package epoch

import (
	"cmp"
	"slices"
	"time"
)

// Ordering says which messages keep their order (rule 9).
type Ordering uint8

// The orderings.
const (
	Unordered Ordering = iota // The caller gives no item a key.
	ByKey                     // The items of each key keep their order, and different keys flow side by side.
	Strict                    // The caller gives every item the same key.
)

// order is a gate in front of the open epoch. It lets one message of each key through, the head, and
// holds its followers until the head is settled. An epoch therefore never holds two messages of a key,
// and no thread, retry or batching in the pipeline can swap them.
type order[D any] struct {
	// lanes has an entry for each key whose head is past the gate, which lists the followers.
	lanes map[string][]Item[D]
	// waiting counts the followers.
	waiting int64
	// busiest is the key that last had the most followers.
	busiest string
	// gapped is set once a message has been set aside, which leaves its followers waiting for good.
	gapped bool
	// halted holds every keyed message that came after one which was set aside with its key unknown.
	halted []Item[D]
}

// pass reports whether an item may enter the open epoch now. If it may not, the gate keeps it.
func (o *order[D]) pass(item Item[D]) bool {
	o.gapped = o.gapped || item.Gap
	if item.Key == "" && !item.Gap {
		return true
	}
	followers, occupied := o.lanes[item.Key]
	switch {
	case item.Key == "" || len(o.halted) > 0:
		o.halted = append(o.halted, item)
	case occupied:
		o.lanes[item.Key] = append(followers, item)
		if len(followers) >= len(o.lanes[o.busiest]) {
			o.busiest = item.Key
		}
	default:
		o.occupy([]Item[D]{item})
		return !item.Gap
	}
	if !item.Gap {
		o.waiting++
	}
	return false
}

// occupy makes items the heads of their keys.
func (o *order[D]) occupy(items []Item[D]) {
	for _, item := range items {
		if item.Key == "" {
			continue
		}
		if o.lanes == nil {
			o.lanes = map[string][]Item[D]{}
		}
		o.lanes[item.Key] = nil
	}
}

// advanceKeys lets the next message of each key in an epoch through, as the epoch's own are done with.
func (l *Ledger[D, S]) advanceKeys(e *Epoch[D], now time.Time) {
	if l.config.Ordering == Unordered {
		return
	}
	o := &l.order
	for _, head := range e.Items {
		followers := o.lanes[head.Key]
		if len(followers) == 0 {
			delete(o.lanes, head.Key)
			continue
		}
		next := shift(&followers)
		o.lanes[head.Key] = followers
		if !next.Gap {
			o.waiting--
			l.enter(next, now)
		}
	}
}

// followers gives all that wait at the gate, in the order of their arrival.
func (o *order[D]) followers() []Item[D] {
	all := slices.Clone(o.halted)
	for _, followers := range o.lanes {
		all = append(all, followers...)
	}
	slices.SortFunc(all, func(a, b Item[D]) int { return cmp.Compare(a.arrival, b.arrival) })
	return all
}
