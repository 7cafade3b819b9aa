package consumer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var (
	// ErrDisconnected asks the caller to Connect.
	ErrDisconnected = errors.New("not connected to the broker")
	// ErrDrained says that the source is empty and every epoch is settled.
	ErrDrained = errors.New("the source is drained")
)

type (
	ledger  = epoch.Ledger[Delivery, Send]
	attempt = epoch.Attempt[Delivery, Send]
)

// Consumer receives from one source. One goroutine calls Connect, Next and Close.
type Consumer struct {
	config Config
	// changed wakes Next.
	changed chan struct{}

	mu      sync.Mutex
	ledger  *ledger
	link    *link         // nil before the first connection
	settled chan struct{} // closed and replaced whenever attempts may have stopped settling
	keys    *ulid.MonotonicEntropy
	keyTime uint64
}

// New returns a consumer with no connection.
func New(config Config) *Consumer {
	return &Consumer{
		config:  config,
		changed: make(chan struct{}, 1),
		ledger:  epoch.New[Delivery, Send](config.Ledger),
		settled: make(chan struct{}),
		keys:    ulid.Monotonic(rand.Reader, 1),
	}
}

// Connect dials and subscribes, unless there is a live connection.
func (c *Consumer) Connect(ctx context.Context) error {
	previous := c.link
	if previous != nil {
		if previous.conn.Err() == nil {
			return nil
		}
		<-previous.finished // soon, as its connection has ended
	}
	conn, endpoint, err := c.config.Dialer.Dial(ctx)
	if err != nil {
		return err
	}
	l := newLink(conn)
	source := c.config.Source
	if c.config.Adapt != nil {
		source, err = c.config.Adapt(conn.Broker(), source)
	}
	if l.browsing = source.Browse; err == nil && !l.browsing {
		l.transacted, err = c.config.Transactions.ForAcks(conn.Broker())
	}
	if err != nil {
		l.close(nil)
		return err
	}

	source.AssumedSize, source.Refit = c.config.Source.AssumedSize, &transport.Refit{}
	if previous != nil {
		*source.Refit = previous.conn.Refit()
	}
	l.window = conn.Window(source)

	c.mu.Lock()
	c.link = l
	c.ledger.Connect(l.window)
	c.mu.Unlock()
	go c.run(l)

	if err := conn.Subscribe(ctx, source, func(burst transport.Burst) { c.receive(l, burst) }); err != nil {
		l.cancel()
		<-l.finished
		return fmt.Errorf("cannot consume from %s: %w", source.Destination, err)
	}
	c.mu.Lock()
	l.subscribed = true
	c.allow(l)
	c.mu.Unlock()

	if previous != nil {
		c.config.Metrics.Reconnect()
	}
	settling := "each epoch commits in a transaction"
	if l.browsing {
		settling = "browsing from its head, which consumes nothing"
	} else if !l.transacted {
		settling = "with no transaction, an acked epoch is settled message by message (still at least once)"
	}
	c.config.Log.Infof("Receiving from %s at %s, %s, with a window of %d messages; %s",
		source.Destination, endpoint, conn.Broker(), l.window.Messages, settling)
	return nil
}

// Lost says why the last connection ended. It is nil before the first and while one is alive.
// Any goroutine may call it.
func (c *Consumer) Lost() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil
	}
	return c.link.conn.Err()
}

// Next waits for an epoch to process.
func (c *Consumer) Next(ctx context.Context) (*Trip, error) {
	for ctx.Err() == nil {
		c.mu.Lock()
		l := c.link
		if l == nil || l.conn.Err() != nil {
			c.mu.Unlock()
			return nil, ErrDisconnected
		}
		// A message that is retried for ever must not put this off, so the broker gets such ones back.
		refit := l.conn.Refit()
		if refit.Due && c.ledger.Resting() {
			c.mu.Unlock()
			c.config.Log.Infof("Subscribing again with a window of %d messages in place of %d, to fit max_in_flight_bytes to their size",
				refit.Messages, l.window.Messages)
			c.Close(ctx)
			return nil, ErrDisconnected
		}
		a, wake := c.ledger.Next(time.Now())
		empty, arrivals, setAside := c.ledger.Held().Messages == 0 && !refit.Due, l.arrivals, l.setAside
		c.mu.Unlock()
		if a != nil {
			return &Trip{consumer: c, link: l, attempt: a}, nil
		}

		if c.config.Drain && empty {
			drained, err := c.confirmEmpty(ctx, l, arrivals)
			if drained && setAside > 0 {
				c.config.Log.Warnf("The drain ends with %d messages set aside, which are still on the broker", setAside)
			}
			if drained {
				return nil, ErrDrained
			}
			if err == nil {
				continue
			}
		}
		c.wait(ctx, l, wake)
	}
	return nil, ctx.Err()
}

// wait returns when Next may have something new to say, and at the latest at wake unless that is zero.
func (c *Consumer) wait(ctx context.Context, l *link, wake time.Time) {
	var timeout <-chan time.Time
	if !wake.IsZero() {
		timeout = time.After(time.Until(wake))
	}
	select {
	case <-c.changed:
	case <-timeout:
	case <-l.conn.Done():
	case <-ctx.Done():
	}
}

// Close commits what has been acked, gives back the rest and disconnects.
func (c *Consumer) Close(ctx context.Context) {
	l := c.link
	if l == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, transport.CloseTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, l.cancel)()
	l.stopOnce.Do(func() { close(l.stop) })
	<-l.finished
}

// wakeAll tells Next, the committer and every waiting ack that the ledger has changed.
// The caller holds the lock.
func (c *Consumer) wakeAll() {
	signal(c.changed)
	signal(c.link.acked)
	close(c.settled)
	c.settled = make(chan struct{})
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
