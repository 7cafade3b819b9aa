package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// settleBehind commits the acks of epochs that a sink has written, and returns without waiting for the broker,
// so that the sink can write the next epochs meanwhile. The sink still gets one commit at a time, in order.
func (c *Consumer) settleBehind(conn *connection, s sink.Sink, epochs int, acks []transport.Tag, claimed []sink.ID) {
	conn.settling.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ledger.BeginSettle() {
		return // The last acks have ended the connection, whose rollback takes these too.
	}
	c.changedLedger()
	conn.settling.Go(func() {
		started := time.Now()
		result := c.commit(conn, epochs, nil, acks, false)
		if result.Outcome != transport.Committed {
			return // With no send to refuse, the connection has ended.
		}
		if !conn.browsing {
			conn.release(s, claimed, started, result)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ledger.Settled(time.Now())
		c.changedLedger()
	})
}

// confirm is a sink.Work.Confirm. A browser takes nothing from other replicas, so it has nothing to prove.
func (conn *connection) confirm(ctx context.Context) error {
	started := time.Now()
	if !conn.browsing {
		if err := conn.Ping(ctx); err != nil {
			return err
		}
	}
	conn.confirmed.advance(started)
	return nil
}

// release tells the sink of the deliveries that a commit has acked, once it is sure that the broker has
// had the acks. The commit began at started.
func (conn *connection) release(s sink.Sink, ids []sink.ID, started time.Time, result transport.Result) {
	if !result.AcksUnconfirmed {
		conn.confirmed.advance(started)
	} else if conn.confirm(conn.sinkCtx) != nil {
		return
	}
	s.Release(ids)
}

// latest is a time that only moves forward. It is safe for concurrent use.
type latest struct {
	mu   sync.Mutex
	time time.Time
}

func (l *latest) get() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.time
}

func (l *latest) advance(to time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if to.After(l.time) {
		l.time = to
	}
}
