package consumer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// connection is one connection to the broker, with the state of the goroutines that commit on it.
type connection struct {
	transport.Receiver
	puller     transport.Puller // It is nil unless deliveries settle only together.
	endpoint   dial.Endpoint
	source     transport.Source
	transacted bool
	browsing   bool
	window     message.Amount

	// Cancelling ctx ends the connection at once. Closing stop ends it after the commits that are due.
	ctx      context.Context
	cancel   context.CancelFunc
	stop     chan struct{}
	stopOnce sync.Once
	// sinkCtx also ends when the broker is lost, so that a sink which hangs cannot put off the reconnect.
	sinkCtx     context.Context
	abandonSink context.CancelFunc
	// finished is closed once the connection has been rolled back and closed.
	finished chan struct{}

	// These wake the goroutine that commits epochs, and the one that commits dead letters.
	epochsDue, deadLettersDue chan struct{}
	// inDoubt counts the epochs whose commit was sent and never answered.
	inDoubt atomic.Int64
	// confirmed is sink.Work.Confirmed.
	confirmed latest
	// settling has the goroutine that commits the acks of what a sink has written: see settleBehind.
	settling sync.WaitGroup
	// claimed has the ids that a sink has claimed for the next joint commit. Only the committer touches it.
	claimed []sink.ID
	// probe gives the answer to a drain's probe that is still running. Only Next touches it.
	probe <-chan error
	// lookedAfter is the group's activity at which a drain last looked at what is left, or -1. Only Next touches it.
	lookedAfter int64
	// exists is set if the broker has confirmed that the queue to browse was there before.
	exists bool

	// The consumer's lock guards these.
	subscribed    bool
	over          bool // The ledger has rolled its epochs back.
	arrivals      int64
	worstSetAside spending
	received      message.Amount
	setAside      int
	setAsideBytes int64
	// unreadable is why the latest delivery that a Puller could not read cannot be passed on.
	unreadable error
	// givenUp is set where the connection ends because its transaction cannot commit as it is.
	givenUp bool
}

func newConnection(receiver transport.Receiver) *connection {
	conn := &connection{
		Receiver: receiver, lookedAfter: -1, stop: make(chan struct{}), finished: make(chan struct{}),
		epochsDue: make(chan struct{}, 1), deadLettersDue: make(chan struct{}, 1),
	}
	conn.puller, _ = receiver.(transport.Puller)
	conn.ctx, conn.cancel = context.WithCancel(context.Background())
	conn.sinkCtx, conn.abandonSink = context.WithCancel(conn.ctx)
	return conn
}

// settlement words how the connection settles its epochs, for the log.
func (conn *connection) settlement() string {
	switch {
	case conn.browsing:
		return "browsing from its head, which consumes nothing"
	case conn.puller != nil:
		return "one epoch at a time commits in a transaction"
	case conn.transacted:
		return "each epoch commits in a transaction"
	}
	return "with no transaction, an acked epoch is settled message by message (still at least once)"
}

// endInGoodOrder ends the connection after the commits that are due.
func (conn *connection) endInGoodOrder() { conn.stopOnce.Do(func() { close(conn.stop) }) }

func (conn *connection) close(held []transport.Held) {
	defer conn.cancel()
	transport.CloseWithTimeout(conn.ctx, conn.Receiver, held)
}

// run commits until the connection ends, and then rolls back the rest.
func (c *Consumer) run(conn *connection) {
	defer close(conn.finished)
	var committers sync.WaitGroup
	commitEpochs := c.commitEpochs
	if conn.puller != nil {
		commitEpochs = c.commitTogether
	} else if c.config.DeadLetter != nil {
		committers.Go(func() { conn.repeat(conn.deadLettersDue, c.commitDeadLetters) })
	}
	committers.Go(func() { conn.repeat(conn.epochsDue, commitEpochs) })
	watching, stopWatching := context.WithCancel(conn.ctx)
	committers.Go(func() { c.watchPaging(watching, conn) })
	c.watchForStalls(conn)
	stopWatching()
	if conn.Err() != nil {
		conn.abandonSink()
	}
	committers.Wait()
	conn.settling.Wait()

	c.mu.Lock()
	conn.over = true
	subscribed := conn.subscribed
	if errors.Is(conn.Err(), transport.ErrTransactionTooLarge) {
		c.tooLarge(conn)
	}
	rolledBack := c.ledger.Disconnect()
	c.noteRollback(conn, rolledBack)
	c.noteTakeBack(conn, rolledBack)
	c.noteLoss(conn, rolledBack)
	c.changedLedger()
	c.mu.Unlock()

	inDoubt := int(conn.inDoubt.Load())
	c.config.Metrics.Epochs(transport.InDoubt, inDoubt)
	c.config.Metrics.Epochs(transport.RolledBack, len(rolledBack)-inDoubt)
	if err := conn.Err(); err != nil && subscribed && conn.ctx.Err() == nil {
		c.config.Log.Warnf("Lost the connection, so the broker will redeliver %d uncommitted epochs: %v", len(rolledBack)-inDoubt, err)
	}
	conn.close(heldOf(rolledBack))
}

// heldOf says which deliveries are to count as delivered as they go back to the broker.
//
// A message that the pipeline has had should come again marked as redelivered. One that has the mark
// already is counted only if the pipeline never answered for it. Otherwise each restart during an outage
// would bring healthy messages closer to the broker's limit.
func heldOf(rolledBack []epoch.RolledBack[Delivery]) (held []transport.Held) {
	for _, r := range rolledBack {
		for _, item := range r.Items {
			seen := r.Exposure == epoch.Unanswered || (r.Exposure == epoch.Answered && item.Redeliveries == 0)
			held = append(held, transport.Held{Tag: item.Delivery.tag, Seen: seen})
		}
	}
	return held
}
