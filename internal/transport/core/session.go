package core

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
)

// session is one channel, on which the broker answers in the order in which it was asked.
type session struct {
	channel wire.Channel
	// open is set once the broker has created the session.
	open atomic.Bool
	// turn is held by whoever has something in the session's transaction. A query needs no turn.
	turn chan struct{}

	mu sync.Mutex
	// waiting has the requests that lack an answer, oldest first.
	waiting []*request
	// closed is set once we have asked to close the session.
	closed bool
	// quiet counts the pings that have come back since the last answer, while a request was waiting.
	quiet int
}

func newSession(channel wire.Channel) *session {
	return &session{channel: channel, turn: make(chan struct{}, 1)}
}

// enter waits for the session's turn, which the caller gives up with leave. It fails if the connection has ended, since
// the last holder may have left its transaction open.
func (s *session) enter(ctx context.Context, c *conn) error {
	select {
	case s.turn <- struct{}{}:
	case <-c.Done():
		return c.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := c.Err()
	if err != nil {
		s.leave()
	}
	return err
}

func (s *session) leave() { <-s.turn }

// newSession logs in, as Core does for each session.
func (c *conn) newSession(ctx context.Context, transacted bool) (*session, error) {
	c.mu.Lock()
	s := newSession(wire.FirstSession + wire.Channel(len(c.sessions)))
	c.sessions[s.channel] = s
	c.mu.Unlock()

	terms := wire.Session{
		Name: "benthos-jms-" + rand.Text(), Channel: s.channel, Version: c.topology.version,
		ClientID: c.options.ClientID, Transacted: transacted,
	}
	if c.options.Mechanism == "" || c.options.Mechanism == "PLAIN" {
		terms.Username, terms.Password = c.options.Username, c.options.Password
	}
	r := c.login.request()
	r.expect(wire.TypeSessionCreated).CreateSession(terms)
	if err := c.ask(ctx, r); err != nil {
		return nil, explainLogin(err)
	}
	s.open.Store(true)
	return s, nil
}

// maxSpares bounds the transactions without acks that a connection has open at once.
const maxSpares = 8

// spares holds the sessions besides the main one. Each is made when it is first needed, and lasts as long as the connection.
type spares struct {
	// slots has one for each transacted session that is not in use, made or not.
	slots *semaphore.Weighted
	idle  chan *session

	making *semaphore.Weighted // This guards direct.
	direct *session
}

func newSpares() spares {
	return spares{slots: semaphore.NewWeighted(maxSpares), idle: make(chan *session, maxSpares), making: semaphore.NewWeighted(1)}
}

// takeSpare gives a transacted session, which the caller must return. After an error, the caller must end the connection.
func (c *conn) takeSpare(ctx context.Context) (*session, error) {
	if err := c.spares.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	s, err := c.nextSpare(ctx)
	if err != nil {
		c.spares.slots.Release(1)
	}
	return s, err
}

// nextSpare fails if the connection has ended, since the last holder of an idle session may have left its transaction open.
func (c *conn) nextSpare(ctx context.Context) (*session, error) {
	select {
	case s := <-c.spares.idle:
		if err := c.Err(); err != nil {
			return nil, err
		}
		return s, nil
	default:
		return c.newSession(ctx, true)
	}
}

func (c *conn) returnSpare(s *session) {
	c.spares.idle <- s
	c.spares.slots.Release(1)
}

// directSession gives the session whose sends take effect at once. Any number of callers may share it.
func (c *conn) directSession(ctx context.Context) (_ *session, err error) {
	if err := c.spares.making.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.spares.making.Release(1)
	if c.spares.direct == nil {
		c.spares.direct, err = c.newSession(ctx, false)
	}
	return c.spares.direct, err
}
