package epoch

import (
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
)

// account is a model's own record of what each delivery has been through. It judges the ledger's dead letters and its
// order, and reads none of the ledger's fields to do so.
type account struct {
	// A position counts the messages that have been handed out. positions has the latest of each delivery.
	position, lastSuccess int
	positions             map[int]int
	// firstFailed has the position at which a delivery first failed, and lastKind the kind of its latest failure.
	firstFailed map[int]int
	lastKind    map[int]failure.Kind
	// overtakable has the deliveries that later ones need not wait for.
	overtakable map[int]bool
}

func newAccount() account {
	return account{positions: map[int]int{}, firstFailed: map[int]int{}, lastKind: map[int]failure.Kind{}, overtakable: map[int]bool{}}
}

func (c *account) handedOut(items []Item[int]) {
	for _, item := range items {
		c.position++
		c.positions[item.Delivery] = c.position
	}
}

// failed records a failure of some items. With blamed, the pipeline has named them.
func (c *account) failed(items []Item[int], kind failure.Kind, blamed bool) {
	for _, item := range items {
		d := item.Delivery
		c.lastKind[d], c.overtakable[d] = kind, c.overtakable[d] || blamed || len(items) == 1
		if c.firstFailed[d] == 0 && kind != failure.Permanent {
			c.firstFailed[d] = c.positions[d]
		}
	}
}

func (c *account) succeededWith(items []Item[int]) {
	c.lastSuccess = max(c.lastSuccess, c.positions[items[len(items)-1].Delivery])
}

// rolledBack forgets the failures of deliveries that will come again.
func (c *account) rolledBack(items []Item[int]) {
	for _, item := range items {
		delete(c.firstFailed, item.Delivery)
	}
}

// checkLetter fails unless the evidence lets a message move.
func (c *account) checkLetter(t *historytest.T, letter *DeadLetter[int]) {
	d := letter.Epoch.Items[0].Delivery
	kind, failed := c.lastKind[d]
	if !failed || kind == failure.Permanent {
		return
	}
	require.NotEqual(t, failure.Unreached, kind, "moved message %d, although its far end was not reached", d)
	newlyFailed := 0
	for _, position := range c.firstFailed {
		if position > c.lastSuccess {
			newlyFailed++
		}
	}
	require.True(t, c.lastSuccess > c.firstFailed[d] || newlyFailed < 5, "moved message %d in a mass failure of %d", d, newlyFailed)
}
