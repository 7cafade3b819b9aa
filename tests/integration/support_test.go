package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// supportChecks hold a cell of each column of docs/support.md to a broker.
var supportChecks = map[string]func(t *testing.T, tg harness.Target, cell string){
	"Atomic send": checkAtomicSend,
	"Atomic ack": func(t *testing.T, tg harness.Target, cell string) {
		checkQueueFeature(t, tg, cell, "transactions: required", "", "cannot acknowledge in a transaction", []int{0, 1}, 0)
	},
	"Join": func(t *testing.T, tg harness.Target, cell string) {
		checkQueueFeature(t, tg, cell, "transactions: auto", "transactions: join", "join is refused", []int{0, 1}, 0)
	},
	"Token": func(t *testing.T, tg harness.Target, cell string) {
		if b := newBridge(t, tg, 2); cell == "no" {
			assert.Contains(t, failedInit(t, b.String()), "set transactions to auto, which is at least once")
		} else {
			mustInit(t, b.String())
			b.finish(t, harness.Run(t, b.String()), 2)
		}
	},
	"Selector": func(t *testing.T, tg harness.Target, cell string) {
		checkQueueFeature(t, tg, cell, "selector: n = 1", "", "honour a selector", []int{1}, 1)
	},
	"Browse": func(t *testing.T, tg harness.Target, cell string) {
		checkQueueFeature(t, tg, cell, "mode: browse", "", "browse is refused", []int{0, 1}, 2)
	},
	"Durable": checkDurable,
	"Shared":  checkShared,
}

func TestSupportTableHoldsOnRealBrokers(t *testing.T) {
	t.Parallel()
	var heads []string
	targets := 0
	for line := range strings.Lines(readText(t, filepath.Join(harness.Root(), "docs", "support.md"))) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		last := len(cells) - 1
		if cells[last] == "Tested" {
			heads = cells
		}
		if cells[last] != "on the real broker" {
			continue
		}
		kind, protocol := harness.Kind(strings.Trim(cells[1], "`")), harness.Protocol(strings.ToLower(cells[2]))
		if !protocol.Wanted() {
			continue
		}
		targets++
		for i := 3; i < last; i++ {
			t.Run(fmt.Sprintf("%s/%s/%s", kind, protocol, heads[i]), func(t *testing.T) {
				t.Parallel()
				require.Contains(t, supportChecks, heads[i])
				supportChecks[heads[i]](t, harness.Shared(t, kind).Over(protocol), cells[i])
			})
		}
	}
	for _, kind := range harness.AllKinds() {
		targets -= len(kind.Protocols())
	}
	assert.Zero(t, targets, "the table has a row for each broker and protocol that can be run")
}

// supportRelay copies from a source to a queue, on a connection of its own unless outputFields says otherwise.
func supportRelay(t *testing.T, tg harness.Target, source, inputFields, queue, outputFields string) *harness.Process {
	if outputFields == "" {
		outputFields = urlField(tg.Sending().URL())
	}
	return harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, %s } }\noutput: { jms_output: { destination: %s, %s } }",
		at(tg.URL(), source), inputFields, queue, outputFields))
}

// checkQueueFeature relays the messages 0 and 1, and expects some to be copied and some to be left, or a refusal.
func checkQueueFeature(t *testing.T, tg harness.Target, cell, inputFields, outputFields, refusal string, copied []int, left int) {
	in, out := tg.NewQueue(t), tg.NewQueue(t)
	tg.Java(t).SendNumbered(in, 2)
	relay := supportRelay(t, tg, in, inputFields, out, outputFields)
	if cell == "no" {
		relay.WaitLog(refusal)
		copied, left = nil, 2
	}
	tg.WaitDepth(t, out, len(copied))
	tg.WaitDepth(t, in, left)
	relay.Kill()
	assert.ElementsMatch(t, copied, tg.Java(t).Audit(out))
	assert.Len(t, tg.Java(t).Audit(in), left)
}

func checkAtomicSend(t *testing.T, tg harness.Target, cell string) {
	queue := tg.NewQueue(t)
	if cell == "no" {
		supportRelay(t, tg, tg.NewQueue(t), "mode: stream", queue, urlField(tg.Sending().URL())+", transactions: required").
			WaitLog("cannot send in a transaction")
		return
	}
	refusing := "denied."
	if tg.Kind == harness.Qpid {
		refusing = "strict."
	}
	out := newWriter(t, at(tg.URL(), fmt.Sprintf(`${! if content() == "2" { %q } else { %q } }`, refusing+queue, queue))+", transactions: required")
	require.Error(t, out.Write(numbered(3)...))
	require.NoError(t, out.Write(numbered(2)...))
	assert.Equal(t, []int{0, 1}, tg.Java(t).Audit(queue), "nothing of the refused batch arrived")
}

const noSubscription = "offers no subscription"

func checkDurable(t *testing.T, tg harness.Target, cell string) {
	topic, out := "topic://"+harness.Name(t), tg.NewQueue(t)
	fields := "subscription: { shared: false, instance: one, name: " + harness.Name(t) + " }"
	first := supportRelay(t, tg, topic, fields, out, "")
	if cell == "no" {
		first.WaitLog(noSubscription)
		return
	}
	first.WaitLog("Receiving from")
	require.Zero(t, first.Stop())
	tg.Java(t).SendNumbered(topic, 3)
	supportRelay(t, tg, topic, fields, out, "")
	tg.WaitDepth(t, out, 3)
}

func checkShared(t *testing.T, tg harness.Target, cell string) {
	topic, out := "topic://"+harness.Name(t), tg.NewQueue(t)
	fields := "subscription: { name: " + harness.Name(t) + " }"
	first := supportRelay(t, tg, topic, fields, out, "")
	if cell == "no" {
		first.WaitLog(noSubscription)
		return
	}
	first.WaitLog("Receiving from")
	second := supportRelay(t, tg, topic, fields, out, "")
	second.WaitLog(map[string]string{"yes": "Receiving from", "standby": "Standing by"}[cell])
	tg.Java(t).SendNumbered(topic, 20)
	tg.WaitQueue(t, out, func(q harness.QueueStats) bool { return q.Depth >= 20 })
	second.Stop()
	first.Stop()
	assert.ElementsMatch(t, harness.Numbers(20), tg.Java(t).Audit(out), "one copy between them")
}
