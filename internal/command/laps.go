package command

import (
	"fmt"
	"hash/maphash"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
)

// laps keeps a move from going round for ever, as it would if a consumer dead-letters again what is sent back to it.
// It remembers a hash of the id of each message that has been moved.
type laps struct {
	seed  maphash.Seed
	moved map[uint64]struct{}
	// pending holds those of the last epoch, and taken is the consumer's count from before it. The epoch may not have
	// committed, and its messages then come again by right.
	pending []uint64
	taken   int64
}

// lapsFor gives nil where the queue's depth bounds the move.
func lapsFor(t *taking) *laps {
	if t.depth.Browsed == "" && t.depth.Exists {
		return nil
	}
	return &laps{seed: maphash.MakeSeed(), moved: map[uint64]struct{}{}}
}

// check fails an epoch that holds a message which has been moved before. So many messages have been taken by now.
func (l *laps) check(attempt *engine.Attempt, taken int64) error {
	if taken > l.taken {
		l.taken = taken
		for _, hash := range l.pending {
			l.moved[hash] = struct{}{}
		}
	}
	l.pending = l.pending[:0]
	for _, item := range attempt.Epoch().Items {
		id := input.FirstID(consumer.MessageOf(item.Delivery))
		if id == "" {
			continue
		}
		hash := maphash.String(l.seed, id)
		if _, again := l.moved[hash]; again {
			return fmt.Errorf("a message with the id %q has been moved already, so the move stops in case it is going round in a circle", id)
		}
		l.pending = append(l.pending, hash)
	}
	return nil
}
