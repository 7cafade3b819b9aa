package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// sendTwins sends the numbers below n to two queues at once, and returns what starts the names of both.
func sendTwins(t *testing.T, tg harness.Target, n int) (root string) {
	root = harness.Name(t)
	tg.Java(t).SendNumbered(root+".a,"+root+".b", n)
	return root
}

func twice(numbers []int) []int { return slices.Sorted(slices.Values(slices.Repeat(numbers, 2))) }

func joinedDrain(tg harness.Target, in, out string) string {
	return fmt.Sprintf("input: { jms_input: { %s, mode: drain } }\noutput: { jms_output: { destination: %s, transactions: join } }", at(tg.URL(), in), out)
}

func TestAJoinOnSeveralQueuesOfClassicSendsEachCopyOnce(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	for _, form := range []string{"W.a,W.b", "W.*"} {
		root, out := sendTwins(t, tg, 50), harness.Name(t)
		requireExit(t, harness.Run(t, joinedDrain(tg, strings.ReplaceAll(form, "W", root), out)), 0)
		assert.Zero(t, tg.Queue(t, root+".a").Depth+tg.Queue(t, root+".b").Depth, form)
		assert.Equal(t, twice(harness.Numbers(50)), slices.Sorted(slices.Values(tg.Java(t).Audit(out))), form)
	}
}

func TestTheAckOfOneCopyNeverRemovesAnother(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		root := sendTwins(t, tg, 1)
		in := newReader(t, at(tg.URL(), root+".*")+", batching: { count: 1 }")
		unfinished := in.Next()
		home, _ := unfinished.MessageBatch[0].MetaGet("jms_destination")
		tg.Java(t).Send(root+".a,"+root+".b", harness.Text("1"))
		for last := false; !last; {
			next := in.Next()
			next.Ack()
			last = next.Numbers()[0] == 1
		}
		unfinished.Nack(assert.AnError)
		in.Close()
		assert.Contains(t, tg.Java(t).Audit(strings.TrimPrefix(home, "queue://")), 0)
	}, harness.Classic)
}

func TestASinkWritesEachCopyFromSeveralQueuesOnce(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		root, db := sendTwins(t, tg, 50), harness.NewDatabase(t, harness.SQLite)
		config := intoSQL{url: tg.URL(), queue: root + ".*", db: db, input: drainMode, output: joinedSQL + ", init_statement: " + numberTable}
		requireExit(t, harness.Run(t, config.String()), 0)
		assert.Zero(t, tg.Queue(t, root+".a").Depth+tg.Queue(t, root+".b").Depth)
		assert.Equal(t, twice(harness.Numbers(50)), db.Numbers(allNumbers))
	}, harness.Classic)
}

func TestWhatSeveralQueuesOfClassicWouldBreakIsRefused(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.STOMP)
	root, out := sendTwins(t, tg, 1), harness.Name(t)
	newReader(t, at(tg.Over(harness.AMQP).URL(), root+".*")+", ordering: group").WaitLog(t, "ordering cannot hold on")

	const complaint = "confuses the acks of a message that was sent to several"
	code, output := runCheck(t, joinedDrain(tg, root+".*", out))
	require.NotZero(t, code, output)
	assert.Contains(t, output, complaint)
	p := harness.Run(t, joinedDrain(tg, root+".*", out))
	requireExit(t, p, exitFailed, complaint)
	assert.NotContains(t, p.Logs(), "Receiving from")
	requireUntouched(t, tg, root+".a", []int{0})

	code, output = runCheck(t, joinedDrain(tg.Over(harness.AMQP), root+".*", out+".>"))
	assert.NotZero(t, code)
	assert.Contains(t, output, "> is a wildcard")
}

func TestMaxDeliveriesIsRefusedWhereNoneAreCounted(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.STOMP)
	newReader(t, at(tg.URL(), harness.Name(t))+", redelivery: { dead_letter: dead, max_deliveries: 3 }").WaitLog(t, "does not count deliveries")
}
