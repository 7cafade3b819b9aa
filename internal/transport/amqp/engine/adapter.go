// Package engine runs AMQP's transfers, flow control and transactions (part 4) beneath go-amqp, which has no
// transactions.
//
// An Adapter is the net.Conn that go-amqp runs on. go-amqp handles the login, the connection, its one session, the
// heart-beats and the attaching of links. The adapter handles the three frames that a transaction depends on
// (transfer, disposition and flow), and go-amqp never sees them. What this arrangement assumes of go-amqp is pinned by
// goamqp_test.go.
package engine

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// MaxFrameSize is the largest frame that we accept, and so what we must advertise.
const MaxFrameSize = 64 << 10

// Adapter sits between go-amqp and the socket of one connection.
type Adapter struct {
	net.Conn
	// Life is ended only by Fail, under mu.
	transport.Life
	options transport.Options

	// Only the goroutine that calls Read touches these.
	in        *bufio.Reader
	gotHeader bool   // the protocol header has come
	forward   []byte // the bytes that go-amqp has yet to read
	arrived   []Incoming

	handing sync.Mutex // It is held while receive runs, and taken before mu.
	receive func([]Incoming)

	wakeWriter chan struct{}
	writerDone chan struct{}

	mu            sync.Mutex
	changed       chan struct{} // made by a waiter, closed on any progress
	out           frames
	closing       bool
	ending        error // This is why the connection is being ended in good order: see Relinquish.
	closeCause    error // This is the reason in the broker's close frame, which a failure to answer it must not hide.
	closeQueued   bool  // Our close frame is in out, or has been written.
	writing       bool
	holdingAdvice string
	peer          peer
	session       session
	ping          ping
	links         map[string]*Link // by name
	attached      map[uint32]*Link // by the broker's handle
}

// peer is what the broker's open frame said.
type peer struct {
	maxFrameSize int
	offers       []string
	backups      []transport.Referral
}

// New wraps a socket. Deliveries go to receive in order, usually on go-amqp's reader, as many at once as have arrived.
func New(conn net.Conn, options transport.Options, receive func([]Incoming)) *Adapter {
	a := &Adapter{
		Conn: conn, Life: transport.NewLife(), options: options, receive: receive,
		wakeWriter: make(chan struct{}, 1), writerDone: make(chan struct{}),
		links: map[string]*Link{}, attached: map[uint32]*Link{},
		session: session{unsettled: map[uint32]receipt{}},
	}
	idle := socket.Idle{Conn: conn, Timeout: options.IdleTimeout, MaxWrite: maxBuffered}
	a.in = bufio.NewReaderSize(idle, 4*MaxFrameSize)
	go a.writeLoop(idle)
	return a
}

// Fail ends the connection at once, unless it has ended, and returns why it did.
func (a *Adapter) Fail(cause error) error {
	a.mu.Lock()
	cause = cmp.Or(a.closeCause, cause)
	if a.closing {
		cause = transport.ErrClosed
	}
	a.End(cmp.Or(a.ending, cause))
	a.mu.Unlock()
	_ = socket.Close(a.Conn)
	return a.Err()
}

// BeginClose makes Close wait for the broker's close frame, which shows that the broker has read all that we sent.
func (a *Adapter) BeginClose() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closing = true
}

// Close is for go-amqp, which calls it straight after writing its close frame.
func (a *Adapter) Close() error {
	a.mu.Lock()
	closing := a.closing
	a.mu.Unlock()
	if closing {
		<-a.Done()
	}
	_ = a.Fail(transport.ErrClosed)
	<-a.writerDone
	return nil
}

// SetDeadline does nothing: go-amqp sees too few of the frames to tell an idle peer from a busy one.
func (a *Adapter) SetDeadline(time.Time) error { return nil }

// SetReadDeadline does nothing, like SetDeadline.
func (a *Adapter) SetReadDeadline(time.Time) error { return nil }

// SetWriteDeadline does nothing, like SetDeadline.
func (a *Adapter) SetWriteDeadline(time.Time) error { return nil }

// await waits until ready is true. The caller holds a.mu, which await releases while it waits. If the context ends
// first, await ends the connection, because half of a message or of a transaction cannot be taken back in any other
// way. Nothing is ready on a connection that is ending.
func (a *Adapter) await(ctx context.Context, ready func() bool) error {
	for a.ending != nil || !ready() {
		if a.Err() != nil {
			return a.Err()
		}
		if a.changed == nil {
			a.changed = make(chan struct{})
		}
		changed := a.changed
		a.flush()
		a.mu.Unlock()
		select {
		case <-changed:
		case <-a.Done():
		case <-ctx.Done():
			_ = a.Fail(fmt.Errorf("gave up waiting for the broker: %w", context.Cause(ctx)))
		}
		a.mu.Lock()
	}
	return nil
}

// progress wakes every await.
func (a *Adapter) progress() {
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}
