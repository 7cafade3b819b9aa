package stomp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Classic syncs its journal for every SEND that asks for a receipt, even inside a transaction. So the many sends of a
// large transaction go as an unreceipted batch. A refused send then draws an ERROR that names no frame.
//
// A receipt after the batch would not show that there was no such ERROR. The thread that reads our frames writes the
// receipts itself, but it leaves these errors to another thread, in the queue of what is to be delivered to us (see
// TransportConnection.serviceException). So a receipt can overtake them. What cannot overtake them is a delivery that
// we cause after the batch. That is the fence: we browse an empty temporary queue, and wait for the frame that ends the
// browse. It stores nothing, so it works on a full broker too.
//
// If an ERROR comes before the fence, the transaction is aborted, and repeated with a receipt for each send.

// minUnreceipted is the number of sends whose syncs cost clearly more than a fence does.
const minUnreceipted = 32

// tempScheme is how the broker names a temporary queue in an error.
const tempScheme = "temp-queue://"

// unreceipted is the state of a connection's unreceipted batches. One is open at a time, under the end lock, so that no
// ACK is under way which could draw an ERROR as well.
type unreceipted struct {
	// The holder of the end lock uses these two.
	queue    message.Destination // It is zero until the first batch.
	unfenced bool                // The broker will not let us browse a temporary queue.

	mu   sync.Mutex
	open bool
	drew *brokerError // This is the first ERROR since the batch was opened.
	// creating is set while the broker may yet say that it would not create the queue. Nothing can ask for a receipt of that.
	creating bool
}

// takes reports whether an ERROR that names no frame is accounted for, so that the connection can go on.
func (u *unreceipted) takes(e *brokerError) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.creating && strings.Contains(e.reason, tempScheme) {
		u.creating = false
		return true
	}
	if u.open && u.drew == nil {
		u.drew = e
	}
	return u.open
}

// watch runs a call with the batch open, and returns the first ERROR that came meanwhile.
func (u *unreceipted) watch(call func() error) (drew *brokerError, err error) {
	u.mu.Lock()
	u.open, u.drew = true, nil
	u.mu.Unlock()
	err = call()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.open = false
	return u.drew, err
}

func (u *unreceipted) setCreating(creating bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.creating = creating
}

// sendUnreceipted writes a transaction's BEGIN and sends, and reports whether the broker accepted them all. If it did not, the
// transaction is not open, and drew may have the broker's first complaint. After an error the connection must end.
func (c *conn) sendUnreceipted(ctx context.Context, frames []*frame.Frame, tx string) (accepted bool, drew *brokerError, err error) {
	// A full broker stops reading the connection at a send with no receipt, so the lock holds up nothing more.
	if err := c.driver.EndLock.Acquire(ctx, 1); err != nil {
		return false, nil, err
	}
	defer c.driver.EndLock.Release(1)
	if err := c.tryFence(ctx); err != nil || c.unreceipted.unfenced {
		return false, nil, err
	}
	drew, err = c.unreceipted.watch(func() error { return c.fence(ctx, frames) })
	switch {
	case drew == nil:
		return err == nil, nil, err
	case err != nil:
		return false, nil, fmt.Errorf("the broker reported an error: %w", drew) // It says why the broker hung up.
	}
	return false, drew, c.confirm(ctx, frame.New(frame.ABORT, frame.Transaction, tx))
}

// tryFence finds out, once for a connection, whether the broker allows a fence.
func (c *conn) tryFence(ctx context.Context) error {
	if !c.unreceipted.queue.IsZero() {
		return nil
	}
	c.unreceipted.queue = c.tempQueue()
	c.unreceipted.setCreating(true)
	err := c.fence(ctx, nil)
	if c.unreceipted.unfenced = errors.As(err, new(*brokerError)) && c.Err() == nil; c.unreceipted.unfenced {
		return nil
	}
	c.unreceipted.setCreating(false)
	return err
}

// fence writes frames, and returns once every ERROR that they drew has been read.
func (c *conn) fence(ctx context.Context, frames []*frame.Frame) error {
	browse, err := c.subscribeFrame(c.unreceipted.queue, frame.AckAuto)
	if err != nil {
		return err
	}
	end, id := c.receipts.expect()
	defer c.receipts.end(end)
	browse.Header.Add(frame.Id, id)
	browse.Header.Add(c.codec.BrowseHeader, "true")

	c.receipts.sending.Add(1)
	err = c.confirm(ctx, append(slices.Clip(frames), browse)...)
	c.receipts.sending.Add(-1)
	if err == nil {
		err = c.await(ctx, end)
	}
	if err != nil {
		return err
	}
	return c.write(ctx, frame.New(frame.UNSUBSCRIBE, frame.Id, id))
}

// unexplained gives the error with which to end the connection, if a batch drew an ERROR and its repeat drew none. A
// broker that was full for a moment is explanation enough. Any other ERROR may have been about something else.
func unexplained(drew *brokerError) error {
	if drew == nil || drew.cause.Full {
		return nil
	}
	return fmt.Errorf("the broker reported an error: %w", drew)
}
