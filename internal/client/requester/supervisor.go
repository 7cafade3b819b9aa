package requester

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// maxSends bounds the batches that wait for a broker which holds sends back.
const maxSends = 256

// unsuitableError says that a broker can never do what the config asks, so that waiting is of no use.
type unsuitableError struct{ error }

// supervisor keeps a requester connected. It owns every goroutine of the package.
type supervisor struct {
	*Requester
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	sends   chan struct{} // holds a token for each batch being sent

	state   sync.Mutex
	latest  *connection   // what the latest attempt gave, or nil
	failure error         // why the latest attempt gave no connection
	changed chan struct{} // closed and replaced after each attempt
}

func (r *Requester) startSupervisor() *supervisor {
	s := &supervisor{Requester: r, sends: make(chan struct{}, maxSends), changed: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.workers.Go(s.keepConnected)
	return s
}

func (s *supervisor) stop() {
	s.cancel()
	s.workers.Wait()
}

func (s *supervisor) keepConnected() {
	var reconnector dial.Reconnector
	for first := true; ; first = false {
		err := reconnector.Connect(s.ctx, s.connect, func(err error, _ bool) (retry bool) {
			s.publish(nil, err)
			s.config.Log.Warnf("Cannot send requests: %v", err)
			return true
		})
		if err != nil {
			return // the supervisor is stopping
		}
		if !first {
			s.config.Metrics.Reconnect()
		} else if !s.config.ReplyTo.IsZero() {
			s.workers.Go(s.keepSweeping)
		}
		err = s.latest.consume(s.ctx, 0) // only this goroutine writes the field
		if s.ctx.Err() != nil {
			return
		}
		s.config.Log.Warnf("Lost the connection: %v", err)
	}
}

func (s *supervisor) connect(ctx context.Context) error {
	conn, endpoint, err := s.config.Dialer.Dial(ctx)
	if err != nil {
		return err
	}
	c, err := s.listen(conn)
	if err != nil {
		transport.CloseWithTimeout(ctx, conn, nil)
		return err
	}
	s.config.Log.Infof("Sending requests to %s, %s; replies come on %s", endpoint, conn.Broker(), c.replyTo)
	s.publish(c, nil)
	return nil
}

// publish tells the exchanges that wait for a connection how an attempt to make one ended.
func (s *supervisor) publish(c *connection, failure error) {
	s.state.Lock()
	defer s.state.Unlock()
	s.latest, s.failure = c, failure
	close(s.changed)
	s.changed = make(chan struct{})
}

// Suits says why a broker can never do what the config asks, or nil.
func (c Config) Suits(broker transport.Broker) error {
	switch {
	case c.ByMessageID && broker.ReportsIDs && !c.ReplyTo.IsZero():
		return fmt.Errorf("correlate: message_id cannot share reply_to, because %s gives each request an id that does not show whose it is: "+
			"remove reply_to to use a temporary queue, or use correlate: correlation_id", broker)
	case c.ByMessageID && broker.ReplacesID && !broker.ReportsIDs:
		return fmt.Errorf("correlate: message_id cannot work, because %s replaces the id of a request: "+
			"use AMQP, or correlate: correlation_id", broker)
	case !c.ReplyTo.IsZero():
		return canShare(broker)
	}
	return nil
}

func (s *supervisor) listen(conn transport.Conn) (*connection, error) {
	if err := s.config.Suits(conn.Broker()); err != nil {
		return nil, unsuitableError{err}
	}
	if !s.config.ReplyTo.IsZero() {
		return subscribe(s.ctx, conn, s.config.ReplyTo, s.ownReplies(), s.match)
	}
	queue, err := conn.TempQueue(s.ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary queue for replies, so allow that or set reply_to: %w", err)
	}
	if s.awaitsIDs(conn) {
		return subscribe(s.ctx, conn, queue, "", s.matchAssigned)
	}
	return subscribe(s.ctx, conn, queue, "", s.match)
}

// awaitsIDs reports whether replies carry ids that the connection gives our requests.
func (s *supervisor) awaitsIDs(conn transport.Conn) bool {
	return s.config.ByMessageID && conn.Broker().ReportsIDs
}

// connected waits for a live connection.
func (s *supervisor) connected(ctx context.Context) (*connection, error) {
	for {
		s.state.Lock()
		c, failure, changed := s.latest, s.failure, s.changed
		s.state.Unlock()
		if c != nil && c.conn.Err() == nil {
			return c, nil
		}
		if errors.As(failure, new(unsuitableError)) || errors.Is(failure, transport.ErrLoginRefused) || errors.Is(failure, transport.ErrJavaSetup) {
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

// send commits requests without a transaction, so that a refusal fails one request alone. The commit outlives ctx:
// giving it up would end the connection, and with it the replies that other exchanges wait for.
// If ctx ends first, the result has no outcome.
func (s *supervisor) send(ctx context.Context, c *connection, requests []*message.Message) transport.Result {
	select {
	case s.sends <- struct{}{}:
	case <-ctx.Done():
		return transport.Result{Err: ctx.Err()}
	}
	results := make(chan transport.Result, 1)
	s.workers.Go(func() {
		defer func() { <-s.sends }()
		s.steering.Check(c.conn.Broker(), requests, s.config.Log)
		result := commit.WithWarning(s.ctx, c.conn, transport.Work{Sends: requests, WantIDs: s.awaitsIDs(c.conn)}, s.config.Log)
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
