// Package producer sends batches on a connection of its own, which it replaces when it is lost.
package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ErrDisconnected means that the caller must call Connect, and then send the batch again.
var ErrDisconnected = errors.New("not connected")

// Config says how a Producer sends, and where it reports.
type Config struct {
	Dialer       dial.Connector
	Transactions commit.Transactions
	// Dropped, if set, lets the producer leave out a message whose temporary destination has gone,
	// and is told of each one.
	Dropped func(*message.Message)
	Log     commit.Logger
	Metrics Metrics
}

// Metrics is told what a Producer does.
type Metrics interface {
	// Commit reports how long the broker took to accept or refuse a commit.
	Commit(latency time.Duration)
	InDoubt()
	Reconnect()
}

// Producer sends on one connection at a time. Send is safe for concurrent use.
type Producer struct {
	config   Config
	steering commit.Steering

	connecting  chan struct{}    // This semaphore admits one attempt to connect at a time.
	reconnector dial.Reconnector // Only Connect uses this one. keepConnected has its own.

	// keepConnected starts with the first connection, and runs until Close.
	background     sync.WaitGroup
	stopBackground context.CancelFunc

	// Each send holds one of turns, and one that must go alone holds them all.
	turns *semaphore.Weighted
	lanes lanes

	mu         sync.Mutex
	conn       transport.Sender
	transacted bool
	// learned is the most messages that a transaction may send, as far as the broker's refusals have shown.
	learned int
}

// maxLosses is how many connections in a row may end during a send before the send fails. A broker may
// refuse a message just by hanging up, and Benthos would then reconnect and send it for ever.
const maxLosses = 3

const allTurns = math.MaxInt32

// New returns a producer that has not connected yet.
func New(config Config) *Producer {
	return &Producer{config: config, connecting: make(chan struct{}, 1), turns: semaphore.NewWeighted(allTurns), learned: math.MaxInt32}
}

// Lost returns why the last connection ended, until there is a new one.
func (p *Producer) Lost() error {
	if conn, _ := p.current(); conn != nil {
		return conn.Err()
	}
	return nil
}

func (p *Producer) current() (conn transport.Sender, transacted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conn, p.transacted
}

// Connect dials, unless there is a live connection. It may overlap Send, but neither itself nor Close.
func (p *Producer) Connect(ctx context.Context) error {
	err := p.reconnector.Connect(ctx, p.connect, dial.ReturnNews)
	if err == nil && p.stopBackground == nil {
		ctx, p.stopBackground = context.WithCancel(context.WithoutCancel(ctx))
		p.background.Go(func() { p.keepConnected(ctx) })
	}
	return err
}

// keepConnected replaces a lost connection. Benthos would wait for the next write, which a service that is
// not ready may never be sent.
func (p *Producer) keepConnected(ctx context.Context) {
	var reconnector dial.Reconnector
	for ctx.Err() == nil {
		conn, _ := p.current()
		select {
		case <-conn.Done():
		case <-ctx.Done():
			return
		}
		if !errors.Is(conn.Err(), context.Canceled) {
			p.config.Log.Warnf("Lost the connection: %v", conn.Err())
		}
		_ = reconnector.Connect(ctx, p.connect, func(err error, news bool) (retry bool) { // it fails only when ctx ends
			if news {
				p.config.Log.Errorf("Failed to connect to jms_output: %v", err)
			}
			return true
		})
	}
}

// connect dials, unless there is a live connection.
func (p *Producer) connect(ctx context.Context) error {
	select {
	case p.connecting <- struct{}{}:
		defer func() { <-p.connecting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	previous, _ := p.current()
	if previous != nil {
		if previous.Err() == nil {
			return nil
		}
		transport.CloseWithTimeout(ctx, previous, nil)
	}
	conn, endpoint, err := p.config.Dialer.Dial(ctx)
	if err != nil {
		return err
	}
	transacted, err := p.config.Transactions.ForSends(conn.Broker())
	if err != nil {
		transport.CloseWithTimeout(ctx, conn, nil)
		return err
	}
	p.mu.Lock()
	p.conn, p.transacted = conn, transacted
	p.mu.Unlock()

	if previous != nil {
		p.config.Metrics.Reconnect()
	}
	confirming := "each batch is one transaction"
	if !transacted {
		confirming = "with no transaction, a batch is confirmed message by message"
	} else if limit := p.limit(); limit < math.MaxInt32 {
		confirming += fmt.Sprintf(", or several if it has more than %d messages", limit)
	}
	p.config.Log.Infof("Sending to %s, %s; %s", endpoint, conn.Broker(), confirming)
	return nil
}

// sendPart sends a batch, or a part of one, in one commit.
//
// A small batch makes its first try in a commit that it may share. Unless that succeeds, it goes on by itself, so that
// a refusal fails only the batch that drew it.
//
// A batch on which the broker hangs up takes the other batches in flight with it. So each batch counts its own losses,
// and makes its last try alone: only the batch that is at fault then fails.
func (p *Producer) sendPart(ctx context.Context, messages []*message.Message) error {
	_, transacted := p.current()
	var result transport.Result
	for losses := range maxLosses {
		var err error
		switch {
		case losses == 0 && transacted:
			result, err = p.tryShared(ctx, messages)
		case losses == maxLosses-1:
			result, err = p.try(ctx, messages, 1, allTurns)
		default:
			result, err = p.try(ctx, messages, 1, 1)
		}
		if err != nil {
			return err
		}
		if result.Outcome == transport.Committed || result.Outcome == transport.Refused {
			return result.Err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	// The cause is not wrapped, as it may be ErrDisconnected. Its text reads like an outage, which this is not.
	return failure.Error{Kind: failure.Ordinary, Err: fmt.Errorf(
		"%d connections in a row ended during a send, so the broker may be refusing this batch, as for its size: %s",
		maxLosses, result.Err.Error())}
}

// tryShared is try for a batch that may share its transaction.
func (p *Producer) tryShared(ctx context.Context, batch []*message.Message) (transport.Result, error) {
	bytes, ok := shareable(batch)
	if !ok {
		return p.try(ctx, batch, 1, 1)
	}
	g, err := p.lanes.share(ctx, batch, bytes, p.limit(), func(g *group) { g.result, g.err = p.try(ctx, g.messages, g.batches, 1) })
	switch {
	case err != nil:
		return transport.Result{}, err
	case g.batches == 1, errors.Is(g.err, ErrDisconnected), g.err == nil && g.result.Outcome != transport.Refused:
		return g.result, g.err
	}
	// Nothing was sent, for a reason that may be another batch's: its refusal, or the end of its context.
	return p.try(ctx, batch, 1, 1)
}

// try sends the messages of so many batches once, on a new connection if need be. It returns an error if it could not begin.
func (p *Producer) try(ctx context.Context, messages []*message.Message, batches int, turns int64) (transport.Result, error) {
	if err := p.turns.Acquire(ctx, turns); err != nil {
		return transport.Result{}, err
	}
	defer p.turns.Release(turns)
	if p.Lost() != nil && p.connect(ctx) != nil {
		return transport.Result{}, cmp.Or(ctx.Err(), ErrDisconnected) // The caller's Connect reports the cause.
	}
	conn, transacted := p.current()
	p.steering.Check(conn.Broker(), messages, p.config.Log)
	started := time.Now()
	result := p.commit(ctx, conn, transport.Work{Sends: messages, Transacted: transacted})
	switch result.Outcome {
	case transport.Committed, transport.Refused:
		p.config.Dialer.Answered()
		p.config.Metrics.Commit(time.Since(started))
	case transport.InDoubt:
		for range batches {
			p.config.Metrics.InDoubt()
		}
		p.config.Log.Warnf("A batch of %d messages may arrive twice: %v", len(messages), result.Err)
	}
	return result, nil
}

func (p *Producer) commit(ctx context.Context, conn transport.Sender, work transport.Work) transport.Result {
	if p.config.Dropped == nil {
		return commit.WithWarning(ctx, conn, work, p.config.Log)
	}
	again := false
	dropped, result := commit.DroppingNotFound(work, func(int) bool { return true }, func(rest transport.Work) transport.Result {
		// Some brokers hang up on a refusal. Left to reconnect, Benthos would send the refused reply again.
		if again && conn.Err() != nil {
			if err := p.connect(ctx); err != nil {
				return transport.RolledBackResult(err)
			}
			var transacted bool
			conn, transacted = p.current()
			if transacted != work.Transacted {
				return transport.RolledBackResult(ErrDisconnected)
			}
		}
		again = true
		return commit.WithWarning(ctx, conn, rest, p.config.Log)
	})
	for _, i := range dropped {
		p.config.Dropped(work.Sends[i])
	}
	return result
}

// Close stops reconnecting, and ends the connection.
func (p *Producer) Close(ctx context.Context) {
	if p.stopBackground != nil {
		p.stopBackground()
		p.background.Wait()
	}
	if conn, _ := p.current(); conn != nil {
		transport.CloseWithTimeout(ctx, conn, nil)
	}
}
