package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	outageBegan = "Outage began"
	outageEnded = "Outage ended"
)

// waitOutage waits until an outage has been logged and has outlasted max_attempts several times over.
// It fails the test as soon as anything is dead-lettered.
func waitOutage(t *testing.T, tg harness.Target, s served, dead string, failures func() int) {
	t.Helper()
	waitFor := func(what string, condition func() bool) {
		harness.Eventually(t, what, func() bool {
			require.Zero(t, tg.Queue(t, dead).Depth, "healthy messages were dead-lettered")
			return condition()
		})
	}
	waitFor("the outage to be logged", func() bool { return strings.Contains(s.Logs(), outageBegan) })
	s.waitMetric("jms_outage", "", 1)
	before := failures()
	waitFor("the probes", func() bool { return failures() >= before+sized(12, 1) })
}

func assertOneOutageHasEnded(t *testing.T, s served) {
	t.Helper()
	s.waitMetric("jms_outage", "", 0)
	s.WaitLog(outageEnded)
	for text, level := range map[string]string{outageBegan: "level=warn", outageEnded: "level=info"} {
		if lines := linesWith(s.Logs(), text); assert.Len(t, lines, 1) {
			assert.Contains(t, lines[0], level)
		}
	}
}

// sitOutAnOutage has an HTTP output give that answer to everything for a while, a tenth into a backlog.
func sitOutAnOutage(t *testing.T, tg harness.Target, answer int, redeliveryFields string) {
	n := sized(600, 20_000)
	if !long {
		redeliveryFields += ", max_attempts: 2, " + quickRetries
	}
	in, dead := backlog(t, tg, n), tg.NewQueue(t)
	var calls atomic.Int64
	var mended atomic.Bool
	web := harness.NewService(t, func(harness.Post) int {
		if calls.Add(1) > int64(n/10) && !mended.Load() {
			return answer
		}
		return http.StatusOK
	})
	s := runScraped(t, fmt.Sprintf("input: { jms_input: { %s, redelivery: { dead_letter: %s } } }\noutput: %s",
		at(tg.URL(), in), dead+redeliveryFields, postTo(web.URL)))

	harness.Eventually(t, "the first refusal", func() bool { return web.Refusals() > 0 })
	began := time.Now()
	if long {
		time.Sleep(5 * time.Second) // the length of the fault
	}
	waitOutage(t, tg, s, dead, web.Refusals)
	accepted, ended := len(web.Accepted()), time.Now()
	mended.Store(true)
	harness.Eventually(t, "the first success", func() bool { return len(web.Accepted()) > accepted })
	resumed := time.Since(ended)
	waitEmptied(t, tg, in)
	t.Logf("an outage of %v drew %d calls; work resumed %v after it, and the %d messages were done after %v",
		ended.Sub(began), web.Refusals(), resumed, n, time.Since(ended))

	assertOneOutageHasEnded(t, s)
	assert.Equal(t, harness.Numbers(n), distinctNumbers(web.Accepted()))
	assert.Zero(t, tg.Queue(t, dead).Depth)
	assertNoneGivenUp(t, tg, in)
}

func TestAnOutageDeadLettersNothing(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) { sitOutAnOutage(t, tg, http.StatusServiceUnavailable, "") })
}

func TestANetworkErrorIsAnOutage(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) { sitOutAnOutage(t, tg, harness.HangUp, "") })
}

func TestOutageErrorsSayWhatIsAnOutage(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		sitOutAnOutage(t, tg, http.StatusLocked, `, outage_errors: [ '\(423\)' ]`)
	})
}

func TestAMessageThatAloneLooksLikeAnOutageIsDeadLettered(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		const poison, step = 3, 5
		in, dead := tg.NewQueue(t), tg.NewQueue(t)
		web := harness.NewService(t, func(p harness.Post) int {
			if p.Has(poison) {
				return http.StatusGatewayTimeout
			}
			return http.StatusOK
		})
		// Only a success that began after its latest failure counts against the message. So even on a busy machine, a
		// good message must fit between two retries.
		const retries = "backoff: { initial_interval: 1ms, max_interval: 300ms }"
		harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 3, dead_letter: %s, %s } } }
output: %s`, at(tg.URL(), in), dead, retries, postTo(web.URL)))

		sent := 0
		harness.Eventually(t, "the message to move, while others keep coming", func() bool {
			tg.Java(t).SendSeries(in, harness.Series{From: sent, Count: step})
			sent += step
			return tg.Queue(t, dead).Depth > 0
		})
		tg.WaitDepth(t, in, 0)
		assert.Equal(t, without(harness.Numbers(sent), poison), distinctNumbers(web.Accepted()))
		letter := onlyDeadLetter(t, tg, dead, poison, "max_attempts")
		assert.Equal(t, "3", letter.Properties["dead_letter_attempts"].Text)
	})
}

func TestRestartsDuringAnOutageUseUpNoDeliveries(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		const n = 3
		in, dead := backlog(t, tg, n), tg.NewQueue(t)
		web := harness.NewService(t, func(harness.Post) int { return http.StatusServiceUnavailable })
		for range 5 {
			before := web.Posts(n - 1)
			p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, redelivery: { max_deliveries: 3, dead_letter: %s, %s } } }\noutput: %s",
				at(tg.URL(), in), dead, quickRetries, postTo(web.URL)))
			harness.Eventually(t, "the last message to fail", func() bool {
				require.Zero(t, tg.Queue(t, dead).Depth)
				return web.Posts(n-1) > before
			})
			require.Zero(t, p.Stop())
			tg.WaitConsumers(t, in, 0)
		}
		assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, in))
	})
}

// overfill makes a "full-" queue of Artemis full, with two messages numbered -1. The second passes the limit.
func overfill(t *testing.T, tg harness.Target, queue string) {
	tg.CreateQueue(t, queue)
	filler := harness.Text("-1" + strings.Repeat(" ", 70<<10))
	tg.Java(t).Using(harness.QpidJMS).Send(queue, filler, filler)
	tg.WaitDepth(t, queue, 2)
}

func TestAFullAddressIsAnOutage(t *testing.T) {
	t.Parallel()
	artemis := harness.Shared(t, harness.Artemis)
	for name, c := range map[string]struct {
		protocol harness.Protocol
		join     bool
	}{"amqp": {harness.AMQP, false}, "amqp, joined": {harness.AMQP, true}, "stomp": {harness.STOMP, false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const n = 20
			tg := artemis.Over(c.protocol)
			in, out, dead := backlog(t, tg, n), "full-fail."+harness.Name(t), tg.NewQueue(t)
			overfill(t, tg, out)
			output := fmt.Sprintf("{ jms_output: { %s } }", at(tg.URL(), out))
			if c.join {
				output = joinedTo(out)
			}
			s := runScraped(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 2, dead_letter: %s, %s } } }
output: %s`, at(tg.URL(), in), dead, quickRetries, output))

			waitOutage(t, tg, s, dead, func() int { return int(s.metric("jms_retries", "")) })
			arrived := tg.Java(t).Audit(out)
			tg.WaitDepth(t, in, 0)
			assert.ElementsMatch(t, harness.Numbers(n), without(append(arrived, tg.Java(t).Audit(out)...), -1))
			assertOneOutageHasEnded(t, s)
			assert.Zero(t, tg.Queue(t, dead).Depth)
			assertNoneGivenUp(t, tg, in)
		})
	}
}
