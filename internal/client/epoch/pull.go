package epoch

import (
	"math"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Where deliveries settle together, the caller pulls no more than the open epoch can take (rule 18). A second epoch
// would share the first one's transaction. If the pipeline then stopped before it had taken the second, the first
// could not commit, and a clean stop would repeat it.

// BeginPull says how much the caller may receive now. Unless that is no message at all, nothing commits until the
// caller has passed the deliveries to Deliver, and called Pulled.
func (l *Ledger[D, S]) BeginPull(now time.Time) message.Amount {
	room := l.room()
	if l.wantsWitness(now) {
		room.Messages = 1
	}
	if room.Messages == 0 || room.Bytes == 0 || l.together.asked > 0 {
		return message.Amount{}
	}
	// Neither the user's check nor the policy's bytes may seal the epoch before the last message of a pull.
	if l.config.Inspects {
		room.Messages = 1
	}
	if bytes := l.config.Policy.Bytes; bytes > 0 {
		room.Bytes = min(room.Bytes, bytes-l.open.bodyBytes)
	}
	l.together.asked = room.Messages
	return room
}

// Pulled ends a pull.
func (l *Ledger[D, S]) Pulled() { l.together.asked = 0 }

// roomInEpoch is how many more messages the one epoch of a transaction can take.
func (l *Ledger[D, S]) roomInEpoch() int64 {
	held, size := l.window.held.Messages, l.budget.messages()
	switch policy := l.config.Policy; {
	case held > int64(len(l.open.items)):
		return 0
	case l.config.Ordering != Unordered:
		size = 1 // A follower would wait for the commit of its head, and that commit for the follower.
	case policy.Eager:
		size = min(size-size/10, l.epochSize()) // The tenth is for a witness, or for more sends than usual.
	case policy.Count > 0:
		size = min(size, policy.Count)
	}
	return int64(size) - held
}

// wantsWitness reports whether one more message should join a transaction that waits for the end of an outage.
// Such a failure counts only if something else succeeds (rule 11). With no witness, a poison message whose error
// looks like an outage would block the source for ever.
func (l *Ledger[D, S]) wantsWitness(now time.Time) bool {
	held, parked := l.window.held.Messages, l.outage.parked
	if len(parked) == 0 || l.config.MaxAttempts == 0 || l.config.Ordering != Unordered {
		return false
	}
	// The pieces of a larger epoch are each other's witnesses, and in its grace nothing counts against a message.
	needsNone := func(e *Epoch[D]) bool { return len(e.Items) > 1 || l.inGrace(e, now) }
	return !slices.ContainsFunc(parked, needsNone) && held == l.atBarrier()+int64(len(parked)) &&
		held < min(l.window.limit.Messages, int64(l.budget.messages()))
}

// budget fits a transaction to what the broker allows.
type budget struct {
	stock provider.TransactionLimit
	// learned bounds receives and sends together once a transaction has been too large, and is 0 until then.
	learned int
	// sendsPerMessage is the most that a message has lately led to, on average over a transaction.
	sendsPerMessage float64
}

// messages is how many a transaction should receive. Each counts for one send at least, which may be its dead letter.
func (b *budget) messages() int {
	n, sends := math.MaxInt32, max(1, b.sendsPerMessage)
	fit := func(limit int, perMessage float64) {
		if limit > 0 {
			n = min(n, int(float64(limit)/perMessage))
		}
	}
	fit(b.stock.Receives, 1)
	fit(b.stock.Sends, sends)
	fit(b.stock.Operations, 1+sends)
	fit(b.learned, 1+sends)
	return max(1, n)
}

// Weigh records how many sends a joint commit has for the broker, which sizes the epochs to come.
func (l *Ledger[D, S]) Weigh(sends int) {
	l.together.sends = sends
	l.budget.sendsPerMessage = max(float64(sends)/float64(l.window.held.Messages), l.budget.sendsPerMessage*7/8)
}

// TooLarge records that the broker has ended the connection over the size of its transaction, and halves the
// epochs to come. The caller goes on to Disconnect. A single message that is too large says nothing of others.
func (l *Ledger[D, S]) TooLarge() {
	if receives := int(l.window.held.Messages + l.together.asked); receives > 1 {
		l.budget.learned = (receives + max(receives, l.together.sends)) / 2
	}
}
