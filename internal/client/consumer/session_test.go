package consumer_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// queue is a broker behind transacted JMS sessions. Its messages are numbers, which are their ids and their tags.
type queue struct {
	*fake // This is the log.
	// limit is what the broker enforces, and known is what our data says of it.
	limit, known provider.TransactionLimit
	unreadable   int // This message cannot be read, unless it is 0.
	// refuse may turn a send down. With rehearses, a session finds that out beforehand for redelivered input.
	refuse    func(*message.Message) (transport.Refusal, bool)
	rehearses bool
	group     string // This is the JMSXGroupID of every message.
	// redeliveryDelay is how long the queue looks empty after a rollback.
	redeliveryDelay time.Duration

	lock       sync.Mutex
	ready      []int
	deliveries map[int]int
	sent, dead []int
	commits    []int // These are the numbers of acks.
	rollbacks  int
	frozen     bool
	resumes    time.Time
}

func newQueue(t *testing.T, messages int) *queue {
	q := &queue{fake: &fake{T: t, outcomes: map[transport.Outcome]int{}}, deliveries: map[int]int{}, ready: upTo(messages)}
	q.refuse = func(*message.Message) (transport.Refusal, bool) { return transport.Refusal{}, false }
	return q
}

// upTo gives the numbers from 1 to n, less some.
func upTo(n int, except ...int) (numbers []int) {
	for i := 1; i <= n; i++ {
		if !slices.Contains(except, i) {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

func numberOf(m *message.Message) int {
	n, _ := strconv.Atoi(m.Type)
	return n
}

func (q *queue) with(change func()) {
	q.lock.Lock()
	defer q.lock.Unlock()
	change()
}

func (q *queue) mostDeliveries(except ...int) (most int) {
	for n, count := range q.deliveries {
		if !slices.Contains(except, n) {
			most = max(most, count)
		}
	}
	return most
}

// config is that of a drain with the product's defaults, and with dead_letter.
func (q *queue) config(adjust ...func(*setup)) setup {
	config := setup{
		Dialer: q, Log: q.fake, Metrics: counters{fake: q.fake}, Drain: true, Patience: time.Minute, WarnAfter: 5,
		Source: transport.Source{Window: message.Amount{Messages: 2000, Bytes: 1 << 30}},
		Ledger: epoch.Config{
			Policy: epoch.Policy{Eager: true, Count: 500}, PaceWindow: true, Mixing: epoch.Separate, MaxAttempts: 5, MaxDeliveries: 7,
			Backoff: func(n int) time.Duration { return 100 * time.Millisecond << min(n-1, 7) }, OutageGrace: 10 * time.Minute, Hearing: time.Second,
		},
		DeadLetter: func(letter engine.Letter, _ message.Destination) *message.Message {
			return &message.Message{To: deadQueue, Type: consumer.MessageOf(letter.Delivery).Type}
		},
	}
	for _, change := range adjust {
		change(&config)
	}
	return config
}

// run reads as Benthos does, until the consumer ends or a day has passed. The pipeline answers in a goroutine of its own.
func (q *queue) run(c reader, pipeline func(*engine.Attempt) error) error {
	ctx, cancel := context.WithTimeout(q.Context(), 24*time.Hour)
	defer cancel()
	return q.runUntil(ctx, c, pipeline)
}

func (q *queue) runUntil(ctx context.Context, c reader, pipeline func(*engine.Attempt) error) error {
	defer c.Close(q.Context())
	var acks sync.WaitGroup
	defer acks.Wait()
	for {
		a, err := c.Next(ctx)
		if errors.Is(err, engine.ErrDisconnected) {
			err = c.Connect(ctx)
		} else if err == nil {
			acks.Go(func() {
				a.Finish(pipeline(a))
				assert.NoError(q, a.Wait(q.Context()))
			})
		}
		if err != nil {
			return err
		}
	}
}

// relay is a pipeline that stages so many copies of each message, and fails for the poison ones.
func relay(copies func(n int) int, poison ...int) func(*engine.Attempt) error {
	return func(a *engine.Attempt) (err error) {
		for _, item := range a.Epoch().Items {
			m := consumer.MessageOf(item.Delivery)
			if slices.Contains(poison, numberOf(m)) {
				err = errRejected
			}
			err = errors.Join(err, a.Stage(slices.Repeat([]engine.Send{{Message: m}}, copies(numberOf(m)))...))
		}
		return err
	}
}

func once(int) int { return 1 }

func (q *queue) Dial(context.Context) (transport.Conn, dial.Endpoint, error) {
	return &session{link: &link{queue: q, done: make(chan struct{})}}, dial.Endpoint{}, nil
}

// link is a connection to the queue.
type link struct {
	*queue
	sink transport.Handler
	done chan struct{}
	// The queue's lock guards these.
	received []int
	err      error
}

func (s *link) Done() <-chan struct{} { return s.done }

func (s *link) Err() (err error) {
	s.with(func() { err = s.err })
	return err
}

func (s *link) Subscribe(_ context.Context, _ transport.Source, sink transport.Handler) error {
	s.sink = sink
	return nil
}

func (s *link) Ping(ctx context.Context) error {
	var frozen bool
	if s.with(func() { frozen = s.frozen }); frozen {
		<-ctx.Done()
		return ctx.Err()
	}
	return s.Err()
}

// rollBack ends the session. The caller holds the lock.
func (s *link) rollBack(cause error) transport.Result {
	if s.err == nil {
		s.rollbacks += min(1, len(s.received))
		s.resumes = time.Now().Add(s.redeliveryDelay)
		s.err, s.ready, s.received = cause, append(s.received, s.ready...), nil
		close(s.done)
	}
	return transport.RolledBackResult(s.err)
}

func (s *link) Close(context.Context, []transport.Held) {
	s.with(func() { s.rollBack(transport.ErrClosed) })
}

// take delivers the first message that is ready. The caller holds the lock.
func (s *link) take() transport.Delivery {
	n := s.ready[0]
	m := &message.Message{ID: message.ParseMessageID("ID:" + strconv.Itoa(n)), Type: strconv.Itoa(n), Redeliveries: uint32(s.deliveries[n]), GroupID: s.group}
	m.Body.Data = make([]byte, 10)
	d := transport.Delivery{Tag: transport.Tag(n), Size: 20, Message: m}
	if n == s.unreadable {
		d.Unreadable = errors.New("it is too large")
	}
	s.deliveries[n]++
	s.ready, s.received = s.ready[1:], append(s.received, n)
	return d
}

// store takes the sends of a commit with so many acks. The caller holds the lock.
func (q *queue) store(sends []*message.Message, acks int) transport.Result {
	for _, m := range sends {
		if m.To == deadQueue {
			q.dead = append(q.dead, numberOf(m))
		} else {
			q.sent = append(q.sent, numberOf(m))
		}
	}
	q.commits = append(q.commits, acks)
	return transport.CommittedResult()
}

// session is a transport.Puller, which fails the test if its contract is broken.
type session struct {
	*link
	pulling bool // The queue's lock guards it.
}

// A session that lacked a method would be taken for a Pusher.
var _ transport.Puller = (*session)(nil)

func (*session) Detach(context.Context) error { return errors.ErrUnsupported }

func (s *session) Broker() transport.Broker {
	capabilities := provider.Capabilities{AtomicAck: true, Transaction: s.known}
	return transport.Broker{Provider: &provider.Provider{}, Capabilities: capabilities, SettlesTogether: true}
}

func (s *session) Pull(ctx context.Context, limit message.Amount, wait time.Duration) (int, error) {
	var burst transport.Burst
	s.with(func() {
		if s.pulling = true; time.Now().Before(s.resumes) {
			return
		}
		for bytes := int64(0); s.err == nil && !s.frozen && len(s.ready) > 0 && len(burst.Deliveries) < int(limit.Messages) && bytes < limit.Bytes; bytes += 20 {
			if len(s.received) == s.limit.Receives && s.limit.Receives > 0 {
				s.rollBack(transport.ErrTransactionTooLarge)
				return
			}
			burst.Deliveries = append(burst.Deliveries, s.take())
		}
	})
	defer s.with(func() { s.pulling = false })
	if err := s.Err(); err != nil {
		return 0, err
	}
	if len(burst.Deliveries) > 0 {
		s.sink(burst)
		wait = time.Millisecond
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return len(burst.Deliveries), nil
}

func (s *session) Commit(_ context.Context, work transport.Work) transport.Result {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.err != nil {
		return s.rollBack(nil)
	}
	var acks []int
	for _, tag := range work.Acks {
		acks = append(acks, int(tag))
	}
	slices.Sort(acks)
	if !assert.False(s.T, s.pulling, "a commit overlaps a pull") || !assert.Equal(s.T, slices.Sorted(slices.Values(s.received)), acks, "a commit must name all that was pulled") {
		s.received = nil // A real session would have consumed them.
		return transport.CommittedResult()
	}
	exceeds := func(n, limit int) bool { return limit > 0 && n > limit }
	if exceeds(len(work.Sends), s.limit.Sends) || exceeds(len(work.Sends)+len(acks), s.limit.Operations) {
		return s.rollBack(transport.ErrTransactionTooLarge)
	}
	for i, m := range work.Sends {
		refusal, refused := s.refuse(m)
		if !refused {
			continue
		}
		refusal.Index, refusal.Reason = i, errRejected
		result := transport.RefusedResult(transport.Refusals{refusal})
		if !s.rehearses || s.deliveries[acks[0]] == 1 {
			result.Outcome = s.rollBack(result.Err).Outcome
		}
		return result
	}
	s.received = nil
	return s.store(work.Sends, len(acks))
}
