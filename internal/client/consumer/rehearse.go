package consumer

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A broker may refuse a joined send, or a dead letter, just by hanging up. That rolls the whole window back, and the
// ledger forgets it, so the same send would end every connection. Once that seems to be happening, the consumer first
// rehearses its sends on a spare connection, in a transaction that it rolls back. If the broker hangs up there, the
// send counts as refused, and the connection that holds the deliveries is unharmed (rule 16).

// lossesToRehearse is how many connections must have ended during sends before rehearsals begin.
const lossesToRehearse = 2

// hangUps decides which commits are rehearsed. Both committers use it.
type hangUps struct {
	mu sync.Mutex
	// losses counts the connections that have ended during sends.
	losses int
	// suspects counts down the messages that were held at such a loss, as they commit.
	suspects int64
	// proved is set once the broker has hung up on a rehearsal.
	proved bool
	// largest is the footprint of the largest message that the broker has taken.
	largest int64
}

// due reports whether to rehearse sends, the largest of which has that footprint. Few commits need one: those
// just after a loss, those that set a record for size, and on a broker that does hang up, those that have failed before.
func (h *hangUps) due(largest int64, failedBefore bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.losses >= lossesToRehearse && (h.suspects > 0 || largest > h.largest || (h.proved && failedBefore))
}

func (h *hangUps) lost(held int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.losses, h.suspects = h.losses+1, max(h.suspects, held)
}

func (h *hangUps) prove() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.proved = true
}

func (h *hangUps) committed(messages int, largest int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.largest, h.suspects = max(h.largest, largest), max(0, h.suspects-int64(messages))
}

// commitRehearsed commits work, unless a rehearsal shows that the broker would hang up on one of its sends.
func (c *Consumer) commitRehearsed(conn *connection, work transport.Work, failedBefore bool) transport.Result {
	var largest int64
	for _, m := range work.Sends {
		largest = max(largest, m.Footprint())
	}
	watched := work.Transacted && len(work.Sends) > 0 && conn.puller == nil // A Puller does its own rehearsing.
	if watched && c.hangUps.due(largest, failedBefore) {
		if refusal, found := c.findFatalSend(conn, work.Sends); found {
			c.hangUps.prove()
			return transport.RefusedResult(transport.Refusals{refusal})
		}
	}
	result := commit.WithWarning(conn.ctx, conn, work, c.config.Log)
	switch {
	case result.Outcome == transport.Committed:
		c.hangUps.committed(len(work.Acks), largest)
	case result.Outcome == transport.RolledBack && watched:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hangUps.lost(c.ledger.Held().Messages)
	}
	return result
}

// findFatalSend rehearses sends together and, if the broker hangs up, one by one, starting with the largest. It blames
// a send only if the broker hangs up on that one alone too, and still answers on the first connection.
func (c *Consumer) findFatalSend(conn *connection, sends []*message.Message) (_ transport.Refusal, found bool) {
	if _, err := c.rehearse(conn, [][]*message.Message{sends}); err == nil {
		return transport.Refusal{}, false
	}
	singles := slices.Collect(slices.Chunk(sends, 1))
	slices.SortStableFunc(singles, func(a, b []*message.Message) int { return cmp.Compare(b[0].Footprint(), a[0].Footprint()) })
	fatal, err := c.rehearse(conn, singles)
	if err == nil || conn.Ping(conn.ctx) != nil {
		return transport.Refusal{}, false
	}
	// The cause's text may read like an outage, which this is not.
	reason := failure.Error{Kind: failure.Ordinary, Err: fmt.Errorf("the broker hangs up on this message, as it may for its size: %w", err)}
	return transport.Refusal{Index: slices.Index(sends, fatal[0]), Destination: fatal[0].To, Reason: reason}, true
}

// rehearse tries groups of sends in turn on one spare connection, and returns the group on which that ended, if any.
func (c *Consumer) rehearse(conn *connection, groups [][]*message.Message) (fatal []*message.Message, cause error) {
	ctx := conn.sinkCtx // It ends if the first connection is lost.
	spare, err := c.config.Dialer.DialSpare(ctx, conn.endpoint)
	if err != nil {
		c.config.Log.Debugf("Committing without a rehearsal on a spare connection: %v", err)
		return nil, nil
	}
	defer transport.CloseWithTimeout(ctx, spare, nil)
	rehearser, ok := spare.(transport.Rehearser)
	for i := 0; ok && i < len(groups) && spare.Err() == nil; i++ {
		if err := rehearser.Rehearse(ctx, groups[i]); err != nil && ctx.Err() == nil {
			return groups[i], err
		}
	}
	return nil, nil
}
