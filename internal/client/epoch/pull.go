package epoch

import (
	"math"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Where deliveries settle together, the caller pulls no more than the open epoch can take (rule 15). A second epoch
// would share the first one's transaction. If the pipeline then stopped before it had taken the second, the first
// could not commit, and a clean stop would repeat it.

// BeginPull says how much the caller may receive now. Unless that is no message at all, nothing commits until the
// caller has passed the deliveries to Deliver, and called Pulled.
func (l *Ledger[D, S]) BeginPull(now time.Time) message.Amount {
	room := l.room()
	if l.wantsWitness(now) {
		room.Messages = 1
	}
	if room.Messages == 0 || room.Bytes == 0 || l.barrier.asked > 0 {
		return message.Amount{}
	}
	// Neither the user's check nor the policy's bytes may seal the epoch before the last message of a pull.
	if l.config.Inspects {
		room.Messages = 1
	}
	if bytes := l.eagerBytes(); bytes > 0 {
		room.Bytes = min(room.Bytes, bytes-l.open.bodyBytes)
	}
	l.barrier.asked = room.Messages
	return room
}

// Pulled ends a pull.
func (l *Ledger[D, S]) Pulled() { l.barrier.asked = 0 }

// roomInEpoch is how many more messages the one epoch of a transaction can take.
func (l *Ledger[D, S]) roomInEpoch() int64 {
	held, size := l.window.held.Messages, l.transactionSize()
	if l.config.Policy.Eager || l.config.MaxAttempts > 0 {
		size -= size / 10 // The tenth is for witnesses, or for more sends than usual.
	}
	switch policy := l.config.Policy; {
	case held > int64(len(l.open.items)):
		return 0
	case l.config.Ordering != Unordered:
		size = 1 // A follower would wait for the commit of its head, and that commit for the follower.
	case policy.Eager:
		size = min(size, l.epochSize())
	case policy.Count > 0:
		size = min(size, policy.Count)
	}
	if !l.writeLimit.admits(size) {
		size = l.writeLimit.most()
	}
	return int64(size) - held
}

// wantsWitness reports whether one more message should join a transaction in which only failing messages are left.
// Whether that one succeeds is the evidence that they lack. With none, a run of poison messages, or one whose error
// looks like an outage, would block the source for ever, and an outage would move the first few messages that it met.
func (l *Ledger[D, S]) wantsWitness(now time.Time) bool {
	held, o := l.window.held.Messages, &l.outage
	if l.config.MaxAttempts == 0 || l.config.Ordering != Unordered || len(l.committing)+len(l.moving) > 0 ||
		held != l.atBarrier()+l.window.failing || held >= min(l.terms.Window.Messages, int64(l.transactionSize())) {
		return false
	}
	if len(o.parked) == 0 {
		unheard := func(d *DeadLetter[D]) bool { return d.needsEvidence() && l.unproven(d.Epoch) && now.Before(l.dueAt(d)) }
		alone := func(e *Epoch[D]) bool { return len(e.Items) == 1 && l.unproven(e) }
		return l.window.width != single && (slices.ContainsFunc(l.retries, alone) || slices.ContainsFunc(l.deadLetters, unheard))
	}
	// The pieces of a larger epoch are each other's witnesses, and some failures can count against no message yet.
	needsNone := func(e *Epoch[D]) bool { return len(e.Items) > 1 || e.unreached || e.suspected() && l.inGrace(e, now) }
	return len(l.retries) == 0 && !slices.ContainsFunc(o.parked, needsNone)
}

// budget fits a transaction to what the broker allows.
type budget struct {
	// learned bounds receives and sends together once a transaction has been too large, and is 0 until then.
	learned int
	// sendsPerMessage is the most that a message has lately led to, on average over a transaction.
	sendsPerMessage float64
}

// transactionSize is how many messages a transaction should receive. Each counts for one send at least, which may be its dead letter.
func (l *Ledger[D, S]) transactionSize() int {
	n, sends, stock := math.MaxInt32, max(1, l.budget.sendsPerMessage), l.terms.Transaction
	fit := func(limit int, perMessage float64) {
		if limit > 0 {
			n = min(n, int(float64(limit)/perMessage))
		}
	}
	fit(stock.Receives, 1)
	fit(stock.Sends, sends)
	fit(stock.Operations, 1+sends)
	fit(l.budget.learned, 1+sends)
	return max(1, n)
}

// weigh notes how many sends the commit that is beginning has for the broker, which sizes the epochs to come.
func (l *Ledger[D, S]) weigh() {
	sends := len(l.deadLetters)
	for _, a := range l.written {
		sends += a.sendsToSource
	}
	l.barrier.sends = sends
	l.budget.sendsPerMessage = max(float64(sends)/float64(l.window.held.Messages), l.budget.sendsPerMessage*7/8)
}

// TooLarge records that the broker has ended the connection over the size of its transaction, and halves the
// epochs to come. The caller goes on to Disconnect. A single message that is too large says nothing of others.
func (l *Ledger[D, S]) TooLarge() {
	if receives := int(l.window.held.Messages + l.barrier.asked); receives > 1 {
		l.budget.learned = (receives + max(receives, l.barrier.sends)) / 2
	}
}
