package core

import (
	"context"
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

func (c *conn) Commit(ctx context.Context, work transport.Work) transport.Result {
	if r := c.receiver.Load(); r != nil && r.source.Browse {
		work.Acks = nil // A browser's copies need no settling.
	}
	s := &steps{conn: c, work: work}
	defer s.release()
	return c.driver.Commit(ctx, work, s)
}

func (c *conn) Rehearse(ctx context.Context, sends []*message.Message) error {
	s := &steps{conn: c, work: transport.Work{Sends: sends, Transacted: true}}
	defer s.release()
	return c.driver.Rehearse(ctx, s)
}

// steps is the txn.Steps of one work. A commit with sends and acks takes two round trips: one for the sends, and one for
// the acks and the commit.
type steps struct {
	*conn
	work transport.Work
	// held is the session whose transaction we have. It is given up only after the driver has returned, so that a failure
	// ends the connection before anyone else can commit what we have left there.
	held *session
	// last is the latest request that could take effect.
	last *request
}

// Begin does nothing, since a session always has a transaction. A send takes one only once its destination has room.
func (*steps) Begin(context.Context) error { return nil }

// transaction takes the session for this work's transaction, unless it has it.
func (s *steps) transaction(ctx context.Context) (_ *session, err error) {
	switch {
	case s.held != nil:
	case len(s.work.Acks) == 0:
		s.held, err = s.takeSpare(ctx)
	default:
		if err = s.main.enter(ctx, s.conn); err == nil {
			s.held = s.main
		}
	}
	return s.held, err
}

func (s *steps) release() {
	if s.held == s.main {
		s.main.leave()
	} else if s.held != nil {
		s.returnSpare(s.held)
	}
}

// Ack leaves the acks to the write that commits them.
func (*steps) Ack() error { return nil }

// Sync needs no round trip in a transaction, since the broker fails the commit of one in which an ack has failed. Outside
// one, it commits the acks by themselves.
func (s *steps) Sync(ctx context.Context) error {
	if s.work.Transacted {
		return nil
	}
	rejection, err := s.End(ctx, true)
	if rejection != nil {
		return rejection.Reason
	}
	return err
}

func (s *steps) End(ctx context.Context, commit bool) (*txn.Rejection, error) {
	s.last = nil
	if !commit {
		return nil, s.discard(ctx)
	}
	on, err := s.transaction(ctx)
	if err != nil {
		return nil, err
	}
	r := on.request()
	if err := s.receiver.Load().writeAcks(r, s.work.Acks); err != nil {
		return nil, err
	}
	r.expect(wire.TypeSuccess).Commit()
	s.last = r
	err = s.ask(ctx, r)
	// Any other failure, such as one of the disk or of replication, may have come after the commit's record was written.
	if hasCode(err, wire.CodeDuplicateID, wire.CodeFull, wire.CodeSecurity, wire.CodeNoAddress, wire.CodeIllegalState, wire.CodeRolledBack) {
		return &txn.Rejection{Reason: err, Full: hasCode(err, wire.CodeFull)}, nil
	}
	return nil, err
}

// discard drops the sends of the transaction, which has no acks yet.
//
// On the main session a rollback would also give back every delivery. So there we ack a message that does not exist, which
// dooms the transaction, and then commit. We write the commit only once the broker has refused that ack.
func (s *steps) discard(ctx context.Context) error {
	if s.held == nil {
		return nil
	}
	r := s.held.request()
	if s.held != s.main {
		r.expect(wire.TypeSuccess).RollBack()
		return s.ask(ctx, r)
	}
	const firstConsumer, noMessage = 0, -1
	r.expect(wire.TypeSuccess).Ack(firstConsumer, noMessage, true)
	if err := s.ask(ctx, r); !hasCode(err, wire.CodeIllegalState) {
		return errors.Join(errors.New("the broker would not discard the sends of a transaction"), err)
	}
	r = s.held.request()
	r.expect(wire.TypeSuccess).Commit()
	if err := s.exchange(ctx, r); err != nil || r.answers[0].err != nil {
		return err
	}
	return errors.New("the broker committed sends that it was to discard, so they may be repeated")
}

func (s *steps) Unsent() bool { return s.last == nil || s.out.Abandon(s.last.ticket) }
