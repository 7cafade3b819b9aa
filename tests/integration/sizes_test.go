package integration

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// long asks for the sizes that take too long for every run.
var long = os.Getenv("JMS_TEST_LONG") == "1"

func sized(usually, whenLong int) int {
	if long {
		return whenLong
	}
	return usually
}

func TestALargeMessagePassesWholeThroughASmallerWindow(t *testing.T) {
	t.Parallel()
	body := make([]byte, 20<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		queue := tidyQueue(t, tg.Broker)
		w := newWriter(t, at(tg.URL(), queue)+", message_type: bytes")
		require.NoError(t, w.Write(service.NewMessage(body), service.NewMessage([]byte("after"))))
		got := newReader(t, at(tg.URL(), queue)+", max_in_flight_bytes: 100KiB").Take(2)
		assert.Equal(t, sha256.Sum256(body), sha256.Sum256([]byte(payloadText(t, got[0]))))
		assert.Equal(t, "after", payloadText(t, got[1]))
		tg.WaitDepth(t, queue, 0)
	})
}

func TestOversizedMessagesStayAndBlockNothing(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		// They outnumber the window, and each outweighs it.
		queue := tg.NewQueue(t)
		tg.Java(t).SendSeries(queue, harness.Series{Count: 5, Size: 300 << 10})
		tg.Java(t).SendSeries(queue, harness.Series{From: 5, Count: 3})
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, max_message_bytes: 100KiB, max_in_flight_bytes: 100KiB, max_in_flight_messages: 2 } }
pipeline: { threads: 1 }
output: { stdout: {} }`, at(tg.URL(), queue)))
		requireExit(t, p, exitFailed, "5 messages are set aside")
		assert.ElementsMatch(t, []string{"5", "6", "7"}, strings.Fields(p.Stdout()))
		assert.Equal(t, 5, strings.Count(p.Logs(), "max_message_bytes"))
		assert.ElementsMatch(t, harness.Numbers(5), tg.Java(t).Audit(queue))
	}, harness.AllKinds()...)
}

func TestLargeMessagesKeepTheirOrderAndTheWindowsBytes(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n, size, fit = 40, 128 << 10, 4
		queue := tg.NewQueue(t)
		tg.Java(t).SendSeries(queue, harness.Series{Count: n, Size: size})
		// Only a full window seals these epochs.
		r := newReader(t, at(tg.URL(), queue)+fmt.Sprintf(", max_in_flight_bytes: %d, batching: { count: 1000 }", fit*size))
		var got []int
		for len(got) < n {
			epoch := r.Next()
			require.LessOrEqual(t, len(epoch.MessageBatch), 2*fit+1)
			got = append(got, epoch.Numbers()...)
			epoch.Ack()
		}
		assert.Equal(t, harness.Numbers(n), got)
		tg.WaitDepth(t, queue, 0)
	}, harness.AllKinds()...)
}

func TestASmallerPrefetchLosesNothingOfADurableSubscription(t *testing.T) {
	t.Parallel()
	tg, topic := harness.Shared(t, harness.RabbitMQ).Over(harness.STOMP), "topic://"+harness.Name(t)
	r := newReader(t, at(tg.URL(), topic)+", subscription: { name: "+harness.Name(t)+" }, max_in_flight_bytes: 512KiB")
	r.WaitLog(t, "Receiving from")
	tg.Java(t).SendSeries(topic, harness.Series{Count: 40, Size: 128 << 10})
	assert.Equal(t, harness.Numbers(40), numbersOf(t, r.Take(40)))
	assert.Contains(t, r.Logs(), "Subscribing again")
}

func TestAPoisonMessageDoesNotPutOffASmallerPrefetch(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.STOMP)
	queue := tidyQueue(t, tg.Broker)
	tg.Java(t).SendSeries(queue, harness.Series{Count: 40, Size: 128 << 10})
	p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, max_in_flight_bytes: 512KiB, batching: { count: 100 } } }
output: { switch: { cases: [ { check: this == 0, output: { reject: poison } }, { output: { drop: {} } } ] } }`, at(tg.URL(), queue)))
	p.WaitLog("Subscribing again")
	tg.WaitDepth(t, queue, 1)
}
