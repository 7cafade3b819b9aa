package amqp

import (
	"context"
	"fmt"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
)

func (c *conn) Commit(ctx context.Context, work transport.Work) transport.Result {
	if err := c.Err(); err != nil {
		return transport.RolledBackResult(err)
	}
	if s := c.subscription.Load(); s != nil && s.source.Browse {
		work.Acks = nil // a browser's copies arrive settled
	}
	if work.Transacted {
		return c.transact(ctx, work)
	}
	refusals, err := c.send(ctx, work.Sends, nil)
	if refusals != nil {
		return transport.RefusedResult(refusals)
	}
	if err == nil && len(work.Acks) > 0 {
		err = c.ack(ctx, deliveryIDs(work.Acks))
	}
	if err != nil {
		return transport.InDoubtResult(err)
	}
	result := transport.CommittedResult()
	result.AcksUnconfirmed = len(work.Acks) > 0 && !c.dialect.ConfirmsAcks
	return result
}

// ack settles deliveries outside a transaction.
func (c *conn) ack(ctx context.Context, ids []uint32) error {
	confirmed := 0
	switch {
	case c.dialect.ConfirmsEachAck:
		confirmed = len(ids)
	case c.dialect.ConfirmsAcks:
		confirmed = 1
	}
	c.locks.forget(ids)
	ctx, cancel := c.commitTimeout(ctx)
	defer cancel()
	return c.adapter.AcceptAndConfirm(ctx, ids, confirmed)
}

// transact performs the work in one transaction. It writes the acks only once the broker has accepted every send, for
// two reasons. A broker would commit the rest of a transaction in which it refused a send. And rolling back an ack
// counts as a delivery attempt against its message.
func (c *conn) transact(ctx context.Context, work transport.Work) transport.Result {
	coordinator, id, err := c.begin(ctx)
	if err != nil {
		return c.rollBack(err)
	}
	refusals, err := c.send(ctx, work.Sends, id)
	if err != nil {
		return c.rollBack(err)
	}

	unlock, err := c.lockEnd(ctx)
	if err != nil {
		return c.rollBack(err)
	}
	defer unlock()
	if refusals == nil {
		return c.ackAndCommit(ctx, coordinator, id, work)
	}
	if answer, err := c.discharge(ctx, coordinator, id, dischargeOptions{declare: true}); err != nil || answer.Err != nil {
		_ = c.adapter.Fail(refusals) // ending the connection rolls back just as well
	}
	return transport.RefusedResult(refusals)
}

// lockEnd waits until a transaction may end. Classic applies all of a session's transactional acks to whichever
// transaction ends next. So on a connection that receives, even a transaction without acks needs the lock to end.
func (c *conn) lockEnd(ctx context.Context) (unlock func(), err error) {
	if c.subscription.Load() == nil {
		return func() {}, nil
	}
	return func() { c.endLock.Release(1) }, c.lock(ctx, c.endLock)
}

// ackAndCommit finishes a transaction whose sends the broker has accepted.
func (c *conn) ackAndCommit(ctx context.Context, coordinator *engine.Link, id engine.ID, work transport.Work) transport.Result {
	c.adapter.Accept(deliveryIDs(work.Acks), id)
	joined := len(work.Acks) > 0 && len(work.Sends) > 0
	if joined {
		if err := c.confirmAcks(ctx, coordinator); err != nil {
			return c.rollBack(err)
		}
	}
	answer, err := c.discharge(ctx, coordinator, id, dischargeOptions{commit: true, declare: !joined})
	switch {
	case err != nil:
		return transport.InDoubtResult(err)
	case answer.Err == nil:
		return transport.CommittedResult()
	case len(work.Acks) > 0 || len(work.Sends) == 0:
		// The deliveries are the broker's again, though the caller still holds them.
		return c.rollBack(fmt.Errorf("the broker rolled the transaction back: %w", answer.Err))
	}
	refusals := make(transport.Refusals, len(work.Sends))
	for i, m := range work.Sends {
		refusals[i] = transport.Refusal{Index: i, Destination: m.To, Reason: answer.Err, Full: isFull(answer.Err)}
	}
	return transport.RefusedResult(refusals)
}

// rollBack ends the connection, which makes the broker roll back every open transaction.
func (c *conn) rollBack(cause error) transport.Result {
	return transport.RolledBackResult(c.adapter.Fail(cause))
}

// confirmAcks makes a round trip between the acks and the commit, by declaring the next transaction. Artemis ignores
// the acks of a consumer that it has just closed, and would commit the sends alone. In that case its detach arrives
// before the answer, and ends the connection before we commit.
func (c *conn) confirmAcks(ctx context.Context, coordinator *engine.Link) error {
	ctx, cancel := c.commitTimeout(ctx)
	defer cancel()
	next, err := c.declareNext(ctx, coordinator)
	if err == nil {
		_, err = c.adapter.Declared(ctx, next)
	}
	return err
}

// declareNext asks for the transaction of a later commit. That one stays empty until then, so no two
// ever hold acks at once.
func (c *conn) declareNext(ctx context.Context, coordinator *engine.Link) (*engine.Request, error) {
	next, err := c.adapter.Declare(ctx, coordinator)
	if err == nil {
		c.mu.Lock()
		c.declared = append(c.declared, next)
		c.mu.Unlock()
	}
	return next, err
}

func (c *conn) begin(ctx context.Context) (*engine.Link, engine.ID, error) {
	ctx, cancel := c.commitTimeout(ctx)
	defer cancel()
	coordinator, err := c.coordinatorLink(ctx)
	if err != nil {
		return nil, nil, err
	}
	var request *engine.Request
	c.mu.Lock()
	if n := len(c.declared); n > 0 {
		request, c.declared = c.declared[n-1], c.declared[:n-1]
	}
	c.mu.Unlock()
	if request == nil {
		request, err = c.adapter.Declare(ctx, coordinator)
		if err != nil {
			return nil, nil, err
		}
	}
	id, err := c.adapter.Declared(ctx, request)
	return coordinator, id, err
}

// dischargeOptions says how a transaction ends.
type dischargeOptions struct {
	commit  bool
	declare bool // The next transaction is declared in the same round trip.
}

func (c *conn) discharge(ctx context.Context, coordinator *engine.Link, id engine.ID, how dischargeOptions) (engine.Outcome, error) {
	ctx, cancel := c.commitTimeout(ctx)
	defer cancel()
	request, err := c.adapter.Discharge(ctx, coordinator, id, how.commit)
	if err != nil {
		return engine.Outcome{}, err
	}
	if how.declare {
		_, _ = c.declareNext(ctx, coordinator) // an error has ended the connection, which the wait reports
	}
	return c.adapter.Discharged(ctx, request)
}

func (c *conn) coordinatorLink(ctx context.Context) (*engine.Link, error) {
	if err := c.lock(ctx, c.linkLock); err != nil {
		return nil, err
	}
	defer c.linkLock.Release(1)
	if c.coordinator == nil {
		s, err := c.attachSender(ctx, engine.Coordinator, "", &goamqp.SenderOptions{})
		if err != nil {
			return nil, err
		}
		c.coordinator = s.link
	}
	return c.coordinator, nil
}

// commitTimeout bounds the wait for an answer to an ack, a declare or a discharge. A full broker may stop reading the
// connection at another commit's send, so the deadline is renewed while such a send is unanswered.
func (c *conn) commitTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	idle := c.options.IdleTimeout
	var expire func()
	expire = func() {
		if ctx.Err() == nil && c.adapter.SendBlocked(idle/2) {
			time.AfterFunc(idle, expire)
		} else {
			cancel(context.DeadlineExceeded)
		}
	}
	timer := time.AfterFunc(idle, expire)
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}
