package chaos

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A sinkFault strikes the first replica that comes to its moment, so it never lands on an idle one.
type sinkFault struct {
	name string
	at   moment
	// times is how often it comes in a full run.
	times int
	// slow keeps it out of a short run.
	slow bool

	// strike runs while the proxy holds the bytes that show the moment, and verdict says what becomes of them.
	strike  func(r *sinkRun, victim int)
	verdict harness.Verdict
	// heal runs next, on the test's goroutine.
	heal func(r *sinkRun, victim int)
}

func (f sinkFault) String() string { return fmt.Sprintf("%s-%s", f.name, f.at) }

// sinkFaults strike the replicas, the network and the source, so they suit any store.
var sinkFaults = []sinkFault{
	{name: "sigkill", at: claiming, times: 6, strike: signal(syscall.SIGKILL), heal: restart},
	{name: "sigkill", at: committing, times: 6, strike: signal(syscall.SIGKILL), heal: restart},
	{name: "sigkill", at: committed, times: 10, strike: signal(syscall.SIGKILL), heal: restart},
	{name: "sigkill", at: acked, times: 6, strike: signal(syscall.SIGKILL), verdict: harness.CutBefore, heal: restart, slow: true},
	{name: "sigterm", at: claiming, times: 4, strike: signal(syscall.SIGTERM), heal: restartAfterExit},

	{name: "freeze", at: claiming, times: 14, strike: signal(syscall.SIGSTOP), heal: wakeSoon},
	{name: "freeze", at: committed, times: 8, strike: signal(syscall.SIGSTOP), heal: wakeSoon},
	{name: "freeze", at: acked, times: 8, strike: signal(syscall.SIGSTOP), heal: wakeSoon},
	{name: "freeze-past-timeout", at: claiming, times: 4, strike: signal(syscall.SIGSTOP), heal: wakeAfter(pastTimeout), slow: true},
	{name: "freeze-past-timeout", at: acked, times: 2, strike: signal(syscall.SIGSTOP), heal: wakeAfter(pastTimeout), slow: true},

	{name: "cut", at: committing, times: 6, verdict: harness.CutBefore},
	{name: "cut", at: committed, times: 10, verdict: harness.CutBefore},
	{name: "silence", at: committed, times: 3, verdict: harness.SwallowReplies, slow: true},
	{name: "cut", at: acking, times: 6, verdict: harness.CutBefore},
	{name: "cut", at: acked, times: 8, verdict: harness.CutBefore},

	{name: "source-sigkill", at: committed, times: 2, strike: killSource, heal: restartSource, slow: true},
}

// onceEach gives faults that each come only once in a full run, for a store that has many of its own.
func onceEach(faults []sinkFault) []sinkFault {
	faults = slices.Clone(faults)
	for i := range faults {
		faults[i].times = 1
	}
	return faults
}

// A killable is a private server or broker.
type killable interface {
	Kill(testing.TB)
	Restart(testing.TB)
}

// crashes gives the faults that kill the only server of a store, and start it again.
func crashes(server killable, via ...*harness.Proxy) []sinkFault {
	kill := func(r *sinkRun, _ int) { server.Kill(r.t) }
	revive := func(r *sinkRun, _ int) {
		for _, proxy := range via {
			proxy.Cut() // PostgreSQL's backends would outlive their server on their connections.
		}
		server.Restart(r.t)
	}
	return []sinkFault{
		{name: "store-sigkill", at: claiming, times: 1, strike: kill, heal: revive, slow: true},
		{name: "store-sigkill", at: committed, times: 1, strike: kill, verdict: harness.CutBefore, heal: revive, slow: true},
	}
}

// pastTimeout allows for Kafka, which looks for transactions that have timed out once a second.
const pastTimeout = storeTimeout + 2*time.Second

// freezes gives the faults that outlast the memory, if a run can wait for that.
func (m memory) freezes() []sinkFault {
	if m.span == 0 {
		return nil
	}
	return []sinkFault{{name: "freeze-past-retention", at: claiming, times: m.times, strike: signal(syscall.SIGSTOP), heal: wakeAfter(m.span)}}
}

func signal(s syscall.Signal) func(*sinkRun, int) {
	return func(r *sinkRun, victim int) { assert.NoError(r.t, syscall.Kill(r.relays[victim].Pid(), s)) }
}

// restart does not wait for the new replica to connect, since the others carry on.
func restart(r *sinkRun, victim int) {
	r.relays[victim].Kill()
	r.origin.evict(victim)
	restartUnnoticed(r, victim)
}

// restartUnnoticed leaves it to the source to find out that the old replica has gone.
func restartUnnoticed(r *sinkRun, victim int) {
	r.relays[victim].Kill()
	r.retired += r.relays[victim].Logs()
	r.relays[victim] = harness.Run(r.t, r.config(victim))
}

func restartAfterExit(r *sinkRun, victim int) {
	r.awaitExit(r.relays[victim])
	restart(r, victim)
}

// wakeSoon wakes a replica while its transaction is still open, so that it races with those that took over.
func wakeSoon(r *sinkRun, victim int) {
	wakeAfter(time.Duration(20+r.random.IntN(800))*time.Millisecond)(r, victim)
}

// wakeAfter has the source give a frozen replica's deliveries to the others. The replica is not told:
// it wakes to a connection that is only silent, and has time to write what it holds.
func wakeAfter(frozen time.Duration) func(*sinkRun, int) {
	return func(r *sinkRun, victim int) {
		r.trap.spare(victim, true)
		r.origin.taps().abandon(victim)
		r.origin.evict(victim)
		r.freeTokens(victim, frozen)
		pid := r.relays[victim].Pid()
		r.frozen.Go(func() {
			if !r.last(frozen) {
				return
			}
			assert.NoError(r.t, syscall.Kill(pid, syscall.SIGCONT))
			r.last(min(300*time.Millisecond+frozen/2, storeTimeout))
			r.origin.taps().cut(victim)
			r.trap.spare(victim, false)
		})
	}
}

// last waits out the length of a fault, and reports false if the test has ended meanwhile.
func (r *sinkRun) last(length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-r.t.Context().Done():
		return false
	}
}

func killSource(r *sinkRun, _ int)    { r.origin.kill() }
func restartSource(r *sinkRun, _ int) { r.origin.restart() }
