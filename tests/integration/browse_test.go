package integration

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// eachBrowser runs a test on a queue of n messages wherever browsing works, and elsewhere checks the
// refusal. Either way the queue must be left as it was.
func eachBrowser(t *testing.T, n int, test func(t *testing.T, tg harness.Target, queue string)) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue := tg.NewQueue(t)
		tg.Java(t).SendNumbered(queue, n-1)
		tg.Java(t).Send(queue, keepMarked(n-1, "yes"))
		if tg.Kind == harness.RabbitMQ || tg.Is(harness.Artemis, harness.STOMP) {
			newReader(t, at(tg.URL(), queue)+", mode: browse").WaitLog(t, "mode browse is refused")
		} else {
			test(t, tg, queue)
		}
		assert.False(t, tg.Java(t).ReceiveOne(queue).Redelivered)
		assert.Equal(t, harness.Numbers(n)[1:], tg.Java(t).Audit(queue))
	}, harness.AllKinds()...)
}

func TestBrowseReadsAQueueAndExits(t *testing.T) {
	const n = 1000 // past Classic's page of 400
	eachBrowser(t, n, func(t *testing.T, tg harness.Target, queue string) {
		for _, browse := range []struct {
			fields string
			want   []int
		}{
			{`selector: "keep = 'yes'"`, []int{n - 1}}, // first, while the broker has paged nothing in
			{"max_in_flight_messages: 50", harness.Numbers(n)},
		} {
			fields, want := browse.fields, browse.want
			p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: browse, %s } }", at(tg.URL(), queue), fields))
			require.Zero(t, p.Wait())
			got := printedNumbers(p)
			require.Len(t, got, len(want), fields)
			assert.Equal(t, want, got, fields)
			assert.NotContains(t, p.Logs(), "level=error")
		}
	})
}

func TestBrowseKeepsToItsWindowRetriesAndEndsWithItsConnection(t *testing.T) {
	eachBrowser(t, 20, func(t *testing.T, tg harness.Target, queue string) {
		proxy := tg.Proxy(t)
		r := newReader(t, at(proxy.URL(), queue)+", mode: browse, max_in_flight_messages: 4, batching: { count: 10, period: 1h }")
		first := r.Next()
		require.Equal(t, []int{0, 1, 2, 3}, first.Numbers(), "the window seals the epoch")
		first.Nack(errors.New("not yet"))
		assert.Equal(t, []int{0, 1, 2, 3}, numbersOf(t, r.Take(4)))
		assert.Equal(t, []int{4, 5, 6, 7}, r.Next().Numbers())

		r.Close()

		var cut atomic.Bool
		web := harness.NewService(t, func(p harness.Post) int { p.HoldUntil(cut.Load); return http.StatusOK })
		p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: browse, max_in_flight_messages: 4 } }\noutput: %s", at(proxy.URL(), queue), postTo(web.URL)))
		harness.Eventually(t, "the first post", func() bool { return web.Seen() > 0 })
		proxy.Cut()
		cut.Store(true)
		requireExit(t, p, exitFailed, "a browse can only start again from the head")
		assert.LessOrEqual(t, len(web.Accepted()), 4)
	})
}

func TestBrowseCannotBeJoined(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out := harness.Name(t), harness.Name(t)
	tg.Java(t).SendNumbered(in, 1)
	harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: browse } }\noutput: { jms_output: { destination: %s, transactions: join } }",
		at(tg.URL(), in), out)).WaitLog("no jms_input that consumes messages feeds it")
	assert.Zero(t, tg.Queue(t, out).Depth)
	assert.Equal(t, 1, tg.Queue(t, in).Depth)
}
