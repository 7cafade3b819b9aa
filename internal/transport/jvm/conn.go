package jvm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// chunkBytes is how much is read or written at once. It is small enough that the two processes work side by side.
const chunkBytes = 32 << 10

// lastConnID tells the handles of one connection from those of all others.
var lastConnID atomic.Uint64

// conn is one connection of a vendor's client.
type conn struct {
	transport.Life
	id      uint64
	child   *child
	secrets secrets
	// patience is how long the child, or a call into the client, may show no sign of life.
	patience time.Duration
	// Dial sets these three before anything reads them.
	broker   transport.Broker
	settings []transport.Setting // These are made on each of the client's connections.
	jms2     bool

	writing sync.Mutex
	lanes   [laneCount]*lane
	// These hold the lanes for commits with no acks.
	transactedLanes, plainLanes *pool
	// sending counts the calls in flight that a full destination may be holding up.
	sending atomic.Int32
	// witnessed is set once Unbroken has met no refusal.
	witnessed atomic.Bool

	input     input
	rehearsal rehearsal

	// The child has gone once finished is closed.
	finished chan struct{}
}

var _ interface {
	transport.Conn
	transport.Puller
	transport.Witness
	transport.Unsubscriber
} = (*conn)(nil)

func newConn(child *child, secrets secrets, patience time.Duration) *conn {
	c := &conn{id: lastConnID.Add(1), child: child, secrets: secrets, patience: patience, finished: make(chan struct{})}
	c.Life = transport.NewLife()
	c.makeLanes()
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		c.End(c.read())
	}()
	go c.supervise(hungUp)
	return c
}

func (c *conn) Broker() transport.Broker { return c.broker }

// Close has no use for held: JMS counts every message that was received as delivered.
func (c *conn) Close(ctx context.Context, _ []transport.Held) {
	c.End(transport.ErrClosed)
	defer context.AfterFunc(ctx, c.child.kill)()
	<-c.finished
}

// fail ends the connection, and returns why it has ended.
func (c *conn) fail(cause error) error {
	c.End(cause)
	return c.Err()
}

// endWith ends the connection if ctx ends before stop is called. A call into a client cannot be cancelled otherwise.
func (c *conn) endWith(ctx context.Context) (stop func() bool) {
	if ctx.Err() != nil {
		c.End(ctx.Err())
	}
	return context.AfterFunc(ctx, func() { c.End(ctx.Err()) })
}

// supervise ends the child with the connection. It first lets the helper close in good order, because a broker counts an
// attempt against every prefetched message of a client that vanishes.
func (c *conn) supervise(hungUp <-chan struct{}) {
	defer close(c.finished)
	<-c.Done()
	_ = c.child.link.SetWriteDeadline(time.Now()) // This fails only on a link that is closed.
	c.child.lifeline.Close()
	select {
	case <-hungUp:
	case <-time.After(transport.CloseTimeout):
	}
	c.child.kill()
	<-c.child.exited
	c.child.link.Close()
	<-hungUp
}

// write leaves it to the reader to say why a link has failed.
func (c *conn) write(r *request) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.Err() == nil {
		_, _ = c.child.link.Write(r.frame())
	}
}

// Read reads the link, and fails if the child misses its heartbeats.
func (c *conn) Read(p []byte) (int, error) {
	_ = c.child.link.SetReadDeadline(time.Now().Add(c.patience)) // If this fails, so does the read.
	return c.child.link.Read(p)
}

// read passes each answer to its lane until the link fails, and returns why.
func (c *conn) read() error {
	in := bufio.NewReaderSize(c, 2*chunkBytes)
	var gathered [laneCount]answer
	for {
		kind, id, f, err := readFrame(in)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return fmt.Errorf("the child JVM has shown no sign of life within idle_timeout (%v)", c.patience)
		case errors.Is(err, errGarbled), err != nil && c.Err() != nil:
			return err
		case err != nil:
			return c.child.whyGone()
		case id >= laneCount:
			return errGarbled
		}
		a, l := &gathered[id], c.lanes[id]
		switch kind {
		case kindDelivery:
			a.deliveries = append(a.deliveries, c.decode(&f))
			l.progress.Add(1)
		case kindRefusal:
			a.refusals = append(a.refusals, refusal{index: int(f.int32()), causes: readCauses(&f)})
		case kindLost:
			c.End(c.secrets.explain(readCauses(&f)))
		case kindFailed:
			a.err = c.secrets.explain(readCauses(&f))
		}
		if f.short {
			return errGarbled
		}
		if kind == kindDone || kind == kindFailed {
			a.fields = f
			select {
			case l.answers <- *a:
			default: // The caller has gone with the connection.
			}
			*a = answer{}
		}
	}
}
