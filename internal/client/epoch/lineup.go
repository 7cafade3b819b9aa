package epoch

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A crash counts a delivery against every message that is held, so one that kills the process could take its
// neighbours with it past MaxDeliveries. A narrow window keeps them apart, but cannot be relied on. A replica may have
// allowed the broker many messages before the killer comes to it. And on a broker that rotates, which puts what a
// consumer gives back behind what was given back before, taking only a part would break the order of a key.
//
// So on their last two deliveries, messages are suspects, and run in a line-up (rule 8): one at a time, each after the
// last has committed. The first time the line runs backward, and the second time forward. Say that a, b and c are held,
// and that b is the killer. Backward, c commits before the crash. Forward, a does. Only b then passes the limit.
//
// The messages of one key cannot run backward, so the killer's followers stay with it, and come after it to the next
// consumer. That is why a connection moves only the first message that is past the limit, and runs the others.

// lineup holds the suspects that wait for their turn, and whatever arrived behind them.
type lineup[D any] struct {
	items []Item[D]
	held  int64 // This counts the items that are deliveries, and not gaps.
	// opens is when the broker has had the time to send all that has come back.
	opens time.Time
	// deferring is when a suspect first had to wait for a message that has failed.
	deferring time.Time
	// unsorted is set if a suspect has come since the items were put in their turns.
	unsorted bool
	// trying is set from a suspect's turn until the next item's.
	trying bool
	// disbanded is set once an output has failed to answer for a single message.
	disbanded bool
}

// suspect reports whether an item joins the line-up. A vendor's client has a prefetch of its own, which no line-up could empty.
func (l *Ledger[D, S]) suspect(item Item[D]) bool {
	return l.config.MaxDeliveries > 0 && !l.terms.Together && nearLimit(item.Redeliveries, l.config.MaxDeliveries)
}

// condemns reports whether a delivery is to be dead-lettered without being run (rule 8).
func (l *Ledger[D, S]) condemns(item Item[D]) bool {
	if limit := l.config.MaxDeliveries; limit == 0 || item.Redeliveries < limit || l.window.hasCondemned {
		return false
	}
	l.window.hasCondemned = true
	return true
}

// admit passes an item on to the ordering's gate, unless it has to join the line-up.
func (l *Ledger[D, S]) admit(item Item[D], now time.Time) {
	u, suspect := &l.lineup, l.suspect(item)
	if u.disbanded || item.condemned || (len(u.items) == 0 && !u.trying && !suspect) {
		if l.order.pass(item) {
			l.enter(item, now)
		}
		return
	}
	if len(u.items) == 0 && suspect && (l.terms.Rotates || l.window.allowed > l.window.received.Messages) {
		u.opens = now.Add(lull)
	}
	u.items, u.unsorted = append(u.items, item), u.unsorted || suspect
	if !item.Gap {
		u.held++
	}
}

// advanceLineup lets items go whose turn has come. It returns when to ask again, if only time is lacking.
func (l *Ledger[D, S]) advanceLineup(now time.Time) (wake time.Time) {
	for u := &l.lineup; len(u.items) > 0; {
		if (u.trying || l.suspect(u.items[0])) && !u.disbanded {
			if wake, waits := l.awaitLineup(now); waits {
				return wake
			}
			l.sortLineup()
		}
		item := shift(&u.items)
		if !item.Gap {
			u.held--
		}
		u.trying = l.suspect(item)
		item.seals = item.seals || (u.trying && !u.disbanded)
		if l.order.pass(item) {
			l.enter(item, now)
		}
	}
	return time.Time{}
}

// awaitLineup reports whether the next item must wait, and until when if only time is lacking.
func (l *Ledger[D, S]) awaitLineup(now time.Time) (wake time.Time, waits bool) {
	u, failing := &l.lineup, l.failing()
	if now.Before(u.opens) {
		return u.opens, true
	}
	switch others := l.window.held.Messages - u.held - l.order.waiting - int64(len(l.uninspected)); {
	case others > failing:
		// An output that batches by count may need more than one message to answer.
		wake = l.awaitAnswer(now)
		u.disbanded = !wake.IsZero() && !now.Before(wake)
		return wake, !u.disbanded
	case failing > 0:
		// One that has failed may need others to succeed, or room in the dead-letter queue, so they cannot wait for ever.
		u.deferring = earliest(u.deferring, now)
		wake = u.deferring.Add(FirstPatience)
		return wake, now.Before(wake)
	}
	u.deferring = time.Time{}
	return time.Time{}, false
}

// sortLineup puts the items up to the last suspect in their turns. Those that are nearest to the limit go first, and
// the messages of a key go together.
func (l *Ledger[D, S]) sortLineup() {
	u := &l.lineup
	if !u.unsorted {
		return
	}
	u.unsorted = false
	end, mostOfKey := 0, map[string]int{}
	for i, item := range u.items {
		if item.Gap {
			return // Nothing may overtake it.
		}
		if l.suspect(item) {
			end = i + 1
		}
		if item.Key != "" {
			mostOfKey[item.Key] = max(mostOfKey[item.Key], item.Redeliveries)
		}
	}
	rank := func(item Item[D]) int { return max(item.Redeliveries, mostOfKey[item.Key]) }
	slices.SortFunc(u.items[:end], func(a, b Item[D]) int {
		forward := cmp.Or(strings.Compare(a.Key, b.Key), cmp.Compare(a.arrival, b.arrival))
		switch {
		case rank(a) != rank(b):
			return rank(b) - rank(a)
		case rank(a) == l.config.MaxDeliveries-2 && (a.Key != b.Key || a.Key == ""):
			return -forward
		}
		return forward
	})
}
