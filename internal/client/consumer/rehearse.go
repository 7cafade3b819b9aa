package consumer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// A broker may refuse a joined send, or a dead letter, just by hanging up. That rolls the whole window back, and the
// ledger forgets it, so the same send would end every connection. Once that seems to be happening, the consumer first
// rehearses its sends on a spare connection, in a transaction that it rolls back. If the broker hangs up there, the
// send counts as refused, and the connection that holds the deliveries is unharmed (rule 14).

// hangUpsToRehearse is how many connections must have ended during sends before rehearsals begin.
const hangUpsToRehearse = 2

// rehearses reports whether to rehearse a commit whose largest send has that footprint. Few commits need it: those of
// messages that were held at a hang-up, those that set a record for size, and on a broker that does hang up, those that
// have failed before.
func (h *history) rehearses(tx transport.Work, settled []*received, largest int64) bool {
	doubtful := func(r *received) bool { return r.past != nil && r.past.doubtful }
	return h.hangUps >= hangUpsToRehearse && (largest > h.largest || h.proved && tx.Doubtful || slices.ContainsFunc(settled, doubtful))
}

// commitRehearsed commits, unless a rehearsal shows that the broker would hang up on one of the sends.
func (s *Session) commitRehearsed(ctx context.Context, tx transport.Work, settled []*received) (result transport.Result) {
	src, h := s.source, &s.source.history
	if !tx.Transacted || len(tx.Sends) == 0 || s.Pulls() { // A Puller does its own rehearsing.
		return commit.WithWarning(ctx, s.Conn, tx, src.config.Log)
	}
	var largest int64
	for _, m := range tx.Sends {
		largest = max(largest, m.Footprint())
	}
	src.mu.Lock()
	due := h.rehearses(tx, settled, largest)
	src.mu.Unlock()

	refusal, fatal := transport.Refusal{}, false
	if due {
		refusal, fatal = s.findFatalSend(ctx, tx.Sends)
	}
	if fatal {
		result = transport.RefusedResult(transport.Refusals{refusal})
	} else {
		result = commit.WithWarning(ctx, s.Conn, tx, src.config.Log)
	}

	src.mu.Lock()
	defer src.mu.Unlock()
	h.proved, s.hungUp = h.proved || fatal, s.hungUp || result.Outcome == transport.RolledBack
	if result.Outcome == transport.Committed {
		h.largest = max(h.largest, largest)
	}
	return result
}

// findFatalSend rehearses sends together and, if the broker hangs up, one by one, starting with the largest. It blames
// a send only if the broker hangs up on that one alone too, and still answers on the first connection.
func (s *Session) findFatalSend(ctx context.Context, sends []*message.Message) (_ transport.Refusal, found bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // A rehearsal that hangs must not put off the reconnect.
		select {
		case <-s.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	if _, err := s.rehearse(ctx, [][]*message.Message{sends}); err == nil {
		return transport.Refusal{}, false
	}
	singles := slices.Collect(slices.Chunk(sends, 1))
	slices.SortStableFunc(singles, func(a, b []*message.Message) int { return cmp.Compare(b[0].Footprint(), a[0].Footprint()) })
	fatal, err := s.rehearse(ctx, singles)
	if err == nil || s.Conn.Ping(ctx) != nil {
		return transport.Refusal{}, false
	}
	// The cause's text may read like an outage, which this is not.
	reason := failure.Error{Kind: failure.Ordinary, Err: fmt.Errorf("the broker hangs up on this message, as it may for its size: %w", err)}
	return transport.Refusal{Index: slices.Index(sends, fatal[0]), Destination: fatal[0].To, Reason: reason}, true
}

// rehearse tries groups of sends in turn on one spare connection, and returns the group on which that ended, if any.
func (s *Session) rehearse(ctx context.Context, groups [][]*message.Message) (fatal []*message.Message, cause error) {
	spare, err := s.dialSpare(ctx)
	if err != nil {
		s.source.config.Log.Debugf("Committing without a rehearsal on a spare connection: %v", err)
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
