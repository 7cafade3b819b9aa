package openwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

// A commit has two guards, each against a success that the broker would report wrongly.
//
// A transaction's sends ask for no answer, since the broker would sync its journal for each. It does not always roll back a
// transaction in which it has refused such a send. So a fence follows the sends, and we commit only if no error came before it.
// After an error we roll back, and send again with a fence after each message, which shows the refused ones.
//
// The broker ignores the acks of a consumer that it has closed, and would commit the sends without them. So a challenge follows the
// acks, and we commit only if the consumer has met it. On a queue, the acks that it took before a close still commit.
//
// A rollback costs no delivery here, and its messages can be acked again. So the acks usually travel with the sends, ahead of the
// driver's call for them, and a commit takes two round trips. One that only acks takes one.

func (c *conn) Commit(ctx context.Context, work transport.Work) transport.Result {
	work.Transacted = work.Transacted && len(work.Sends)+len(work.Acks) > 0
	return c.driver.Commit(ctx, work, &steps{conn: c, work: work})
}

func (c *conn) Rehearse(ctx context.Context, sends []*message.Message) error {
	return c.driver.Rehearse(ctx, &steps{conn: c, work: transport.Work{Sends: sends, Transacted: true, Doubtful: true}})
}

// steps is the txn.Steps of one work.
type steps struct {
	*conn
	work transport.Work
	// tx is the open transaction. It is NoTransaction until a Begin has been written.
	tx codec.Transaction
	// runs are the acks. acked is set once the broker has taken them, and their consumers have met the challenge.
	runs  []run
	acked bool
	// ticket is that of the latest step's frames, if they were queued.
	ticket framed.Ticket
}

// Begin leaves the frame to the first exchange.
func (s *steps) Begin(context.Context) error { return nil }

// begin starts an exchange, and with it the transaction if that is not open yet.
func (s *steps) begin() *exchange {
	x := s.newExchange()
	s.ticket = 0
	if s.work.Transacted && s.tx == codec.NoTransaction {
		s.tx = codec.Transaction(s.lastTransaction.Add(1))
		x.Transact(codec.NoAnswer, s.tx, codec.Begin)
	}
	return x
}

// do writes an exchange and waits for its answers. With settles set, its frames end the consumers' hold on the acked deliveries.
func (s *steps) do(ctx context.Context, x *exchange, settles bool) error {
	if err := x.ready(ctx); err != nil {
		return err
	}
	if settles && len(s.runs) > 0 {
		s.subscription.Load().settle(s.runs, x)
	} else {
		x.queue()
	}
	s.ticket = x.ticket
	return x.wait(ctx)
}

func (s *steps) Unsent() bool { return s.writer.Abandon(s.ticket) }

// proof is how we learn which sends the broker has refused.
type proof uint8

const (
	// oneFence shows only whether it has refused any.
	oneFence proof = iota
	fenceEach
	// responseEach is for sends outside a transaction, and for a user who may not make fences. In a transaction, the broker drops
	// such a send if it has to wait for room, and says so only once there is room.
	responseEach
)

func (s *steps) Send(ctx context.Context) (transport.Refusals, error) {
	if !s.work.Transacted {
		return s.send(ctx, responseEach)
	}
	switch fenced, err := s.canFence(ctx); {
	case err != nil:
		return nil, err
	case !fenced:
		return s.send(ctx, responseEach)
	case s.work.Doubtful:
		return s.send(ctx, fenceEach)
	}
	refusals, err := s.send(ctx, oneFence)
	if !errors.Is(err, errSomeRefused) {
		return refusals, err
	}
	if err := s.rollBack(ctx); err != nil {
		return nil, err
	}
	return s.send(ctx, fenceEach)
}

var errSomeRefused = errors.New("the broker has refused a send, and has not said which")

func (s *steps) send(ctx context.Context, by proof) (transport.Refusals, error) {
	now := time.Now().UnixMilli()
	noDelays, err := s.checkDelays(ctx, now)
	if err != nil {
		return nil, err
	}
	x := s.begin()
	written, refusals := s.writeSends(x, by, now, noDelays)
	if len(written) == 0 || len(refusals) > 0 && s.work.Transacted {
		x.Release()
		s.tx = codec.NoTransaction // The broker has not heard of it.
		return refusals, nil
	}

	var acks settling
	if by == oneFence {
		if err := s.Ack(); err != nil {
			return nil, err
		}
		x.addFence()
		if acks, err = s.writeAcks(ctx, x); err != nil {
			return nil, err
		}
		acks.challenges = s.writeChallenges(x)
	}
	if err := s.do(ctx, x, false); err != nil {
		return nil, err
	}

	answers := x.fenced[:len(x.fenced)-len(acks.fences.of(x.fenced))]
	if by == responseEach {
		answers = x.responses
	}
	if by == oneFence && len(written) > 1 && answers[0] != nil {
		return nil, errSomeRefused
	}
	for i, e := range answers {
		if e != nil {
			refusal := s.refusal(written[i], s.errorOf(e))
			refusal.NotFound, refusal.Full = isNotFound(e), isFull(e)
			refusals = append(refusals, refusal)
		}
	}
	if len(refusals) > 0 {
		slices.SortFunc(refusals, func(a, b transport.Refusal) int { return a.Index - b.Index })
		return refusals, nil
	}
	s.acked = by == oneFence
	return nil, s.checkAcks(x, acks)
}

// likelyHeaderSize is about what a message with a few properties takes on the wire, besides its body.
const likelyHeaderSize = 384

// writeSends gives the indexes of the sends that it has written, and refuses the others.
func (s *steps) writeSends(x *exchange, by proof, now int64, noDelays error) (written []int, refusals transport.Refusals) {
	count := int64(len(s.work.Sends))
	send := codec.Send{Transaction: s.tx, Sequence: s.lastSequence.Add(count) - count, Now: now, AMQPNames: &s.broker.Provider.AMQP}
	written = make([]int, 0, count)
	size := 0
	for _, m := range s.work.Sends {
		size += min(len(m.Body.Data), framed.AttachFrom) + likelyHeaderSize
	}
	x.Expect(size)
	for i, m := range s.work.Sends {
		err := s.broker.Names.CheckTarget(m.To)
		if err == nil && m.DeliveryTime > now {
			err = noDelays
			if !m.MadeUpID && !m.ID.IsZero() && provider.ConfusesJobs(s.broker.Version) {
				err = errConfusesJobs
			}
		}
		if err == nil {
			send.Message = m
			send.Sequence++
			err = x.addSend(send, by)
		}
		if err != nil {
			refusals = append(refusals, s.refusal(i, err))
			continue
		}
		if written = append(written, i); by == fenceEach {
			x.addFence()
		}
	}
	return written, refusals
}

func (x *exchange) addSend(send codec.Send, by proof) error {
	if by != responseEach {
		return x.Send(codec.NoAnswer, send)
	}
	err := x.Send(x.ask(), send)
	if err != nil {
		x.unask()
	}
	return err
}

func (s *steps) refusal(index int, reason error) transport.Refusal {
	m := s.work.Sends[index]
	return transport.Refusal{Index: index, Destination: m.To, Reason: reason, Bulky: transport.BulkyProperty(m)}
}

// Ack only finds the deliveries. The step that waits for an answer writes their acks.
func (s *steps) Ack() (err error) {
	if len(s.work.Acks) == 0 || s.runs != nil {
		return nil
	}
	sub := s.subscription.Load()
	if sub == nil {
		return errUnknownDelivery
	}
	s.runs, err = sub.runsOf(s.work.Acks)
	return err
}

// settling is where an exchange has the answers that show whether its acks took effect.
type settling struct {
	// answered and challenges are among the responses, and fences among the fenced.
	answered, challenges, fences span
}

type span struct{ from, to int }

func (p span) of(answers []*codec.Exception) []*codec.Exception { return answers[p.from:p.to] }

// writeAcks writes the acks, and what shows whether one has failed, since the broker might commit the rest of the transaction
// around it. That is a fence where it can be. For an ack that asks for an answer, the broker syncs its journal once for each
// stored message.
func (s *steps) writeAcks(ctx context.Context, x *exchange) (at settling, err error) {
	if len(s.runs) == 0 {
		return at, nil
	}
	fenced := false
	if s.subscription.Load().lasting {
		if fenced, err = s.canFence(ctx); err != nil {
			return at, err
		}
	}
	at.answered.from, at.fences.from = len(x.calls), len(x.fenced)
	for _, r := range s.runs {
		call := codec.NoAnswer
		if !fenced {
			call = x.ask()
		}
		r.Transaction = s.tx
		x.Ack(call, r.Ack)
	}
	if fenced {
		x.addFence()
	}
	at.answered.to, at.fences.to = len(x.calls), len(x.fenced)
	return at, nil
}

func (s *steps) writeChallenges(x *exchange) span {
	from := len(x.calls)
	for i, r := range s.runs {
		if (i == 0 || r.Consumer != s.runs[i-1].Consumer) && s.subscription.Load().lasting {
			x.Challenge(x.ask(), r.Consumer, r.From)
		}
	}
	return span{from, len(x.calls)}
}

func (s *steps) checkAcks(x *exchange, at settling) error {
	if e := cmp.Or(firstOf(at.answered.of(x.responses)), firstOf(at.fences.of(x.fenced))); e != nil {
		return fmt.Errorf("the broker refused an ack: %w", s.errorOf(e))
	}
	return checkChallenges(at.challenges.of(x.responses))
}

func checkChallenges(answers []*codec.Exception) error {
	if slices.ContainsFunc(answers, func(e *codec.Exception) bool { return !e.MeetsChallenge() }) {
		return errConsumerClosed
	}
	return nil
}

func (s *steps) Sync(ctx context.Context) error {
	if s.acked {
		return nil
	}
	x := s.begin()
	acks, err := s.writeAcks(ctx, x)
	if err != nil {
		return err
	}
	acks.challenges = s.writeChallenges(x)
	if err := s.do(ctx, x, !s.work.Transacted); err != nil {
		return err
	}
	s.acked = true
	return s.checkAcks(x, acks)
}

// End never reports a rejection, since the broker may also fail after it has committed.
func (s *steps) End(ctx context.Context, commit bool) (_ *txn.Rejection, err error) {
	if !commit {
		return nil, s.rollBack(ctx)
	}
	x := s.begin()
	var acks settling
	if !s.acked {
		if acks, err = s.writeAcks(ctx, x); err != nil {
			return nil, err
		}
	}
	end := len(x.calls)
	x.Transact(x.ask(), s.tx, codec.Commit)
	// A durable subscription that is closed before the commit gets its messages again, even those whose acks were taken. The
	// caller must then not take them for gone.
	if len(s.runs) > 0 && (!s.acked || s.subscription.Load().source.Subscription.Durable) {
		acks.challenges = s.writeChallenges(x)
	}
	if err := s.do(ctx, x, true); err != nil {
		return nil, err
	}
	if e := x.responses[end]; e != nil {
		return nil, fmt.Errorf("the broker failed to commit: %w", s.errorOf(e))
	}
	return nil, s.checkAcks(x, acks)
}

func (s *steps) rollBack(ctx context.Context) error {
	if s.tx == codec.NoTransaction {
		return nil
	}
	tx := s.tx
	s.tx = codec.NoTransaction
	return s.call(ctx, func(x *exchange) error {
		x.Transact(x.ask(), tx, codec.Rollback)
		return nil
	})
}
