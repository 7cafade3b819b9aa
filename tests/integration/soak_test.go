//go:build heavy

package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// fillQueue sends in pieces, so that no one call outlasts the harness's patience.
func fillQueue(t *testing.T, tg harness.Target, queue string, s harness.Series) {
	const piece = 20_000
	for sent := 0; sent < s.Count; sent += piece {
		tg.Java(t).SendSeries(queue, harness.Series{From: s.From + sent, Count: min(piece, s.Count-sent), Size: s.Size})
	}
}

// It is not parallel, as it reads the broker's totals.
func TestSoakLevelsOff(t *testing.T) {
	harness.Shared(t, harness.Artemis).EachProtocol(t, func(t *testing.T, tg harness.Target) {
		rounds, each := sized(4, 20), sized(500, 10_000)
		in, out, proxy := tg.NewQueue(t), tidyQueue(t, tg.Broker), tg.Proxy(t)
		p := serve(t, fmt.Sprintf(`
input: { jms_input: { %s, batching: { count: 10 }, redelivery: { backoff: { initial_interval: 1ms } } } }
pipeline: { processors: [ { mutation: 'if batch_index() == 0 && counter() %% 100 == 0 { root = throw("one epoch in a hundred") }' } ] }
output: { reject_errored: { jms_output: { %s } } }`, at(proxy.URL(), in), at(proxy.URL(), out)))

		const goroutines = `goroutine profile: total (\d+)`
		var first struct {
			heap, goroutines int
			broker           harness.Totals
		}
		for round := range rounds {
			p.waitReady(200)
			before := tg.Queue(t, out).Depth
			fillQueue(t, tg, in, harness.Series{From: round * each, Count: each, Size: 1024})
			tg.WaitQueue(t, out, func(q harness.QueueStats) bool { return q.Depth > before })
			proxy.Cut()
			waitEmptied(t, tg, in)
			harness.Eventually(t, "both to reconnect", func() bool { return proxy.Open() == 2 })
			p.waitReady(200)
			tg.WaitConsumers(t, in, 1)

			p.get("/debug/pprof/heap?gc=1") // pools take two collections to empty
			heap := p.figure("/debug/pprof/heap?gc=1&debug=1", `# HeapAlloc = (\d+)`)
			running, totals := p.figure("/debug/pprof/goroutine?debug=1", goroutines), tg.Totals(t)
			t.Logf("round %d: heap %d KiB, %d goroutines, broker %+v", round, heap>>10, running, totals)
			if round == 0 {
				first.heap, first.goroutines, first.broker = heap, running, totals
			}
			if round == rounds-1 {
				assert.Less(t, heap, first.heap+1<<20, "the bodies alone of the later rounds would be more")
			}
		}
		// A sample may catch a round before its output has opened a transaction, which is a session too.
		const slack = 2
		harness.Eventually(t, "goroutines and the broker's counts to be as after the first round", func() bool {
			now := tg.Totals(t)
			return p.figure("/debug/pprof/goroutine?debug=1", goroutines) <= first.goroutines+slack &&
				now.Sessions <= first.broker.Sessions+slack && now.Consumers <= first.broker.Consumers && now.Connections <= first.broker.Connections
		})
		assert.GreaterOrEqual(t, tg.Queue(t, out).Depth, rounds*each)
	})
}
