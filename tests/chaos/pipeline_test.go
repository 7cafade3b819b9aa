package chaos

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	groups = 32
	// mostPasses is how often a healthy message may pass the pipeline of one process.
	mostPasses = 4
	never      = math.MaxInt64
)

// A pipelineCell is one way to relay through a failing pipeline.
type pipelineCell struct {
	protocol harness.Protocol
	mode     mode
	ordered  bool // by message group
	replicas int
}

func (c pipelineCell) String() string {
	name := fmt.Sprintf("%s-%s", c.protocol, c.mode)
	if c.ordered {
		name += "-ordered"
	}
	if c.replicas > 1 {
		name += "-replicas"
	}
	return name
}

// pipelineCells gives a broker's cells. A short run has one on each broker.
func pipelineCells(kind harness.Kind) []pipelineCell {
	switch {
	case *size == short && kind == harness.Artemis:
		return []pipelineCell{{harness.AMQP, joined, false, 1}}
	case *size == short:
		return []pipelineCell{{harness.AMQP, joined, true, 1}}
	}
	all := []pipelineCell{{harness.STOMP, plain, false, 1}, {harness.STOMP, plain, true, 1}}
	for _, mode := range []mode{joined, plain} {
		for _, protocol := range kind.Protocols() {
			if protocol != harness.STOMP {
				all = append(all, pipelineCell{protocol, mode, false, 1}, pipelineCell{protocol, mode, true, 1}, pipelineCell{protocol, mode, true, 2})
			}
		}
	}
	return slices.DeleteFunc(all, func(c pipelineCell) bool { return !c.protocol.Wanted() })
}

// TestPipeline leaves the input's batching, window and max_attempts at their defaults, and makes the pipeline fail.
func TestPipeline(t *testing.T) {
	eachPrivate(t, []harness.Kind{harness.Artemis, harness.Classic}, func(t *testing.T, b *harness.Broker) {
		for _, c := range pipelineCells(b.Kind) {
			t.Run(c.String(), func(t *testing.T) {
				tg := b.Over(c.protocol)
				playPipeline(t, newQueueSource(t, tg, c), tg, c)
			})
		}
		for _, c := range topicCells(b.Kind) {
			t.Run("from-kafka-"+c.String(), func(t *testing.T) {
				playPipeline(t, newTopicSource(t, harness.SharedKafka(t), c), b.Over(c.protocol), c)
			})
		}
		for _, c := range outboxCells(b.Kind) {
			t.Run("from-"+c.database+"-"+c.String(), func(t *testing.T) {
				playPipeline(t, newOutboxSource(harness.NewDatabase(t, c.database)), b.Over(c.protocol), c.pipelineCell)
			})
		}
	})
}

// A pipelineRun has no gate, which would make the pipeline look slow to an input that sizes its epochs by
// time. Instead it sends each fault's messages only when those of the fault before are done.
type pipelineRun struct {
	*run
	ordered  bool
	schedule pipelineSchedule

	service *harness.Service // the relay's second output
	downAt  atomic.Int64     // the service goes down when it is posted this number, or a higher one

	ends int // how many relays have crashed or been stopped in this stretch
}

// playPipeline relays from a source to a queue on the target.
func playPipeline(t *testing.T, source pipelineSource, tg harness.Target, c pipelineCell) {
	res, faults, length := results.add(t.Name()), slices.Clone(pipelineFaults), 400
	if *size == full {
		length = 5000
		if c.ordered {
			length = 1500
		}
	}
	if why := source.uncounted(); why != "" {
		faults = slices.DeleteFunc(faults, func(f pipelineFault) bool { return f.kills })
		res.notes = append(res.notes, "left out: killer "+why)
	}
	if _, ok := source.(queueSource); !ok {
		faults = storeFaults(faults)
	}
	s := newPipelineSchedule(newRandom(*seed, t.Name()), faults, length)
	explainFailure(t, res, s)
	r := &pipelineRun{ordered: c.ordered, schedule: s, run: &run{
		plan: plan{target: tg, mode: c.mode, replicas: c.replicas}, t: t, result: res,
		source: source, out: tg.NewQueue(t),
	}}
	r.downAt.Store(never)
	r.service, r.config = harness.NewService(t, r.answer), r.pipelineConfig
	res.messages, res.faults["poison"] = s.messages(), s.messages()/poisonEvery

	started := time.Now()
	r.startRelays()
	var ends []int
	for _, st := range s.stretches {
		r.step, r.ends = step{fault: fault{name: st.name}, mark: st.mark}, 0
		res.faults[st.name]++
		st.inject(r, st)
		r.awaitEmpty()
		if st.kills {
			assert.Positive(t, r.ends, "the killer crashed nothing")
		}
		ends = append(ends, r.ends)
	}
	r.stopRelays()
	r.audit(ends)
	res.took = time.Since(started)
}

func (r *pipelineRun) pipelineConfig(int) string {
	service := fmt.Sprintf(`{ http_client: { url: %q, retries: 0, timeout: 10m }, processors: [ select_parts: { parts: [ -1 ] } ] }`,
		r.service.URL)
	// As with the gate, a joined send is staged before the service fails, and a plain one is made after it succeeds.
	outputs := fmt.Sprintf(`{ jms_output: { destination: %s, transactions: join } }, %s`, r.out, service)
	if r.mode == plain {
		outputs = fmt.Sprintf(`%s, { jms_output: { urls: [ %q ], destination: %s } }`, service, r.target.URL(), r.out)
	}
	return fmt.Sprintf(`
input: { %s }
pipeline: { threads: 4, processors: %s }
output:
  reject_errored:
    broker:
      pattern: fan_out_sequential_fail_fast
      outputs: [ %s ]
`, r.source.input("backoff: { initial_interval: 10ms, max_interval: 200ms }"), r.schedule.processors(), outputs)
}

func (r *pipelineRun) answer(p harness.Post) int {
	if at := r.downAt.Load(); int64(p.Numbers[0]) >= at {
		r.downAt.CompareAndSwap(at, 0) // from now on, every number fails
		return http.StatusServiceUnavailable
	}
	return http.StatusOK
}

func (r *pipelineRun) send(st stretch) { r.source.send(st.from, st.to) }

// awaitEmpty waits for as long as the source keeps getting shorter. Like a supervisor, it replaces each
// relay that the killer crashes.
func (r *pipelineRun) awaitEmpty() {
	for left := r.backlog(); left > 0; {
		before := left
		r.await("the source to empty", func() bool {
			r.replaceCrashed()
			left = r.backlog()
			return left < before
		})
	}
	// A crash can come just before another replica finishes the work.
	r.await("every replica to be connected", func() bool {
		r.replaceCrashed()
		return r.source.connected(r.replicas)
	})
}

func (r *pipelineRun) replaceCrashed() {
	for replica, relay := range r.relays {
		if relay.Running() {
			continue
		}
		require.True(r.t, strings.Contains(relay.Logs(), lastWords), "a relay ended, and not by the killer")
		r.retired += relay.Logs()
		r.relays[replica] = harness.Run(r.t, r.config(replica))
		r.ends++
	}
}

// audit has Java empty the output queue. It is given the relays that ended in each stretch.
func (r *pipelineRun) audit(ends []int) {
	t, res := r.t, r.result
	arrivals, doomed := r.target.Java(t).Audit(r.out), r.schedule.doomed()
	letters := r.source.deadLetters()
	r.auditDeadLetters(letters, doomed)
	lost, repeats := compare(slices.Concat(arrivals, letters), r.schedule.messages())
	res.audited, res.lost, res.repeats = true, len(lost), len(repeats)
	assert.Zero(t, len(lost), "messages were lost, first %v", lost[:min(len(lost), 20)])
	assert.Len(t, letters, len(doomed), "dead letters")

	times := make([]int, r.schedule.messages())
	for _, number := range arrivals {
		times[number]++
	}
	for i, st := range r.schedule.stretches {
		allowed := 1
		if r.mode == plain {
			allowed = mostPasses * (1 + ends[i])
		}
		assert.LessOrEqual(t, slices.Max(times[st.from:st.to]), allowed, "arrivals of one message, around %s", st.name)
	}
	if _, ok := r.source.(topicSource); ok {
		arrivals = firstArrivals(arrivals)
	}
	if r.ordered {
		assert.Empty(t, overtaken(arrivals), "messages that arrived after a later one of their group")
	}
}

// overtaken lists the arrivals that break their group's order. A group's latest message may repeat.
func overtaken(arrivals []int) (late []int) {
	latest := map[int]int{}
	for _, number := range arrivals {
		if number < latest[number%groups] {
			late = append(late, number)
		}
		latest[number%groups] = max(latest[number%groups], number)
	}
	return late
}

func TestOvertakenAllowsOnlyTheLatestToRepeat(t *testing.T) {
	assert.Empty(t, overtaken([]int{1, 0, 0, groups, 1, groups + 1}))
	assert.Equal(t, []int{0, 1}, overtaken([]int{0, groups, 0, groups + 1, 1}))
}
