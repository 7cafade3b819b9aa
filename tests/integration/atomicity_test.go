package integration

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// cutAtFirstCommit passes everything up to the first commit, which the broker never gets whole, and
// then lets no connection through until the proxy is told to accept again.
func cutAtFirstCommit(t *testing.T, tg harness.Target, proxy *harness.Proxy) (wait func()) {
	reached := make(chan struct{})
	once := sync.OnceFunc(func() { close(reached) })
	proxy.Refuse()
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if at := tg.Protocol.Marks().Commit(c.Data); c.Direction == harness.ToBroker && at >= 0 {
			once()
			return harness.CutAfter(at)
		}
		return harness.Pass
	})
	return func() {
		select {
		case <-reached:
		case <-patient(t).Done():
			t.Fatal("no commit was sent")
		}
		harness.Eventually(t, "the cut", func() bool { return proxy.Open() == 0 })
		proxy.Hook(nil)
	}
}

func TestAnOutputBatchIsAllOrNothing(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue, proxy := tg.NewQueue(t), tg.Proxy(t)
		w := newWriter(t, at(proxy.URL(), queue))
		w.WaitLog(t, "Sending to")
		cut := cutAtFirstCommit(t, tg, proxy)

		written := make(chan error, 1)
		go func() { written <- w.Write(numbered(200)...) }()
		cut()
		w.WaitLog(t, "in doubt")
		assert.Zero(t, tg.Java(t).Count(queue))
		assert.Empty(t, written, "the write was answered without the broker's confirmation")

		proxy.Accept()
		require.NoError(t, <-written)
		assert.Equal(t, harness.Numbers(200), tg.Java(t).Audit(queue))
	})
}

func TestAnEpochsAcksAreAllOrNothing(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue, proxy := backlog(t, tg, 10), tg.Proxy(t)
		r := newReader(t, at(proxy.URL(), queue)+tens+", transactions: required")
		if tg.Is(harness.Artemis, harness.STOMP) {
			r.WaitLog(t, "cannot acknowledge in a transaction")
			assert.Zero(t, tg.Queue(t, queue).Consumers)
			return
		}
		epoch := r.Next()
		cut := cutAtFirstCommit(t, tg, proxy)
		epoch.Ack()
		cut()
		tg.WaitConsumers(t, queue, 0)
		// Classic can show a browser nothing while it takes a lost consumer's messages back.
		harness.Eventually(t, "Java to see all ten again", func() bool { return tg.Java(t).Count(queue) == 10 })

		proxy.Accept()
		assert.Equal(t, between(0, 10), numbersOf(t, r.Take(10)))
		tg.WaitDepth(t, queue, 0)
	})
}

func TestAnAckFromAnEarlierConnectionSettlesNothing(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue, proxy := backlog(t, tg, 10), tg.Proxy(t)
		r := newReader(t, at(proxy.URL(), queue)+tens)
		old := r.Next()
		proxy.Cut()
		again := r.Next()
		assert.ElementsMatch(t, between(0, 10), again.Numbers())
		if !tg.Is(harness.Artemis, harness.AMQP) { // see TestAKilledReadersMessagesAreRedelivered
			redelivered, _ := again.MessageBatch[0].MetaGetMut("jms_redelivered")
			assert.Equal(t, true, redelivered)
		}
		old.Ack()
		assert.Equal(t, between(0, 10), leftAfter(t, tg, r, queue))
	})
}
