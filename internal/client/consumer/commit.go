package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Commit performs the work in one transaction, where the session has them.
func (s *Session) Commit(ctx context.Context, work engine.Work) engine.Result {
	src := s.source
	settled, sends := s.partsOf(work)
	tx := transport.Work{Sends: sends, Transacted: s.transacted || (s.Pulls() && !s.Subscribed.Browse), Doubtful: work.Doubtful}
	tx.Acks = make([]transport.Tag, len(settled))
	for i, r := range settled {
		tx.Acks[i] = r.tag
	}
	mayDrop := func(i int) bool { return i < len(work.Sends) && work.Sends[i].Dropped != nil }

	var dropped []int
	result, foreseen := s.foresee(work)
	if !foreseen {
		src.steering.Check(s.Conn.Broker(), sends, src.config.Log)
		dropped, result = commit.DroppingNotFound(tx, mayDrop, func(tx transport.Work) transport.Result {
			if len(tx.Sends) > 0 && s.Conn.Broker().DeclaresOnce {
				return s.commitApart(ctx, tx)
			}
			return s.commitRehearsed(ctx, tx, settled)
		})
	}
	for _, i := range dropped {
		work.Sends[i].Dropped(sends[i])
	}
	if result.Outcome == transport.Committed {
		s.admitNextTwins(settled)
	}

	src.mu.Lock()
	defer src.mu.Unlock()
	src.tally.count(len(settled), result)
	switch {
	case result.Outcome == transport.Committed:
		src.config.Dialer.Answered()
		src.history.forget(settled)
	case errors.Is(result.Err, transport.ErrTransactionTooLarge) && len(work.Acks) == 1 && len(work.Letters) == 0:
		src.history.open(settled[0].Message).tooManySends = len(sends)
	case len(result.Refusals) > 0:
		s.replyGone = result.Refusals[0].NotFound && mayDrop(result.Refusals[0].Index)
	}
	outcome := engine.Result{Outcome: result.Outcome, Err: result.Err, Unconfirmed: result.AcksUnconfirmed}
	for i, refusal := range result.Refusals {
		outcome.Refusals = append(outcome.Refusals, engine.Refusal{Index: refusal.Index, Err: result.Refusals[i : i+1]})
	}
	return outcome
}

// commitApart makes the sends on a new connection, which declares their queues anew, and then acks on the session's own.
// Unless the broker has confirmed every send, it reports them refused, which costs no delivery.
func (s *Session) commitApart(ctx context.Context, tx transport.Work) transport.Result {
	spare, err := s.dialSpare(ctx)
	if err == nil {
		defer transport.CloseWithTimeout(ctx, spare, nil)
		sent := commit.WithWarning(ctx, spare, transport.Work{Sends: tx.Sends, Doubtful: tx.Doubtful}, s.source.config.Log)
		switch err = sent.Err; sent.Outcome {
		case transport.Committed:
			return s.Conn.Commit(ctx, transport.Work{Acks: tx.Acks})
		case transport.Refused:
			return sent
		}
	}
	refusals := make(transport.Refusals, len(tx.Sends))
	for i, m := range tx.Sends {
		refusals[i] = transport.Refusal{Index: i, Destination: m.To, Reason: fmt.Errorf("the second connection that it needs has failed: %w", err)}
	}
	return transport.RefusedResult(refusals)
}

// partsOf gives the messages that work settles, and those that it sends. Each ends with those of the dead letters.
func (s *Session) partsOf(work engine.Work) (settled []*received, sends []*message.Message) {
	config, names := &s.source.config, s.Conn.Broker().Names
	settled, sends = slices.Grow(settled, len(work.Acks)), slices.Grow(sends, len(work.Sends))
	for _, d := range work.Acks {
		settled = append(settled, receivedOf(d))
	}
	for _, send := range work.Sends {
		sends = append(sends, send.Message)
	}
	for _, letter := range work.Letters {
		r := receivedOf(letter.Delivery)
		origin := names.Origin(config.Source.Destination, r.To)
		settled, sends = append(settled, r), append(sends, config.DeadLetter(letter, origin))
	}
	return settled, sends
}

// foresee refuses the sends of a single message that the broker has already found too many for a transaction.
func (s *Session) foresee(work engine.Work) (_ transport.Result, refused bool) {
	if len(work.Acks) != 1 || len(work.Letters) > 0 {
		return transport.Result{}, false
	}
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	if p := receivedOf(work.Acks[0]).past; p == nil || p.tooManySends == 0 || len(work.Sends) < p.tooManySends {
		return transport.Result{}, false
	}
	reason := failure.Error{Err: fmt.Errorf("the %d joined sends of this one message are more than the broker allows in a transaction: "+
		"raise the broker's limit, or set the output's transactions to auto", len(work.Sends))}
	return transport.RefusedResult(transport.Refusals{{Destination: work.Sends[0].Message.To, Reason: reason}}), true
}
