package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// In these tests, a stream's selector matches only what lies behind many other messages.

func TestAStreamReachesPastClassicsPageOfUnmatchedMessages(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const unmatched, first = 3000, 100_000
		queue, capped := tidyQueue(t, tg.Broker), prefixedQueue(t, tg.Broker, "policy.")
		for _, q := range []string{queue, capped} {
			tg.Java(t).SendNumbered(q, unmatched)
			tg.Java(t).SendSeries(q, harness.Series{From: first, Count: 5})
		}
		p, cutShort := runInput(t, tg, queue, `selector: "n >= 100000"`), runInput(t, tg, capped, `selector: "n >= 100000"`)
		tg.WaitDepth(t, queue, unmatched)
		// A match that comes later is hidden anew.
		tg.Java(t).SendSeries(queue, harness.Series{From: first + 5, Count: 5})
		harness.Eventually(t, "the later matches", func() bool { return len(printedNumbers(p)) == 10 })
		assert.Equal(t, between(first, first+10), printedNumbers(p))
		assert.NotContains(t, p.Logs(), "have stopped")

		// Under a policy, no browse gets far enough.
		cutShort.WaitLog("Receiving may have stopped")
		assert.Contains(t, cutShort.Logs(), "do not match the selector")
		assert.Contains(t, cutShort.Logs(), "maxBrowsePageSize")
	}, harness.Classic)
}

func TestAStreamSaysThatItsMatchesLieBehindThePageLimit(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		p := runInput(t, tg, hiddenBacklog(t, tg.Broker), `selector: "n >= 1000"`)
		p.WaitLog("10 messages are still unread")
		assert.Contains(t, p.Logs(), logPageLimit)
		assert.Contains(t, p.Logs(), "do not match the selector")
	}, harness.Artemis)
}

func TestAnIdleStreamIsQuietAndOnlyASelectorMakesItLook(t *testing.T) {
	onEveryFullTarget(t, func(t *testing.T, tg harness.Target) {
		unmatched, selecting, plain := tidyQueue(t, tg.Broker), tg.Proxy(t), tg.Proxy(t)
		tg.Java(t).SendNumbered(unmatched, 3)
		const config = "input: { jms_input: { %s } }\noutput: { drop: {} }"
		streams := []*harness.Process{
			harness.Run(t, fmt.Sprintf(config, at(plain.URL(), tidyQueue(t, tg.Broker)))),
			harness.Run(t, fmt.Sprintf(config, at(selecting.URL(), unmatched)+", selector: n = 9")),
		}
		for _, p := range streams {
			p.WaitLog("Receiving from")
		}
		atStart := plain.Connections()
		harness.Eventually(t, "more looks", func() bool { return selecting.Connections() > atStart+1 && selecting.Open() == 1 })
		assert.Equal(t, atStart, plain.Connections())
		for _, p := range streams {
			assert.NotRegexp(t, "level=(warn|error)|cannot be asked", p.Logs())
		}
	})
}
