// Package txn commits work on a wire protocol. A protocol supplies the steps, and this package puts them in the one
// order that is safe on every broker that we know:
//
//  1. Send, and wait until the broker has accepted every send. A broker would commit the rest of a transaction in
//     which it refused one. And rolling back an ack counts as a delivery attempt against its message.
//  2. Take the end lock. Over AMQP and STOMP, Classic applies all of a session's transactional acks to whichever
//     transaction ends next, so no other may end between our acks and our commit. The sends come first since they may
//     wait long for room.
//  3. Ack.
//  4. If there are both sends and acks, make a round trip. A broker would commit the sends around an ack that failed,
//     and then deliver that message again. Its complaint comes ahead of the answer, and so stops the commit.
//  5. Commit.
//
// OpenWire and Core have guards of their own, so they take no lock, and fold steps 3 and 4 into a neighbour's round trip.
//
// A step that fails ends the connection, before the lock is released. That rolls back whatever is open, and no later
// commit can take our acks. The outcome is in doubt only if the broker may have seen something that takes effect.
package txn

import (
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Steps performs one transport.Work on a protocol. Work that is not transacted gets neither Begin nor End.
type Steps interface {
	// Begin opens the transaction. It may only queue its request.
	Begin(ctx context.Context) error
	// Send writes the sends, and waits for the answer to each. It returns either refusals or an error.
	Send(ctx context.Context) (transport.Refusals, error)
	// Ack queues the acks. It does not wait, so that they can share the round trip of Sync or End.
	Ack() error
	// Sync returns once the broker has read the acks, and has not complained.
	Sync(ctx context.Context) error
	// End commits or rolls back, and waits for the answer. An error means that none came, or none that can be trusted.
	End(ctx context.Context, commit bool) (*Rejection, error)
	// Unsent reports whether the broker is known to have seen nothing of the step that has just failed.
	Unsent() bool
}

// Rejection says that the broker answered an End by rolling back. The connection can go on.
type Rejection struct {
	Reason error
	Full   bool // It is passed on in each transport.Refusal.
}

// Conn is what a Driver needs of its connection.
type Conn interface {
	Err() error
	// Fail ends the connection at once, unless it has ended, and returns why it did.
	Fail(cause error) error
}

// Driver runs the commits of one connection. They may overlap.
type Driver struct {
	conn      Conn
	holdsAcks func() bool
	// EndLock is held from a commit's first ack to its end. A protocol takes it for any other frame that ends a
	// transaction, usually through Locked.
	EndLock   *semaphore.Weighted
	scheduler schedulerCheck
}

// NewDriver returns a driver that takes the end lock only while holdsAcks says that a transaction may have acks.
func NewDriver(conn Conn, holdsAcks func() bool) *Driver {
	return &Driver{
		conn: conn, holdsAcks: holdsAcks, EndLock: semaphore.NewWeighted(1),
		scheduler: schedulerCheck{lock: semaphore.NewWeighted(1)},
	}
}

// Commit does what transport.Sender's Commit promises, with the steps of that work.
func (d *Driver) Commit(ctx context.Context, work transport.Work, steps Steps) transport.Result {
	sends, acks := len(work.Sends) > 0, len(work.Acks) > 0
	err := d.conn.Err()
	if err == nil && work.Transacted {
		err = steps.Begin(ctx)
	}
	if err != nil {
		return d.fail(err, false)
	}
	if sends {
		refusals, err := steps.Send(ctx)
		if err != nil {
			return d.fail(err, !work.Transacted && !steps.Unsent())
		}
		if refusals != nil {
			if work.Transacted {
				_ = d.RollBack(ctx, steps) // An error has ended the connection, which rolls back just as well.
			}
			return transport.RefusedResult(refusals)
		}
	}
	if !work.Transacted && !acks {
		return transport.CommittedResult()
	}

	sent := sends && !work.Transacted // Part of the work has taken effect already.
	unlock, err := d.lock(ctx)
	if err != nil {
		return d.fail(err, sent)
	}
	defer unlock()
	if err := steps.Ack(); err != nil {
		return d.fail(err, sent)
	}
	if acks && (sends || !work.Transacted) {
		if err := steps.Sync(ctx); err != nil {
			return d.fail(err, sent || (!work.Transacted && !steps.Unsent()))
		}
	}
	if !work.Transacted {
		return transport.CommittedResult()
	}
	rejection, err := steps.End(ctx, true)
	switch {
	case err != nil:
		return d.fail(err, !steps.Unsent())
	case rejection == nil:
		return transport.CommittedResult()
	case acks || !sends:
		// The deliveries are the broker's again, though the caller still holds them.
		return d.fail(fmt.Errorf("the broker rolled the transaction back: %w", rejection.Reason), false)
	}
	refusals := make(transport.Refusals, len(work.Sends))
	for i, m := range work.Sends {
		refusals[i] = transport.Refusal{Index: i, Destination: m.To, Reason: rejection.Reason, Full: rejection.Full, Bulky: transport.BulkyProperty(m)}
	}
	return transport.RefusedResult(refusals)
}

func (d *Driver) fail(cause error, mayHaveEffect bool) transport.Result {
	_ = d.conn.Fail(cause)
	if mayHaveEffect {
		return transport.InDoubtResult(cause)
	}
	return transport.RolledBackResult(cause)
}

// Rehearse does what transport.Rehearser promises, with the steps of a transacted work that has only sends.
func (d *Driver) Rehearse(ctx context.Context, steps Steps) error {
	var refusals transport.Refusals
	err := steps.Begin(ctx)
	if err == nil {
		refusals, err = steps.Send(ctx)
	}
	if err != nil {
		return d.fail(err, false).Err
	}
	if err := d.RollBack(ctx, steps); refusals == nil {
		return err
	}
	return nil // The broker has answered, even if it then hung up.
}

// RollBack ends a transaction that has no acks. After an error, the connection has ended.
func (d *Driver) RollBack(ctx context.Context, steps Steps) error {
	err := d.Locked(ctx, func() error {
		rejection, err := steps.End(ctx, false)
		if rejection != nil {
			return rejection.Reason
		}
		return err
	})
	if err != nil {
		return d.conn.Fail(err)
	}
	return nil
}

// Locked calls end at a time when no transaction holds acks.
func (d *Driver) Locked(ctx context.Context, end func() error) error {
	unlock, err := d.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return end()
}

func (d *Driver) lock(ctx context.Context) (unlock func(), err error) {
	if !d.holdsAcks() {
		return func() {}, nil
	}
	if err := d.EndLock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := d.conn.Err(); err != nil { // The last holder may have ended the connection.
		d.EndLock.Release(1)
		return nil, err
	}
	return func() { d.EndLock.Release(1) }, nil
}
