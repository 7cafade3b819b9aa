package requester

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// mostSends bounds the batches that wait for a broker which holds sends back.
const mostSends = 256

// unfitError says that a broker can never do what the config asks, so that waiting is of no use.
type unfitError struct{ error }

// session keeps a requester connected. It owns every goroutine of the package.
type session struct {
	*Requester
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	sends   chan struct{} // holds a token for each batch being sent

	state   sync.Mutex
	link    *link         // the latest, or nil
	failure error         // why the latest attempt gave no link
	changed chan struct{} // closed and replaced after each attempt
}

func (r *Requester) startSession() *session {
	s := &session{Requester: r, sends: make(chan struct{}, mostSends), changed: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.workers.Go(s.stayConnected)
	return s
}

func (s *session) stop() {
	s.cancel()
	s.workers.Wait()
}

func (s *session) stayConnected() {
	for first := true; ; {
		l, err := s.connect()
		if err != nil && s.ctx.Err() != nil {
			return
		}
		s.state.Lock()
		s.link, s.failure = l, err
		close(s.changed)
		s.changed = make(chan struct{})
		s.state.Unlock()
		if err != nil {
			s.config.Log.Warnf("Cannot send requests: %v", err)
			continue
		}

		if !first {
			s.config.Metrics.Reconnect()
		} else if !s.config.ReplyTo.IsZero() {
			s.workers.Go(s.keepSweeping)
		}
		first = false
		if err = l.consume(s.ctx, 0); s.ctx.Err() != nil {
			return
		}
		s.config.Log.Warnf("Lost the connection: %v", err)
	}
}

func (s *session) connect() (*link, error) {
	conn, endpoint, err := s.config.Dialer.Dial(s.ctx)
	if err != nil {
		return nil, err
	}
	l, err := s.listen(conn)
	if err != nil {
		transport.CloseWithTimeout(s.ctx, conn, nil)
		return nil, err
	}
	s.config.Log.Infof("Sending requests to %s, %s; replies come on %s", endpoint, conn.Broker(), l.replyTo)
	return l, nil
}

// Suits says why a broker can never do what the config asks, or nil.
func (c Config) Suits(broker transport.Broker) error {
	switch {
	case c.ByMessageID && broker.ReplacesID:
		return fmt.Errorf("correlate: message_id cannot work, because %s replaces the id of a request: "+
			"use AMQP, or correlate: correlation_id", broker)
	case !c.ReplyTo.IsZero():
		return canShare(broker)
	}
	return nil
}

func (s *session) listen(conn transport.Conn) (*link, error) {
	if err := s.config.Suits(conn.Broker()); err != nil {
		return nil, unfitError{err}
	}
	if !s.config.ReplyTo.IsZero() {
		return subscribe(s.ctx, conn, s.config.ReplyTo, s.ownReplies(), s.match)
	}
	queue, err := conn.TempQueue(s.ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary queue for replies, so allow that or set reply_to: %w", err)
	}
	return subscribe(s.ctx, conn, queue, "", s.match)
}

// connected waits for a live link.
func (s *session) connected(ctx context.Context) (*link, error) {
	for {
		s.state.Lock()
		l, failure, changed := s.link, s.failure, s.changed
		s.state.Unlock()
		if l != nil && l.conn.Err() == nil {
			return l, nil
		}
		if errors.As(failure, new(unfitError)) || errors.Is(failure, transport.ErrLoginRefused) {
			return nil, failure
		}
		select {
		case <-changed:
		case <-ctx.Done():
			if failure != nil {
				return nil, fmt.Errorf("%w, with no connection to send it on: %w", context.Cause(ctx), failure)
			}
			return nil, fmt.Errorf("%w, with no connection to send it on", context.Cause(ctx))
		}
	}
}

// send uses no transaction, so that a refusal fails one request alone. The commit outlives ctx:
// giving it up would end the connection, and with it the replies that other exchanges wait for.
// If ctx ends first, the result has no outcome.
func (s *session) send(ctx context.Context, l *link, requests []*message.Message) transport.Result {
	select {
	case s.sends <- struct{}{}:
	case <-ctx.Done():
		return transport.Result{Err: ctx.Err()}
	}
	results := make(chan transport.Result, 1)
	s.workers.Go(func() {
		defer func() { <-s.sends }()
		result := commit.WithWarning(s.ctx, l.conn, transport.Work{Sends: requests}, s.config.Log)
		if result.Outcome == transport.Committed {
			s.config.Dialer.Answered()
		}
		results <- result
	})
	select {
	case result := <-results:
		return result
	case <-ctx.Done():
		return transport.Result{Err: ctx.Err()}
	}
}
