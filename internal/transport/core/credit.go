package core

import (
	"cmp"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// The caller allows messages and bytes, but the broker counts only bytes: it delivers to a consumer while that one's balance
// is above zero. One byte therefore fetches one message, and n times the smallest size, plus one, fetches at most n+1.
//
// We take the smallest of the recent sizes. If messages suddenly get smaller, more come than were allowed. The receiver keeps
// those back undecoded, and maxBalance bounds them.

const (
	// maxBalance is the most credit that a consumer has at a time. It is the default window of Artemis's own client.
	maxBalance = 1 << 20
	// generation is the least number of deliveries for which a small size is remembered.
	generation = 256
)

// account mirrors the balance that the broker will have for a consumer, once all that is on its way has arrived.
type account struct {
	consumer int64
	balance  int64
	// owed is what is missing of a large message's body, plus one, since even an empty chunk needs credit. It is otherwise 0.
	owed int64
}

// credit decides what to grant. It does no I/O.
type credit struct {
	accounts []*account // These are in the order in which they are next served.
	// allowed includes what unreadable deliveries have taken.
	allowed, arrived message.Amount

	// smallest has the least cost of a delivery in this generation and in the last. It is 0 before there is one.
	smallest [2]int64
	counted  int
}

// grant is a change to a consumer's balance.
type grant func(consumer int64, bytes int32)

func (c *credit) left() message.Amount { return c.allowed.Minus(c.arrived) }

// arrive counts a message, of which cost is all the packets and size is what it takes of the window.
func (c *credit) arrive(cost, size int64) {
	c.arrived = c.arrived.Plus(message.Amount{Messages: 1, Bytes: size})
	if c.counted%generation == 0 {
		c.smallest = [2]int64{cost, cmp.Or(c.smallest[0], cost)}
	}
	c.smallest[0], c.counted = min(c.smallest[0], cost), c.counted+1
}

func (c *credit) unit() int64 { return max(1, min(c.smallest[0], c.smallest[1])) }

// promised is how many further messages an account's balance can fetch.
func (c *credit) promised(a *account) int64 {
	if spare := a.balance - a.owed; spare > 0 {
		return (spare-1)/c.unit() + 1
	}
	return 0
}

// topUp shares out what is allowed among the consumers. To save packets, it waits until half of a balance has been used.
func (c *credit) topUp(give grant) {
	left, n := c.left(), int64(len(c.accounts))
	free := left.Messages
	for _, a := range c.accounts {
		free -= c.promised(a)
	}
	share := max(1, left.Messages/n)
	if c.counted == 0 {
		share = 1
	}
	if n > 1 {
		slices.SortStableFunc(c.accounts, func(a, b *account) int { return cmp.Compare(c.promised(a), c.promised(b)) })
	}
	for _, a := range c.accounts {
		promised, want := c.promised(a), a.owed
		if messages := min(share, promised+free, maxBalance); messages > 0 && left.Bytes > 0 {
			want += min((messages-1)*c.unit()+1, max(1, left.Bytes/n))
		}
		if want = min(want, maxBalance); want > 0 && a.balance <= want/2 {
			give(a.consumer, int32(min(want-a.balance, maxGrant)))
			a.balance += min(want-a.balance, maxGrant)
			free -= c.promised(a) - promised
		}
	}
}

// maxGrant fits the field of a grant. A converted message of any size comes in one packet, and leaves that much debt.
const maxGrant = 1<<31 - 1

// starved reports whether a consumer lacks credit only because others have it all.
func (c *credit) starved() bool {
	left := c.left()
	return left.Messages > 0 && left.Bytes > 0 && slices.ContainsFunc(c.accounts, func(a *account) bool { return a.balance <= 0 })
}

// reclaim takes back the credit that consumers have not used, and puts them last in line. A broker that feeds only one
// consumer, as for a message group, would otherwise stop for good. A negative grant keeps our account exact even if a
// message is on its way, which a reset of the balance would not.
func (c *credit) reclaim(give grant) {
	slices.SortStableFunc(c.accounts, func(a, b *account) int { return cmp.Compare(min(c.promised(a), 1), min(c.promised(b), 1)) })
	for _, a := range c.accounts {
		if a.owed == 0 && a.balance > 0 {
			back := max(a.balance, 2) // A grant of -1 would lift the limit.
			give(a.consumer, int32(-back))
			a.balance -= back
		}
	}
	c.topUp(give)
}
