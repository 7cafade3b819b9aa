package integration

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Classic queues the error of a send that asked for no receipt behind the deliveries that it has yet to write, and
// receipts overtake both. So each round has a backlog on its way as its last send is refused.
func TestClassicsLateRefusalOfALargeTransactionCostsNoDelivery(t *testing.T) {
	t.Parallel()
	const rounds, sends, backlog = 5, 40, 1000
	tg := harness.Shared(t, harness.Classic).Over(harness.STOMP)
	in, out := filledQueue(t, tg, backlog), tg.NewQueue(t)
	good := numbersTo(out, harness.Numbers(sends)...)
	bad := slices.Concat(good, numbersTo("denied."+out, 0))
	for range rounds {
		c := dialBare(t, tg)
		c.mustCommit(transport.Work{Sends: numbersTo(harness.Name(t), harness.Numbers(sends)...), Transacted: true})
		c.subscribe(queueSource(in), backlog)
		result := c.Commit(patient(t), transport.Work{Sends: bad, Transacted: true})
		require.Equal(t, transport.Refused, result.Outcome, result.Err)
		require.Len(t, result.Refusals, 1)
		assert.Equal(t, sends, result.Refusals[0].Index)

		acks := tagsOf(c.take(1)...)
		result = c.Commit(patient(t), transport.Work{Sends: bad, Acks: acks, Transacted: true})
		require.Equal(t, transport.Refused, result.Outcome, result.Err)
		c.mustCommit(transport.Work{Sends: good, Acks: acks, Transacted: true})
		c.Close(patient(t), nil)
	}
	assert.Equal(t, rounds*sends, tg.Queue(t, out).Depth)
	tg.WaitDepth(t, in, backlog-rounds)
}

func TestALargeTransactionOnClassicAsksForFewReceipts(t *testing.T) {
	t.Parallel()
	const sends = 200
	tg := harness.Shared(t, harness.Classic).Over(harness.STOMP)
	out, proxy := tg.NewQueue(t), tg.Proxy(t)
	var receipts atomic.Int64
	proxy.Hook(func(chunk harness.Chunk) harness.Verdict {
		receipts.Add(int64(bytes.Count(chunk.Data, []byte("\nreceipt-id:"))))
		return harness.Pass
	})
	dialBareAt(t, tg, proxy.Addr()).mustCommit(transport.Work{Sends: numbersTo(out, harness.Numbers(sends)...), Transacted: true})
	assert.LessOrEqual(t, receipts.Load(), int64(3))
	assert.Equal(t, harness.Numbers(sends), tg.Java(t).Audit(out))
}

// Artemis refuses a whole transaction for one repeated duplicate id, and names no culprit.
func TestWritesThatShareCommitsFailAloneAndArriveOnce(t *testing.T) {
	t.Parallel()
	const writers, each, repeated = 32, 10, 100
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	out := tg.NewQueue(t)
	w := newWriter(t, at(tg.URL(), out)+", max_in_flight: 32")
	write := func(n int) error {
		m := service.NewMessage([]byte(strconv.Itoa(n) + strings.Repeat(" ", 100)))
		m.MetaSetMut("_AMQ_DUPL_ID", strconv.Itoa(n))
		return w.Write(m)
	}
	require.NoError(t, write(repeated))
	var running sync.WaitGroup
	for first := range writers {
		running.Go(func() {
			for n := first * each; n < (first+1)*each; n++ {
				err := write(n)
				assert.Equal(t, n == repeated, err != nil, "%d: %v", n, err)
			}
		})
	}
	running.Wait()
	assert.Equal(t, harness.Numbers(writers*each), sortedAudit(t, tg, out))
}
