package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	// stallAfter is how long without progress is worth a warning, and stallEvery how often to repeat it.
	stallAfter = 10 * time.Second
	stallEvery = time.Minute
)

// link is one connection, with the goroutine that commits on it.
type link struct {
	conn       transport.Receiver
	transacted bool
	browsing   bool
	window     message.Amount

	ctx      context.Context // ends the link at once
	cancel   context.CancelFunc
	stop     chan struct{} // ends it after the commits that are due
	stopOnce sync.Once
	acked    chan struct{} // wakes the committer
	finished chan struct{}
	probe    <-chan error // the answer to one that is running; only Next touches it

	// The consumer's lock guards these.
	subscribed bool
	over       bool // the ledger has rolled its epochs back
	arrivals   int64
	setAside   int
}

func newLink(conn transport.Receiver) *link {
	l := &link{conn: conn, stop: make(chan struct{}), acked: make(chan struct{}, 1), finished: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *link) close(held []transport.Held) {
	defer l.cancel()
	transport.CloseWithTimeout(l.ctx, l.conn, held)
}

// run commits until the link ends, and then rolls back the rest.
func (c *Consumer) run(l *link) {
	defer close(l.finished)
	doubtful := c.commitLoop(l)

	c.mu.Lock()
	l.over = true
	subscribed := l.subscribed
	epochs := c.ledger.Disconnect()
	c.config.Metrics.Window(c.ledger.Held())
	c.wakeAll()
	c.mu.Unlock()

	c.config.Metrics.Epochs(InDoubt, doubtful)
	c.config.Metrics.Epochs(RolledBack, len(epochs)-doubtful)
	if err := l.conn.Err(); err != nil && subscribed && l.ctx.Err() == nil {
		c.config.Log.Warnf("Lost the connection, so the broker will redeliver %d uncommitted epochs: %v", len(epochs)-doubtful, err)
	}
	var held []transport.Held
	for _, e := range epochs {
		for _, item := range e.Items {
			held = append(held, transport.Held{Tag: item.Delivery.tag, Seen: e.Seen()})
		}
	}
	l.close(held)
}

// commitLoop returns how many epochs it leaves in doubt.
func (c *Consumer) commitLoop(l *link) (doubtful int) {
	stall := time.NewTimer(stallAfter)
	defer stall.Stop()
	for stopping := false; ; {
		c.mu.Lock()
		attempts := c.ledger.BeginCommit()
		c.mu.Unlock()
		if len(attempts) > 0 {
			switch result := c.commit(l, attempts); result.Outcome {
			case transport.InDoubt:
				c.config.Log.Warnf("%d epochs may come again: %v", len(attempts), result.Err)
				return len(attempts)
			case transport.RolledBack:
				return 0
			}
			stall.Reset(stallAfter)
			continue
		}
		if stopping {
			return 0
		}
		select {
		case <-l.acked:
		case <-l.stop:
			stopping = true
		case <-stall.C:
			stall.Reset(c.reportStall())
		case <-l.conn.Done():
			return 0
		case <-l.ctx.Done():
			return 0
		}
	}
}

// reportStall warns if the pipeline is holding things up, and says when to look again.
func (c *Consumer) reportStall() time.Duration {
	c.mu.Lock()
	held, blocking := c.ledger.Held(), c.ledger.Full() || c.config.Drain
	waited := c.ledger.Waited(time.Now())
	c.mu.Unlock()
	if !blocking || waited < stallAfter {
		return stallAfter / 2
	}
	c.config.Log.Warnf("Receiving waits for the pipeline, which has held %d messages for %v. The output may be blocked or failing, "+
		"or batch by a count that it cannot reach: give its batching a period, or raise max_in_flight_messages",
		held.Messages, waited.Round(time.Second))
	return stallEvery
}
