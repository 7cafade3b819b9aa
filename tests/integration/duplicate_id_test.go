package integration

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const idIsTheNumber = `, duplicate_id: '${! content().string().trim() }'`

func TestARepeatIsDroppedAndCostsItsBatchNothing(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := harness.Name(t)
	w := newWriter(t, at(tg.URL(), queue)+idIsTheNumber)
	large := service.NewMessage([]byte("5" + strings.Repeat(" ", 1<<20)))
	require.NoError(t, w.Write(append(numbered(3), large)...))
	require.NoError(t, w.Write(append(numbered(5), large)...))
	assert.Equal(t, []int{0, 1, 2, 5, 3, 4}, tg.Java(t).Audit(queue))
}

func TestTheIDOfARefusedMessageIsNotTakenForSent(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := "full-fail." + harness.Name(t)
	w, batch := newWriter(t, at(tg.URL(), queue)+idIsTheNumber), service.MessageBatch{}
	for n := range 8 {
		batch = append(batch, service.NewMessage(fmt.Appendf(nil, "%-20000d", n)))
	}
	require.ErrorContains(t, w.Write(batch...), "full")
	got := tg.Java(t).Audit(queue)
	harness.Eventually(t, "the rest to be accepted", func() bool {
		err := w.Write(batch...)
		got = append(got, tg.Java(t).Audit(queue)...)
		return err == nil
	})
	assert.ElementsMatch(t, harness.Numbers(8), got)
}

func TestABridgeToArtemisHasNoRepeatsThoughItsCommitsAreCut(t *testing.T) {
	t.Parallel()
	const messages, cuts = 300, 2
	sample := readText(t, harness.Root(), "config", "bridge_to_artemis.yaml")
	for name, config := range map[string]string{
		"with duplicate_id": sample,
		"without":           strings.Replace(sample, "duplicate_id: ", "correlation_id: ", 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to := harness.Shared(t, harness.Classic).Over(harness.STOMP), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
			source, target, proxy := backlog(t, from, messages), harness.Name(t), from.Proxy(t)
			var commits atomic.Int32
			proxy.Hook(func(c harness.Chunk) harness.Verdict {
				if c.Direction == harness.ToBroker && bytes.Contains(c.Data, []byte("COMMIT\n")) && commits.Add(1) <= cuts {
					return harness.CutBefore
				}
				return harness.Pass
			})
			require.Zero(t, harness.Run(t, config, "JMS_URL="+proxy.URL(), "ORDERS="+source, "MODE=drain",
				"TARGET_URL="+to.URL(), "TARGET_QUEUE="+target, "HTTP_ADDRESS="+harness.FreeAddr(t)).Wait())
			require.Greater(t, int(commits.Load()), cuts)
			from.WaitDepth(t, source, 0)

			got := to.Java(t).Audit(target)
			t.Logf("%d repeats", len(got)-messages)
			assert.Equal(t, harness.Numbers(messages), distinctNumbers(got))
			assert.Equal(t, config == sample, len(got) == messages, "%d messages arrived", len(got))
		})
	}
}

func TestThePartsOfASplitAreNeverDroppedAsRepeats(t *testing.T) {
	t.Parallel()
	const unarchive, split = "{ unarchive: { format: json_array } }", ", { split: {} }"
	for name, tc := range map[string]struct {
		processors, id string
		arrive         []int
		dead           bool
	}{
		"in one batch":        {unarchive, "", nil, true},
		"in separate batches": {unarchive + split, "", []int{0}, true},
		"with their own ids":  {unarchive + split, "/${! this }", []int{0, 1, 2}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
			in, out, dead := harness.Name(t), tg.NewQueue(t), tg.NewQueue(t)
			tg.Java(t).Send(in, harness.Text("[0,1,2]"))
			p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain, redelivery: { max_attempts: 2, dead_letter: %s } } }
pipeline: { processors: [ %s ] }
output: { jms_output: { %s, duplicate_id: '${! @jms_message_id }%s' } }`, at(tg.URL(), in), dead, tc.processors, at(tg.URL(), out), tc.id))
			require.Zero(t, p.Wait())
			assert.ElementsMatch(t, tc.arrive, tg.Java(t).Audit(out))
			if tc.dead {
				assert.Equal(t, "[0,1,2]", tg.Java(t).ReceiveOne(dead).Text)
				assert.Contains(t, p.Logs(), "give each part an id of its own")
			}
		})
	}
}

func dropsDuplicates(tg harness.Target) bool {
	return tg.Kind == harness.Artemis && tg.Protocol != harness.STOMP
}

func TestADuplicateIDIsRefusedWhereItWouldNotBeDetected(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue := harness.Name(t)
		config := "input: { generate: { mapping: root = 1 } }\noutput: { label: out, jms_output: { " + at(tg.URL(), queue) + idIsTheNumber + " } }"
		code, output := runCheck(t, config)
		if dropsDuplicates(tg) {
			assert.Zero(t, code)
			assert.Contains(t, output, "no repeats within the broker's id cache")
			return
		}
		const refusal = "would not detect a repeat: send to Artemis with an amqp:// URL"
		assert.NotZero(t, code)
		assert.Contains(t, output, refusal)
		harness.Run(t, config).WaitLog(refusal)
		assert.False(t, tg.Queue(t, queue).Exists)
	})
}

func TestADrainEndsThoughTheOutputFiltersItsLastBatch(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in := backlog(t, tg, 3)
	require.Zero(t, harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain } }
output: { jms_output: { %s, batching: { count: 1, processors: [ { mapping: root = deleted() } ] } } }`,
		at(tg.URL(), in), at(tg.URL(), harness.Name(t)))).Wait())
	tg.WaitDepth(t, in, 0)
}
