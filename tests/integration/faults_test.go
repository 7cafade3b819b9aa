package integration

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// impatient finds a dead connection soon, yet lets a busy broker be late.
const impatient = ", idle_timeout: 4s"

func distinctNumbers(numbers []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(numbers)))
}

// stuckPipeline takes one epoch and never finishes it.
const stuckPipeline = "\npipeline: { threads: 1, processors: [ { sleep: { duration: 1h } } ] }\n"

func TestAKillRepeatsOnlyTheUnackedEpochs(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		batching, stuck string
		committed       []int
	}{
		"one epoch":    {"{ count: 100 }", "this >= 30", nil},
		"out of order": {"{ count: 10, period: 1h }", "[ 5, 45 ].contains(this)", slices.Concat(between(10, 40), between(50, 100))},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryTarget(t, func(t *testing.T, tg harness.Target) {
				queue := backlog(t, tg, 100)
				p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: %s, max_in_flight_messages: 200 } }
pipeline: { processors: [ { split: {} } ], threads: 8 }
output:
  switch:
    cases:
      - { check: '%s', output: { retry: { output: { reject: stuck } } } }
      - output: { stdout: {} }
logger: { level: none }`, at(tg.URL(), queue), tc.batching, tc.stuck))
				harness.Eventually(t, "the output to take its share", func() bool { return strings.Count(p.Stdout(), "\n") >= 30 })
				tg.WaitDepth(t, queue, 100-len(tc.committed))
				p.Kill()
				tg.WaitConsumers(t, queue, 0)
				assert.ElementsMatch(t, harness.Numbers(100), append(tg.Java(t).Audit(queue), tc.committed...))
			})
		})
	}
}

func TestAnInputResumesAfterTheBrokerClosesItsConsumer(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue := tg.NewQueue(t)
		r := newReader(t, at(tg.URL(), queue))
		r.WaitLog(t, "Receiving from")
		tg.CloseConsumers(t, queue)
		if tg.Is(harness.Classic, harness.STOMP) { // It says nothing, so the input finds out from the messages that wait.
			tg.WaitConsumers(t, queue, 0)
		} else {
			r.WaitLog(t, "Lost the connection")
			assert.Regexp(t, "Lost the connection.*: the broker", r.Logs())
		}
		tg.Java(t).SendNumbered(queue, 3)
		assert.Equal(t, harness.Numbers(3), numbersOf(t, r.Take(3)))
		tg.WaitDepth(t, queue, 0)
	})
}

// The one way in which a joined send happens twice: docs/brokers/classic.md.
func TestClassicOverSTOMPIgnoresTheAcksOfAConsumerThatItClosed(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.STOMP)
	in, out := backlog(t, tg, 1), tg.NewQueue(t)
	r, w := newReader(t, at(tg.URL(), in)), newWriter(t, "transactions: join, destination: "+out)
	epoch := r.Next()
	tg.CloseConsumers(t, in)
	require.NoError(t, w.Write(epoch.MessageBatch...))
	epoch.Ack()
	tg.WaitDepth(t, out, 1)
	assert.Equal(t, []int{0}, leftAfter(t, tg, r, in))
}

func TestReadinessFollowsABlackHole(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		// Benthos itself calls neither: the input is back-pressured, and so the output is idle.
		queue, in, out := backlog(t, tg, 100), tg.Proxy(t), tg.Proxy(t)
		p := serve(t, fmt.Sprintf("input: { jms_input: { %s, max_in_flight_messages: 20 } }%soutput: { jms_output: { %s } }",
			at(in.URL(), queue)+impatient, stuckPipeline, at(out.URL(), harness.Name(t))+impatient))
		p.waitReady(http.StatusOK, `"path":"input"`, `"path":"output"`)

		out.BlackHole(harness.BothWays)
		p.waitReady(http.StatusServiceUnavailable, "jms_output: ", "idle_timeout")
		out.Restore()
		p.waitReady(http.StatusOK)

		in.BlackHole(harness.BothWays)
		p.waitReady(http.StatusServiceUnavailable, "jms_input: ", "idle_timeout")
		p.WaitLog("the broker will redeliver")
	})
}

func TestAnInputReturnsFromABlackHole(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue, proxy := backlog(t, tg, 10), tg.Proxy(t)
		r := newReader(t, at(proxy.URL(), queue)+tens+impatient)
		old := r.Next()
		proxy.BlackHole(harness.BothWays)
		r.WaitLog(t, "idle_timeout")
		proxy.Restore()

		again := r.Next()
		old.Ack()
		assert.ElementsMatch(t, between(0, 10), again.Numbers())
		assert.Equal(t, between(0, 10), leftAfter(t, tg, r, queue), "the old ack settles nothing")
	})
}

func TestBrokerRestartsMidEpochSettleNothing(t *testing.T) {
	t.Parallel()
	broker := harness.Private(t, harness.Artemis)
	readers := map[string]*reader{}
	for _, protocol := range harness.Artemis.Protocols() {
		tg := broker.Over(protocol)
		queue := backlog(t, tg, 10)
		readers[queue] = newReader(t, at(tg.URL(), queue)+tens)
		readers[queue].Next()
	}
	for range sized(1, 3) {
		broker.Restart(t)
		for _, r := range readers {
			assert.Equal(t, between(0, 10), r.Next().Numbers())
			r.read[len(r.read)-2].Ack()
		}
	}
	for queue, r := range readers {
		assert.Equal(t, 10, broker.Queue(t, queue).Depth)
		r.read[len(r.read)-1].Ack()
		broker.WaitDepth(t, queue, 0)
	}
}

func TestIdleAndBlockedPipelinesKeepTheirConnections(t *testing.T) {
	t.Parallel()
	// The quiet time is the stimulus. The long one outlasts the 60 s that Artemis gives a silent client.
	// No connection may be lost here, so the short timeout leaves room for a broker that stalls for seconds.
	timeout, quiet := ", idle_timeout: 9s", 20*time.Second
	if long {
		timeout, quiet = "", 90*time.Second
	}
	var checks []func()
	for _, kind := range []harness.Kind{harness.Artemis, harness.Classic} {
		for _, protocol := range kind.Protocols() {
			tg := harness.Shared(t, kind).Over(protocol)
			empty, deep := tg.NewQueue(t), backlog(t, tg, 50)
			idle, out := newReader(t, at(tg.URL(), empty)+timeout), newWriter(t, at(tg.URL(), empty)+timeout)
			blocked := newReader(t, at(tg.URL(), deep)+timeout+", max_in_flight_messages: 8")
			checks = append(checks, func() {
				require.NoError(t, out.Write(numbered(1)...))
				assert.Len(t, idle.Take(1), 1)
				assert.Equal(t, harness.Numbers(50), numbersOf(t, blocked.Take(50)))
				for _, logs := range []string{idle.Logs(), out.Logs(), blocked.Logs()} {
					assert.Len(t, regexp.MustCompile(`msg="(Receiving from|Sending to)`).FindAllString(logs, -1), 1, logs)
				}
			})
		}
	}
	time.Sleep(quiet)
	for _, check := range checks {
		check()
	}
}

// swallowFromCommit passes a commit to the broker, and nothing back from then on.
func swallowFromCommit(proxy *harness.Proxy) (swallowing <-chan struct{}) {
	begun, swallowed := make(chan struct{}), false
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if swallowed || c.Direction != harness.ToBroker || !proxy.Marks().Commit.In(c.Data) {
			return harness.Pass
		}
		swallowed = true
		close(begun)
		return harness.SwallowReplies
	})
	return begun
}

func TestSIGTERMWithACommitUnanswered(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		in, out, proxy := backlog(t, tg, 30), harness.Name(t), tg.Proxy(t)
		from, to := proxy.URL(), tg.URL()
		if tg.Is(harness.Artemis, harness.STOMP) {
			from, to = to, from // only its sends are transacted
		}
		swallowing := swallowFromCommit(proxy)
		p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: { jms_output: { %s } }\nshutdown_timeout: 6s",
			at(from, in)+tens+", idle_timeout: 1h", at(to, out)+", idle_timeout: 1h"))
		select {
		case <-swallowing:
		case <-patient(t).Done():
			require.FailNow(t, "no commit was sent")
		}
		p.Stop()
		assert.Contains(t, p.Logs(), "outcome unknown")
		assert.NotContains(t, p.Logs(), "panic")
		tg.WaitConsumers(t, in, 0)
		assert.Equal(t, harness.Numbers(30), distinctNumbers(append(tg.Java(t).Audit(in), tg.Java(t).Audit(out)...)))
	})
}

func TestAnUnansweredCommitIsCountedInDoubt(t *testing.T) {
	t.Parallel()
	harness.Shared(t, harness.Classic).EachProtocol(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		in, out, from, to := backlog(t, tg, 10), harness.Name(t), tg.Proxy(t), tg.Proxy(t)
		swallowFromCommit(from)
		swallowFromCommit(to)
		p := serve(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: { jms_output: { %s } }\nmetrics: { json_api: {} }",
			at(from.URL(), in)+tens+impatient, at(to.URL(), out)+impatient))
		p.WaitLog("10 messages may arrive twice")
		p.WaitLog("1 epochs may come again")
		p.WaitLogCount("Receiving from", 2)
		_, metrics := p.get("/metrics")
		assert.Regexp(t, `jms_batches_in_doubt{[^}]*}":1\b`, metrics)
		assert.Regexp(t, `jms_epochs{[^}]*in_doubt[^}]*}":1\b`, metrics)
		tg.WaitDepth(t, in, 0)
		assert.Equal(t, harness.Numbers(10), distinctNumbers(tg.Java(t).Audit(out)))
	})
}

func TestAFullQueueHoldsTheRelayBack(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"full-fail.", "full-block."} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			harness.Shared(t, harness.Artemis).EachProtocol(t, func(t *testing.T, tg harness.Target) {
				t.Parallel()
				n := sized(300, 5000)
				in, out := harness.Name(t), policy+harness.Name(t)
				tg.CreateQueue(t, out)
				tg.Java(t).SendSeries(in, harness.Series{Count: n, Size: 1024})
				config := fmt.Sprintf("input: { jms_input: { %s, max_in_flight_messages: 20, redelivery: { backoff: { max_interval: 200ms } } } }\n"+
					"output: { jms_output: { %s } }\nshutdown_timeout: 3s", at(tg.URL(), in), at(tg.URL(), out))
				if policy == "full-block." && tg.Protocol == harness.AMQP {
					// Artemis blocks by withholding credit, which it hands out a thousand at a time.
					tg.Java(t).SendSeries(in, harness.Series{From: n, Count: 1000})
					n += 1000
				}

				p := harness.Run(t, config)
				if policy == "full-block." && tg.Protocol == harness.STOMP {
					tg.WaitDepth(t, out, n) // STOMP has no credit, so Artemis lets the address grow: docs/brokers/artemis.md
					return
				}
				p.WaitLog(" full")
				p.Signal(syscall.SIGTERM)
				p.Wait()
				assert.NotContains(t, p.Logs(), "panic")
				require.Positive(t, tg.Queue(t, in).Depth)

				harness.Run(t, config)
				var got []int
				harness.Eventually(t, "the rest to be relayed", func() bool {
					left := tg.Queue(t, in).Depth
					got = append(got, tg.Java(t).Audit(out)...)
					return left == 0
				})
				assert.Equal(t, harness.Numbers(n), distinctNumbers(got))
			})
		})
	}
}
