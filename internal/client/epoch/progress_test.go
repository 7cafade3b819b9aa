package epoch

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/historytest"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// simulation runs a backlog through a ledger in simulated time, behind a pipeline that behaves as
// Benthos's does: it has some threads, reads one batch ahead, and stages an epoch just before it answers.
// The ledger is asked for work only after an event or at the time that it named, so a missed wake-up
// shows as work that never ends.
type simulation struct {
	*Ledger[int, int]
	t   *historytest.T
	now time.Time

	limit             message.Amount
	keys, threads     int
	joins, pulled     bool
	fixed, perMessage time.Duration
	poison            map[int]bool
	// The output is down from outageFrom to outageTo, and the connection is cut at each of cuts.
	outageFrom, outageTo time.Time
	cuts                 []time.Time

	backlog           []int
	allowed, received int64
	readAhead         *Attempt[int, int]
	busy              []job
	// These count, for each message, its passes through the pipeline and its sends that were committed.
	passes, sent []int
	dead         map[int]bool
}

type job struct {
	*Attempt[int, int]
	ends time.Time
}

func newSimulation(t *historytest.T, latencies ...time.Duration) *simulation {
	n := t.Int("messages", 1, 400)
	s := &simulation{
		t: t, now: time.Unix(1e9, 0), passes: make([]int, n), sent: make([]int, n), dead: map[int]bool{}, poison: map[int]bool{},
		keys: historytest.OneOf(t, "keys", 0, 0, 1, 7), threads: t.Int("threads", 1, 4),
		joins: t.Bool("joins"), fixed: historytest.OneOf(t, "fixed", latencies...),
		perMessage: historytest.OneOf(t, "perMessage", 0, time.Millisecond),
	}
	count := historytest.OneOf(t, "count", 1, 5, 100)
	config := Config{
		Policy: Policy{Count: count, Eager: t.Bool("eager")}, Mixing: drawMixing(t), Ordering: Ordering(min(s.keys, 1)),
		MaxAttempts: t.Int("attempts", 1, 5),
		Backoff:     func(n int) time.Duration { return 100 * time.Millisecond << min(n-1, 7) },
	}
	config.PaceWindow = config.Policy.Eager
	s.Ledger, s.limit = New[int, int](config), message.Amount{Messages: int64(EpochsInWindow * count), Bytes: 1 << 20}
	s.pulled = t.Bool("pulled")
	s.connect()
	for i := range n {
		s.backlog = append(s.backlog, i)
	}
	for range t.Int("poisons", 0, massFailure-1) {
		s.poison[t.Int("poison", 0, n-1)] = true
	}
	return s
}

// run ends when the backlog has been settled, and checks that each message ended as it should.
func (s *simulation) run() {
	for events := 0; len(s.backlog) > 0 || s.held().Messages > 0; events++ {
		require.Less(s.t, events, 100_000, "the work does not end")
		wake := s.feed()
		for _, j := range s.busy {
			wake = earliest(wake, j.ends)
		}
		if len(s.cuts) > 0 {
			wake = earliest(wake, s.cuts[0])
		}
		require.False(s.t, wake.IsZero(), "the ledger waits for an event that cannot come")
		s.now = wake
		if len(s.cuts) > 0 && s.cuts[0].Equal(wake) {
			s.cut()
		}
		for i := slices.IndexFunc(s.busy, s.done); i >= 0; i = slices.IndexFunc(s.busy, s.done) {
			s.answer(s.busy[i].Attempt)
			s.busy = slices.Delete(s.busy, i, i+1)
		}
		s.commit()
	}
	for i := range s.sent {
		require.Equal(s.t, s.poison[i], s.dead[i], "whether message %d is a dead letter", i)
		if s.joins && !s.poison[i] {
			require.Equal(s.t, 1, s.sent[i], "how often message %d was sent", i)
		}
	}
}

func (s *simulation) done(j job) bool { return !j.ends.After(s.now) }

// feed lets the broker deliver and the pipeline take what they can, and returns when the ledger wants to be asked again.
func (s *simulation) feed() (wake time.Time) {
	for {
		if a := s.readAhead; a != nil {
			if len(s.busy) == s.threads {
				return time.Time{}
			}
			s.busy = append(s.busy, job{a, s.now.Add(s.fixed + time.Duration(len(a.Epoch.Items))*s.perMessage)})
		}
		if !s.pulled {
			s.deliver()
		}
		s.readAhead, wake = s.Next(s.now)
		if s.readAhead == nil && !s.deliver() {
			return wake
		}
	}
}

func (s *simulation) deliver() (delivered bool) {
	if s.pulled {
		s.allowed = s.received + s.BeginPull(s.now).Messages
		defer s.Pulled()
	}
	for len(s.backlog) > 0 {
		if !s.pulled {
			s.allowed = max(s.allowed, s.Allowance().Messages)
		}
		if s.received == s.allowed {
			break
		}
		item := Item[int]{Delivery: shift(&s.backlog), Size: 1}
		if s.keys > 0 {
			item.Key = strconv.Itoa(item.Delivery % s.keys)
		}
		s.Deliver(item, s.now)
		s.received, delivered = s.received+1, true
	}
	return delivered
}

// answer stages the good messages even if the epoch fails, as reject_errored does.
func (s *simulation) answer(a *Attempt[int, int]) {
	var cause failure.Error
	for _, item := range a.Epoch.Items {
		s.passes[item.Delivery]++
		if s.poison[item.Delivery] {
			cause.Err = errRejected
		} else if s.joins {
			require.NoError(s.t, s.Stage(a, true, 1, item.Delivery))
		}
	}
	if s.now.After(s.outageFrom) && s.now.Before(s.outageTo) {
		cause = failure.Error{Err: errRejected, Kind: failure.Outage}
	}
	if cause.Err != nil {
		s.Nack(a, cause, s.now)
	} else {
		s.Ack(a, s.now)
	}
}

func (s *simulation) commit() {
	commitAll(s.Ledger, s.now, func(c Commit[int, int]) {
		for _, a := range c.Attempts {
			for _, i := range a.Sends {
				s.sent[i]++
			}
		}
		for _, d := range c.Letters {
			s.dead[d.Epoch.Items[0].Delivery] = true
		}
	})
}

func (s *simulation) cut() {
	s.cuts = s.cuts[1:]
	for _, r := range s.Disconnect() {
		for _, item := range r.Items {
			s.backlog = append(s.backlog, item.Delivery)
		}
	}
	slices.Sort(s.backlog)
	s.allowed, s.received = 0, 0
	s.connect()
}

func (s *simulation) connect() {
	s.Connect(Terms{Window: s.limit, Together: s.pulled, Transaction: provider.TransactionLimit{Receives: 50}})
}

func TestWorkEndsThroughLatencyOutagesAndCuts(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		s := newSimulation(t, time.Millisecond, time.Second, 15*time.Second, 10*time.Minute)
		// Faults are timed in units of the pipeline's latency, so that they land while there is work.
		after := func(from time.Time, label string) time.Time {
			return from.Add(time.Duration(t.Int(label, 1, 400)) * s.fixed / 10)
		}
		s.outageFrom = after(s.now, "outage")
		s.outageTo = s.outageFrom.Add(historytest.OneOf(t, "length", 0, time.Second, time.Hour))
		for at := s.now; len(s.cuts) < 3 && t.Bool("cuts"); s.cuts = append(s.cuts, at) {
			at = after(at, "cut")
		}
		s.run()
	})
}

func TestANeighbourRepeatsAtMostThreeTimes(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		s := newSimulation(t, time.Millisecond, time.Second)
		s.run()
		for i, passes := range s.passes {
			if !s.poison[i] {
				require.LessOrEqual(t, passes, 1+3, "the passes of healthy message %d", i)
			}
		}
	})
}
