package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// output says how a pipeline writes.
type output int

const (
	unjoined output = iota
	joinedSends
	joinedSink
	joinedStores
)

// scenario is what is chosen before a world runs.
type scenario struct {
	kind     sourceKind
	messages int
	window   message.Amount
	ledger   epoch.Config
	// forgetsAcks is engine.Terms.ForgetsAcks.
	forgetsAcks bool

	output  output
	threads int
	// exact is set if the pipeline blames the very messages that fail.
	exact bool
	// distinct is engine.Config.Distinct.
	distinct bool
	// An attempt takes up to passTime, and a write or a commit up to commitTime, as the seed has it.
	passTime, commitTime time.Duration
	seed                 uint64

	poison map[int]bool
	// From the first attempt that holds message outageAt, all fail with outageError for the time of outage.
	outageAt    int
	outage      time.Duration
	outageError error
	// capacity, unless 0, is the most messages that the sink can write in its time.
	capacity int
	upsets   []upset
}

// upset ends a session, some time after the last one. It is yielded at a moment, or else cut.
type upset struct {
	after time.Duration
	yield engine.Moment
}

// secret is in every error of the pipeline.
const secret = "4111111111111111"

var (
	errPoison   = errors.New("cannot parse " + secret)
	errOrdinary = errors.New(secret + ": status 500")
)

// world is a source, a pipeline and a sink around a real engine. It must run on synctest's clock.
type world struct {
	scenario
	// finish ends the run.
	finish context.CancelFunc
	stores []*store

	mu      sync.Mutex
	dice    *rand.Rand
	session *session
	// These have an entry for each message. failedItself is set once it has been blamed, or has failed alone.
	settled, failedItself []bool
	passes, written       []int
	outageEnds            time.Time
	// faults has all that went wrong.
	faults []string
}

func newWorld(s scenario) *world {
	n := s.messages
	return &world{
		scenario: s, dice: rand.New(rand.NewPCG(s.seed, 0)), finish: func() {},
		settled: make([]bool, n), failedItself: make([]bool, n), passes: make([]int, n), written: make([]int, n),
	}
}

func (w *world) with(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// expect notes a fault, and ends the run, unless something holds. The caller holds the lock.
func (w *world) expect(holds bool, format string, args ...any) {
	if !holds {
		w.faults = append(w.faults, fmt.Sprintf(format, args...))
		w.finish()
	}
}

func (w *world) jitter(longest time.Duration) (d time.Duration) {
	w.with(func() { d = time.Duration(1 + w.dice.Int64N(int64(longest))) })
	return d
}

// settle takes messages off the source. The caller holds the lock.
func (w *world) settle(numbers ...int) {
	for _, n := range numbers {
		w.settled[n] = true
	}
	if !slices.Contains(w.settled, false) {
		w.finish()
	}
}

// write has a message's output take effect. The caller holds the lock.
func (w *world) write(n int) {
	w.written[n]++
	w.expect(!w.poison[n], "wrote poison message %d", n)
	if w.output == unjoined {
		return
	}
	w.expect(w.written[n] == 1, "wrote message %d twice", n)
	for earlier := range n {
		if w.written[earlier] == 0 && !w.failedItself[earlier] {
			w.expect(false, "message %d overtook %d, which has not itself failed", n, earlier)
		}
	}
}

func (w *world) newEngine() *engine.Engine {
	ledger := w.ledger
	ledger.Backoff = func(n int) time.Duration { return 100 * time.Millisecond << min(n-1, 7) }
	ledger.Hearing, ledger.OutageGrace = time.Second, 10*time.Minute
	return engine.New(engine.Config{Source: w, Ledger: ledger, WarnAfter: ledger.MaxAttempts, Distinct: w.distinct, Log: w, Metrics: noMetrics{}})
}

// run reads as Benthos does, until the source is empty.
func (w *world) run() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	w.finish = cancel
	e, threads := w.newEngine(), make(chan struct{}, w.threads)
	var running sync.WaitGroup
	running.Go(func() { w.upsetSessions(ctx) })
	for ctx.Err() == nil {
		a, err := e.Next(ctx)
		if err != nil {
			_ = e.Connect(ctx) // This source always answers.
			continue
		}
		down := w.isDown(a)
		threads <- struct{}{}
		running.Go(func() {
			err := w.process(a, down)
			<-threads
			a.Finish(err) // Benthos passes each answer on in a goroutine of its own, so they can swap.
		})
	}
	running.Wait()
	status := e.Status()
	e.Close(context.Background())
	w.with(func() { w.expect(errors.Is(ctx.Err(), context.Canceled), "the work does not end: %+v", status) })
}

func (w *world) upsetSessions(ctx context.Context) {
	for _, u := range w.upsets {
		select {
		case <-time.After(u.after):
		case <-ctx.Done():
			return
		}
		var s *session
		var intake engine.Intake
		if w.with(func() { s, intake = w.session, w.session.intake }); u.yield == 0 {
			s.end(errCut)
		} else if intake != nil {
			intake.Yield(u.yield)
		}
	}
}

// isDown reports whether an attempt that is handed out now meets the outage.
func (w *world) isDown(a *engine.Attempt) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if items := a.Epoch().Items; w.outageEnds.IsZero() && numberOf(items[len(items)-1].Delivery) >= w.outageAt {
		w.outageEnds = time.Now().Add(w.outage)
	}
	return time.Now().Before(w.outageEnds)
}

// process writes every message that does not fail. It stages even those that do, since an output may come before the failure.
func (w *world) process(a *engine.Attempt, down bool) (err error) {
	time.Sleep(w.jitter(w.passTime))
	if w.output == joinedStores {
		return w.stageOnStores(a)
	}
	items := a.Epoch().Items
	for _, item := range items {
		n := numberOf(item.Delivery)
		var cause error
		if down {
			cause = w.outageError
		} else if w.poison[n] {
			cause = errPoison
		}
		if w.output != unjoined && (cause == nil || w.ledger.Mixing != epoch.MayMerge) {
			err = errors.Join(err, w.stage(a, item.Delivery))
		}
		w.with(func() {
			w.passes[n]++
			w.failedItself[n] = w.failedItself[n] || cause != nil && (w.exact || len(items) == 1)
			if cause == nil && w.output == unjoined {
				w.write(n)
			}
		})
		if cause != nil && (!w.exact || !a.Blame(cause, true, item.Delivery)) {
			err = cause
		}
	}
	return err
}

func (w *world) stage(a *engine.Attempt, d *engine.Delivery) error {
	if w.output == joinedSends {
		return a.Stage(engine.Send{Message: &message.Message{}, From: d})
	}
	if err := a.Join(w); err != nil {
		return err
	}
	return a.StageWrites(w, engine.Write{Write: row(numberOf(d)), From: d})
}

// row is a write for the sink. The world is that sink, and a message that has been written is claimed.
type row int

func (row) Footprint() int64 { return 100 }

func identityOf(n int) sink.Identity { return sink.OfKey(strconv.Itoa(n), &message.Message{}) }

// numbersByID undoes the hash of an id.
var numbersByID = func() map[sink.ID]int {
	numbers := map[sink.ID]int{}
	for n := range 256 {
		numbers[sink.NewNamespace(sink.Origin{}, sink.Scope{}).IDs(identityOf(n))[0]] = n
	}
	return numbers
}()

func (*world) Scope() sink.Scope { return sink.Scope{} }
func (*world) Closed() bool      { return false }
func (*world) Release([]sink.ID) {}

func (w *world) Claimed(_ context.Context, ids []sink.ID) (map[sink.ID]bool, error) {
	taken := map[sink.ID]bool{}
	w.with(func() {
		for _, id := range ids {
			if n, known := numbersByID[id]; known && w.written[n] > 0 {
				taken[id] = true
			}
		}
	})
	return taken, nil
}

func (w *world) Commit(ctx context.Context, work sink.Work) sink.Result {
	result, took := sink.Result{Outcome: sink.Committed}, w.jitter(w.commitTime)
	if w.capacity > 0 && len(work.IDs) > w.capacity {
		result, took = sink.Result{Outcome: sink.TooSlow, Err: context.DeadlineExceeded}, 5*w.commitTime
	}
	time.Sleep(took)
	if taken, _ := w.Claimed(ctx, work.IDs); len(taken) > 0 {
		return sink.Result{Outcome: sink.Conflict}
	}
	w.with(func() {
		for i := range work.Writes {
			if i == 0 && result.Outcome == sink.TooSlow && w.dice.IntN(2) == 0 {
				return // This write in doubt has had no effect.
			}
			w.write(int(work.Writes[i].(row)))
		}
	})
	return result
}

func (w *world) Infof(format string, args ...any)  { w.Debugf(format, args...) }
func (w *world) Warnf(format string, args ...any)  { w.Debugf(format, args...) }
func (w *world) Errorf(format string, args ...any) { w.Debugf(format, args...) }

func (w *world) Debugf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	w.with(func() { w.expect(!strings.Contains(line, secret), "logged a pipeline's error: %s", line) })
}

// outageErrors has an error of each kind that an outage may give. None may be logged.
var outageErrors = []error{
	errors.New(secret + ": connection refused"),
	errOrdinary,
	errors.Join(errors.New(secret), failure.Error{Err: context.DeadlineExceeded, Kind: failure.Outage}),
}

type noMetrics struct{}

func (noMetrics) Window(message.Amount)         {}
func (noMetrics) Epochs(transport.Outcome, int) {}
func (noMetrics) Commit(int, time.Duration)     {}
func (noMetrics) HandedOut(int)                 {}
func (noMetrics) Retry()                        {}
func (noMetrics) Rerun()                        {}
func (noMetrics) AlreadyWritten(int, int)       {}
func (noMetrics) Outage(bool)                   {}
func (noMetrics) Redeliveries(int)              {}
func (noMetrics) DeadLetter()                   {}
func (noMetrics) SetAside()                     {}
func (noMetrics) Reconnect()                    {}
