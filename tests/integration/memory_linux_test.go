//go:build heavy

package integration

import (
	"fmt"
	"slices"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These tests load their brokers heavily. None is parallel, so that they run before the others and starve none of them.

func TestMemoryStaysSmallOnADeepQueue(t *testing.T) {
	const n = 100_000 // more bytes than the process may hold
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out := harness.Name(t), harness.Name(t)
	t.Cleanup(func() { tg.DeleteQueue(t, out) })
	tg.Java(t).SendSeries(in, harness.Series{Count: n, Size: 1024})

	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: { jms_output: { %s } }", at(tg.URL(), in), at(tg.URL(), out)))
	tg.WaitDepth(t, out, n)
	peak := harness.PeakMiB(t, p.Pid())
	t.Logf("peak resident memory: %.1f MiB", peak)
	assert.Less(t, peak, 80.0)
}

// peakOver is the peak memory of a process that consumes a backlog.
func peakOver(t *testing.T, tg harness.Target, s harness.Series, fields, pause string) float64 {
	queue := tidyQueue(t, tg.Broker)
	fillQueue(t, tg, queue, s)
	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: { drop: {}, processors: [ { sleep: { duration: %s } } ] }",
		at(tg.URL(), queue)+fields, pause))
	defer p.Kill()
	waitEmptied(t, tg, queue)
	peak := harness.PeakMiB(t, p.Pid())
	t.Logf("peak resident memory over %d messages of %d bytes%s: %.1f MiB", s.Count, s.Size, fields, peak)
	return peak
}

func TestMemoryIsTheSameForABacklogTenTimesAsDeep(t *testing.T) {
	tg, n := harness.Shared(t, harness.Artemis).Over(harness.AMQP), sized(3000, 100_000)
	shallow := peakOver(t, tg, harness.Series{Count: n, Size: 256}, ", max_in_flight_messages: 400", "0s")
	deep := peakOver(t, tg, harness.Series{Count: 10 * n, Size: 256}, ", max_in_flight_messages: 400", "0s")
	assert.Less(t, deep, shallow+8)
}

func TestMemoryFollowsTheWindowsBytes(t *testing.T) {
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		windowMiB := sized(4, 32)
		fields := fmt.Sprintf(", max_in_flight_bytes: %dMiB", windowMiB)
		idle := peakOver(t, tg, harness.Series{Count: 1}, fields, "0s")
		// The pause makes the pipeline slower than the broker.
		busy := peakOver(t, tg, harness.Series{Count: sized(120, 400), Size: 1 << 20}, fields, "30ms")
		assert.Less(t, busy, idle+float64(32+8*windowMiB))
	}, harness.Artemis, harness.Classic, harness.RabbitMQ)
}

// idleMiB is about what a process takes that has had one small message.
const idleMiB = 65

// allowanceMiB is the documented allowance for a window, or for a message that is larger than the window.
func allowanceMiB(bytes int) float64 { return idleMiB + 32 + 8*float64(bytes)/(1<<20) }

// peakOfRelay is the peak memory of a process that moves so many messages to another queue.
func peakOfRelay(t *testing.T, tg harness.Target, in, out string, n int, inputFields, outputFields string) float64 {
	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: { jms_output: { %s } }",
		at(tg.URL(), in)+inputFields, at(tg.URL(), out)+outputFields))
	defer p.Kill()
	for left := n; left > 0; {
		left = tg.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Depth < left }).Depth
	}
	tg.WaitDepth(t, out, n)
	peak := harness.PeakMiB(t, p.Pid())
	t.Logf("peak resident memory of a relay%s: %.0f MiB", inputFields, peak)
	return peak
}

func TestMemoryForLargeMessages(t *testing.T) {
	const n = 4
	size, window := sized(12_500_000, 100_000_000), sized(8<<20, 64<<20)
	b := harness.Shared(t, harness.Artemis)
	amqp, fields := b.Over(harness.AMQP), fmt.Sprintf(", max_in_flight_bytes: %d", window)
	here, there := tidyQueue(t, b), tidyQueue(t, b)
	w := newWriter(t, at(amqp.URL(), here)+", message_type: bytes")
	for range n {
		require.NoError(t, w.Write(service.NewMessage(make([]byte, size))))
	}
	assert.Less(t, peakOfRelay(t, amqp, here, there, n, fields, ""), allowanceMiB(window))
	const envelope = ", format: envelope"
	assert.Less(t, peakOfRelay(t, amqp, there, here, n, fields+envelope, envelope), allowanceMiB(size))

	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: { drop: {} }", at(amqp.URL(), here)+fields+envelope))
	b.WaitDepth(t, here, 0)
	peak := harness.PeakMiB(t, p.Pid())
	t.Logf("peak resident memory of reading envelopes: %.0f MiB", peak)
	assert.Less(t, peak, allowanceMiB(window))
}

// booleans is a StreamMessage that has about so many bytes on the wire.
func booleans(n int) *goamqp.Message {
	return &goamqp.Message{Sequence: [][]any{slices.Repeat([]any{true}, n)}}
}

func TestMemoryIsNotTakenForAMessageOfTooManyValues(t *testing.T) {
	check := func(t *testing.T, tg harness.Target) {
		n, limit := sized(2_000_000, 10_000_000), sized(32<<20, 128<<20)
		queue := tidyQueue(t, tg.Broker)
		peerSend(t, tg.Broker, map[harness.Kind]string{harness.RabbitMQ: "/queues/"}[tg.Kind]+queue, booleans(n), booleans(1000))
		p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, max_message_bytes: %d } }\noutput: { stdout: {} }", at(tg.URL(), queue), limit))
		p.WaitLog("have so many values")
		tg.WaitDepth(t, queue, 1)
		assert.Len(t, p.Stdout(), len("[]\n")+1000*len("true,")-1)
		peak := harness.PeakMiB(t, p.Pid())
		t.Logf("peak resident memory: %.0f MiB", peak)
		assert.Less(t, peak, allowanceMiB(n))
	}
	// Artemis carries no streams over STOMP.
	t.Run("artemis/amqp", func(t *testing.T) { check(t, harness.Shared(t, harness.Artemis).Over(harness.AMQP)) })
	harness.EachTarget(t, check, harness.RabbitMQ)
}

// All of these messages fit the window on the wire, and none does once it is decoded.
func TestMemoryFollowsTheDecodedSizeOfStructuredMessages(t *testing.T) {
	const n = 16
	values, window := sized(250_000, 4_000_000), sized(4<<20, 64<<20)
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	peerSend(t, tg.Broker, in, slices.Repeat([]*goamqp.Message{booleans(values)}, n)...)
	assert.Less(t, peakOfRelay(t, tg, in, out, n, fmt.Sprintf(", max_in_flight_bytes: %d", window), ""), allowanceMiB(33*values))
}
