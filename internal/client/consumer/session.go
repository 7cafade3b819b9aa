package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// maxDeadLetters bounds the dead letters of one transaction.
const maxDeadLetters = 500

// Session is one connection to the broker. Its exported fields do not change once it is open.
type Session struct {
	Conn     transport.Conn
	Endpoint dial.Endpoint
	// Subscribed is what the broker is asked for.
	Subscribed transport.Source

	source     *Source
	transacted bool
	window     message.Amount
	intake     engine.Intake
	renewer    *renewer
	twins      *twins
	// share is what was left of Config.Limit when the session began, and admitted is what it has taken of that.
	share    int64
	admitted atomic.Int64
	yielding sync.Once
	asking

	// stopWatching ends the watches for messages that do not arrive. It is nil unless the broker has accepted the subscription.
	stopWatching func()

	// The source's lock guards these.
	worstSetAside spending
	hungUp        bool // The connection has ended during sends.
	replyGone     bool // The last commit had a reply whose requester has gone.
}

// prepare fits the session to the broker that has answered.
func (s *Session) prepare(ctx context.Context, previous *Session) (err error) {
	config, broker := &s.source.config, s.Conn.Broker()
	s.Subscribed, s.share = config.Source, s.source.left()
	if config.Adapt != nil {
		if s.Subscribed, err = config.Adapt(broker, config.Source); err != nil {
			return err
		}
	}
	if !s.Subscribed.Browse {
		s.transacted, err = config.Transactions.ForAcks(broker)
	}
	if cause := s.noSends(); err == nil && config.JoinsSends && cause != nil {
		err = fmt.Errorf("transactions: join is refused: %w", cause)
	}
	if err == nil {
		err = s.checkQueue(ctx, previous)
	}
	s.Subscribed.AssumedSize, s.Subscribed.PrefetchChange = config.Source.AssumedSize, &transport.PrefetchChange{}
	if previous != nil {
		*s.Subscribed.PrefetchChange = transport.PrefetchChangeOf(previous.Conn)
	}
	// If we took only part of what such a broker has to redeliver, and gave that back, it would go behind the rest.
	s.Subscribed.DispatchAll = broker.RequeuesAtTail && config.Ordered
	s.Subscribed.RenewsFrom = config.renewsFrom(broker)
	s.window, s.twins = transport.WindowFor(s.Conn, s.Subscribed), newTwins(s)
	if err == nil && previous == nil {
		err = s.checkRenewal(ctx)
	}
	return err
}

// Pulls reports whether the connection delivers nothing unasked.
func (s *Session) Pulls() bool {
	_, pulls := s.Conn.(transport.Puller)
	return pulls
}

// Terms is the engine.Session's.
func (s *Session) Terms() engine.Terms {
	broker := s.Conn.Broker()
	terms := engine.Terms{
		Terms:            epoch.Terms{Window: s.window, Rotates: broker.RequeuesAtTail && !s.Pulls(), Together: s.Pulls(), Transaction: broker.Transaction},
		LettersPerCommit: 1, Copies: s.Subscribed.Browse, StartsAtOnce: s.Subscribed.Destination.Kind == message.Topic,
		ForgetsAcks: !s.transacted && !s.Pulls(),
	}
	if terms.NoSends = s.noSends(); s.transacted {
		terms.LettersPerCommit = maxDeadLetters
	}
	return terms
}

// noSends says why a commit cannot hold the sends of a joined jms_output, or is nil if it can.
func (s *Session) noSends() error {
	broker := s.Conn.Broker()
	switch {
	case s.transacted:
		return broker.CheckJoin(s.Subscribed)
	case s.Subscribed.Browse:
		return errors.New("the jms_input has mode: browse, so there is no transaction to join")
	case broker.AtomicAck:
		return errors.New("the jms_input has transactions: none, so there is no transaction to join")
	}
	return fmt.Errorf("%s cannot receive and send in one transaction: use a protocol on which it can, or transactions: auto", broker)
}

// Start subscribes.
func (s *Session) Start(ctx context.Context, intake engine.Intake) error {
	config := &s.source.config
	s.intake = intake
	if witness, ok := s.Conn.(transport.Witness); ok && config.HasToken != nil && config.HasToken() {
		if err := witness.Unbroken(ctx); err != nil {
			return err
		}
	}
	if err := s.subscribe(ctx); err != nil {
		return markRefusal(fmt.Errorf("cannot consume from %s: %w", s.Subscribed.Destination, err))
	}
	config.Log.Infof("Receiving from %s at %s, %s, with a window of %d messages; %s",
		s.Subscribed.Destination, s.Endpoint, s.Conn.Broker(), s.window.Messages, s.settlement())
	if config.Observer != nil {
		config.Observer.Started(s)
	}

	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	watching, cancel := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() { s.watchPaging(watching) })
	watcher.Go(func() { s.watchForDrop(watching) })
	s.stopWatching = func() { cancel(); watcher.Wait() }
	return nil
}

func (s *Session) subscribe(ctx context.Context) error {
	subscribe := func() error { return s.Conn.Subscribe(ctx, s.Subscribed, s.receive) }
	if guard := s.source.config.Guard; guard != nil {
		return guard(ctx, s.Conn, s.dialSpare, subscribe)
	}
	return subscribe()
}

// settlement words how the session settles its epochs, for the log.
func (s *Session) settlement() string {
	switch {
	case s.Subscribed.Browse:
		return "browsing from its head, which consumes nothing"
	case s.Pulls():
		return "one epoch at a time commits in a transaction"
	case s.transacted:
		return "each epoch commits in a transaction"
	}
	return "with no transaction, an acked epoch is settled message by message (still at least once)"
}

// Allow is the engine.Session's.
func (s *Session) Allow(total message.Amount) {
	total.Messages = min(total.Messages, s.share)
	s.renewer.allow(total)
}

// Pull is the engine.Puller's.
func (s *Session) Pull(ctx context.Context, limit message.Amount, wait time.Duration) (int, error) {
	if limit.Messages = min(limit.Messages, s.share-s.admitted.Load()); limit.Messages <= 0 {
		return 0, nil
	}
	return s.Conn.(transport.Puller).Pull(ctx, limit, wait)
}

// Confirm is the engine.Claimable's.
func (s *Session) Confirm(ctx context.Context) error {
	if witness, ok := s.Conn.(transport.Witness); ok {
		return witness.Unbroken(ctx)
	}
	return s.Conn.Ping(ctx)
}

// Done is the engine.Session's.
func (s *Session) Done() <-chan struct{} { return s.Conn.Done() }

// Err is the engine.Session's.
func (s *Session) Err() error { return s.Conn.Err() }

// Close gives the deliveries back, and notes what that means for them.
//
// A message that the pipeline has had should come again marked as redelivered. One that has the mark
// already is counted only if the pipeline never answered for it. Otherwise each restart during an outage
// would bring healthy messages closer to the broker's limit.
func (s *Session) Close(ctx context.Context, ending engine.Ending) {
	src := s.source
	s.renewer.close(ctx)
	src.mu.Lock()
	stopWatching := s.stopWatching
	src.remember(s, ending)
	src.mu.Unlock()
	if src.config.Observer != nil {
		src.config.Observer.Ended(s, ending)
	}
	if stopWatching != nil {
		stopWatching()
		if err := s.Err(); err != nil && ctx.Err() == nil {
			src.config.Log.Warnf("Lost the connection, so the broker will redeliver %d uncommitted epochs: %v", len(ending.RolledBack)-ending.InDoubt, err)
		}
	}

	var held []transport.Held
	for _, r := range ending.RolledBack {
		for _, item := range r.Items {
			seen := r.Exposure == epoch.Unanswered || (r.Exposure == epoch.Answered && item.Redeliveries == 0)
			held = append(held, transport.Held{Tag: receivedOf(item.Delivery).tag, Seen: seen})
		}
	}
	transport.CloseWithTimeout(ctx, s.Conn, held)
}
