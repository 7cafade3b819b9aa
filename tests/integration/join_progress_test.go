package integration

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const rerunLogged = `Running .* again`

// checkSlowJoin relays two epochs, each of which takes longer than the ledger waits for another. The
// first suffers a mishap while the second is on its way.
func checkSlowJoin(t *testing.T, tg harness.Target, mishap string, merges bool) {
	const n, epochTime, mostPasses = 2, 11 * time.Second, 4
	in, out, proxy := backlog(t, tg, n), tg.NewQueue(t), tg.Proxy(t)
	slow := harness.NewService(t, func(p harness.Post) int {
		if mishap == "reconnect" && p.Has(0) && p.Try == 1 {
			p.Take(epochTime / 2)
			proxy.Cut()
			p.Take(epochTime / 2)
		} else {
			p.Take(epochTime)
		}
		return http.StatusOK
	})
	afterStaging := harness.NewService(t, func(p harness.Post) int {
		if mishap == "nack" && p.Has(0) && p.Try == 1 {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	send := joinedTo(out)
	if merges {
		send = merging(send, "count: 2, period: 10ms")
	}
	s := runScraped(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 1 } } }
pipeline: { threads: 1, processors: [ %s ] }
output: { reject_errored: %s }`+harness.MergeCache, at(proxy.URL(), in), passThrough(slow.URL), inTurn(send, postTo(afterStaging.URL))))

	started, passes := time.Now(), func() int { return slow.Posts(0) + slow.Posts(1) }
	for tg.Queue(t, in).Depth > 0 {
		before := passes()
		harness.Eventually(t, "another pass, or the end", func() bool { return passes() > before || tg.Queue(t, in).Depth == 0 })
		require.LessOrEqual(t, max(slow.Posts(0), slow.Posts(1)), mostPasses, "an epoch runs again and again")
	}
	reruns := s.metric("jms_reruns", "")
	t.Logf("finished in %v, after %d passes and %v reruns", time.Since(started), passes(), reruns)
	assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, out))
	assert.Greater(t, slow.Posts(0), 1, "the mishap missed")
	if !merges {
		assert.Zero(t, reruns)
	}
}

func TestJoinFinishesEpochsThatTakeOverTenSeconds(t *testing.T) {
	t.Parallel()
	// Each case only waits, for most of a minute. They all run at once, in one of the run's parallel slots.
	var cases sync.WaitGroup
	for _, kind := range []harness.Kind{harness.Artemis, harness.Classic} {
		for _, mishap := range []string{"nack", "reconnect"} {
			for shape, merges := range map[string]bool{"plain": false, "merging": true} {
				cases.Go(func() {
					t.Run(fmt.Sprintf("%s/%s/%s", kind, mishap, shape), func(t *testing.T) {
						checkSlowJoin(t, harness.Shared(t, kind).Over(harness.AMQP), mishap, merges)
					})
				})
			}
		}
	}
	cases.Wait()
}

func TestARerunIsLoggedAndCounted(t *testing.T) {
	onOneTarget(t, onEveryJoinTarget, func(t *testing.T, tg harness.Target) {
		in, out := backlog(t, tg, 2), tg.NewQueue(t)
		// The two messages are staged as one, which names only the first one's epoch. That epoch then fails.
		web := harness.NewService(t, func(p harness.Post) int {
			if p.Has(0) && p.Try == 1 {
				return http.StatusInternalServerError
			}
			return http.StatusOK
		})
		s := runScraped(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 1 }, redelivery: { %s } } }
pipeline: { threads: 1 }
output: %s`+harness.MergeCache, at(tg.URL(), in), quickRetries, inTurn(merging(joinedTo(out), "count: 2, period: 2s"), postTo(web.URL))))
		tg.WaitDepth(t, in, 0)

		assert.Equal(t, []int{0, 1}, sortedAudit(t, tg, out))
		assert.Greater(t, web.Posts(1), 1, "the innocent epoch ran again")
		assert.EqualValues(t, 1, s.metric("jms_reruns", ""))
		assert.Regexp(t, rerunLogged, s.Logs())
	})
}

func TestASlowEpochHoldsBackLaterJoinedCommitsAndItsFailureRunsNoOtherAgain(t *testing.T) {
	onEveryJoinTarget(t, func(t *testing.T, tg harness.Target) {
		const n = 40
		in, out := backlog(t, tg, n), tg.NewQueue(t)
		var othersPassed atomic.Bool
		web := harness.NewService(t, func(p harness.Post) int {
			if p.Has(0) && p.Try == 1 {
				p.HoldUntil(othersPassed.Load)
				return http.StatusInternalServerError
			}
			return http.StatusOK
		})
		s := runScraped(t, fmt.Sprintf("input: { jms_input: { %s, batching: { count: 1 }, max_in_flight_messages: %d } }\noutput: %s",
			at(tg.URL(), in), n, inTurn(joinedTo(out), postTo(web.URL))))
		harness.Eventually(t, "the others to pass the pipeline", func() bool { return len(web.Accepted()) == n-1 })
		assert.Zero(t, tg.Queue(t, out).Depth)
		othersPassed.Store(true)
		tg.WaitDepth(t, in, 0)

		assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, out))
		assert.ElementsMatch(t, harness.Numbers(n), web.Accepted(), "its failure ran no other epoch again")
		assert.Zero(t, s.metric("jms_reruns", ""))
		assert.NotRegexp(t, rerunLogged, s.Logs())
	})
}

// checkPassesBesidePoison relays messages of which one in a hundred fails in a processor, and counts
// how often the others pass that processor.
func checkPassesBesidePoison(t *testing.T, tg harness.Target, merges bool, drain func(t *testing.T, config string)) {
	n := sized(400, 10_000)
	isPoison := func(number int) bool { return number%100 == 42 }
	in, out, dead := backlog(t, tg, n), tg.NewQueue(t), tg.NewQueue(t)
	web := harness.NewService(t, func(p harness.Post) int {
		if isPoison(p.Numbers[0]) {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	send := joinedTo(out)
	if merges {
		send = merging(send, "count: 200, period: 5ms")
	}
	drain(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, redelivery: { dead_letter: %s, %s } } }
pipeline: { processors: [ %s ] }
output: { reject_errored: %s }`+harness.MergeCache, at(tg.URL(), in), dead, quickRetries, passThrough(web.URL), send))

	var healthy, poison []int
	mostPasses := 0
	for number := range n {
		if isPoison(number) {
			poison = append(poison, number)
		} else {
			healthy, mostPasses = append(healthy, number), max(mostPasses, web.Posts(number))
		}
	}
	t.Logf("a healthy message passed at most %d times", mostPasses)
	assert.LessOrEqual(t, mostPasses, 4, "passes of a healthy message")
	assert.Equal(t, poison, sortedAudit(t, tg, dead))
	arrived := sortedAudit(t, tg, out)
	if merges {
		arrived = distinctNumbers(arrived) // a merged message may commit before another epoch in it fails
	}
	assert.Equal(t, healthy, arrived)
	assertNoneGivenUp(t, tg, in)
}

func TestJoinPassesAHealthyMessageAtMostFourTimes(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		drain := func(t *testing.T, config string) { require.Zero(t, harness.Run(t, config).Wait()) }
		t.Run("plain", func(t *testing.T) { checkPassesBesidePoison(t, tg, false, drain) })
		t.Run("merging", func(t *testing.T) { checkPassesBesidePoison(t, tg, true, drain) })
		t.Run("embedded", func(t *testing.T) { checkPassesBesidePoison(t, tg, false, drainEmbedded) })
	})
}

// splitInto is the processors that turn a numbered message into that many copies, each padded to a size.
func splitInto(parts, size int) string {
	return fmt.Sprintf(`{ mapping: 'let part = "%%-%dv".format(this)

      root = range(0, %d).map_each(_ -> $part).join("\n")' }, { unarchive: { format: lines } }`, size, parts)
}

func TestStagedSendsCountAgainstTheWindow(t *testing.T) {
	onOneTarget(t, onEveryJoinTarget, func(t *testing.T, tg harness.Target) {
		// The sends of four messages fill the window's bytes, long before the messages reach its count.
		const n, parts, partSize = 40, 4, 16 << 10
		const windowBytes = 4 * parts * partSize
		in, out := backlog(t, tg, n), tidyQueue(t, tg.Broker)
		var released atomic.Bool
		web := harness.NewService(t, func(p harness.Post) int {
			p.HoldUntil(released.Load)
			return http.StatusOK
		})
		s := runScraped(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 1 }, max_in_flight_messages: %d, max_in_flight_bytes: %dB } }
pipeline: { threads: 1, processors: [ %s ] }
output: %s`, at(tg.URL(), in), n, windowBytes, splitInto(parts, partSize), inTurn(joinedTo(out), postTo(web.URL))))

		s.WaitLog("Receiving waits for the pipeline")
		assert.GreaterOrEqual(t, s.metric("jms_window_bytes", ""), float64(windowBytes))
		// Benthos reads a few epochs ahead of the one that stages.
		assert.LessOrEqual(t, web.Seen(), n/3, "messages whose sends are staged")
		released.Store(true)
		tg.WaitDepth(t, in, 0)
		s.waitMetric("jms_window_bytes", "", 0)
		assert.Equal(t, n*parts, tg.Queue(t, out).Depth)
	})
}
