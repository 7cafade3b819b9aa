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

	limit         message.Amount
	keys, threads int
	joins, pulled bool
	// exact is set if the pipeline blames the very messages that fail, as it does after a processor.
	exact             bool
	fixed, perMessage time.Duration
	poison            map[int]bool
	// The output is down from outageFrom to outageTo, and the connection is cut at each of cuts.
	outageFrom, outageTo time.Time
	outageKind           failure.Kind
	cuts                 []time.Time
	// replenishes is set if the backlog does not run out before the outage has begun.
	replenishes bool

	backlog           []int
	allowed, received int64
	readAhead         *Attempt[int, int]
	// commitAt is when a commit that waits only for its time is due.
	commitAt time.Time
	busy     []job
	// These count, for each message, its passes through the pipeline and its sends that were committed.
	passes, sent []int
	dead         map[int]bool
	// failedItself has the messages that have been blamed or have failed alone. All before awaited have, or have been sent.
	failedItself map[int]bool
	awaited      int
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
		failedItself: map[int]bool{}, exact: t.Bool("exact"),
		joins: t.Bool("joins"), fixed: historytest.OneOf(t, "fixed", latencies...),
		perMessage: historytest.OneOf(t, "perMessage", 0, time.Millisecond),
	}
	count := historytest.OneOf(t, "count", 1, 5, 100)
	config := Config{
		Policy: Policy{Count: count, Eager: t.Bool("eager")}, Mixing: drawMixing(t), Ordering: Ordering(min(s.keys, 1)),
		MaxAttempts: t.Int("attempts", 1, 5), Hearing: time.Second,
		Backoff: func(n int) time.Duration { return 100 * time.Millisecond << min(n-1, 7) },
	}
	config.PaceWindow = config.Policy.Eager
	s.Ledger, s.limit = New[int, int](config), message.Amount{Messages: int64(EpochsInWindow * count), Bytes: 1 << 20}
	s.pulled = t.Bool("pulled")
	s.connect()
	for i := range n {
		s.backlog = append(s.backlog, i)
	}
	return s
}

// scatterPoison makes too few messages bad for a mass failure.
func (s *simulation) scatterPoison() {
	for range s.t.Int("poisons", 0, 4) {
		s.poison[s.t.Int("poison", 0, len(s.backlog)-1)] = true
	}
}

// addBacklog adds healthy messages at the end.
func (s *simulation) addBacklog(n int) {
	for range n {
		s.backlog, s.passes, s.sent = append(s.backlog, len(s.sent)), append(s.passes, 0), append(s.sent, 0)
	}
}

// run ends when the backlog has been settled, and checks that each message ended as it should.
func (s *simulation) run() {
	for events := 0; len(s.backlog) > 0 || s.held().Messages > 0; events++ {
		if events == 100_000 {
			s.t.Fatalf("the work does not end")
		}
		wake := earliest(s.feed(), s.commitAt)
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
		if s.poison[i] != s.dead[i] || s.joins && s.poison[i] == (s.sent[i] > 0) || s.sent[i] > 1 {
			s.t.Fatalf("message %d: poison %t, dead letter %t, sent %d times", i, s.poison[i], s.dead[i], s.sent[i])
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
	for s.replenish(); len(s.backlog) > 0; s.replenish() {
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

func (s *simulation) replenish() {
	if s.replenishes && !s.now.After(s.outageFrom) && len(s.backlog) < 5 {
		s.addBacklog(5)
	}
}

// answer stages the good messages even if the epoch fails, as reject_errored does.
func (s *simulation) answer(a *Attempt[int, int]) {
	var cause failure.Error
	var blames []Blame
	for i, item := range a.Epoch.Items {
		switch s.passes[item.Delivery]++; {
		case s.poison[item.Delivery] && s.exact:
			blames, s.failedItself[item.Delivery] = append(blames, Blame{Items: []int{i}, Cause: failure.Error{Err: errRejected}, Own: true}), true
		case s.poison[item.Delivery]:
			cause.Err = errRejected
		case s.joins:
			require.NoError(s.t, s.Stage(a, true, 1, item.Delivery))
		}
	}
	s.Exclude(a, blames, func(send int) bool { return s.poison[send] }, s.now)
	if s.now.After(s.outageFrom) && s.now.Before(s.outageTo) {
		cause = failure.Error{Err: errRejected, Kind: s.outageKind}
	}
	if cause.Err == nil {
		s.Ack(a, s.now)
		return
	}
	if items := a.Epoch.Items; len(items) == 1 {
		s.failedItself[items[0].Delivery] = true
	}
	s.Nack(a, cause, s.now)
}

func (s *simulation) commit() {
	s.commitAt = commitAll(s.Ledger, s.now, func(c Commit[int, int]) {
		for _, a := range c.Attempts {
			for _, i := range a.Sends {
				s.send(i)
			}
		}
		for _, d := range c.Letters {
			s.dead[d.Epoch.Items[0].Delivery] = true
		}
	})
}

// send has a send take effect. It must overtake no message but one that has itself failed.
func (s *simulation) send(i int) {
	for s.sent[i]++; s.keys == 0 && s.awaited < i; s.awaited++ {
		if s.sent[s.awaited] == 0 && !s.failedItself[s.awaited] {
			s.t.Fatalf("message %d overtook %d, which has not itself failed", i, s.awaited)
		}
	}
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
		s.scatterPoison()
		s.outageKind = historytest.OneOf(t, "kind", failure.Outage, failure.Unreached)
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

func TestANeighbourRepeatsAtMostThreeTimesAndNeverUnderExactBlame(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		s := newSimulation(t, time.Millisecond, time.Second)
		s.scatterPoison()
		s.run()
		for i, passes := range s.passes {
			if !s.poison[i] && (passes > 1+3 || s.exact && passes > 1) {
				t.Fatalf("healthy message %d ran %d times", i, passes)
			}
		}
	})
}

// newBacklog is a simulation in which the ledger can see a mass failure for what it is. The pipeline is quick, nothing
// is ordered, and the window has room for more than five messages.
func newBacklog(t *historytest.T) *simulation {
	s := newSimulation(t, time.Millisecond, 20*time.Millisecond)
	s.keys, s.config.Ordering, s.limit.Messages = 0, Unordered, max(s.limit.Messages, 8)
	s.connect()
	return s
}

func TestAnOutageWithOrdinaryErrorsMovesNothing(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		s := newBacklog(t)
		s.outageKind = historytest.OneOf(t, "kind", failure.Ordinary, failure.Invalid)
		s.outageFrom = s.now.Add(time.Duration(t.Int("outage", 0, 100)) * s.fixed / 10)
		s.outageTo = s.outageFrom.Add(historytest.OneOf(t, "length", time.Second, time.Minute, 10*time.Minute))
		s.replenishes = true
		s.run()
	})
}

func TestARunOfBadMessagesMovesOnceAGoodOneFollows(t *testing.T) {
	t.Parallel()
	historytest.Check(t, func(t *historytest.T) {
		s := newBacklog(t)
		if !s.exact {
			s.perMessage = 0 // A good message that is done before a batch fails does not follow it.
		}
		room := int(s.limit.Messages)
		if s.pulled {
			// The good messages of an epoch keep their room until the bad ones have moved. A tenth of a transaction is spare.
			room = max(min(room, s.terms.Transaction.Receives)-s.config.Policy.Count, s.terms.Transaction.Receives/10+1)
		}
		first, length := t.Int("first", 0, len(s.backlog)-1), t.Int("run", 5, min(room-1, 60))
		s.addBacklog(max(0, first+length+1-len(s.backlog)))
		for i := range length {
			s.poison[first+i] = true
		}
		s.run()
	})
}
