package epoch

import "time"

// Some brokers put the messages that a consumer gives back behind those that were given back before.
// If a consumer then takes only part of what has come back, and dies, the queue is rotated. That breaks
// the order of a key, and it defeats a narrowed window, since a message with a low count can now open the
// window for a killer and its neighbours.
//
// On such a broker the window never narrows (rule 14). The consumer takes all that has come back, which
// keeps its order, and runs the suspects among it in a line-up: one at a time, each after the last has
// committed. If the process dies, the killer is then the first message that the next connection gets, and
// only that one is moved for having passed MaxDeliveries.

// lineup holds the suspects that wait for their turn, and whatever arrived behind them.
type lineup[D any] struct {
	items []Item[D]
	held  int64 // This counts the items that are deliveries, and not gaps.
	// opens is when the broker has had the time to send all that has come back.
	opens time.Time
	// trying is set from a suspect's turn until the next item's.
	trying bool
	// disbanded is set once an output has failed to answer for a single message.
	disbanded bool
}

// suspect reports whether an item would pass MaxDeliveries if the process died while it was held.
func (l *Ledger[D, S]) suspect(item Item[D]) bool {
	return l.window.rotates && l.config.MaxDeliveries > 0 && item.Redeliveries >= max(1, l.config.MaxDeliveries-1)
}

// condemned reports whether an item is to be dead-lettered without being run (rule 9). Where we cannot narrow
// the window, as with the prefetch of a vendor's client, a crash counts against the killer's neighbours too.
func (l *Ledger[D, S]) condemned(item Item[D]) bool {
	narrows := !l.window.rotates && !l.together.on
	return l.config.MaxDeliveries > 0 && item.Redeliveries >= l.config.MaxDeliveries && (item.first || narrows)
}

// admit passes an item on to the ordering's gate, unless it has to join the line-up.
func (l *Ledger[D, S]) admit(item Item[D], now time.Time) {
	u := &l.lineup
	if u.disbanded || l.condemned(item) || (len(u.items) == 0 && !u.trying && !l.suspect(item)) {
		if l.order.pass(item) {
			l.enter(item, now)
		}
		return
	}
	if u.opens.IsZero() {
		u.opens = now.Add(lull)
	}
	u.items = append(u.items, item)
	if !item.gap {
		u.held++
	}
}

// advanceLineup lets items go whose turn has come. It returns when to ask again, if only time is lacking.
func (l *Ledger[D, S]) advanceLineup(now time.Time) (wake time.Time) {
	for u := &l.lineup; len(u.items) > 0; {
		suspect := l.suspect(u.items[0])
		if (suspect || u.trying) && !u.disbanded {
			if now.Before(u.opens) {
				return u.opens
			}
			// One that has failed waits for others to succeed, so they cannot wait for it.
			if l.window.held.Messages > u.held+l.order.waiting+l.window.failing+int64(len(l.uninspected)) {
				// An output that batches by count may need more than one message to answer.
				if wake = l.awaitAnswer(now); wake.IsZero() || now.Before(wake) {
					return wake
				}
				u.disbanded = true
			}
		}
		item := shift(&u.items)
		if !item.gap {
			u.held--
		}
		u.trying = suspect
		item.seals = item.seals || (suspect && !u.disbanded)
		if l.order.pass(item) {
			l.enter(item, now)
		}
	}
	return time.Time{}
}
