//go:build heavy

package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestMemoryFollowsTheWindowWhenAJoinedPipelineSplits(t *testing.T) {
	t.Run("artemis", func(t *testing.T) {
		broker := harness.Shared(t, harness.Artemis)
		memoryFollowsTheWindowOfASplit(t, broker.Over(harness.AMQP), func() string { return tidyQueue(t, broker) })
	})
	// Classic holds up its other clients for seconds while it deletes so deep a queue, so this test has a broker
	// to itself. Over AMQP, it would take minutes for this many sends. Its stock heap cannot hold the long run's queue.
	t.Run("classic", func(t *testing.T) {
		broker := harness.WithHeap(t, harness.Classic, sized(1024, 3072))
		memoryFollowsTheWindowOfASplit(t, broker.Over(harness.STOMP), func() string { return broker.NewQueue(t) })
	})
}

func memoryFollowsTheWindowOfASplit(t *testing.T, tg harness.Target, newQueue func() string) {
	const parts = 1000
	windowMiB := sized(2, 16)
	peakOf := func(n int) float64 {
		in, out := backlog(t, tg, n), newQueue()
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, max_in_flight_bytes: %dMiB } }
pipeline: { threads: 2, processors: [ %s ] }
output: { reject_errored: %s }`, at(tg.URL(), in), windowMiB, splitInto(parts, 16), joinedTo(out)))
		defer p.Kill()
		for left := n; left > 0; {
			left = tg.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Depth < left }).Depth
		}
		tg.WaitDepth(t, out, n*parts)
		peak := harness.PeakMiB(t, p.Pid())
		t.Logf("peak resident memory over %d messages, each split into %d: %.1f MiB", n, parts, peak)
		return peak
	}
	idle := peakOf(1)
	assert.Less(t, peakOf(sized(100, 500)), idle+float64(32+8*windowMiB))
}
