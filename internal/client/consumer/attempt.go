package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Attempt is one pass of an epoch through the pipeline, as the pipeline holds it. Its methods are safe
// on any goroutine, also after the connection has gone.
type Attempt struct {
	consumer *Consumer
	conn     *connection
	inLedger *ledgerAttempt
	// These are set when the attempt first stages. The consumer's lock guards them.
	turn, turnBefore *turn
	// forwarded has the kept bodies that the attempt has staged. The same lock guards it.
	forwarded map[message.Handle]bool
	// identified is worked out as the attempt first stages writes.
	identified *identified
	identify   sync.Once
}

// Send is a message, or a write to the sink, that commits together with an epoch.
type Send struct {
	// A write has no Message. It comes with the ids of its epoch.
	write      sink.Write
	identified *identified

	Message *message.Message
	// Dropped, if set, lets the epoch commit without a message whose temporary destination has gone,
	// and is told when it has.
	Dropped func(*message.Message)
}

// Epoch gives the deliveries. Nobody may change them.
func (a *Attempt) Epoch() *epoch.Epoch[Delivery] { return a.inLedger.Epoch }

// Consumer gives the consumer that the attempt came from.
func (a *Attempt) Consumer() *Consumer { return a.consumer }

// Group stands for the input that the attempt came from.
func (a *Attempt) Group() *Group { return a.consumer.config.Group }

// Finish records the pipeline's answer: nil lets the epoch commit. Only the first answer counts.
func (a *Attempt) Finish(err error) {
	c := a.consumer
	var cause failure.Error
	if err != nil {
		cause = c.config.Failures.Classify(err)
	}
	c.mu.Lock()
	own, before := a.turn, a.turnBefore
	c.mu.Unlock()
	if own != nil {
		defer own.end()
		before.wait()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	var fate epoch.Fate
	if err == nil {
		fate = c.ledger.Ack(a.inLedger, time.Now())
	} else {
		fate = c.ledger.Nack(a.inLedger, cause, time.Now())
	}
	c.reportFate(a.inLedger, fate)
	c.changedLedger()
}

// commitGrace is how long a commit still gets once nobody waits for it. The process is about to exit,
// and a commit in doubt must be reported before it does.
const commitGrace = 200 * time.Millisecond

// Wait returns once the attempt's commit has had its outcome, whichever that was, or has to wait for a failure to
// pass (rule 18). If ctx ends first, so does the connection.
func (a *Attempt) Wait(ctx context.Context) error {
	select {
	case <-a.inLedger.Settled():
		return nil
	case <-ctx.Done():
		time.AfterFunc(commitGrace, a.conn.cancel)
		return ctx.Err()
	}
}

// Joinable says why sends cannot commit together with the epoch, or returns nil if they can.
func (a *Attempt) Joinable() error {
	switch broker := a.conn.Broker(); {
	case a.consumer.mergesConnections():
		return errMergesConnections
	case a.conn.transacted:
		return a.takesSends()
	case a.conn.browsing:
		return errors.New("the jms_input has mode: browse, so there is no transaction to join")
	case broker.AtomicAck:
		return errors.New("the jms_input has transactions: none, so there is no transaction to join")
	default:
		return fmt.Errorf("%s cannot receive and send in one transaction: use a protocol on which it can, or transactions: auto", broker)
	}
}

var errMergesConnections = errors.New("the jms_input has several connections, each with its own transactions, and this program " +
	"cannot rule out that the pipeline merges their messages, of which a crash could then lose some: set connections to 1")

// mergesConnections reports whether a staged send may hold the data of another ledger's epoch, which rule 12 cannot protect.
func (c *Consumer) mergesConnections() bool {
	return c.config.Group.size > 1 && c.config.Ledger.Mixing == epoch.MayMerge
}

func (a *Attempt) takesSends() error {
	a.consumer.mu.Lock()
	defer a.consumer.mu.Unlock()
	return a.inLedger.TakesSends()
}

// Stage adds sends to the transaction that will commit the epoch, which must be Joinable.
func (a *Attempt) Stage(sends ...Send) error {
	var bytes int64
	for _, send := range sends {
		bytes += send.Message.Footprint()
	}
	return a.stage(bytes, sends)
}

var errSecondSink = errors.New("another output already joins this jms_input with a database or Kafka, and two cannot commit as one: " +
	"set transactions to auto on one of them")

// Join makes s the sink of the attempt's consumer, or says why the attempt can take no writes for it.
// It needs no broker transaction.
func (a *Attempt) Join(s sink.Sink) error {
	c := a.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.mergesConnections():
		return errMergesConnections
	case c.sink == nil || c.sink == s:
	case c.sink.Closed():
		// The output has been replaced. What was staged for the old one goes with the connection.
		c.conn.cancel()
	default:
		return errSecondSink
	}
	c.sink = s
	return a.inLedger.TakesSends()
}

// StageWrites adds writes to the transaction of s for the epoch. Join must have accepted s.
func (a *Attempt) StageWrites(s sink.Sink, writes ...sink.Write) error {
	// An id hashes a whole body. Here that overlaps with the commit before, where in a commit it would hold up the next.
	a.identify.Do(func() { a.identified = a.consumer.identify(a.conn, s, a.inLedger) })
	var bytes int64
	sends := make([]Send, len(writes))
	for i, write := range writes {
		sends[i], bytes = Send{write: write, identified: a.identified}, bytes+write.Footprint()
	}
	return a.stage(bytes, sends)
}

func (a *Attempt) stage(bytes int64, sends []Send) error {
	c := a.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.turn == nil {
		a.turn, a.turnBefore = newTurn(), c.lastTurn
		c.lastTurn = a.turn
	}
	a.noteForwarded(sends)
	defer c.changedLedger() // A send that is dropped can send other attempts back.
	return c.ledger.Stage(a.inLedger, bytes, sends...)
}
