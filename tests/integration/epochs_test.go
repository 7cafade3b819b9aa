package integration

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var errRejectedByTest = errors.New("rejected by the test")

// tens seals every ten messages and at no other time.
const tens = ", batching: { count: 10, period: 1h }"

// backlog returns a new queue that holds the messages 0 to n-1.
func backlog(t *testing.T, tg harness.Target, n int) string {
	queue := harness.Name(t)
	tg.Java(t).SendNumbered(queue, n)
	return queue
}

func between(from, to int) []int { return harness.Numbers(to)[from:] }

// leftAfter closes a reader, and returns what Java then finds on its queue.
func leftAfter(t *testing.T, tg harness.Target, r *reader, queue string) []int {
	r.Close()
	tg.WaitConsumers(t, queue, 0)
	return slices.Sorted(slices.Values(tg.Java(t).Audit(queue)))
}

func TestNothingIsCommittedBeforeTheAck(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		for _, transactions := range []string{"auto", "none"} {
			queue := backlog(t, tg, 20)
			r := newReader(t, at(tg.URL(), queue)+tens+", transactions: "+transactions)
			assert.Equal(t, between(0, 10), r.Next().Numbers())
			assert.Equal(t, between(10, 20), r.Next().Numbers())
			assert.Equal(t, between(0, 20), leftAfter(t, tg, r, queue))
		}
	})
}

func TestACommitCoversOnlyItsOwnEpoch(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		for _, transactions := range []string{"auto", "none"} {
			queue := backlog(t, tg, 25)
			r := newReader(t, at(tg.URL(), queue)+tens+", transactions: "+transactions)
			r.Next()
			second := r.Next()
			tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Delivering == 25 })

			second.Ack()
			tg.WaitDepth(t, queue, 15)
			assert.Equal(t, slices.Concat(between(0, 10), between(20, 25)), leftAfter(t, tg, r, queue),
				"neither the earlier epoch nor what came after the seal")
		}
	})
}

func TestANackedEpochCommitsOnlyOnceRetriedAndAcked(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue := backlog(t, tg, 20)
		r := newReader(t, at(tg.URL(), queue)+tens)
		first, second := r.Next(), r.Next()
		first.MessageBatch[0].SetBytes([]byte("changed by the first attempt"))
		first.Nack(errRejectedByTest)

		retry := r.Next()
		assert.Equal(t, between(0, 10), retry.Numbers())
		redelivered, _ := retry.MessageBatch[0].MetaGetMut("jms_redelivered")
		assert.Equal(t, false, redelivered, "a retry from memory uses up no delivery attempt")
		assert.Zero(t, tg.Queue(t, queue).Acknowledged)

		retry.Ack()
		tg.WaitDepth(t, queue, 10)
		second.Ack()
		tg.WaitDepth(t, queue, 0)
	})
}

// markedAfter lets a reader take ten messages and leave, and counts those that the next finds marked
// as redelivered. All ten must come again.
func markedAfter(t *testing.T, tg harness.Target, leave func(fields string)) (marked int) {
	queue := backlog(t, tg, 10)
	leave(at(tg.URL(), queue) + tens)
	tg.WaitConsumers(t, queue, 0)
	got := tg.Java(t).Receive(queue, 10)
	for i, m := range got {
		assert.Equal(t, strconv.Itoa(i), m.Text)
		if m.Redelivered {
			marked++
		}
	}
	return marked
}

func TestAClosedReadersMessagesAreRedelivered(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		assert.Equal(t, 10, markedAfter(t, tg, func(fields string) {
			r := newReader(t, fields)
			r.Next()
			r.Close()
		}))
	})
}

func TestAKilledReadersMessagesAreRedelivered(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		kill := func(fields string) {
			p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s } }
pipeline: { processors: [ { log: { message: 'holding ${! batch_size() }' } }, { sleep: { duration: 1h } } ] }
output: { drop: {} }`, fields))
			p.WaitLog("holding 10")
			p.Kill()
		}
		marked := markedAfter(t, tg, kill)
		// Two of Artemis's threads race to close a dead AMQP consumer, and only one of them marks.
		for kills := 1; tg.Is(harness.Artemis, harness.AMQP) && marked == 0 && kills < 60; kills++ {
			marked = markedAfter(t, tg, kill)
		}
		assert.Equal(t, 10, marked)
	})
}

func TestAFullWindowPausesReceiving(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		const n, window = 300, 40
		queue := backlog(t, tg, n)
		r := newReader(t, at(tg.URL(), queue)+fmt.Sprintf(", max_in_flight_messages: %d, batching: { count: 1000, period: 1h }", window))

		// Only a full window can seal these epochs, so each one shows that receiving had paused.
		got, slack := []int{}, 0
		if tg.Is(harness.Classic, harness.STOMP) {
			slack = window // it refills the prefetch for an ACK, and may again for the COMMIT
		}
		for len(got) < n-window {
			epoch := r.Next()
			size := len(epoch.MessageBatch)
			require.LessOrEqual(t, size, window+slack)
			stats := tg.WaitQueue(t, queue, func(q harness.QueueStats) bool { return q.Depth == n-len(got) && q.Delivering >= size })
			require.LessOrEqual(t, stats.Delivering, window+slack)
			got = append(got, epoch.Numbers()...)
			epoch.Ack()
		}
		assert.Equal(t, harness.Numbers(len(got)), got)
	})
}

func TestTheBatchPolicySealsEpochs(t *testing.T) {
	onOneTarget(t, onEveryTarget, func(t *testing.T, tg harness.Target) {
		for policy, want := range map[string][]int{
			`{ count: 3 }`:                               between(0, 3),
			`{ byte_size: 4, period: 1h }`:               between(0, 4),
			`{ check: 'this == 5', period: 1h }`:         between(0, 6),
			`{ check: 'batch_size() == 2', period: 1h }`: between(0, 2),
			`{ count: 100 }`:                             between(0, 8), // by the lull
			`{ count: 2, processors: [ { mapping: 'root = if this < 5 { deleted() } else { this * 10 }' } ] }`: {50},
		} {
			r := newReader(t, at(tg.URL(), backlog(t, tg, 8))+", batching: "+policy)
			assert.Equal(t, want, r.Next().Numbers(), policy)
			r.Close()
		}

		// The last few commit when the period ends, with no further traffic.
		queue := backlog(t, tg, 503)
		r := newReader(t, at(tg.URL(), queue)+", batching: { count: 250, period: 500ms }")
		for taken := 0; taken < 503; {
			epoch := r.Next()
			assert.LessOrEqual(t, len(epoch.MessageBatch), 250)
			assert.LessOrEqual(t, tg.Queue(t, queue).Delivering, 1000)
			taken += len(epoch.MessageBatch)
			epoch.Ack()
		}
		tg.WaitDepth(t, queue, 0)
	})
}

func TestParallelConsumersShareAQueue(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		const n = 2000
		queue := harness.Name(t)
		r := newReader(t, at(tg.URL(), queue)+", consumers: 4, max_in_flight_messages: 200")
		tg.WaitConsumers(t, queue, 4)
		tg.Java(t).SendNumbered(queue, n)

		got := numbersOf(t, r.Take(n))
		tg.WaitDepth(t, queue, 0)
		assert.Equal(t, harness.Numbers(n), slices.Sorted(slices.Values(got)))
	})
}

// A group goes to one consumer alone, so the credit of the others lies idle.
func TestOneGroupFlowsPastIdleConsumers(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		queue, sent := harness.Name(t), make([]harness.Message, 140)
		for i := range sent {
			sent[i] = harness.Message{Text: fmt.Sprintf("%-*d", 100+min(1, i/40)*20_000, i), GroupID: "one"}
		}
		r := newReader(t, at(b.Over(harness.AMQP).URL(), queue)+", consumers: 4, max_in_flight_messages: 200, max_in_flight_bytes: 256KiB")
		b.WaitConsumers(t, queue, 4)
		b.Java(t).Send(queue, sent...)
		assert.Equal(t, harness.Numbers(len(sent)), numbersOf(t, r.Take(len(sent))))
	})
}
