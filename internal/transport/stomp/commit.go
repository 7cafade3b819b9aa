package stomp

import (
	"cmp"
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
	"github.com/benthos-jms/benthos-jms/internal/transport/txn"
)

func (c *conn) Commit(ctx context.Context, work transport.Work) transport.Result {
	c.committing.Add(1)
	defer c.failIfBlocked()
	defer c.committing.Add(-1)
	work.Transacted = work.Transacted && len(work.Sends)+len(work.Acks) > 0
	s := &steps{conn: c, work: work}
	defer s.finish()
	return c.driver.Commit(ctx, work, s)
}

func (c *conn) Rehearse(ctx context.Context, sends []*message.Message) error {
	s := &steps{conn: c, work: transport.Work{Sends: sends, Transacted: true, Doubtful: true}}
	defer s.finish()
	return c.driver.Rehearse(ctx, s)
}

// steps is the txn.Steps of one work.
type steps struct {
	*conn
	work transport.Work
	tx   string // It is empty without a transaction.
	// queued holds the BEGIN and the ACKs, until a step that waits for an answer writes them.
	queued []*frame.Frame
	acked  []unacked
	// written is set if the latest step got as far as writing its frames.
	written bool
}

func (s *steps) Begin(context.Context) error {
	s.tx = s.transactions.take()
	s.queued = []*frame.Frame{frame.New(frame.BEGIN, frame.Transaction, s.tx)}
	return nil
}

func (s *steps) finish() {
	if s.acked != nil {
		s.consumers.settled(s.acked)
	}
	if s.tx != "" {
		s.transactions.put(s.tx)
	}
}

func (s *steps) Send(ctx context.Context) (transport.Refusals, error) {
	messages := s.work.Sends
	var refusals transport.Refusals
	refuse := func(i int, reason error, cause provider.Cause) {
		refusals = append(refusals, transport.Refusal{
			Index: i, Destination: messages[i].To, Reason: reason, NotFound: cause.NotFound, Full: cause.Full,
		})
	}
	sends, indexes := make([]*frame.Frame, 0, len(messages)), make([]int, 0, len(messages))
	for i, m := range messages {
		f, refusal := s.codec.encode(m, s.tx)
		if refusal == nil && s.codec.ScheduledHeader != "" && f.Header.Get(s.codec.DelayHeader) != "" {
			var err error
			if refusal, err = s.driver.CheckScheduler(ctx, s.tryScheduler); err != nil {
				return nil, err
			}
		}
		if refusal != nil {
			refuse(i, refusal, provider.Cause{})
			continue
		}
		sends, indexes = append(sends, f), append(indexes, i)
	}
	if len(refusals) > 0 && (s.tx != "" || len(sends) == 0) {
		return refusals, nil
	}
	frames := slices.Concat(s.queued, sends)
	s.queued = nil

	var drew *brokerError
	if s.codec.SyncsForReceipts && s.tx != "" && len(sends) >= minUnreceipted && !s.work.Doubtful {
		accepted, complaint, err := s.sendUnreceipted(ctx, frames, s.tx)
		if accepted || err != nil {
			return nil, err
		}
		drew = complaint
	}

	r := s.receipts.start(sends...)
	s.receipts.sending.Add(1)
	var err error
	s.written, err = s.exchange(ctx, r, frames)
	s.receipts.sending.Add(-1)
	if ended, ok := errors.AsType[*brokerError](err); ok && ended.cause.RefusesSend && s.written {
		// The broker does not say which send it refused, so every unanswered one counts as refused. Otherwise they
		// would all be sent again on a new connection, for ever.
		for position := range r.answers {
			if !r.answers[position].given {
				r.answers[position].refusal = ended
			}
		}
	}
	if err != nil && r.refusal() == nil {
		return nil, err
	}
	for position, a := range r.answers {
		switch {
		case a.refusal != nil:
			refuse(indexes[position], a.refusal, a.refusal.cause)
		case !a.given && s.tx == "":
			refuse(indexes[position], fmt.Errorf("unconfirmed after another send was refused: %w", err), provider.Cause{})
		}
	}
	if len(refusals) == 0 {
		return nil, unexplained(drew)
	}
	// Some brokers hang up after a refusal. A round trip finds that out now, so that the next commit does not fail for
	// it. In a transaction, the ABORT is that round trip.
	if err == nil && s.tx == "" {
		err = s.roundTrip(ctx)
	}
	if err != nil {
		_ = s.Fail(err)
	}
	slices.SortFunc(refusals, func(a, b transport.Refusal) int { return a.Index - b.Index })
	return refusals, nil
}

func (s *steps) Ack() (err error) {
	s.acked, err = s.consumers.release(s.work.Acks)
	s.queued = slices.Grow(s.queued, len(s.acked)+3)
	for _, d := range s.acked {
		s.queued = append(s.queued, s.ackFrame(d, s.tx))
	}
	return err
}

// Sync asks for a receipt of the last ACK only. Any other that fails draws an ERROR ahead of it, which ends the
// connection.
func (s *steps) Sync(ctx context.Context) error { return s.flush(ctx, s.queued[len(s.queued)-1]) }

// End never reports a rejection, since an ERROR does not say what the broker has undone.
func (s *steps) End(ctx context.Context, commit bool) (*txn.Rejection, error) {
	command := frame.COMMIT
	if !commit {
		if s.queued != nil {
			return nil, nil // Not even the BEGIN has been written.
		}
		command = frame.ABORT
	}
	end := frame.New(command, frame.Transaction, s.tx)
	s.queued = append(s.queued, end)
	if len(s.acked) > 0 && s.codec.AbortAfterAcks {
		s.queued = append(s.queued, emptyTransaction(s.tx)...)
	}
	return nil, s.flush(ctx, end)
}

func (s *steps) Unsent() bool { return !s.written }

// flush writes the queued frames, and waits for the receipt of one of them.
func (s *steps) flush(ctx context.Context, receipted *frame.Frame) (err error) {
	r := s.receipts.start(receipted)
	s.written, err = s.exchange(ctx, r, s.queued)
	s.queued = nil
	return cmp.Or(err, r.refusal())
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

// emptyTransaction is the nearest thing that STOMP has to a frame that does nothing.
func emptyTransaction(tx string) []*frame.Frame {
	return []*frame.Frame{frame.New(frame.BEGIN, frame.Transaction, tx), frame.New(frame.ABORT, frame.Transaction, tx)}
}

func (c *conn) roundTrip(ctx context.Context) error {
	return c.driver.Locked(ctx, func() error { return c.confirm(ctx, emptyTransaction(c.idPrefix+"trip")...) })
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
