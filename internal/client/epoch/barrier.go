package epoch

import "time"

// A transacted JMS session can commit only all that it has received. On such a session, deliveries settle
// together (rule 15), and two duties follow.
//
//   - The caller pulls one epoch at a time, and the next only after the commit: see pull.go.
//   - The commit waits at a barrier, until every delivery has been written or is a dead letter.
//
// Say that messages 1 to 9 are one epoch, and that 5 is poison. The epoch fails and is split, as on any session.
// The pieces 1-3 and 7-9 are acked, and then 4 and 6. Each waits at the barrier with its staged sends.
// When 5 has used up its attempts, one commit has nine acks, the sends of eight messages and one dead letter.
//
// A sink need not wait, since its claims make a rollback harmless, and only a write can show whether it takes a piece.

// refusalsToGiveBack is how often a commit of several messages may find a destination full before they go back to
// the broker, to come again one by one. The destination may never have room for them all.
const refusalsToGiveBack = 10

// barrier is the state of a session whose deliveries settle together. It is zero on any other.
type barrier[D any] struct {
	// asked is the size of the pull that is under way, or 0.
	asked int64
	// unreadable deliveries have nowhere to be moved to, and so keep the barrier shut for good.
	unreadable []Item[D]
	// sends is how many the latest commit had for the broker.
	sends int
	// refusals counts the commits in a row that found a destination full. The next may begin at resume.
	refusals int
	resume   time.Time
}

// atBarrier counts the deliveries that a commit could settle.
func (l *Ledger[D, S]) atBarrier() int64 {
	n := len(l.deadLetters)
	for _, a := range l.written {
		n += len(a.Epoch.Items)
	}
	return int64(n)
}

// awaitBarrier reports whether the commit must wait, and until when if time is what it lacks.
func (l *Ledger[D, S]) awaitBarrier(now time.Time) (wake time.Time, shut bool) {
	held, due := l.window.held.Messages, l.barrier.resume
	for _, d := range l.deadLetters {
		if l.dueAt(d).After(due) {
			due = l.dueAt(d)
		}
	}
	if now.Before(due) {
		wake = due
	} else if held > 0 && l.barrier.asked == 0 && l.atBarrier() == held {
		return wake, false
	}
	// Nobody should wait for this commit. After a stop, the retries that it lacks would never run.
	for _, a := range l.written {
		a.endWait()
	}
	return wake, true
}

// foundFull has a commit tried again after a backoff, because a destination had no room. That never counts against
// a message, since no other can succeed beside it to prove that the fault is its own.
func (l *Ledger[D, S]) foundFull(c Commit[D, S], now time.Time) {
	for _, a := range c.Attempts {
		a.become(written)
	}
	l.written, l.deadLetters = c.Attempts, c.Letters
	l.barrier.refusals++
	l.barrier.resume = now.Add(l.config.Backoff(l.barrier.refusals))
}

// holdUnreadable takes a delivery that cannot be passed on. It cannot be set aside, since the next commit would consume it.
func (l *Ledger[D, S]) holdUnreadable(item Item[D]) {
	l.window.unseen--
	item.Key = "" // It has not passed the ordering's gate, so its commit must let no other message through.
	if l.config.MaxAttempts == 0 {
		l.barrier.unreadable = append(l.barrier.unreadable, item)
		return
	}
	l.deadLetter(&Epoch[D]{Items: []Item[D]{item}}, Unreadable, item.Unreadable)
}
