package epoch

import (
	"cmp"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// A transacted JMS session can commit only all that it has received. On such a connection, deliveries settle
// together (rule 18), and two duties follow.
//
//   - The caller pulls one epoch at a time, and the next only after the commit: see pull.go.
//   - The commit waits at a barrier, until every delivery is in an acked attempt or is a dead letter.
//
// Say that messages 1 to 9 are one epoch, and that 5 is poison. The epoch fails and is split, as on any connection.
// The pieces 1-3 and 7-9 are acked, and then 4 and 6. Each is gathered at the barrier with its staged sends.
// When 5 has used up its attempts, one joint commit has nine acks, the sends of eight messages and one dead letter.
//
// An attempt comes to the barrier through BeginCommit, so that a sink can write it. The sink need not wait, since
// its claims make a rollback harmless, and only a write can show whether it takes a piece.

// refusalsToGiveBack is how often a commit of several messages may find a destination full before they go back to
// the broker, to come again one by one. The destination may never have room for them all.
const refusalsToGiveBack = 10

// together is the state of a connection whose deliveries settle together. It is zero on any other.
type together[D, S any] struct {
	on bool
	// asked is the size of the pull that is under way, or 0.
	asked int64
	// gathered attempts wait at the barrier.
	gathered []*Attempt[D, S]
	// unreadable deliveries have nowhere to be moved to, and so keep the barrier shut for good.
	unreadable []Item[D]
	// sends is how many the latest joint commit had for the broker.
	sends int
	// refusals counts the joint commits in a row that found a destination full. The next may begin at resume.
	refusals int
	resume   time.Time
}

// ConnectTogether is Connect for a connection whose deliveries settle together, within a limit for each transaction.
// The caller gets deliveries with BeginPull. It ends a BeginCommit with Gather in place of Committed, and then
// commits with BeginJointCommit. It never calls BeginMove.
func (l *Ledger[D, S]) ConnectTogether(window message.Amount, transaction provider.TransactionLimit) {
	l.Connect(window, false)
	l.together, l.budget.stock = together[D, S]{on: true}, transaction
}

// Gather brings the attempts of BeginCommit to the barrier. That is as far as they can get while another message
// fails, so it counts as their success (rule 11).
func (l *Ledger[D, S]) Gather() {
	for _, a := range l.committing {
		a.become(gathered)
		l.succeeded(a)
	}
	l.together.gathered, l.committing = append(l.together.gathered, l.committing...), nil
}

// atBarrier counts the deliveries that a joint commit could settle.
func (l *Ledger[D, S]) atBarrier() int64 {
	n := len(l.deadLetters)
	for _, a := range l.together.gathered {
		n += len(a.Epoch.Items)
	}
	return int64(n)
}

// BeginJointCommit returns everything that is held, in order of arrival, once all of it is at the barrier. If it
// returns nothing, it may give a time at which to ask again. The caller passes the number of sends to Weigh, and ends
// the commit with Committed and Moved, with Refused and MoveRefused, with FoundFull, or with Disconnect.
func (l *Ledger[D, S]) BeginJointCommit(now time.Time) (_ []*Attempt[D, S], _ []*DeadLetter[D], wake time.Time) {
	t, held := &l.together, l.window.held.Messages
	due := t.resume
	for _, d := range l.deadLetters {
		if d.Epoch.due.After(due) {
			due = d.Epoch.due
		}
	}
	if held == 0 || t.asked > 0 || l.atBarrier() < held || now.Before(due) {
		// Nobody should wait for this commit. After a stop, the retries that it lacks would never run.
		for _, a := range t.gathered {
			a.endWait()
		}
		if now.Before(due) {
			wake = due
		}
		return nil, nil, wake
	}
	l.committing, l.moving, t.gathered, l.deadLetters = t.gathered, l.deadLetters, nil, nil
	slices.SortStableFunc(l.committing, func(a, b *Attempt[D, S]) int { return cmp.Compare(a.Epoch.Number, b.Epoch.Number) })
	for _, a := range l.committing {
		a.become(committing)
	}
	return l.committing, l.moving, wake
}

// FoundFull records that a joint commit settled nothing, because a destination had no room. The same commit is
// tried again after a backoff. That never counts against a message, since no other can succeed beside it to prove
// that the fault is its own.
func (l *Ledger[D, S]) FoundFull(now time.Time) {
	t := &l.together
	for _, a := range l.committing {
		a.become(gathered)
	}
	t.gathered, l.deadLetters, l.committing, l.moving = l.committing, l.moving, nil, nil
	t.refusals++
	t.resume = now.Add(l.config.Backoff(t.refusals))
}

// MustGiveBack reports whether the deliveries cannot commit together, although some might alone. The caller
// then disconnects, and gives each a Record when it comes again.
func (l *Ledger[D, S]) MustGiveBack() bool {
	return l.window.held.Messages > 1 && (len(l.together.unreadable) > 0 || l.together.refusals >= refusalsToGiveBack)
}

// Halted reports whether all that is held is a delivery that can be neither read nor moved. Nothing more will
// happen on this connection.
func (l *Ledger[D, S]) Halted() bool {
	return len(l.together.unreadable) == 1 && l.window.held.Messages == 1
}

// holdUnreadable takes a delivery that cannot be passed on. It cannot be set aside, since the next commit would consume it.
func (l *Ledger[D, S]) holdUnreadable(item Item[D]) {
	l.window.unseen--
	item.Key = "" // It has not passed the ordering's gate, so its commit must let no other message through.
	if l.config.MaxAttempts == 0 {
		l.together.unreadable = append(l.together.unreadable, item)
		return
	}
	l.deadLetter(&Epoch[D]{Items: []Item[D]{item}}, Unreadable, item.Unreadable)
}
