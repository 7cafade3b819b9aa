package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/benthos-jms/benthos-jms/internal/client/claims"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// SinkConfig is the config of a Sink.
type SinkConfig struct {
	Producing
	Scope   sink.Scope
	Claims  Claims
	Log     Logger
	Metrics SinkMetrics
}

// SinkMetrics is told what a Sink does.
type SinkMetrics interface {
	// Commit counts one call of Sink.Commit, with so many records.
	Commit(outcome sink.Outcome, records int, latency time.Duration)
	// Claims gives the number of ids in memory.
	Claims(ids int)
}

// Sink writes each delivery's records exactly once, by the rules of package claims.
type Sink struct {
	config SinkConfig
	// plain writes tombstones, and asks about topics.
	plain    *client
	mender   *mender
	pace     pace
	portions portions
	// mending counts the mender's goroutine, which starts with the first tail.
	mending sync.WaitGroup

	// starting admits one start of a tail at a time.
	starting *semaphore.Weighted
	tail     atomic.Pointer[tail]
	// clockVerified is set once the tail's topic has passed Claims.verifyClock.
	clockVerified atomic.Bool
	// lone is the partition that last lacked a second copy, until it has one again.
	lone atomic.Pointer[loneCopy]

	// Close ends life, which ends every call.
	life  context.Context
	end   context.CancelFunc
	calls sync.RWMutex

	mu   sync.Mutex
	idle []*transactor
}

var _ sink.Sink = (*Sink)(nil)

// NewSink connects to nothing yet.
func NewSink(config SinkConfig) (*Sink, error) {
	// A tombstone that has lingered can share its request with the next one.
	plain, err := config.newClient(kgo.ProducerLinger(50 * time.Millisecond))
	if err != nil {
		return nil, err
	}
	s := &Sink{config: config, plain: plain, mender: newMender(config, plain), starting: semaphore.NewWeighted(1)}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// Scope implements sink.Sink.
func (s *Sink) Scope() sink.Scope { return s.config.Scope }

// Closed implements sink.Sink.
func (s *Sink) Closed() bool { return s.life.Err() != nil }

// enter begins a call, which Close cancels and then waits for.
func (s *Sink) enter(ctx context.Context) (_ context.Context, leave func()) {
	s.calls.RLock()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() {
		stop()
		cancel()
		s.calls.RUnlock()
	}
}

// Connect fails unless the cluster answers, has the topic, and has or can be given a safe topic for claims.
func (s *Sink) Connect(ctx context.Context) error {
	ctx, leave := s.enter(ctx)
	defer leave()
	_, err := s.follow(ctx)
	return err
}

// follow returns the tail, which is a new one if the last has ended.
func (s *Sink) follow(ctx context.Context) (*tail, error) {
	if s.Closed() {
		return nil, errClosed
	}
	if err := s.starting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.starting.Release(1)
	if t := s.tail.Load(); t != nil && t.failure() == nil {
		return t, nil
	} else if t != nil {
		<-t.done
	}

	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	if err := s.config.reach(ctx, s.plain); err != nil {
		return nil, err
	}
	if err := s.mender.assess(ctx); err != nil {
		return nil, err
	}
	if err := s.config.Claims.prepare(ctx, s.plain, s.config.Log); err != nil {
		return nil, err
	}
	if s.config.Topic != "" {
		if _, err := s.plain.vet(ctx, s.config.Topic, s.config.Claims.Topic); err != nil {
			return nil, err
		}
	}
	s.clockVerified.Store(false)
	start, err := s.mark(ctx)
	if err != nil {
		return nil, err
	}
	t, err := startTail(s.config, start)
	if err == nil && s.tail.Swap(t) == nil {
		s.mending.Go(func() { s.mender.run(s.life) })
	}
	return t, err
}

// mark returns an offset that comes after every claim so far, and at which a tail is sure to find a
// record: the tombstone of a claim that never was.
func (s *Sink) mark(ctx context.Context) (int64, error) {
	record, written := s.tombstone(claims.NewKey()), make(chan error, 1)
	s.plain.TryProduce(ctx, record, func(_ *kgo.Record, err error) { written <- err })
	select {
	case err := <-written:
		if errors.Is(err, kerr.UnknownTopicID) {
			s.plain.PurgeTopicsFromClient(record.Topic) // The client knows only a deleted topic of that name.
		}
		return record.Offset, s.plain.explain(err, record.Topic)
	case <-ctx.Done():
		return 0, s.plain.explain(ctx.Err(), "")
	}
}

func (s *Sink) tombstone(key claims.Key) *kgo.Record {
	return &kgo.Record{Topic: s.config.Claims.Topic, Key: []byte(key)}
}

// Commit implements sink.Sink.
func (s *Sink) Commit(ctx context.Context, work sink.Work) sink.Result {
	ctx, leave := s.enter(ctx)
	defer leave()
	started := time.Now()
	result := resultOf(s.commit(ctx, work))
	s.config.Metrics.Commit(result.Outcome, len(work.Writes), time.Since(started))
	return result
}

var errConflict = errors.New("an id has been claimed")

// resultOf says what the error of a commit means for its messages.
func resultOf(err error) sink.Result {
	_, ofTopic := errors.AsType[topicFault](err)
	_, slow := errors.AsType[tooSlow](err)
	many, large := errors.AsType[tooMany](err)
	switch {
	case err == nil:
		return sink.Result{Outcome: sink.Committed}
	case errors.Is(err, errConflict):
		return sink.Result{Outcome: sink.Conflict}
	case slow:
		return sink.Result{Outcome: sink.TooSlow, Err: err}
	case large:
		return sink.Result{Outcome: sink.TooLarge, Err: err, Fits: many.fits}
	case ofTopic || isRefusal(err):
		return sink.Result{Outcome: sink.Refused, Err: err, MayBeOutage: ofTopic}
	}
	return sink.Result{Outcome: sink.Unavailable, Err: err}
}

func (s *Sink) commit(ctx context.Context, work sink.Work) error {
	t, err := s.follow(ctx)
	if err != nil {
		return err
	}
	s.mender.watch(s.config.chosenTopics(work))
	if err := s.admit(ctx, work); err != nil {
		return err
	}
	if err := s.foresee(ctx, t, work.IDs, 0); err != nil {
		return err
	}
	// Nobody claims the former ids any more, so no transaction need guard this look.
	holdsFormer := false
	t.with(func(table *claims.Table) { holdsFormer = table.HoldsFormer() })
	if holdsFormer && work.Former != nil {
		if err := s.foresee(ctx, t, work.Former(), 0); err != nil {
			return err
		}
	}
	x := s.borrow()
	err = x.transact(ctx, t, work)
	s.giveBack(x)
	if lone, ok := errors.AsType[loneCopy](err); ok {
		s.lone.Store(&lone)
	}
	if resultOf(err).Outcome != sink.Refused {
		return err
	}
	// A repeat must not be taken for poison, and the tail may not yet have shown its claim.
	markCtx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	end, hindrance := s.mark(markCtx)
	if hindrance == nil {
		hindrance = s.foresee(ctx, t, work.IDs, end)
	}
	if hindrance != nil {
		return hindrance
	}
	return err
}

// admit fails work that could not be committed safely, before any of it is written.
func (s *Sink) admit(ctx context.Context, work sink.Work) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	if work.Keyed && !s.clockVerified.Load() {
		if err := s.config.Claims.verifyClock(ctx, s.plain); err != nil {
			return err
		}
		s.clockVerified.Store(true)
	}
	// Each try would otherwise leave aborted records, for as long as a node is away.
	if lone := s.lone.Load(); lone != nil {
		if lax, _ := s.plain.vet(ctx, lone.topic, s.config.Claims.Topic); lax {
			if err := s.plain.verifyCopies(ctx, ends{lone.topic: {lone.partition: 0}}); err != nil {
				return err
			}
		}
		s.lone.Store(nil)
	}
	return nil
}

// abortDelay is twice the interval at which a stock cluster looks for transactions that have timed out.
const abortDelay = 20 * time.Second

// foresee waits until the table has passed an offset and has no open claim on any of the ids. A dead
// replica's claim stays open until it times out, and a transaction that waited for that would time out too.
func (s *Sink) foresee(ctx context.Context, t *tail, ids []sink.ID, offset int64) error {
	patience := s.config.Timeout + abortDelay
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	before, _ := t.position()
	verdict, err := t.await(waiting, func(table *claims.Table) claims.Verdict {
		if table.Next() <= offset {
			return claims.Wait
		}
		return table.Foresee(ids)
	})
	if verdict == claims.Conflict {
		return errConflict
	}
	if err == nil || waiting.Err() == nil || ctx.Err() != nil {
		return err
	}
	if after, loaded := t.position(); !loaded && after > before {
		return fmt.Errorf("the claims in the topic %q are still being read", t.topic)
	}
	// The marker may have been compacted away while this replica was frozen. A new table would not wait for it.
	err = fmt.Errorf("the topic %q has not shown the end of an open claim within %v: "+
		"if this lasts, see docs/kafka.md#when-a-partition-loses-its-leader", t.topic, patience)
	if t.client.unreachable.Load() != nil {
		err = t.client.explain(waiting.Err(), "")
	}
	t.end(err)
	return err
}

// borrow gives a transactor that no other commit is using, and never the one that has just committed. The cluster writes
// a transaction's markers after it has confirmed the commit. If that producer's next write comes before they are done, a
// stock broker holds it for 20 ms (add.partitions.to.txn.retry.backoff.ms).
func (s *Sink) borrow() *transactor {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) > 1 {
		x := s.idle[0]
		s.idle = slices.Delete(s.idle, 0, 1)
		return x
	}
	return &transactor{config: s.config, mender: s.mender, pace: &s.pace, portions: &s.portions}
}

func (s *Sink) giveBack(x *transactor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, x)
}

// Claimed implements sink.Sink. The caller acks what is taken, so this waits until readers can see those records.
func (s *Sink) Claimed(ctx context.Context, ids []sink.ID) (taken map[sink.ID]bool, err error) {
	ctx, leave := s.enter(ctx)
	defer leave()
	t, err := s.follow(ctx)
	if err != nil {
		return nil, err
	}
	var producers []int64
	var topics []string
	t.with(func(table *claims.Table) {
		taken = table.Taken(ids)
		producers, topics = table.Unreleased(ids) // Whoever released a claim had seen its markers.
	})
	if err := s.mender.awaitMarkers(ctx, producers, topics); err != nil {
		return nil, err
	}
	return taken, nil
}

// Release implements sink.Sink. A tombstone that is lost only leaves its claim to be given up later.
func (s *Sink) Release(ids []sink.ID) {
	t := s.tail.Load()
	if t == nil {
		return
	}
	var keys []claims.Key
	t.with(func(table *claims.Table) { keys = table.Acked(ids, time.Now()) })
	for _, key := range keys {
		s.plain.TryProduce(context.Background(), s.tombstone(key), nil)
	}
}

// Close ends any commit, and sends the last tombstones if the cluster takes them promptly.
func (s *Sink) Close(ctx context.Context) {
	s.end()
	s.calls.Lock()
	defer s.calls.Unlock()
	s.mending.Wait()
	ctx, cancel := context.WithTimeout(ctx, farewellTimeout)
	defer cancel()
	_ = s.plain.Flush(ctx) // Release says what becomes of a lost tombstone.
	s.plain.close()
	if t := s.tail.Load(); t != nil {
		t.end(errClosed)
		<-t.done
	}
	for _, x := range s.idle {
		x.disconnect()
	}
}
