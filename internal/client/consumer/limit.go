package consumer

import (
	"math"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Tally is what has come of a source's commits.
type Tally struct {
	// Committed counts the messages whose ack has committed, and InDoubt those whose commit was never answered.
	Committed, InDoubt int64
	// Refusal is the latest refusal of a send, or nil.
	Refusal error
}

// count adds the result of a commit with so many acks.
func (t *Tally) count(acks int, result transport.Result) {
	switch {
	case result.Outcome == transport.Committed:
		t.Committed += int64(acks)
	case result.Outcome == transport.InDoubt:
		t.InDoubt += int64(acks)
	case len(result.Refusals) > 0:
		t.Refusal = result.Refusals
	}
}

// Tally may be called on any goroutine.
func (src *Source) Tally() Tally {
	src.mu.Lock()
	defer src.mu.Unlock()
	return src.tally
}

// left is how many more messages Config.Limit allows. A commit in doubt counts as spent, so that the limit is never passed.
//
// A broker that takes credit, or is pulled from, is never asked for a message beyond the limit, so the others lose no
// delivery attempt. Any other broker sends ahead, and gets the surplus back when the connection closes.
func (src *Source) left() int64 {
	if src.config.Limit == 0 {
		return math.MaxInt64
	}
	tally := src.Tally()
	return src.config.Limit - tally.Committed - tally.InDoubt
}

// ReachedLimit reports whether the source has taken all that it may.
func (src *Source) ReachedLimit() bool { return src.left() <= 0 }
