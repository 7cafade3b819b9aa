package chaos

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A plan says what to relay, how, and through which faults.
type plan struct {
	target   harness.Target
	mode     mode
	faults   []fault
	messages int // at least
	// connections is that of each replica's input, and 0 means 1.
	connections int

	provider     *harness.Provider // the relay reaches the target through this vendor's client
	replicas     int               // 0 means 1
	subscription bool              // the source is a shared subscription, not a queue
	backup       harness.Target    // the other of a pair; the relay then goes through no proxy
}

// A run is one plan being carried out.
type run struct {
	plan
	t       *testing.T
	window  int
	in, out string
	dead    string         // the relay's dead_letter
	source  pipelineSource // takes the place of in and dead, if it is set
	config  func(replica int) string
	gate    *gate
	network *network
	result  *result

	relays  []*harness.Process // one for each replica
	retired string             // the logs of those that have been replaced
	turn    int                // the replica that the next signal goes to
	step    step
	logged  map[string]int // how often each pattern had been logged before this step's fault
}

// play carries out a plan, fails the test on a broken guarantee, and adds a row to the table.
func play(t *testing.T, p plan) *result {
	p.replicas = max(1, p.replicas)
	res := results.add(t.Name())
	s := newSchedule(newRandom(*seed, t.Name()), res.possible(p.faults, p.target), p.messages, p.replicas, creditOf(p.target))
	explainFailure(t, res, s)
	r := &run{
		plan: p, t: t, window: s.window, result: res,
		in: harness.Name(t), out: p.target.NewQueue(t), dead: p.target.NewQueue(t),
		gate: newGate(t), network: newNetwork(t, p.target, p.provider),
	}
	r.config = r.gatedConfig
	started := time.Now()
	r.load(s.messages)
	var tallies []tally
	for _, r.step = range s.steps {
		r.advanceTo(r.step.settled)
		tallies = append(tallies, r.tally())
		r.advanceTo(r.step.mark)
		res.faults[r.step.name]++
		r.step.inject(r)
	}
	r.advanceTo(r.step.end)
	r.finish(s.messages)
	tallies = append(tallies, r.tally())

	r.audit(s, tallies)
	res.took = time.Since(started)
	return res
}

// explainFailure has a test that fails end with its schedule, and the command that replays it.
// Called before the test starts any process, it writes after their logs.
func explainFailure(t *testing.T, res *result, schedule fmt.Stringer) {
	t.Cleanup(func() {
		if res.failed = t.Failed(); res.failed {
			t.Logf("seed %d: %v\nreplay: go test ./tests/chaos -v -timeout 30m -run '^%s$' -size %s -seed %d",
				*seed, schedule, strings.ReplaceAll(t.Name(), "/", "$/^"), *size, *seed)
		}
	})
}

// load starts the relays, which makes any subscription, and sends the messages up to the closed gate.
func (r *run) load(messages int) {
	source := "topic://" + r.in
	if !r.subscription {
		source = r.in
		r.target.CreateQueue(r.t, r.in)
	}
	r.startRelays()
	r.target.Java(r.t).SendNumbered(source, messages)
	r.result.messages = messages
}

func (r *run) startRelays() {
	for replica := range r.replicas {
		r.relays = append(r.relays, harness.Run(r.t, r.config(replica)))
	}
	for _, relay := range r.relays {
		r.awaitStart(relay)
	}
}

// advanceTo lets the messages flow, and returns the moment an epoch reaches that number.
func (r *run) advanceTo(n int) {
	r.gate.openTo(n)
	if !r.gate.await(r.gate.reached) {
		r.hang("message " + strconv.Itoa(n))
	}
}

// flow lets the messages go on to the end of the step.
func (r *run) flow() { r.gate.openTo(r.step.end) }

func (r *run) relay() *harness.Process { return r.relays[r.turn] }

// replace starts a relay in place of one that has ended, and gives the next replica its turn.
func (r *run) replace() {
	r.retired += r.relay().Logs()
	r.relays[r.turn] = harness.Run(r.t, r.config(r.turn))
	r.awaitStart(r.relay())
	r.turn = (r.turn + 1) % r.replicas
}

// finish lets the rest through, and stops the relays once the source is empty.
func (r *run) finish(messages int) {
	r.gate.openTo(messages)
	left := messages + 1
	for left > 0 {
		before := left
		r.await("the source to empty", func() bool { left = r.backlog(); return left < before })
	}
	r.stopRelays()
	assert.Equal(r.t, r.replicas, r.gate.replicasSeen(), "replicas that did some of the work")
}

func (r *run) stopRelays() {
	for _, relay := range r.relays {
		relay.Signal(syscall.SIGTERM)
		r.awaitExit(relay)
	}
	assert.Zero(r.t, r.backlog(), "messages came back to the source")
}

func (r *run) backlog() int {
	if r.source != nil {
		return r.source.backlog()
	}
	if !r.subscription {
		return r.target.Queue(r.t, r.in).Depth
	}
	subscriptions := r.target.Subscriptions(r.t, r.in)
	require.Len(r.t, subscriptions, 1, "the replicas share one subscription")
	return subscriptions[0].Depth
}

func (r *run) logs() string {
	logs := r.retired
	for _, relay := range r.relays {
		logs += relay.Logs()
	}
	return logs
}

func count(logs, pattern string) int {
	return len(regexp.MustCompile(pattern).FindAllStringIndex(logs, -1))
}

// awaitLog waits until the relay has logged a new match. So a fault that misses fails the test.
func (r *run) awaitLog(pattern string) {
	r.await("the log to show "+pattern, func() bool { return count(r.logs(), pattern) > r.logged[pattern] })
}

func (r *run) awaitStart(relay *harness.Process) {
	r.await("the relay to connect", func() bool {
		require.True(r.t, relay.Running(), "the relay has ended")
		return count(relay.Logs(), receiving+"|"+readingOutbox) > 0
	})
}

func (r *run) awaitExit(relay *harness.Process) {
	r.await("the relay to exit", func() bool { return !relay.Running() })
	assert.Zero(r.t, relay.Wait(), "the exit code after SIGTERM")
}

func (r *run) await(what string, condition func() bool) {
	if !harness.Poll(harness.Timeout, condition) {
		r.hang(what)
	}
}

func (r *run) hang(what string) {
	r.result.hangs++
	for _, relay := range r.relays {
		if relay.Running() {
			logs := relay.Logs()
			r.t.Logf("the log of relay %d ends:\n%s", relay.Pid(), logs[max(0, len(logs)-3000):])
			relay.Signal(syscall.SIGQUIT) // which logs where each goroutine is
			relay.Wait()
		}
	}
	r.t.Fatalf("hang: waited %v for %s, in the step of %s at %d", harness.Timeout, what, r.step.name, r.step.mark)
}
