package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// asking is what a session has learnt by asking the broker about its source, on spare connections.
type asking struct {
	// mayBeMissing is set for a job whose queue the broker has not confirmed, and may have created for it.
	mayBeMissing bool
	// before is the count with which a browse began. With a selector, its Messages are those that are known to match.
	before queuestats.Depth

	// turn guards refusal, which is the queuestats.Question's.
	turn    sync.Mutex
	refusal error
}

var errNoStats = errors.New("the broker cannot be asked")

// enoughLeft ends the browse that counts what is left.
var enoughLeft = message.Amount{Messages: 10_000, Bytes: 64 << 20}

// dialSpare makes another connection to the session's broker.
func (s *Session) dialSpare(ctx context.Context) (transport.Conn, error) {
	return s.source.config.Dialer.DialSpare(ctx, s.Endpoint)
}

// ask puts a question about the session's source, which so many of the input's connections are reading.
func (s *Session) ask(connections int, put func(*queuestats.Question)) {
	s.turn.Lock()
	defer s.turn.Unlock()
	q := queuestats.About(s.dialSpare, s.Subscribed)
	q.Own, q.Enough, q.Refusal = int64(connections*s.Subscribed.Consumers), enoughLeft, s.refusal
	put(&q)
	s.refusal = q.Refusal
}

// depth counts the source, by the best means that the broker and the user's permissions offer.
func (s *Session) depth(ctx context.Context, connections int) (d queuestats.Depth, err error) {
	broker := s.Conn.Broker()
	if broker.Management.Form == provider.NoManagement && (!broker.Browses || s.Subscribed.Destination.Kind != message.Queue) {
		return d, fmt.Errorf("%w: %s has neither counters nor a browser for it", queuestats.ErrUncountable, broker)
	}
	s.ask(connections, func(q *queuestats.Question) { d, err = q.Depth(ctx) })
	return d, err
}

// schedule counts the scheduled messages that depth does not.
func (s *Session) schedule(ctx context.Context) (schedule queuestats.Schedule) {
	s.ask(0, func(q *queuestats.Question) { schedule = q.Schedule(ctx, s.Conn.Broker()) })
	return schedule
}

// counters is depth without a browse or a selector.
func (s *Session) counters(ctx context.Context) (d queuestats.Depth, err error) {
	if s.Conn.Broker().Management.Form == provider.NoManagement {
		return d, errors.New("has no counters that this protocol can ask for")
	}
	s.ask(0, func(q *queuestats.Question) { d, err = q.Counters(ctx) })
	return d, err
}

// streamPatience bounds how long a stream puts off subscribing, to learn whether its queue exists.
const streamPatience = 5 * time.Second

// checkQueue looks for the queue before subscribing would create it. A job whose queue is missing is refused, since it
// would otherwise succeed at once. A stream may well start before its sender, so it only says so.
func (s *Session) checkQueue(ctx context.Context, previous *Session) error {
	config, broker, queue := &s.source.config, s.Conn.Broker(), s.Subscribed.Destination
	var err error
	if s.Subscribed.Browse {
		if s.before, err = s.counters(ctx); err == nil && s.Subscribed.Selector != "" {
			s.ask(0, func(q *queuestats.Question) { s.before.Messages = q.Matching(ctx) })
		}
	}
	switch {
	case !broker.CreatesQueues || queue.Kind != message.Queue || queue.Lookup || s.before.Exists:
		return nil
	case previous != nil:
		s.mayBeMissing = previous.mayBeMissing
		return nil
	case !config.Finite && (s.Pulls() || config.Source.Destination.Kind != message.Queue):
		return nil // A line in the log is not worth a second JVM, and a subscription is meant to make its queue.
	case !config.Finite:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, streamPatience)
		defer cancel()
	}
	if !errors.Is(err, queuestats.ErrNoQueue) {
		s.ask(0, func(q *queuestats.Question) { err = q.Exists(ctx, broker) })
	}
	switch missing := errors.Is(err, queuestats.ErrNoQueue); {
	case missing && config.Finite:
		return fmt.Errorf("cannot read %s: %w; check the name, and leave out any prefix that the broker strips", queue, err)
	case missing && broker.Names.Several(queue):
		config.Log.Infof("Subscribing to %s, although %v yet: check the name if you expected one", queue, err)
	case missing:
		config.Log.Infof("Subscribing creates %s, which does not exist yet: check the name if you expected it to", queue)
	case err != nil:
		config.Log.Debugf("Cannot find out whether %s exists: %v", queue, err)
		s.mayBeMissing = true
	}
	return nil
}
