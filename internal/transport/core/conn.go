package core

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

const (
	// pingsPerTimeout leaves most of idle_timeout for a pause of the broker or the network.
	pingsPerTimeout = 6
	// maxWrite is the most bytes that are written under one deadline.
	maxWrite = 1 << 20
	// maxAnswer bounds any packet but a delivery. The longest is the list of an address's queues.
	maxAnswer = 16 << 20
)

type conn struct {
	transport.Life
	socket  net.Conn
	options transport.Options
	in      *framed.Reader
	out     *framed.Writer
	loops   sync.WaitGroup
	driver  *txn.Driver

	topology topology
	// sender is the wire.SenderProperty of our messages.
	sender   atomic.Pointer[string]
	receiver atomic.Pointer[receiver]
	// allowed tells surplusLoop that there may be room for more.
	allowed chan struct{}
	targets targets
	serial  atomic.Int64 // This is the last wire.Send.Serial.
	closing atomic.Bool
	echoed  atomic.Bool // A ping has come back since we sent the last.

	login, main *session
	spares      spares

	mu       sync.Mutex
	sessions map[wire.Channel]*session
}

var _ interface {
	transport.Pusher
	transport.Creditor
	transport.Rehearser
	transport.ReplyTopics
	transport.Announcer
	transport.Counter
	transport.SubscriptionFinder
	transport.Unsubscriber
} = (*conn)(nil)

func newConn(netConn net.Conn, options transport.Options) *conn {
	idle := socket.Idle{Conn: netConn, Timeout: options.IdleTimeout, MaxWrite: maxWrite}
	c := &conn{
		Life: transport.NewLife(), socket: netConn, options: options, out: framed.NewWriter(idle),
		topology: newTopology(), spares: newSpares(), login: newSession(wire.LoginChannel), allowed: make(chan struct{}, 1),
	}
	c.sessions = map[wire.Channel]*session{wire.LoginChannel: c.login}
	c.in = framed.NewReader(handingReader{c, idle}, c.packetLimit)
	c.sender.Store(new(cmp.Or(options.ClientID, rand.Text()[:16])))
	// A session's lock does the work of the driver's, and is held from the first send.
	c.driver = txn.NewDriver(c, func() bool { return false })
	return c
}

func (c *conn) Broker() transport.Broker {
	p := provider.OfCore
	return transport.Broker{Provider: p, Capabilities: p.Capabilities[provider.Core], Protocol: string(provider.Core), HasCredit: true}
}

// Fail ends the connection at once, unless it has ended, and returns why it did.
func (c *conn) Fail(cause error) error {
	c.End(cause)
	_ = socket.Close(c.socket) // It may be closed already.
	return c.Err()
}

// Close closes every session, since the broker takes a socket that closes before them for a crash.
func (c *conn) Close(ctx context.Context, held []transport.Held) {
	if c.Err() == nil && !c.closing.Swap(true) {
		c.closeSessions(ctx, held)
	}
	_ = c.Fail(transport.ErrClosed)
	c.loops.Wait()
}

func (c *conn) closeSessions(ctx context.Context, held []transport.Held) {
	// A commit that is under way ends first. The lock is kept, so that no later one can take the acks below.
	if c.main.enter(ctx, c) != nil {
		return
	}
	c.mu.Lock()
	sessions := slices.Collect(maps.Values(c.sessions))
	c.mu.Unlock()
	var requests []*request
	for _, s := range sessions {
		if s == c.login || !s.open.Load() {
			continue
		}
		r := s.request()
		if receiver := c.receiver.Load(); receiver != nil && s == c.main {
			receiver.giveBack(r, held)
		}
		r.expect(wire.TypeSuccess).CloseSession()
		r.closes = true
		requests = append(requests, c.send(r))
	}
	for _, r := range requests {
		select {
		case <-r.done:
		case <-c.Done():
		case <-ctx.Done():
		}
	}
}

// Ping asks the main session, which would not answer if the broker had closed it.
func (c *conn) Ping(ctx context.Context) error {
	r := c.main.request()
	r.expect(wire.TypeQueue).QueryQueue(provider.OfCore.Capabilities[provider.Core].Management.Address)
	return c.await(ctx, c.send(r))
}

func newWriter(channel wire.Channel) wire.Writer {
	return wire.Writer{Batch: framed.NewBatch(), Channel: channel}
}

func (c *conn) ping(b *framed.Batch) {
	wire.Writer{Batch: b, Channel: wire.PingChannel}.Ping(c.options.IdleTimeout)
}

func (c *conn) writeLoop() {
	err := c.out.Run(c.Done(), max(c.options.IdleTimeout/pingsPerTimeout, 1), func(b *framed.Batch) {
		c.ping(b)
		c.checkProgress()
	})
	if err != nil && !socket.HungUp(err) {
		_ = c.Fail(err) // After a hang-up, the reader may yet find the broker's reason.
	}
}

// handingReader hands on the deliveries that were read together, before it waits for more.
type handingReader struct {
	conn   *conn
	socket socket.Idle
}

func (h handingReader) Read(p []byte) (int, error) {
	if r := h.conn.receiver.Load(); r != nil {
		r.handOn()
	}
	return h.socket.Read(p)
}

// packetLimit leaves room for a header, so that a message which is only a little too large is still seen whole.
// It is never less than what the other packets need.
func (c *conn) packetLimit() int64 {
	if r := c.receiver.Load(); r != nil {
		return max(wire.EncodedLimit(r.source.MaxMessageBytes)+framed.HeadSize, maxAnswer)
	}
	return maxAnswer
}

func (c *conn) readLoop() {
	err := c.checkFirstBytes()
	for err == nil {
		var frame framed.Frame
		var p wire.Packet
		if frame, err = c.in.Next(); err == nil {
			p, err = wire.ReadPacket(frame)
		}
		if err == nil {
			err = c.dispatch(&p)
		}
	}
	_ = c.Fail(err)
}

func (c *conn) dispatch(p *wire.Packet) error {
	switch p.Type {
	case wire.TypeDelivery, wire.TypeLargeDelivery, wire.TypeChunk:
		if r := c.receiver.Load(); r != nil {
			return r.receive(p)
		}
		return errNoConsumer
	case wire.TypeSuccess, wire.TypeFailure, wire.TypeQueue, wire.TypeAddress, wire.TypeSessionCreated:
		c.mu.Lock()
		s := c.sessions[p.Channel]
		c.mu.Unlock()
		if s == nil {
			return errUnasked
		}
		return s.answer(p, c.options)
	case wire.TypeRoom, wire.TypeNoRoom:
		address, err := p.RoomAt()
		c.targets.answerRoom(address, p.Type == wire.TypeRoom)
		return err
	case wire.TypeTopology, wire.TypeOldTopology, wire.TypeOldestTopology:
		return c.topology.update(p)
	case wire.TypePing:
		c.echoed.Store(true)
		return nil
	}
	return farewell(p)
}

// farewell gives the reason why a packet ends the connection.
func farewell(p *wire.Packet) error {
	switch p.Type {
	case wire.TypeConsumerClosed:
		return errors.New("the broker closed the consumer, as it does when the queue is deleted, or when it cannot convert " +
			"a message for Core: its log says which, and an amqp:// URL reads such a message")
	case wire.TypeKilled:
		return errors.New("the broker closed the connection, since its slow-consumer-policy is KILL")
	case wire.TypeDisconnect:
		if to, err := p.Redirect(); err == nil && to != nil {
			return &transport.Redirect{To: referralTo(to)}
		}
		fallthrough
	case wire.TypeOldDisconnect:
		return errors.New("the broker closed the connection")
	}
	return fmt.Errorf("%w: we know none of type %d", wire.ErrMalformed, p.Type)
}
