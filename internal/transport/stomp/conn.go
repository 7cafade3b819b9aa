package stomp

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

// productPrefix starts every receipt and transaction id of ours. Artemis leaves those on a message as properties.
const productPrefix = "benthos-jms-"

// writeSize is the size of the write buffer.
const writeSize = 64 << 10

type conn struct {
	transport.Life
	opts   transport.Options
	broker transport.Broker
	codec  codec
	socket socket.Idle
	reader *reader
	// idPrefix starts the ids of this connection. Some brokers send a text body with no length, so a body could
	// imitate a RECEIPT frame. The random part of the prefix keeps such a frame from matching a real receipt.
	idPrefix string

	out   chan []*frame.Frame
	loops sync.WaitGroup

	receipts     receipts
	transactions transactionIDs
	driver       *txn.Driver
	consumers    consumers
	scheduled    chan bool // It says whether the trial of the scheduler came back with the ScheduledHeader.
	unreceipted  unreceipted
	tempQueues   atomic.Uint64
	bytesRead    atomic.Int64
	committing   atomic.Int32 // calls of Commit under way
	browsed      atomic.Bool  // the broker has marked the end of a browse
	closing      atomic.Bool
}

func newConn(netConn net.Conn, opts transport.Options) *conn {
	c := &conn{
		opts:      opts,
		idPrefix:  productPrefix + rand.Text()[:12] + "-",
		out:       make(chan []*frame.Frame, 16),
		scheduled: make(chan bool, 1),
		Life:      transport.NewLife(),
	}
	c.driver = txn.NewDriver(c, func() bool { return c.broker.AtomicAck && c.consumers.source.Load() != nil })
	c.receipts.prefix, c.transactions.prefix = c.idPrefix, c.idPrefix+"t"
	c.consumers.needsReplacement = make(chan struct{}, 1)
	c.socket = socket.Idle{Conn: netConn, Timeout: opts.IdleTimeout, MaxWrite: writeSize}
	c.reader = newReader(c, c.maxBody)
	return c
}

func (c *conn) Broker() transport.Broker { return c.broker }

// Fail makes conn a txn.Conn.
func (c *conn) Fail(cause error) error {
	if c.closing.Load() {
		cause = transport.ErrClosed
	}
	c.End(cause)
	_ = socket.Close(c.socket.Conn)
	return c.Err()
}

func (c *conn) Close(ctx context.Context, held []transport.Held) {
	if !c.closing.Swap(true) {
		frames := c.consumers.unsubscribeUnseen(held)
		seen := slices.ContainsFunc(held, func(h transport.Held) bool { return h.Seen })
		if !seen || !c.codec.CleanCloseSkipsCount {
			frames = append(frames, frame.New(frame.DISCONNECT))
		}
		// Hanging up gives the deliveries back too, so a failure here changes nothing.
		if len(frames) > 0 {
			_ = c.confirm(ctx, frames...)
		}
	}
	_ = c.Fail(transport.ErrClosed)
	c.loops.Wait()
}

// write queues frames, to be written in order with nothing between them. On an error none was queued.
func (c *conn) write(ctx context.Context, frames ...*frame.Frame) error {
	if err := c.Err(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c.out <- frames:
		return nil
	case <-c.Done():
		return c.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *conn) writeLoop(beats heartBeats) {
	buffer := bufio.NewWriterSize(c.socket, writeSize)
	// frame.Writer flushes every frame. Hiding the buffer's type makes it flush into the buffer.
	writer := frame.NewWriter(struct{ io.Writer }{buffer})
	ticker := time.NewTicker(beats.every)
	defer ticker.Stop()

	for {
		var frames []*frame.Frame
		select {
		case frames = <-c.out:
		case <-c.consumers.needsReplacement:
			frames = c.consumers.replacements()
		case <-ticker.C:
			frames = c.heartBeat(beats)
		case <-c.Done():
			return
		}
		var err error
		for i := 0; i < len(frames) && err == nil; i++ {
			err = writer.Write(frames[i])
		}
		if err == nil && len(c.out) == 0 {
			err = buffer.Flush()
		}
		if err != nil {
			c.failWrite(err)
			return
		}
	}
}

// heartBeat gives the frames of one heart-beat, where a nil frame is a bare newline. If the broker sends too few
// heart-beats of its own, we draw a receipt from it with an empty transaction. That is skipped while the end lock is
// held, because the ABORT could roll back the acks of the lock's holder, who awaits an answer anyway.
func (c *conn) heartBeat(beats heartBeats) []*frame.Frame {
	if !beats.ask || !c.driver.EndLock.TryAcquire(1) {
		return []*frame.Frame{nil}
	}
	defer c.driver.EndLock.Release(1)
	frames := emptyTransaction(c.idPrefix + "beat")
	frames[1].Header.Add(frame.Receipt, c.idPrefix+"beat")
	return frames
}

// errorFrameWait is how long the reader gets, after a write has failed, to find an ERROR that says why.
const errorFrameWait = 100 * time.Millisecond

func (c *conn) failWrite(err error) {
	if errors.As(err, new(*net.OpError)) {
		select {
		case <-c.Done():
		case <-time.After(errorFrameWait):
		}
	}
	_ = c.Fail(err)
}

// Read supplies the frame reader, which calls it after using up its buffer. Read may block, so it first passes
// the deliveries so far to the handler.
func (c *conn) Read(p []byte) (int, error) {
	c.consumers.flush()
	n, err := c.socket.Read(p)
	c.bytesRead.Add(int64(n))
	return n, err
}

func (c *conn) readLoop() {
	for {
		f, err := c.reader.read()
		if errors.Is(err, io.EOF) {
			err = errors.New("the broker closed the connection")
		}
		if err == nil {
			err = c.dispatch(f)
		}
		if err != nil {
			_ = c.Fail(err)
			return
		}
	}
}

// dispatch acts on one frame. An error ends the connection.
func (c *conn) dispatch(f *inbound) error {
	if f.command == frame.MESSAGE {
		return c.deliver(f)
	}
	// Whoever waits for this answer must find the deliveries before it in the handler.
	c.consumers.flush()
	switch f.command {
	case frame.RECEIPT:
		c.receipts.answer(f.get(frame.ReceiptId), nil)
	case frame.ERROR:
		// Outside an unreceipted batch, we cannot tell what an ERROR without a known receipt has undone.
		refusal := c.brokerError(f)
		if refusal.cause.TakesBack {
			return fmt.Errorf("%w: %w", transport.ErrTakenBack, refusal)
		}
		if !c.receipts.answer(f.get(frame.ReceiptId), refusal) && !c.unreceipted.takes(refusal) {
			return fmt.Errorf("the broker reported an error: %w", refusal)
		}
	default:
		return fmt.Errorf("the broker sent an unexpected %s frame", f.command)
	}
	return nil
}
