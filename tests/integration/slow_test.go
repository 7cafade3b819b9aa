package integration

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	slowMessage = 200 * time.Millisecond
	abandons    = "Stopping abandons"
)

// slowRelay is a relay at the input's defaults, with a processor that calls a service. It has two
// threads, so that it is as slow on a large machine as on a small one.
func slowRelay(tg harness.Target, in, inputFields, url, out string) string {
	return fmt.Sprintf(`
input: { jms_input: { %s } }
pipeline: { threads: 2, processors: [ %s ] }
output: { reject_errored: { jms_output: { %s } } }`, at(tg.URL(), in)+inputFields, passThrough(url), at(tg.URL(), out))
}

func TestRestartsOfASlowPipelineCostNoMessage(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		n, restarts, eachRun := sized(600, 3000), sized(4, 12), sized(4, 30)
		in, out, dead := harness.Name(t), tg.NewQueue(t), tg.NewQueue(t)
		if !long {
			in = "three." + in // so that fewer restarts pass Artemis's limit
		}
		tg.Java(t).SendNumbered(in, n)
		web := harness.NewService(t, func(p harness.Post) int {
			p.Take(slowMessage)
			return http.StatusOK
		})

		var stops []time.Duration
		for range restarts {
			before := len(web.Accepted())
			p := harness.Run(t, slowRelay(tg, in, ", redelivery: { dead_letter: "+dead+" }", web.URL, out))
			harness.Eventually(t, "some work", func() bool { return len(web.Accepted()) >= before+eachRun })
			signalled := time.Now()
			assert.Zero(t, p.Stop())
			stops = append(stops, time.Since(signalled).Round(time.Millisecond))
			assert.Empty(t, linesWith(p.Logs(), abandons))
			tg.WaitConsumers(t, in, 0)
		}
		written := tg.Java(t).Audit(out)
		t.Logf("%d processed, %d written; the stops took %v", len(web.Accepted()), len(written), stops)

		assertNoneGivenUp(t, tg, in)
		assert.Zero(t, tg.Queue(t, dead).Depth)
		assert.ElementsMatch(t, web.Accepted(), written, "all that was processed is written")
		assert.Equal(t, harness.Numbers(n), slices.Sorted(slices.Values(append(written, tg.Java(t).Audit(in)...))))
	})
}

func TestReplicasShareSlowWork(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		n := sized(240, 600)
		in, out := backlog(t, tg, n), tg.NewQueue(t)
		shares := map[string]*atomic.Int64{"a": {}, "b": {}, "c": {}}
		// No work is finished until all have connected, since a loaded machine may start one late.
		var connected atomic.Bool
		web := harness.NewService(t, func(p harness.Post) int {
			p.HoldUntil(connected.Load)
			p.Take(slowMessage)
			shares[p.Caller].Add(1)
			return http.StatusOK
		})
		for replica := range shares {
			harness.Run(t, slowRelay(tg, in, "", web.URL+"/"+replica, out)).WaitLog("Receiving from")
		}
		connected.Store(true)
		for done := 0; done < n; done += 60 {
			harness.Eventually(t, "the work to go on", func() bool { return len(web.Accepted()) >= done+60 })
		}
		tg.WaitDepth(t, in, 0)

		t.Logf("shares of %d: %d, %d and %d", n, shares["a"].Load(), shares["b"].Load(), shares["c"].Load())
		for replica, share := range shares {
			assert.GreaterOrEqual(t, int(share.Load()), n/5, "the share of replica %s", replica)
		}
		assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, out))
	})
}

func TestAStopThatAbandonsWorkSaysHowMuch(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		const n = 17
		in := backlog(t, tg, n)
		web := harness.NewService(t, func(p harness.Post) int {
			p.Take(time.Hour)
			return http.StatusOK
		})
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: %d, period: 1h } } }
output: %s
shutdown_timeout: 2s`, at(tg.URL(), in), n, postTo(web.URL)))
		harness.Eventually(t, "the output to be stuck", func() bool { return web.Seen() > 0 })
		p.Stop()

		if lines := linesWith(p.Logs(), abandons); assert.Len(t, lines, 1) {
			assert.Regexp(t, fmt.Sprintf(`level=warn.*%s[^"]*\b%d\b`, abandons, n), lines[0])
		}
		assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, in))
	})
}

func TestAMessageThatExpiresInTheWindowIsSentOnWithItsExpiry(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		const timeToLive = 8 * time.Second // The message must reach the window in this time, also on a busy machine.
		in, out := tg.NewQueue(t), tg.NewQueue(t)
		var expired atomic.Bool
		web := harness.NewService(t, func(p harness.Post) int {
			p.HoldUntil(expired.Load)
			return http.StatusOK
		})
		// A second send clears the expiry, so that Java can see that the message reached the output.
		copies := tg.NewQueue(t)
		harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 1 } } }
pipeline: { threads: 1, processors: [ %s ] }
output: %s`, at(tg.URL(), in), passThrough(web.URL), inTurn(joinedTo(out),
			fmt.Sprintf("{ jms_output: { destination: %s, transactions: join, time_to_live: 0s } }", copies))))
		tg.WaitConsumers(t, in, 1)

		tg.Java(t).Send(in, harness.Text("0"), harness.Message{Text: "1", TTL: timeToLive})
		sent := time.Now()
		tg.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Delivering == 2 })
		harness.Eventually(t, "the message to expire", func() bool { return time.Since(sent) > timeToLive })
		require.Zero(t, web.Posts(1), "it waits in the window")
		expired.Store(true)
		tg.WaitDepth(t, in, 0)

		assert.Equal(t, []int{0, 1}, web.Accepted(), "it is processed")
		assert.Equal(t, []int{0, 1}, sortedAudit(t, tg, copies), "it is sent")
		assert.Equal(t, []int{0}, tg.Java(t).Audit(out), "with its own expiry, the broker gives it to no consumer")
	})
}
