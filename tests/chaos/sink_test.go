package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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

// TestSinks has three replicas move a queue into a database and into Kafka, and the store's own client count.
func TestSinks(t *testing.T) {
	t.Parallel()
	for _, kind := range slices.Concat(tableKinds, topicKinds) {
		runs := kind.variants
		if *size == short {
			runs = kind.short
		}
		endPair{name: kind.name, from: fromQueue, to: []opener{kind.start}, messages: kind.messages}.play(t, runs)
	}
}

// A sinkRun is paced by the gate, like any run. But each fault then waits for its moment in some replica's
// commit, and the next does not wait for it to heal.
type sinkRun struct {
	*run
	variant variant
	origin  origin
	stores  []store
	random  *rand.Rand

	trap trap
	// frozen counts the replicas that have yet to wake and to learn that their connection is gone.
	frozen sync.WaitGroup
}

func playSink(t *testing.T, from origin, stores []store, v variant, fullSize int) {
	res := results.add(t.Name())
	r := &sinkRun{variant: v, origin: from, stores: stores, random: newRandom(*seed, t.Name())}
	s := r.newSchedule(fullSize)
	explainFailure(t, res, s)
	r.run = &run{
		plan: plan{target: from.broker(), mode: v.mode, replicas: sinkReplicas}, t: t, window: s.window, result: res,
		source: from, gate: newGate(t), config: r.sinkConfig,
	}
	res.messages = s.messages
	from.taps().tell(&r.trap)
	for _, st := range stores {
		st.taps().tell(&r.trap)
	}
	t.Cleanup(r.frozen.Wait)

	started := time.Now()
	r.makeTokens()
	r.startRelays()
	// Claims are forgotten only while others are being made, so the work must outlast the longest freeze.
	pace := time.NewTicker(max(r.memory().span*3/2/time.Duration(len(s.steps)), time.Millisecond))
	defer pace.Stop()
	for _, r.step = range s.steps {
		<-pace.C
		from.supply(r.step.end, s.messages)
		r.advanceTo(r.step.mark)
		r.step.inject(r.run)
		res.faults[r.step.name]++
	}
	from.supply(s.messages, s.messages)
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

// memory is that of the first store, since only a run with a single store forgets.
func (r *sinkRun) memory() memory {
	if !r.variant.forgets {
		return memory{}
	}
	return r.stores[0].(forgetful).memory()
}

// faults gives those of the source and of every store. Where there are several stores, each has its faults only once.
func (r *sinkRun) faults() []sinkFault {
	var faults []sinkFault
	for _, st := range r.stores {
		faults = append(faults, st.faults()...)
	}
	if len(r.stores) > 1 {
		faults = onceEach(faults)
	}
	return slices.Concat(faults, r.origin.faults(), r.memory().freezes())
}

func (r *sinkRun) newSchedule(fullSize int) schedule {
	var faults []fault
	for _, f := range r.faults() {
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
		i := slices.IndexFunc(s.steps, func(st step) bool { return st.name == r.memory().freezes()[0].String() })
		s.steps[0].fault, s.steps[i].fault = s.steps[i].fault, s.steps[0].fault
	}
	return s
}

func (r *sinkRun) sinkConfig(replica int) string {
	gate := fmt.Sprintf(`{
          reject_errored: { http_client: { url: "%s?replica=%d", retries: 0, timeout: 10m } },
          processors: [ { select_parts: { parts: [ -1 ] } }, { mapping: 'root = @n' } ] }`, r.gate.url, replica)
	// As with a queue, a joined write is staged before the gate, and a plain one is made after it.
	var writes []string
	for _, st := range r.stores {
		writes = append(writes, st.output(replica))
	}
	write := writes[0]
	if len(writes) > 1 {
		write = fmt.Sprintf("{ broker: { pattern: fan_out_fail_fast, outputs: [ %s ] } }", strings.Join(writes, ", "))
	}
	outputs := write + ", " + gate
	if r.mode == plain {
		outputs = gate + ", " + write
	}
	return fmt.Sprintf(`
input: { %s }
pipeline: { processors: [ %s ] }
output:
  reject_errored:
    broker:
      pattern: fan_out_sequential_fail_fast
      outputs: [ %s ]
`, r.origin.tappedInput(replica, r.window), r.variant.processors(), outputs)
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
	if victim := r.awaitVictim(sprung, f.at); f.heal != nil {
		f.heal(r, victim)
	}
}

// awaitVictim lets another window through for each second that it waits. A replica that the trap spares may have
// done all the work of the step, and left none by which another could come to the moment.
func (r *sinkRun) awaitVictim(sprung <-chan int, at moment) int {
	deadline := time.After(harness.Timeout)
	for limit := r.step.end; ; {
		select {
		case victim := <-sprung:
			return victim
		case <-time.After(time.Second):
			limit = min(limit+r.window, r.result.messages)
			r.origin.supply(limit, r.result.messages)
			r.gate.openTo(limit)
		case <-deadline:
			r.hang("a replica to be " + string(at))
		}
	}
}

// awaitEmpty waits for as long as the source keeps getting shorter.
func (r *sinkRun) awaitEmpty() {
	for left := r.backlog(); left > 0; {
		before := left
		if !harness.Poll(harness.Timeout, func() bool { left = r.backlog(); return left < before }) {
			r.origin.stalled(r)
		}
	}
}

func (r *sinkRun) audit(messages int) {
	t, res := r.t, r.result
	res.audited, res.window = true, r.window
	r.auditDeadLetters(r.origin.deadLetters(), r.variant.poison(messages))
	for _, st := range r.stores {
		r.auditStore(st, messages)
	}
	res.notes = append(res.notes, r.mendings()...)
	if r.variant.forgets {
		kept := r.stores[0].(forgetful).claims() / 2 // Each message has two ids.
		assert.Less(t, kept, messages, "no claim was forgotten")
		res.notes = append(res.notes, fmt.Sprintf("%s ended with %d of its %d claims in the store", res.name, kept, messages))
	}
}

func (r *sinkRun) auditStore(st store, messages int) {
	// The numbers that must not arrive are put first, so one that does arrive counts as a repeat.
	arrivals := append(r.variant.gaps(messages), st.numbers()...)
	lost, repeats := compare(arrivals, messages*r.variant.parts)
	r.result.lost += len(lost)
	r.result.repeats += len(repeats)
	assert.Zero(r.t, len(lost), "%T lost some, first %v", st, lost[:min(len(lost), 20)])
	if r.mode == plain {
		assert.NotEmpty(r.t, repeats, "these faults repeat nothing even without join, so they prove nothing")
		return
	}
	var repeated []int
	for _, place := range repeats[:min(len(repeats), 20)] {
		repeated = append(repeated, arrivals[place])
	}
	assert.Zero(r.t, len(repeats), "%T has repeats, first %v", st, repeated)
}
