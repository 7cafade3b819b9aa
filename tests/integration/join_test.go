package integration

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// onEveryJoinTarget leaves out Artemis over STOMP, where TestJoinIsRefused shows the refusal.
func onEveryJoinTarget(t *testing.T, test func(t *testing.T, tg harness.Target)) {
	onTargetsWhere(t, func(kind harness.Kind, protocol harness.Protocol) bool {
		return kind != harness.Artemis || protocol != harness.STOMP
	}, test)
}

func joinedTo(queue string) string {
	return fmt.Sprintf("{ jms_output: { destination: %q, transactions: join } }", queue)
}

func sortedAudit(t *testing.T, tg harness.Target, queue string) []int {
	return slices.Sorted(slices.Values(tg.Java(t).Audit(queue)))
}

func TestJoinHoldsThroughTheUsualPipeline(t *testing.T) {
	onEveryJoinTarget(t, func(t *testing.T, tg harness.Target) {
		const n = 1200
		in, all, even, odd := backlog(t, tg, n), harness.Name(t), harness.Name(t), harness.Name(t)
		proxy, commits := tg.Proxy(t), 0
		// Cut twice just before a commit, and twice between a commit and its reply.
		proxy.Hook(func(c harness.Chunk) harness.Verdict {
			if at := tg.Protocol.Marks().Commit(c.Data); c.Direction == harness.ToBroker && at >= 0 {
				switch commits++; commits {
				case 2, 6:
					return harness.CutAfter(at)
				case 4, 8:
					return harness.CutAfter(len(c.Data))
				}
			}
			return harness.Pass
		})
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, consumers: 3, max_in_flight_messages: 120 } }
pipeline:
  threads: 4
  processors: [ { mapping: 'root = content().string().trim()' }, { split: { size: 7 } } ]
output:
  broker:
    pattern: fan_out
    outputs:
      - %s
      - switch: { cases: [ { check: 'this %% 2 == 0', output: %s }, { output: %s } ] }
`, at(proxy.URL(), in), joinedTo(all), joinedTo(even), joinedTo(odd)))
		require.Zero(t, p.Wait())
		require.GreaterOrEqual(t, proxy.Connections(), 5, "the drain's last look at the queue takes one more")

		tg.WaitDepth(t, in, 0)
		assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, all))
		evens, odds := tg.Java(t).Audit(even), tg.Java(t).Audit(odd)
		assert.Len(t, evens, n/2)
		assert.Equal(t, harness.Numbers(n), slices.Sorted(slices.Values(append(evens, odds...))))
	})
}

// Artemis ignores the acks of a consumer that it has closed, and would commit the sends without them.
func TestJoinRepeatsNothingWhenTheConsumerIsClosedAsItsAcksLeave(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out, proxy := backlog(t, tg, 1), harness.Name(t), tg.Proxy(t)
	acking, closed := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(acking)
		select {
		case <-closed:
		case <-t.Context().Done():
		}
	})
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if disposition := []byte{0x00, 0x53, 0x15}; c.Direction == harness.ToBroker && bytes.Contains(c.Data, disposition) {
			hold()
		}
		return harness.Pass
	})
	p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: drain } }\noutput: %s", at(proxy.URL(), in), joinedTo(out)))
	select {
	case <-acking:
	case <-patient(t).Done():
		t.Fatal("no ack was sent")
	}
	tg.CloseConsumers(t, in)
	tg.WaitConsumers(t, in, 0)
	close(closed)
	require.Zero(t, p.Wait())
	assert.Equal(t, []int{0}, tg.Java(t).Audit(out))
}

func TestAJoinedSendIsNotMadeWhenItsEpochFails(t *testing.T) {
	onEveryJoinTarget(t, func(t *testing.T, tg harness.Target) {
		in, out := backlog(t, tg, 1), tg.NewQueue(t)
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 2 } } }
output: { broker: { pattern: fan_out_sequential_fail_fast, outputs: [ %s, { reject: always } ] } }
`, at(tg.URL(), in), joinedTo(out)))
		p.WaitLog("for ever")
		require.Zero(t, p.Stop())
		assert.Zero(t, tg.Java(t).Count(out))
		assert.Equal(t, []int{0}, tg.Java(t).Audit(in))
	})
}

func TestJoinIsRefused(t *testing.T) {
	t.Parallel()
	artemis := harness.Shared(t, harness.Artemis)
	for name, c := range map[string]struct {
		protocol       harness.Protocol
		fields, reason string
	}{
		"where acks have no transaction": {harness.STOMP, "", "over STOMP 1.2 cannot receive and send in one transaction"},
		"with transactions off":          {harness.AMQP, ", transactions: none", "no transaction to join"},
	} {
		t.Run(name, func(t *testing.T) {
			tg := artemis.Over(c.protocol)
			in, out := backlog(t, tg, 1), harness.Name(t)
			p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: %s", at(tg.URL(), in)+c.fields, joinedTo(out)))
			p.WaitLog(c.reason)
			require.Zero(t, p.Stop())
			assert.False(t, tg.Queue(t, out).Exists)
			assert.Equal(t, []int{0}, tg.Java(t).Audit(in))
		})
	}
	t.Run("for a message of another input", func(t *testing.T) {
		w := newWriter(t, "destination: nowhere, transactions: join")
		assert.ErrorContains(t, w.Write(numbered(1)...), "did not come straight from a jms_input")
	})
}
