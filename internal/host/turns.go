package host

import (
	"context"
	"sync/atomic"
)

// A switch output gives each case its messages at once, so its outputs cannot see in which order those came. That matters
// where the parts of one message go to different cases, as an upsert and a delete of one key do.

// Turn is a message's place among those that have come to a switch. The zero value is that of a message which has come to none.
type Turn struct {
	// Switch tells one switch from another. Number rises with each message.
	Switch, Number int64
}

type turnKey struct{}

var switches atomic.Int64

// TurnOf gives a message's turn at the outermost switch that it has passed.
func TurnOf(message context.Context) Turn {
	turn, _ := message.Value(turnKey{}).(Turn)
	return turn
}

// givingTurns returns the filter of one switch.
func givingTurns[Batch ~[]Part, Part part[Part]]() filter[Batch] {
	id, count := switches.Add(1), new(atomic.Int64)
	return func(batch Batch) (Batch, verdict) {
		numbered := make(Batch, len(batch))
		for i, message := range batch {
			if numbered[i] = message; TurnOf(message.GetContext()) == (Turn{}) {
				numbered[i] = message.WithContext(context.WithValue(message.GetContext(), turnKey{}, Turn{id, count.Add(1)}))
			}
		}
		return numbered, nil
	}
}
