package amqp

import (
	"cmp"
	"context"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

func (c *conn) Commit(ctx context.Context, work transport.Work) transport.Result {
	if s := c.subscription.Load(); s != nil && s.source.Browse {
		work.Acks = nil // A browser's copies arrive settled.
	}
	result := c.driver.Commit(ctx, work, &steps{conn: c, work: work})
	result.AcksUnconfirmed = result.Err == nil && !work.Transacted && len(work.Acks) > 0 && !c.dialect.ConfirmsAcks
	return result
}

func (c *conn) Rehearse(ctx context.Context, sends []*message.Message) error {
	return c.driver.Rehearse(ctx, &steps{conn: c, work: transport.Work{Sends: sends, Transacted: true}})
}

// steps is the txn.Steps of one work.
type steps struct {
	*conn
	work transport.Work
	id   engine.ID // It is nil without a transaction.
	// synced is set once Sync has declared the next transaction. Otherwise End does so, in its own round trip.
	synced bool
}

func (s *steps) Begin(ctx context.Context) error {
	ctx, cancel := s.commitTimeout(ctx)
	defer cancel()
	if err := s.attachCoordinator(ctx); err != nil {
		return cmp.Or(s.Err(), err) // The adapter has the broker's own reason, where go-amqp only has a dead socket.
	}
	request, err := s.takeDeclared(ctx)
	if err == nil {
		s.id, err = s.adapter.Declared(ctx, request)
	}
	return err
}

func (s *steps) Send(ctx context.Context) (transport.Refusals, error) {
	return s.send(ctx, s.work.Sends, s.id)
}

// Ack leaves the acks to Sync where there is no transaction, since some of them must then ask for an answer.
func (s *steps) Ack() error {
	if s.work.Transacted {
		s.adapter.Accept(deliveryIDs(s.work.Acks), s.id)
	}
	return nil
}

// Sync makes its round trip by declaring the next transaction. Artemis ignores the acks of a consumer that it has just
// closed, but its detach arrives before the answer, and ends the connection.
func (s *steps) Sync(ctx context.Context) error {
	ctx, cancel := s.commitTimeout(ctx)
	defer cancel()
	if !s.work.Transacted {
		return s.ack(ctx, deliveryIDs(s.work.Acks))
	}
	s.synced = true
	next, err := s.declareNext(ctx)
	if err == nil {
		_, err = s.adapter.Declared(ctx, next)
	}
	return err
}

func (s *steps) End(ctx context.Context, commit bool) (*txn.Rejection, error) {
	ctx, cancel := s.commitTimeout(ctx)
	defer cancel()
	request, err := s.adapter.Discharge(ctx, s.coordinator, s.id, commit)
	if err != nil {
		return nil, err
	}
	if !s.synced {
		_, _ = s.declareNext(ctx) // An error has ended the connection, which the wait reports.
	}
	answer, err := s.adapter.Discharged(ctx, request)
	if answer.Err != nil {
		return &txn.Rejection{Reason: answer.Err, Full: isFull(answer.Err)}, nil
	}
	return nil, err
}

// Unsent is never sure, because the adapter does not say how much it has written.
func (s *steps) Unsent() bool { return false }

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
	return c.adapter.AcceptAndConfirm(ctx, ids, confirmed)
}

// declareNext asks for the transaction of a later commit. That one stays empty until then, so no two
// ever hold acks at once.
func (c *conn) declareNext(ctx context.Context) (*engine.Request, error) {
	next, err := c.adapter.Declare(ctx, c.coordinator)
	if err == nil {
		c.mu.Lock()
		c.declared = append(c.declared, next)
		c.mu.Unlock()
	}
	return next, err
}

// takeDeclared gives the request for a transaction that nobody is using, and makes one if there is none.
func (c *conn) takeDeclared(ctx context.Context) (request *engine.Request, err error) {
	c.mu.Lock()
	if n := len(c.declared); n > 0 {
		request, c.declared = c.declared[n-1], c.declared[:n-1]
	}
	c.mu.Unlock()
	if request == nil {
		return c.adapter.Declare(ctx, c.coordinator)
	}
	return request, nil
}

// attachCoordinator sets c.coordinator, which never changes afterwards.
func (c *conn) attachCoordinator(ctx context.Context) error {
	if err := c.lockLinks(ctx); err != nil {
		return err
	}
	defer c.linkLock.Release(1)
	if c.coordinator != nil {
		return nil
	}
	s, err := c.attachSender(ctx, engine.Coordinator, "", &goamqp.SenderOptions{})
	if err == nil {
		c.coordinator = s.link
	}
	return err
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
