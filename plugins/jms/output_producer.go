package jms

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// producer sends on a connection of its own.
type producer struct {
	dialer       *dial.Dialer
	transactions transport.Transactions
	replier      *replier // nil unless the messages are replies
	log          *service.Logger

	commitLatency       *service.MetricTimer
	reconnects, inDoubt *service.MetricCounter

	connecting chan struct{} // admits one attempt at a time
	attempts   reconnector   // of Benthos's calls to Connect

	// The keeper starts with the first connection, and runs until Close.
	keeper     sync.WaitGroup
	stopKeeper context.CancelFunc
	resources  *service.Resources

	mu         sync.Mutex
	conn       transport.Conn
	transacted bool
	// breaks counts the connections in a row that ended under a send, and broken is the last of them.
	breaks int
	broken transport.Conn
}

// mostBreaks is how many connections a batch may take with it before its write fails. A broker may
// refuse a message just by hanging up, and Benthos would then reconnect and send it for ever.
const mostBreaks = 3

func newProducer(dialer *dial.Dialer, transactions transport.Transactions, replier *replier, res *service.Resources) *producer {
	return &producer{
		dialer: dialer, transactions: transactions, replier: replier, log: res.Logger(),
		connecting: make(chan struct{}, 1), resources: res,
		commitLatency: res.Metrics().NewTimer(metricCommitLatency),
		reconnects:    newCounter(res.Metrics(), metricReconnects),
		inDoubt:       newCounter(res.Metrics(), "jms_batches_in_doubt"),
	}
}

func (p *producer) current() (conn transport.Conn, transacted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conn, p.transacted
}

// Connect may overlap sends, but Benthos never overlaps it with itself or with Close.
func (p *producer) Connect(ctx context.Context) error {
	err := p.attempts.connect(ctx, p.connect)
	if err == nil && p.stopKeeper == nil {
		ctx, p.stopKeeper = context.WithCancel(context.WithoutCancel(ctx))
		p.keeper.Go(func() { p.keep(ctx) })
	}
	return err
}

// keep replaces a lost connection. Benthos would wait for the next write, which a service that is
// not ready may never be sent.
func (p *producer) keep(ctx context.Context) {
	defer watch(p.resources, "jms_output", func() error {
		conn, _ := p.current()
		return conn.Err()
	})()
	var attempts reconnector
	for ctx.Err() == nil {
		conn, _ := p.current()
		select {
		case <-conn.Done():
		case <-ctx.Done():
			return
		}
		if !errors.Is(conn.Err(), context.Canceled) {
			p.log.Warnf("Lost the connection: %v", conn.Err())
		}
		for err := attempts.connect(ctx, p.connect); err != nil && ctx.Err() == nil; err = attempts.connect(ctx, p.connect) {
			p.log.Errorf("Failed to connect to jms_output: %v", err)
		}
	}
}

// connect dials, unless there is a live connection.
func (p *producer) connect(ctx context.Context) error {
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
		transport.Goodbye(ctx, previous, nil)
	}
	conn, endpoint, err := p.dialer.Dial(ctx)
	if err != nil {
		return err
	}
	transacted, err := p.transactions.ForSends(conn.Broker())
	if err != nil {
		transport.Goodbye(ctx, conn, nil)
		return err
	}
	p.mu.Lock()
	p.conn, p.transacted = conn, transacted
	p.mu.Unlock()

	if previous != nil {
		p.reconnects.Incr(1)
	}
	confirming := "each batch is one transaction"
	if !transacted {
		confirming = "with no transaction, a batch is confirmed message by message"
	}
	p.log.Infof("Sending to %s, %s; %s", endpoint, conn.Broker(), confirming)
	return nil
}

func (p *producer) send(ctx context.Context, _ service.MessageBatch, messages []*message.Message) error {
	conn, transacted := p.current()
	if conn == nil || conn.Err() != nil {
		return service.ErrNotConnected
	}
	started := time.Now()
	err := p.commit(ctx, conn, transport.Work{Sends: messages, Transacted: transacted})
	if _, refused := errors.AsType[transport.Refusals](err); refused || err == nil {
		p.dialer.Answered()
		p.countBreak(nil)
		p.commitLatency.Timing(time.Since(started).Nanoseconds())
		return err
	}
	if errors.Is(err, transport.ErrInDoubt) {
		p.inDoubt.Incr(1)
		p.log.Warnf("A batch of %d messages may arrive twice: %v", len(messages), err)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if p.countBreak(conn) >= mostBreaks {
		return fmt.Errorf("%d connections in a row ended during a send, so the broker may be refusing this batch, as for its size: %s",
			mostBreaks, err.Error()) // not wrapped, as it may be ErrNotConnected
	}
	return service.ErrNotConnected // Benthos connects, and writes the batch again
}

// countBreak records the connection that ended under a send, or nil for a send that was answered.
func (p *producer) countBreak(conn transport.Conn) (breaks int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if conn == nil {
		p.breaks = 0
	} else if conn != p.broken {
		p.breaks++
	}
	p.broken = conn
	return p.breaks
}

func (p *producer) commit(ctx context.Context, conn transport.Conn, work transport.Work) error {
	if p.replier == nil {
		return transport.CommitPatiently(ctx, conn, work, p.log.Warnf)
	}
	again := false
	dropped, err := transport.CommitWithoutVanished(work, func(int) bool { return true }, func(rest transport.Work) error {
		// Some brokers hang up on a refusal. Left to reconnect, Benthos would send the refused reply again.
		if again && conn.Err() != nil {
			if err := p.connect(ctx); err != nil {
				return err
			}
			var transacted bool
			if conn, transacted = p.current(); transacted != work.Transacted {
				return service.ErrNotConnected
			}
		}
		again = true
		return transport.CommitPatiently(ctx, conn, rest, p.log.Warnf)
	})
	for _, i := range dropped {
		p.replier.dropped(work.Sends[i])
	}
	return err
}

func (p *producer) Close(ctx context.Context) error {
	if p.stopKeeper != nil {
		p.stopKeeper()
		p.keeper.Wait()
	}
	if conn, _ := p.current(); conn != nil {
		transport.Goodbye(ctx, conn, nil)
	}
	return nil
}
