package stomp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func (c *conn) Commit(ctx context.Context, work transport.Work) transport.Result {
	if err := c.Err(); err != nil {
		return transport.RolledBackResult(err)
	}
	c.committing.Add(1)
	defer c.failIfBlocked()
	defer c.committing.Add(-1)
	result := c.commit(ctx, work)
	if result.Outcome == transport.RolledBack || result.Outcome == transport.InDoubt {
		c.fail(result.Err)
	}
	return result
}

func (c *conn) commit(ctx context.Context, work transport.Work) transport.Result {
	if len(work.Sends) == 0 && len(work.Acks) == 0 {
		return transport.CommittedResult()
	}
	var tx string // empty without a transaction
	var begin []*frame.Frame
	if work.Transacted {
		tx = c.transactions.take()
		defer c.transactions.put(tx)
		begin = []*frame.Frame{frame.New(frame.BEGIN, frame.Transaction, tx)}
	}
	if len(work.Sends) > 0 {
		sent := c.send(ctx, begin, work, tx)
		if sent.Outcome != transport.Committed || (!work.Transacted && len(work.Acks) == 0) {
			return sent
		}
		begin = nil
	}
	return c.settle(ctx, begin, work, tx)
}

func (c *conn) Rehearse(ctx context.Context, sends []*message.Message) error {
	tx := c.transactions.take()
	defer c.transactions.put(tx)
	sent := c.send(ctx, []*frame.Frame{frame.New(frame.BEGIN, frame.Transaction, tx)}, transport.Work{Sends: sends, Doubtful: true}, tx)
	err := sent.Err
	switch sent.Outcome {
	case transport.Refused:
		return nil
	case transport.Committed:
		err = c.confirmLocked(ctx, frame.New(frame.ABORT, frame.Transaction, tx))
	}
	if err != nil {
		c.fail(err)
	}
	return err
}

// send writes the work's messages and waits until the broker has accepted or refused each: a broker commits what is
// left of a transaction after refusing part of it. Without a transaction, whatever is not refused has been sent.
func (c *conn) send(ctx context.Context, begin []*frame.Frame, work transport.Work, tx string) transport.Result {
	messages := work.Sends
	var refusals transport.Refusals
	refuse := func(i int, reason error, cause provider.Cause) {
		refusals = append(refusals, transport.Refusal{
			Index: i, Destination: messages[i].To, Reason: reason, NotFound: cause.NotFound, Full: cause.Full,
		})
	}
	frames := slices.Grow(begin, len(messages))
	indexes := make([]int, 0, len(messages))
	for i, m := range messages {
		f, err := c.codec.encode(m, tx)
		if err == nil && c.codec.ScheduledHeader != "" && f.Header.Get(c.codec.DelayHeader) != "" {
			err = c.checkScheduler(ctx)
			if err != nil && !errors.Is(err, errNoScheduler) {
				return transport.RolledBackResult(err)
			}
		}
		if err != nil {
			refuse(i, err, provider.Cause{})
			continue
		}
		frames, indexes = append(frames, f), append(indexes, i)
	}
	if len(refusals) > 0 && (tx != "" || len(indexes) == 0) {
		return transport.RefusedResult(refusals)
	}

	var drew *brokerError
	if c.codec.SyncsForReceipts && tx != "" && len(messages) >= minLot && !work.Doubtful {
		accepted, complaint, err := c.sendLot(ctx, frames, tx)
		if accepted || err != nil {
			return resultOf(false, err)
		}
		drew = complaint
	}

	r := c.receipts.start(frames[len(begin):]...)
	c.receipts.sending.Add(1)
	queued, err := c.exchange(ctx, r, frames)
	c.receipts.sending.Add(-1)
	if ended, ok := errors.AsType[*brokerError](err); ok && ended.cause.RefusesSend && queued {
		// The broker does not say which send it refused, so every unanswered one counts as refused. Otherwise they
		// would all be sent again on a new connection, for ever.
		for position := range r.answers {
			if !r.answers[position].given {
				r.answers[position].refusal = ended
			}
		}
	}
	if err != nil && r.refusal() == nil {
		return resultOf(queued && tx == "", err)
	}
	for position, a := range r.answers {
		switch {
		case a.refusal != nil:
			refuse(indexes[position], a.refusal, a.refusal.cause)
		case !a.given && tx == "":
			refuse(indexes[position], fmt.Errorf("unconfirmed after another send was refused: %w", err), provider.Cause{})
		}
	}
	if len(refusals) == 0 {
		return resultOf(false, unexplained(drew))
	}
	// Some brokers hang up after a refusal. A round trip finds that out now, so that the next commit does not fail for
	// it.
	if err == nil && tx != "" {
		err = c.confirmLocked(ctx, frame.New(frame.ABORT, frame.Transaction, tx))
	} else if err == nil {
		err = c.roundTrip(ctx)
	}
	if err != nil {
		c.fail(err) // Ending the connection also rolls the transaction back.
	}
	slices.SortFunc(refusals, func(a, b transport.Refusal) int { return a.Index - b.Index })
	return transport.RefusedResult(refusals)
}

// settle writes the acks, and the COMMIT if there is a transaction. The broker has accepted the work's sends.
func (c *conn) settle(ctx context.Context, begin []*frame.Frame, work transport.Work, tx string) transport.Result {
	sent := tx == "" && len(work.Sends) > 0 // part of the work has already taken effect
	unlock, err := c.lockEnd(ctx)
	if err != nil {
		return resultOf(sent, err)
	}
	defer unlock()
	deliveries, err := c.consumers.release(work.Acks)
	if err != nil {
		return resultOf(sent, err)
	}
	defer c.consumers.settled(deliveries)
	frames := slices.Grow(begin, len(deliveries)+3)
	for _, d := range deliveries {
		frames = append(frames, c.ackFrame(d, tx))
	}
	if tx != "" && len(work.Acks) > 0 && len(work.Sends) > 0 {
		// A broker would commit the sends around an ACK that failed, and then deliver that message again.
		if err := c.confirm(ctx, frames...); err != nil {
			c.fail(err) // This must precede the unlock, or the next COMMIT would take these acks.
			return transport.RolledBackResult(err)
		}
		frames = nil
	}
	if tx != "" {
		frames = append(frames, frame.New(frame.COMMIT, frame.Transaction, tx))
	}
	// An ACK that fails draws an ERROR ahead of this receipt, which ends the connection.
	r := c.receipts.start(frames[len(frames)-1])
	if tx != "" && len(work.Acks) > 0 && c.codec.AbortAfterAcks {
		frames = append(frames, emptyTransaction(tx)...)
	}
	queued, err := c.exchange(ctx, r, frames)
	if err == nil {
		err = r.refusal()
	}
	return resultOf(queued || sent, err)
}

// lockEnd waits until no other transaction holds acks. Classic applies a connection's transactional acks to whichever
// COMMIT or ABORT comes next, so every such frame is written under this lock.
func (c *conn) lockEnd(ctx context.Context) (unlock func(), err error) {
	if !c.broker.AtomicAck || c.consumers.source.Load() == nil {
		return func() {}, nil
	}
	if err := c.endLock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { c.endLock.Release(1) }, nil
}

// confirmLocked calls confirm under the lock of lockEnd. It is for frames that end a transaction.
func (c *conn) confirmLocked(ctx context.Context, frames ...*frame.Frame) error {
	unlock, err := c.lockEnd(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return c.confirm(ctx, frames...)
}

func (c *conn) ackFrame(d unacked, tx string) *frame.Frame {
	headers := make([]string, 0, 6)
	if c.codec.v11 {
		headers = append(headers, frame.MessageId, d.ackID, frame.Subscription, subscriptionID(d.consumer.number))
	} else {
		headers = append(headers, frame.Id, d.ackID)
	}
	if tx != "" {
		headers = append(headers, frame.Transaction, tx)
	}
	return frame.New(frame.ACK, headers...)
}

// resultOf gives the result of a step in which no send was refused.
func resultOf(mayHaveEffect bool, err error) transport.Result {
	switch {
	case err == nil:
		return transport.CommittedResult()
	case mayHaveEffect:
		return transport.InDoubtResult(err)
	}
	return transport.RolledBackResult(err)
}

// emptyTransaction is the nearest thing that STOMP has to a frame that does nothing.
func emptyTransaction(tx string) []*frame.Frame {
	return []*frame.Frame{frame.New(frame.BEGIN, frame.Transaction, tx), frame.New(frame.ABORT, frame.Transaction, tx)}
}

func (c *conn) roundTrip(ctx context.Context) error {
	return c.confirmLocked(ctx, emptyTransaction(c.idPrefix+"trip")...)
}

// transactionIDs reuses ids: Artemis keeps a session for every id it has seen until the connection ends.
type transactionIDs struct {
	prefix string

	mu   sync.Mutex
	made int
	free []string
}

func (t *transactionIDs) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.free) - 1; last >= 0 {
		id := t.free[last]
		t.free = t.free[:last]
		return id
	}
	t.made++
	return t.prefix + strconv.Itoa(t.made)
}

// put takes back an id whose COMMIT or ABORT has been queued, or whose connection is ending.
func (t *transactionIDs) put(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.free = append(t.free, id)
}
