package engine

import (
	"sync"
	"time"
)

// A pipeline with one thread and one write in flight answers its epochs in order, and users count on its
// joined sends to keep that order. But Benthos passes each answer on in a goroutine of its own, so two can
// swap on the way, and the later epoch would commit first. Answers therefore take turns, in the order in
// which their attempts staged.

// turnPatience is how long after staging an attempt can hold up the next one's answer. An answer that is
// later than that has not merely been swapped, and one slow epoch must not hold back the others.
const turnPatience = 250 * time.Millisecond

// turn is an attempt's place in that order.
type turn struct {
	answered chan struct{}
	end      func() // This closes answered, and may be repeated.
	expires  time.Time
}

func newTurn() *turn {
	t := &turn{answered: make(chan struct{}), expires: time.Now().Add(turnPatience)}
	t.end = sync.OnceFunc(func() { close(t.answered) })
	return t
}

// wait returns when the turn is over. A nil turn is over already.
func (t *turn) wait() {
	if t == nil {
		return
	}
	select {
	case <-t.answered:
	case <-at(t.expires):
	}
}
