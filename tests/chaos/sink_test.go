package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	sinkReplicas = 3
	// sinkStretch is how many messages each fault has in a smaller run.
	sinkStretch = 480
)

// A variant is one way to write to a store.
type variant struct {
	name string
	mode mode
	// parts is how many rows or records each message becomes.
	parts int
	// forgets makes the retention of claims much shorter than the run.
	forgets bool
}

var (
	joining    = variant{name: "join", mode: joined, parts: 1}
	forgetting = variant{name: "forgetting", mode: joined, parts: 1, forgets: true}
	splitting  = variant{name: "split", mode: joined, parts: 3}
	unjoined   = variant{name: "plain", mode: plain, parts: 1}

	variants = []variant{joining, forgetting, splitting, unjoined}
)

// TestSinks has three replicas move a queue into a database and into Kafka, and the store's own client count.
func TestSinks(t *testing.T) {
	t.Parallel()
	for _, kind := range slices.Concat(tableKinds, topicKinds) {
		runs := kind.variants
		if *size == short {
			runs = kind.short
		}
		if len(runs) == 0 {
			continue
		}
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			open, broker := kind.start(t), harness.Private(t, harness.Artemis)
			for _, v := range runs {
				t.Run(v.name, func(t *testing.T) { playSink(t, broker.Over(harness.AMQP), open(t, v), v, kind.messages) })
			}
		})
	}
}

// A sinkRun is paced by the gate, like any run. But each fault then waits for its moment in some replica's
// commit, and the next does not wait for it to heal.
type sinkRun struct {
	*run
	variant variant
	store   store
	random  *rand.Rand

	toBroker []*harness.Proxy // Each replica has its own.
	trap     trap
	// frozen counts the replicas that have yet to wake and to learn that their connection is gone.
	frozen sync.WaitGroup
}

func playSink(t *testing.T, tg harness.Target, st store, v variant, fullSize int) {
	res := results.add(t.Name())
	r := &sinkRun{variant: v, store: st, random: newRandom(*seed, t.Name())}
	s := r.newSchedule(fullSize)
	explainFailure(t, res, s)
	r.run = &run{
		plan: plan{target: tg, mode: v.mode, replicas: sinkReplicas}, t: t, window: s.window, result: res,
		in: harness.Name(t), dead: tg.NewQueue(t), gate: newGate(t), config: r.sinkConfig,
	}
	r.watch()
	t.Cleanup(r.frozen.Wait)

	started := time.Now()
	r.load(s.messages)
	// Claims are forgotten only while others are being made, so the work must outlast the longest freeze.
	pace := time.NewTicker(max(st.memory().span*3/2/time.Duration(len(s.steps)), time.Millisecond))
	defer pace.Stop()
	for _, r.step = range s.steps {
		<-pace.C
		r.advanceTo(r.step.mark)
		r.step.inject(r.run)
		res.faults[r.step.name]++
	}
	r.gate.openTo(s.messages)
	r.frozen.Wait()
	for _, relay := range r.relays {
		r.awaitStart(relay)
	}
	r.awaitEmpty()
	r.finish(s.messages)
	r.audit(s.messages)
	res.took = time.Since(started)
}

func (r *sinkRun) newSchedule(fullSize int) schedule {
	memory := r.store.memory()
	var faults []fault
	for _, f := range slices.Concat(r.store.faults(), memory.freezes()) {
		times := 1
		switch {
		case *size == full:
			times = f.times
		case *size == short && f.slow:
			times = 0
		}
		faults = append(faults, slices.Repeat([]fault{{name: f.String(), inject: func(*run) { r.inject(f) }}}, times)...)
	}
	messages := sinkStretch * (len(faults) + 2)
	if *size == full {
		messages = fullSize
	}
	// The windows are sized as for one replica. All three then fit in the half of a stretch that follows its mark.
	s := newSchedule(r.random, faults, messages, 1, 0)
	if r.variant.forgets {
		i := slices.IndexFunc(s.steps, func(st step) bool { return st.name == memory.freezes()[0].String() })
		s.steps[0].fault, s.steps[i].fault = s.steps[i].fault, s.steps[0].fault
	}
	return s
}

func (r *sinkRun) sinkConfig(replica int) string {
	processors := ""
	if r.variant.parts > 1 {
		// The size is no multiple of the parts, so some messages straddle two batches.
		processors = fmt.Sprintf(`
    { mapping: 'root = range(0, %d).map_each(part -> this * %[1]d + part)' },
    { unarchive: { format: json_array } }, { split: { size: 40 } }`, r.variant.parts)
	}
	gate := fmt.Sprintf(`{
          reject_errored: { http_client: { url: "%s?replica=%d", retries: 0, timeout: 10m } },
          processors: [ { select_parts: { parts: [ -1 ] } }, { mapping: 'root = @n' } ] }`, r.gate.url, replica)
	// As with a queue, a joined write is staged before the gate, and a plain one is made after it.
	write := r.store.output(replicaName(replica))
	outputs := write + ", " + gate
	if r.mode == plain {
		outputs = gate + ", " + write
	}
	// The idle_timeout is the default, so that a replica that wakes does not at once give its connection up.
	return fmt.Sprintf(`
input:
  jms_input: { urls: [ %q ], destination: %s, max_in_flight_messages: %d,
    redelivery: { dead_letter: %s, backoff: { initial_interval: 10ms, max_interval: 500ms } } }
pipeline: { processors: [ %s ] }
output:
  reject_errored:
    broker:
      pattern: fan_out_sequential_fail_fast
      outputs: [ %s ]
`, r.toBroker[replica].URL(), r.in, r.window, r.dead, processors, outputs)
}

// inject lets the work go on until some replica comes to the fault's moment, and strikes that one.
func (r *sinkRun) inject(f sinkFault) {
	for _, relay := range r.relays {
		require.True(r.t, relay.Running(), "a replica ended by itself")
	}
	sprung := r.trap.set(f.at, func(victim int) harness.Verdict {
		if f.strike != nil {
			f.strike(r, victim)
		}
		return f.verdict
	})
	r.flow()
	select {
	case victim := <-sprung:
		if f.heal != nil {
			f.heal(r, victim)
		}
	case <-time.After(harness.Timeout):
		r.hang("a replica to be " + string(f.at))
	}
}

// awaitEmpty waits for as long as the source keeps getting shorter.
func (r *sinkRun) awaitEmpty() {
	for left := r.backlog(); left > 0; {
		before := left
		if !harness.Poll(harness.Timeout, func() bool { left = r.backlog(); return left < before }) {
			r.freeStranded()
		}
	}
}

// freeStranded finds out whose fault a stall is, by closing every replica's connection. If the broker then
// still counts messages as delivered, it is holding them for a client that has gone, until it restarts.
func (r *sinkRun) freeStranded() {
	r.t.Logf("the source has stalled: %+v", r.target.Queue(r.t, r.in))
	for _, proxy := range r.toBroker {
		proxy.Refuse()
		proxy.Cut()
	}
	var stats harness.QueueStats
	if harness.Poll(harness.Timeout/4, func() bool { stats = r.target.Queue(r.t, r.in); return stats.Delivering == 0 }) {
		r.hang("the source to empty")
	}
	r.result.notes = append(r.result.notes, fmt.Sprintf("by broker: in %s, with no client connected, Artemis held %d messages and counted %d consumers until it was restarted",
		r.result.name, stats.Delivering, stats.Consumers))
	r.target.Restart(r.t)
	for _, proxy := range r.toBroker {
		proxy.Accept()
	}
}

func (r *sinkRun) audit(messages int) {
	t, res := r.t, r.result
	arrivals := r.store.numbers()
	lost, repeats := compare(arrivals, messages*r.variant.parts)
	res.audited, res.window, res.lost, res.repeats = true, r.window, len(lost), len(repeats)
	assert.Zero(t, len(lost), "rows or records were lost, first %v", lost[:min(len(lost), 20)])
	r.auditDeadLetters(r.target.Java(r.t).Audit(r.dead), nil)
	res.notes = append(res.notes, r.mendings()...)
	if r.mode == plain {
		assert.NotEmpty(t, repeats, "these faults repeat nothing even without join, so they prove nothing")
		return
	}
	var repeated []int
	for _, place := range repeats[:min(len(repeats), 20)] {
		repeated = append(repeated, arrivals[place])
	}
	assert.Zero(t, len(repeats), "rows or records were repeated, first %v", repeated)
	if r.variant.forgets {
		kept := r.store.claims() / 2 // Each message has two ids.
		assert.Less(t, kept, messages, "no claim was forgotten")
		res.notes = append(res.notes, fmt.Sprintf("%s ended with %d of its %d claims in the store", res.name, kept, messages))
	}
}
