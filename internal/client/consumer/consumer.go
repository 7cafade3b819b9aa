package consumer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var (
	// ErrDisconnected asks the caller to Connect.
	ErrDisconnected = errors.New("not connected to the broker")
	// ErrDrained says that the source is empty and every epoch is settled.
	ErrDrained = errors.New("the source is drained")
)

type (
	ledgerAttempt = epoch.Attempt[Delivery, Send]
	deadLetter    = epoch.DeadLetter[Delivery]
)

// Consumer receives from one source. One goroutine calls Connect, Next and Close.
type Consumer struct {
	config Config
	// changed wakes Next.
	changed chan struct{}

	// handedOut is the attempt that Next returned last, until Next is called again. Benthos calls again
	// as soon as its pipeline has taken the batch, so at Close this attempt has not reached the pipeline.
	handedOut *ledgerAttempt

	hangUps     hangUps
	steering    commit.Steering
	blobWarning sync.Once

	// Only the goroutine that calls Connect and Next touches these.
	everConnected bool
	refusals      refusals
	lossWarning   throttle

	mu       sync.Mutex
	ledger   *epoch.Ledger[Delivery, Send]
	conn     *connection // It is nil before the first connection.
	sink     sink.Sink   // It is nil until one joins.
	lastTurn *turn       // This belongs to the attempt that was the last to begin staging.
	keys     *ulid.MonotonicEntropy
	keyTime  uint64
	holding  holding
	records  records
	quota    quota
	held     message.Amount // This is what the group has been told that we hold.

	outageReported                             bool
	sinkFailure                                error // This is why the sink cannot commit, while that is an outage.
	rerunWarning, overflowWarning, sinkWarning throttle
}

// New returns a consumer with no connection.
func New(config Config) *Consumer {
	config.Ledger.Inspects = config.Check != nil || config.OrderingKey != nil
	if config.Group == nil {
		config.Group = NewGroup(1)
	}
	config.Ledger.Numbers = func() int64 { return config.Group.epochs.Add(1) }
	return &Consumer{
		config:  config,
		changed: make(chan struct{}, 1),
		quota:   quota{limit: config.Limit},
		ledger:  epoch.New[Delivery, Send](config.Ledger),
		records: records{},
		keys:    ulid.Monotonic(rand.Reader, 1),
	}
}

// connect does the work of Connect, and reports whether it got past the login.
func (c *Consumer) connect(ctx context.Context) (reached bool, err error) {
	previous := c.conn
	if previous != nil {
		if previous.Err() == nil {
			return true, nil
		}
		<-previous.finished // That comes soon, since the connection has ended.
	}
	if err := c.sitOutPause(ctx); err != nil {
		return false, err
	}
	receiver, endpoint, err := c.config.Dialer.Dial(ctx)
	if err != nil {
		return false, err
	}
	conn := newConnection(receiver)
	conn.endpoint = endpoint
	source := c.config.Source
	if c.config.Adapt != nil {
		source, err = c.config.Adapt(conn.Broker(), source)
	}
	conn.source, conn.browsing = source, source.Browse
	if err == nil && conn.browsing {
		err = c.checkBrowsable(ctx, conn)
	}
	if err == nil && !conn.browsing {
		conn.transacted, err = c.config.Transactions.ForAcks(conn.Broker())
	}
	if err != nil {
		conn.close(nil)
		return true, err
	}

	source.AssumedSize, source.PrefetchChange = c.config.Source.AssumedSize, &transport.PrefetchChange{}
	if previous != nil {
		*source.PrefetchChange = transport.PrefetchChangeOf(previous.Receiver)
	}
	// If we took only part of what such a broker has to redeliver, and gave that back, it would go behind the rest.
	source.DispatchAll = conn.Broker().RequeuesAtTail && c.config.Ledger.Ordering != epoch.Unordered
	conn.window = transport.WindowFor(conn.Receiver, source)

	c.mu.Lock()
	c.conn = conn
	c.quota.connect()
	if conn.puller != nil {
		c.ledger.ConnectTogether(conn.window, conn.Broker().Transaction)
	} else {
		c.ledger.Connect(conn.window, conn.Broker().RequeuesAtTail)
	}
	c.mu.Unlock()
	go c.run(conn)

	if err := conn.Subscribe(ctx, source, func(burst transport.Burst) { c.receive(conn, burst) }); err != nil {
		conn.cancel()
		<-conn.finished
		return true, fmt.Errorf("cannot consume from %s: %w", source.Destination, err)
	}
	c.mu.Lock()
	conn.subscribed = true
	c.allow(conn)
	c.mu.Unlock()

	if previous != nil {
		c.config.Metrics.Reconnect()
	}
	c.config.Log.Infof("Receiving from %s at %s, %s, with a window of %d messages; %s",
		source.Destination, endpoint, conn.Broker(), conn.window.Messages, conn.settlement())
	return true, nil
}

// Lost says why the last connection ended, or can receive no more. It is nil before the first and while one works.
// Any goroutine may call it.
func (c *Consumer) Lost() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil {
		return nil
	}
	if c.ledger.Halted() {
		return c.conn.unreadable
	}
	return c.conn.Err()
}

// Next waits for an epoch to process. A drain ends with ErrDrained or an Unfinished error.
func (c *Consumer) Next(ctx context.Context) (*Attempt, error) {
	c.handedOut = nil
	for conn := c.conn; ctx.Err() == nil; {
		if c.reachedLimit() {
			return nil, ErrDrained
		}
		if conn == nil || conn.Err() != nil {
			return nil, ErrDisconnected
		}
		c.mu.Lock()
		c.inspect(conn)
		// Messages that are retried for ever must not put off a new window, so the broker gets those back.
		refit := transport.PrefetchChangeOf(conn.Receiver)
		if refit.Due && c.ledger.Idle() {
			c.mu.Unlock()
			c.config.Log.Infof("Subscribing again with a window of %d messages in place of %d, to fit max_in_flight_bytes to their size",
				refit.Messages, conn.window.Messages)
			c.disconnect(ctx)
			return nil, ErrDisconnected
		}
		a, wake := c.ledger.Next(time.Now())
		if a != nil && a.Reason == epoch.Rerun {
			c.reportRerun(a)
		}
		c.allow(conn) // A paced window has room for more once the pipeline takes an epoch.
		held, arrivals, activity := c.ledger.Held().Messages, conn.arrivals, c.config.Group.latestActivity()
		// All that is held waits behind a message that was set aside, and so for good.
		blocked := held > 0 && c.ledger.Idle() && !c.ledger.Failing()
		empty := (held == 0 || blocked) && !refit.Due
		c.mu.Unlock()
		if a != nil {
			c.handedOut = a
			return &Attempt{consumer: c, conn: conn, inLedger: a}, nil
		}

		if conn.puller != nil && (!c.config.Drain || !blocked) {
			idle, err := c.pull(ctx, conn, wake)
			if err != nil {
				return nil, err
			}
			if !idle || !c.config.Drain {
				continue
			}
		}
		if c.config.Drain && empty {
			drained, err := c.confirmEmpty(ctx, conn, arrivals)
			if drained {
				if end := c.foundEmpty(ctx, conn, activity, blocked); end != nil {
					return nil, end
				}
			}
			if err == nil {
				continue
			}
		}
		c.wait(ctx, conn, wake)
	}
	return nil, ctx.Err()
}

// wait returns when Next may have something new to say, and at the latest at wake unless that is zero.
func (c *Consumer) wait(ctx context.Context, conn *connection, wake time.Time) {
	select {
	case <-c.changed:
	case <-at(wake):
	case <-conn.Done():
	case <-ctx.Done():
	}
}

// Close commits what has been acked, gives back the rest and disconnects.
func (c *Consumer) Close(ctx context.Context) {
	if c.conn == nil {
		return
	}
	c.mu.Lock()
	if c.handedOut != nil {
		c.ledger.Recall(c.handedOut)
	}
	unanswered := c.ledger.InPipeline()
	c.mu.Unlock()
	if unanswered > 0 {
		c.config.Log.Warnf("Stopping abandons %d messages that the pipeline had not finished, which the broker will deliver again: "+
			"raise shutdown_timeout, or make the epochs smaller", unanswered)
	}
	c.disconnect(ctx)
}

func (c *Consumer) disconnect(ctx context.Context) {
	conn := c.conn
	ctx, cancel := context.WithTimeout(ctx, transport.CloseTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, conn.cancel)()
	conn.endInGoodOrder()
	<-conn.finished
}

// changedLedger passes a change in the ledger on to the broker, the log, Next and the committers.
// The caller holds the lock.
func (c *Consumer) changedLedger() {
	c.allow(c.conn)
	c.reportOutage()
	signal(c.changed)
	signal(c.conn.epochsDue)
	signal(c.conn.deadLettersDue)
}

// at returns a channel that fires at a time, or never for the zero time.
func at(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(time.Until(t))
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
