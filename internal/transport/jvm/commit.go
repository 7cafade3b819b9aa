package jvm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Commit settles acks in the input's transaction even where work asks for none, since that session has no other way.
func (c *conn) Commit(ctx context.Context, work transport.Work) transport.Result {
	defer c.endWith(ctx)()
	if len(work.Acks) == 0 {
		return c.commitSends(work)
	}
	l := c.lanes[inputLane]
	l.turn.Lock()
	defer l.turn.Unlock()
	if c.input.browsing {
		return c.commitSends(work)
	}
	return c.commitInput(l, work)
}

// commitInput commits the held deliveries together with the sends.
func (c *conn) commitInput(l *lane, work transport.Work) transport.Result {
	in := &c.input
	if !in.holdsExactly(work.Acks) {
		return c.rolledBack(fmt.Errorf("a commit names %d deliveries that are not the %d which the session holds", len(work.Acks), in.received-in.committed))
	}
	if len(work.Sends) > 0 {
		refusals, err := c.rehearse(work.Sends, in.redelivered || work.Doubtful)
		if err != nil {
			return c.rolledBack(err)
		}
		if refusals != nil {
			return transport.RefusedResult(refusals)
		}
		switch s, err := c.send(l, work.Sends); {
		case err != nil:
			return c.rolledBack(err)
		case !s.tried:
			return transport.RefusedResult(s.refusals)
		case s.refusals != nil:
			return c.refusedTooLate(l, s.refusals)
		}
	}
	result := c.commit(l, len(work.Acks), work.Sends)
	switch result.Outcome {
	case transport.Committed:
		in.committed, in.redelivered = in.received, false
	case transport.Refused:
		return c.refusedTooLate(l, result.Refusals)
	}
	return result
}

// refusedTooLate gives up the input's transaction, which is the only way to undo the sends that it has taken.
func (c *conn) refusedTooLate(l *lane, refusals transport.Refusals) transport.Result {
	if err := tooLarge(refusals); err != nil {
		return c.rolledBack(err)
	}
	if c.rollBack(l) != nil { // The send failed because the connection had.
		return c.rolledBack(refusals[0].Reason)
	}
	result := c.rolledBack(refusals)
	result.Refusals = refusals
	return result
}

// commitSends commits work that has no acks, on a session that holds no deliveries.
func (c *conn) commitSends(work transport.Work) transport.Result {
	if err := c.Err(); err != nil {
		return transport.RolledBackResult(err)
	}
	if len(work.Sends) == 0 {
		return transport.CommittedResult()
	}
	lanes := c.plainLanes
	if work.Transacted {
		lanes = c.transactedLanes
	}
	l := lanes.borrow(c.Context())
	if l == nil {
		return transport.RolledBackResult(c.Err())
	}
	defer lanes.giveBack(l)
	if err := c.open(l); err != nil {
		return c.rolledBack(err)
	}
	if !work.Transacted {
		return c.sendEach(l, work.Sends)
	}

	send := c.send
	if work.Rehearsal && c.broker.Provider.Java.RefusesAtCommit {
		send = c.build
	}
	s, err := send(l, work.Sends)
	if err != nil {
		return c.rolledBack(err)
	}
	if s.refusals == nil && !work.Rehearsal {
		result := c.commit(l, 0, work.Sends)
		if s.refusals = result.Refusals; s.refusals == nil {
			return result
		}
	}
	if s.tried {
		err = c.rollBack(l)
	}
	switch {
	case err != nil && s.refusals != nil: // The send failed because the connection had.
		return c.rolledBack(s.refusals[0].Reason)
	case err != nil:
		return c.rolledBack(err)
	case s.refusals == nil:
		return transport.CommittedResult()
	}
	if err := tooLarge(s.refusals); err != nil {
		s.refusals[0].Reason = fmt.Errorf("%w: %w", transport.ErrTransactionTooLarge, err)
	}
	return transport.RefusedResult(s.refusals)
}

// sendEach sends with no transaction, so that a refusal fails one message alone.
func (c *conn) sendEach(l *lane, messages []*message.Message) transport.Result {
	s, err := c.send(l, messages)
	if err == nil && !s.tried {
		s, err = c.sendTheRest(l, messages, s.refusals)
	}
	if err == nil && s.refusals != nil {
		err = c.Ping(c.Context()) // A send also fails when the connection does, and may then have arrived.
	}
	if err != nil {
		return transport.InDoubtResult(err)
	}
	result := transport.CommittedResult()
	if s.refusals != nil {
		result = transport.RefusedResult(s.refusals)
	}
	result.IDs = s.ids
	return result
}

// sendTheRest sends, one by one, the messages that were held up by others which could not be built.
func (c *conn) sendTheRest(l *lane, messages []*message.Message, unbuilt transport.Refusals) (sent, error) {
	all := sent{tried: true, ids: make([]string, len(messages))}
	for i := range messages {
		if len(unbuilt) > 0 && unbuilt[0].Index == i {
			all.refusals, unbuilt = append(all.refusals, unbuilt[0]), unbuilt[1:]
			continue
		}
		switch one, err := c.send(l, messages[i:i+1]); {
		case err != nil:
			return sent{}, err
		case one.refusals != nil:
			one.refusals[0].Index = i
			all.refusals = append(all.refusals, one.refusals[0])
		default:
			all.ids[i] = one.ids[0]
		}
	}
	return all, nil
}

// commit ends a lane's transaction. It reports Refused where the provider has rolled back a transaction with sends, which
// is how a client that does not wait for each send tells of a refusal.
func (c *conn) commit(l *lane, deliveries int, sends []*message.Message) transport.Result {
	if err := c.Err(); err != nil {
		return transport.RolledBackResult(err)
	}
	if len(sends) > 0 && !c.broker.Provider.Java.WaitsInSend {
		c.sending.Add(1)
		defer c.sending.Add(-1)
	}
	_, err := c.call(l, newRequest(opCommit, l.id).int32(deliveries))
	e, _ := errors.AsType[*exception](err)
	switch {
	case err == nil:
		return transport.CommittedResult()
	case e == nil || !e.has("TransactionRolledBackException", mistake) && !e.known.UndoesCommit && !e.known.TooLarge:
		c.End(err)
		return transport.InDoubtResult(err)
	case len(sends) == 0 || e.has(mistake) || c.Err() != nil:
		return c.rolledBack(err)
	}
	if e.unexplained() && !c.broker.Transaction.Allows(deliveries, len(sends)) {
		e.known.TooLarge = true
	}
	return transport.RefusedResult(blame(sends, e))
}

// blame gives the sends to the destination that an exception names, or all of them if it names none.
func blame(sends []*message.Message, e *exception) (refusals transport.Refusals) {
	// A client also rolls back when it fails over, which must not count against any message.
	text, unexplained := e.Quote(), e.unexplained()
	var named message.Destination
	for _, m := range sends {
		if len(m.To.Name) > len(named.Name) && strings.Contains(text, m.To.Name) {
			named = m.To
		}
	}
	for i, m := range sends {
		if named.IsZero() || m.To == named {
			refusal := refusalOf(i, m, e)
			refusal.Full = refusal.Full || unexplained
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

func (c *conn) rollBack(l *lane) error {
	_, err := c.call(l, newRequest(opRollback, l.id))
	return err
}

// rolledBack ends the connection, in which nothing has been committed.
func (c *conn) rolledBack(cause error) transport.Result {
	c.End(cause)
	return transport.RolledBackResult(cause)
}
