package core

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/core/wire"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

var (
	errUnasked     = fmt.Errorf("%w: it answers nothing that we asked", wire.ErrMalformed)
	errIntercepted = errors.New("the broker dropped the message without an answer, as it does when one of its interceptors rejects a packet")
)

// request is packets for one session that are written together, and the answers that they get.
type request struct {
	wire.Writer
	session *session
	ticket  framed.Ticket
	closes  bool // It closes the session.
	// answers has one for each packet that gets any. They are the reader's until done is closed.
	answers  []answer
	answered int
	done     chan struct{}
}

// answer starts out as what we expect.
type answer struct {
	want wire.Type
	// serial is set for a send, and index then says which message it belongs to.
	serial int64
	index  int

	// err is the broker's refusal. Without one, a query has its result.
	err     error
	queue   *wire.Queue
	address *wire.Address
}

func (s *session) request() *request {
	return &request{Writer: newWriter(s.channel), session: s, done: make(chan struct{})}
}

// expect notes that the next packet gets an answer of some type, or else a failure.
func (r *request) expect(t wire.Type) wire.Writer {
	r.answers = append(r.answers, answer{want: t})
	return r.Writer
}

// send queues a request, which must expect an answer. It drops one that would follow the closing of its session, and which
// then waits for the connection to end. The broker could otherwise roll back, and confirm our commit of nothing.
func (c *conn) send(r *request) *request {
	s := r.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return r
	}
	s.waiting, s.closed = append(s.waiting, r), r.closes
	r.ticket, r.Batch = c.out.Queue(r.Batch), nil
	return r
}

// await waits for every answer to a request. If ctx ends first, the connection goes on.
func (c *conn) await(ctx context.Context, r *request) error {
	var err error
	select {
	case <-r.done:
		return nil
	case <-c.Done():
		err = c.Err()
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	select {
	case <-r.done: // The answers came just before the end, and count.
		return nil
	default:
		return err
	}
}

// exchange sends a request and awaits it. After an error, the connection has ended.
func (c *conn) exchange(ctx context.Context, r *request) error {
	if err := c.await(ctx, c.send(r)); err != nil {
		return c.Fail(err)
	}
	return nil
}

// checkProgress is called with each ping. It ends the connection if, for idle_timeout, the broker has answered our pings
// but nothing on a session that waits. The broker never holds a send back, so such a session is stuck. While pings get no
// answer either, the socket may only be slow, which its own deadlines judge.
func (c *conn) checkProgress() {
	if !c.echoed.Swap(false) {
		return
	}
	r := c.receiver.Load()
	stuck := r != nil && r.probeIsStuck()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sessions {
		s.mu.Lock()
		if s.quiet++; len(s.waiting) == 0 {
			s.quiet = 0
		}
		stuck = stuck || s.quiet > pingsPerTimeout
		s.mu.Unlock()
	}
	if stuck {
		_ = c.Fail(fmt.Errorf("the broker left a request unanswered for %v (%w)", c.options.IdleTimeout, socket.ErrIdle))
	}
}

// ask is exchange, but also returns the broker's first refusal.
func (c *conn) ask(ctx context.Context, r *request) error {
	if err := c.exchange(ctx, r); err != nil {
		return err
	}
	for i := range r.answers {
		if err := r.answers[i].err; err != nil {
			return err
		}
	}
	return nil
}

// answer gives a packet to the oldest request that waits.
func (s *session) answer(p *wire.Packet, options transport.Options) (err error) {
	var verdict wire.Verdict
	if p.Type == wire.TypeSuccess || p.Type == wire.TypeFailure {
		if verdict, err = p.Verdict(); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.next()
	for ; a != nil && a.serial != 0 && a.serial != verdict.Serial; a = s.next() {
		a.err = errIntercepted
		s.advance()
	}
	switch {
	case a == nil || a.serial != verdict.Serial || verdict.Failure == nil && a.want != p.Type:
		return errUnasked
	case verdict.Failure != nil:
		a.err = &refusal{code: verdict.Failure.Code, words: transport.Headline(verdict.Failure.Text), reason: options.Reason(verdict.Failure.Text)}
	case p.Type == wire.TypeQueue:
		a.queue = new(wire.Queue)
		*a.queue, err = p.Queue()
	case p.Type == wire.TypeAddress:
		a.address = new(wire.Address)
		*a.address, err = p.Address()
	}
	if err == nil {
		s.advance()
	}
	return err
}

func (s *session) next() *answer {
	if len(s.waiting) == 0 {
		return nil
	}
	return &s.waiting[0].answers[s.waiting[0].answered]
}

func (s *session) advance() {
	r := s.waiting[0]
	s.quiet = 0
	if r.answered++; r.answered == len(r.answers) {
		s.waiting[0], s.waiting = nil, s.waiting[1:]
		close(r.done)
	}
}

// refusal is the broker's answer to a packet that it did not act on.
type refusal struct {
	code          wire.Code
	words, reason string
}

func (r *refusal) Error() string {
	if r.reason == "" {
		return fmt.Sprintf("the broker gave code %d and no reason, which its log has", r.code)
	}
	return r.reason
}

// Quote makes refusal a transport.Quoter.
func (r *refusal) Quote() string { return r.words }

func hasCode(err error, codes ...wire.Code) bool {
	r, refused := errors.AsType[*refusal](err)
	return refused && slices.Contains(codes, r.code)
}
