package openwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
	"github.com/benthos-jms/benthos-jms/internal/transport/openwire/codec"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

// The numbers of a connection's consumers. Those of its subscription count up from firstConsumer.
const (
	fenceConsumer = 1 + iota
	trialConsumer
	wakingConsumer
	firstConsumer
)

// maxWrite is the most bytes that are written under one deadline.
const maxWrite = 256 << 10

type conn struct {
	transport.Life
	opts transport.Options
	// broker is set during the handshake, while the reader runs. The reader may use it only through a subscription.
	broker transport.Broker
	// id has no more than its 80 random bits, since the broker stores it several times with each message.
	id           string
	maxFrameSize int
	backups      []transport.Referral
	// The broker introduces itself in two commands, which may come before or after its answer to the login.
	brokerInfo chan codec.BrokerInfo
	control    chan codec.ConnectionControl

	socket socket.Idle
	reader *framed.Reader
	writer *framed.Writer
	loops  sync.WaitGroup

	answers      answers
	driver       *txn.Driver
	fence        fence
	subscription atomic.Pointer[subscription]
	trial        chan codec.Dispatch // It has the message with which the scheduler was tried, once that is back.

	lastTransaction, lastSequence, lastTemporary atomic.Int64
	closing                                      atomic.Bool
}

var _ interface {
	transport.Conn
	transport.Pusher
	transport.Creditor
	transport.Prefetcher
	transport.Announcer
	transport.Rehearser
	transport.ReplyTopics
	transport.SchedulerTester
	transport.Unsubscriber
	transport.Witness
} = (*conn)(nil)

func newConn(netConn net.Conn, opts transport.Options) *conn {
	c := &conn{
		Life: transport.NewLife(), opts: opts, id: "ID:" + rand.Text()[:16],
		brokerInfo: make(chan codec.BrokerInfo, 1),
		control:    make(chan codec.ConnectionControl, 1),
		socket:     socket.Idle{Conn: netConn, Timeout: opts.IdleTimeout, MaxWrite: maxWrite},
		answers:    answers{calls: map[codec.Call]slot{}},
		fence:      newFence(),
		trial:      make(chan codec.Dispatch, 1),
	}
	c.reader, c.writer = framed.NewReader(c, c.maxFrame), framed.NewWriter(c.socket)
	// A commit covers only the acks that name its transaction, so no commit need wait for another.
	c.driver = txn.NewDriver(c, func() bool { return false })
	return c
}

func (c *conn) Broker() transport.Broker { return c.broker }

// clientID is never empty, since the broker needs one.
func (c *conn) clientID() string { return cmp.Or(c.opts.ClientID, c.id) }

func (c *conn) newWriter() codec.Writer {
	return codec.Writer{Batch: framed.NewBatch(), Connection: c.id, MaxFrameSize: c.maxFrameSize}
}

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
	s := c.subscription.Load()
	if !c.closing.Swap(true) && c.Err() == nil {
		// One batch has it all, so that no commit can come between the end of its consumer and that of the connection.
		x := c.newExchange()
		if s != nil {
			s.giveBack(x, held)
		}
		x.Logout(x.ask())
		x.Shutdown()
		_ = x.run(ctx) // Hanging up gives the deliveries back too, so a failure here changes only their counts.
	}
	_ = c.Fail(transport.ErrClosed)
	c.loops.Wait()
	if s != nil {
		s.stop()
	}
}

func (c *conn) Ping(ctx context.Context) error {
	return c.call(ctx, func(x *exchange) error {
		x.Ping(x.ask())
		return nil
	})
}

// lastWordsWait is how long the reader gets, after a write has failed, to find an answer that the broker gave before it hung up.
const lastWordsWait = 100 * time.Millisecond

// keepAlive is a ping, so that even a broker which is set to send no keep-alives says something.
//
// It must never be OpenWire's own keep-alive with a request for one in return. The broker writes that answer without the lock of
// its socket, and so may repeat, garble or drop a dispatch that another thread is writing.
func keepAlive(b *framed.Batch) { (&codec.Writer{Batch: b}).Ping(vital) }

func (c *conn) writeLoop(keepAliveEvery time.Duration) {
	err := c.writer.Run(c.Done(), keepAliveEvery, keepAlive)
	if errors.As(err, new(*net.OpError)) {
		select {
		case <-c.Done():
		case <-time.After(lastWordsWait):
		}
	}
	_ = c.Fail(err)
}

// maxFrame is the size past which only the two ends of a frame are kept.
func (c *conn) maxFrame() int64 {
	if s := c.subscription.Load(); s != nil {
		return s.maxFrame()
	}
	return otherFields
}

// Read supplies the frame reader, which calls it after using up its buffer. Read may block, so it first passes the deliveries
// so far to the handler.
func (c *conn) Read(p []byte) (int, error) {
	c.flush()
	return c.socket.Read(p)
}

func (c *conn) flush() {
	if s := c.subscription.Load(); s != nil {
		s.flush()
	}
}

var errHungUp = errors.New("the broker closed the connection")

func (c *conn) readLoop() {
	for {
		frame, err := c.reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			err = errHungUp
		case err != nil:
		case codec.IsDispatch(frame):
			err = c.onDispatch(frame)
		default:
			err = c.onCommand(frame)
		}
		if err != nil {
			_ = c.Fail(err)
			return
		}
	}
}

func (c *conn) onDispatch(frame framed.Frame) error {
	var d codec.Dispatch
	if err := codec.ReadDispatch(frame, &d); err != nil {
		return err
	}
	switch s := c.subscription.Load(); {
	case d.Consumer == fenceConsumer && d.Empty:
		c.flush()
		return c.answers.passFence()
	case d.Consumer == trialConsumer && !d.Empty:
		offer(c.trial, d)
		return nil
	case s != nil && s.has(d.Consumer):
		s.arrive(&d)
		return nil
	}
	return errors.New("the broker sent a message for a consumer that we did not ask it for")
}

// onCommand acts on one command. An error ends the connection.
func (c *conn) onCommand(frame framed.Frame) error {
	command, err := codec.ReadCommand(frame)
	c.flush() // Whoever waits for an answer must find the deliveries before it in the handler.
	switch command := command.(type) {
	case codec.Response:
		if command.To == vital && command.Exception != nil {
			return fmt.Errorf("%w, or has refused a command for it: %w", errConsumerClosed, c.errorOf(command.Exception))
		}
		c.answers.respond(command.To, command.Exception)
	case codec.ConnectionError:
		if !c.answers.blameFence(command.Exception) {
			return fmt.Errorf("the broker reported an error: %w", c.errorOf(command.Exception))
		}
	case codec.ConsumerControl:
		if command.Close {
			return errConsumerClosed
		}
	case codec.BrokerInfo:
		offer(c.brokerInfo, command)
	case codec.ConnectionControl:
		if command.Close {
			return errHungUp
		}
		offer(c.control, command)
	case codec.Shutdown:
		return errHungUp
	}
	return err
}
