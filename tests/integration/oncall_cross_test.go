package integration

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// eachCrossing has each broker with transactions once as the source and once as the target, and so each broker's own protocol.
func eachCrossing(t *testing.T, test func(t *testing.T, from, to harness.Target)) {
	t.Parallel()
	kinds := []harness.Kind{harness.Artemis, harness.Classic, harness.Qpid}
	for i, from := range kinds {
		to := kinds[(i+1)%len(kinds)]
		t.Run(fmt.Sprintf("%s_to_%s", from, to), func(t *testing.T) {
			t.Parallel()
			test(t, harness.Shared(t, from).Tuned().Over(harness.AMQP), harness.Shared(t, to).Tuned().Over(harness.AMQP))
		})
	}
	artemis, classic := harness.Shared(t, harness.Artemis).Over(harness.OwnCore), harness.Shared(t, harness.Classic).Over(harness.OwnOpenWire)
	for _, ends := range [][2]harness.Target{{artemis, classic}, {classic, artemis}} {
		t.Run(fmt.Sprintf("%s_to_%s", ends[0].Protocol, ends[1].Protocol), func(t *testing.T) {
			t.Parallel()
			test(t, ends[0], ends[1])
		})
	}
}

func moveAcross(t *testing.T, from harness.Target, queue string, to harness.Target, toQueue string, more ...string) *harness.Process {
	return onCall(t, from, "move", queue, append([]string{"--to-url", to.URL(), "--to", toQueue}, more...)...)
}

// killAtCommit runs a move through a proxy, and kills it at the first commit since it has named a queue there. The broker
// gets that commit only if lands is set.
func killAtCommit(t *testing.T, tg harness.Target, queue string, lands bool, start func(url string) *harness.Process) {
	proxy, reached, killed := tg.Proxy(t), make(chan struct{}), make(chan struct{})
	var named, struck atomic.Bool
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if c.Direction == harness.ToBroker && strings.Contains(c.Text(), queue) { // A state queue's marker names it too, on its way to us.
			named.Store(true)
		}
		if c.Direction != harness.ToBroker || !named.Load() || !proxy.Marks().Commit.In(c.Data) || struck.Swap(true) {
			return harness.Pass
		}
		if close(reached); lands {
			return harness.SwallowReplies
		}
		<-killed
		return harness.CutAfter(0)
	})
	defer close(killed)
	p := start(proxy.URL())
	harness.Eventually(t, "the commit", func() bool {
		select {
		case <-reached:
			return true
		default:
			require.True(t, p.Running(), "the move has ended before it")
			return false
		}
	})
	p.Kill()
}

func TestAMoveToAnotherBrokerIsExactlyOnceThroughKills(t *testing.T) {
	eachCrossing(t, func(t *testing.T, from, to harness.Target) {
		const total = 400
		in, out, state := tidyQueue(t, from.Broker), tidyQueue(t, to.Broker), tidyQueue(t, to.Broker)
		from.Java(t).SendNumbered(in, total)
		move := func(fromURL, toURL string, more ...string) *harness.Process {
			from.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Consumers == 0 })
			return jmsCommand(t, append([]string{"move", "--url", fromURL, "-q", in, "--to-url", toURL, "--to", out, "--state-queue", state}, more...)...)
		}

		// The target has committed when the source is first asked to, so the kill leaves messages on both.
		killAtCommit(t, from, in, false, func(url string) *harness.Process { return move(url, to.URL(), "--limit", "50") })
		onBoth := to.Queue(t, out).Depth
		require.Positive(t, onBoth)
		require.Equal(t, total, from.Queue(t, in).Depth)

		// A limit counts what leaves the source, whether or not it had arrived before.
		answer := answerOf(t, move(from.URL(), to.URL(), "--limit", "100", "--json"))
		assert.Equal(t, 100.0, answer["moved"])
		from.WaitDepth(t, in, total-100)
		repeats := int(answer["repeats_dropped"].(float64))
		to.WaitDepth(t, out, onBoth+100-repeats)
		assert.Positive(t, repeats)

		killAtCommit(t, to, out, true, func(url string) *harness.Process { return move(from.URL(), url, "--limit", "50") })
		killAtCommit(t, to, out, false, func(url string) *harness.Process { return move(from.URL(), url, "--limit", "50") })
		killAtCommit(t, from, in, true, func(url string) *harness.Process { return move(url, to.URL(), "--limit", "50") })
		killAtCommit(t, from, in, false, func(url string) *harness.Process { return move(url, to.URL()) })
		requireExit(t, move(from.URL(), to.URL()), 0, "exactly once", "dropped as repeats")
		from.WaitDepth(t, in, 0)
		assert.ElementsMatch(t, harness.Numbers(total), to.Java(t).Audit(out))
	})
}

// A killed move leaves claims behind. They must not pass for those of a message that has left the target since.
func TestAMessageThatIsMovedBackAfterAKillIsMovedAgain(t *testing.T) {
	t.Parallel()
	const total = 5
	from, to := harness.Shared(t, harness.Qpid).Over(harness.AMQP), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out := tidyQueue(t, from.Broker), tidyQueue(t, to.Broker)
	from.Java(t).SendNumbered(in, total)
	killAtCommit(t, from, in, true, func(url string) *harness.Process {
		return jmsCommand(t, "move", "--url", url, "-q", in, "--to-url", to.URL(), "--to", out)
	})
	from.WaitQueue(t, in, func(q harness.QueueStats) bool { return q.Consumers == 0 })
	requireExit(t, moveAcross(t, from, in, to, out), 0)
	requireExit(t, moveAcross(t, to, out, from, in), 0, "Moved 5 messages")
	assert.Subset(t, answerOf(t, moveAcross(t, from, in, to, out, "--json")), map[string]any{"moved": 5.0, "repeats_dropped": 0.0})
	assert.ElementsMatch(t, harness.Numbers(total), to.Java(t).Audit(out))
}

func TestAMoveLeavesTheStateQueueOfAPipelineAlone(t *testing.T) {
	t.Parallel()
	from, to := harness.Shared(t, harness.Qpid).Over(harness.AMQP), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out := tidyQueue(t, from.Broker), tidyQueue(t, to.Broker)
	from.Java(t).SendNumbered(in, 2)
	mustInit(t, fmt.Sprintf("input: { jms_input: { %s } }\noutput: { %s }", at(from.URL(), in), tokenOutput(urlField(to.URL()), out, out+".state")))
	requireExit(t, moveAcross(t, from, in, to, out, "--limit", "1"), 0, "Moved 1 message")

	// A move has no config on which to run jms init.
	named := moveAcross(t, from, in, to, out, "--state-queue", out+".state")
	requireExit(t, named, exitFailed, "belongs to", "another queue with --state-queue")
	assert.NotContains(t, named.Logs(), "jms init")
	assert.NotContains(t, named.Logs(), "state_queue")
}

func TestAMoveToAnotherBrokerKeepsTheWholeMessage(t *testing.T) {
	eachCrossing(t, func(t *testing.T, from, to harness.Target) {
		in, out, direct := tidyQueue(t, from.Broker), tidyQueue(t, to.Broker), tidyQueue(t, to.Broker)
		messages := []harness.Message{
			{
				Text: "héllo", CorrelationID: "c-1", Type: "order", Priority: new(4), GroupID: "g", GroupSeq: 3, TTL: time.Hour,
				Properties: map[string]harness.Value{"b": harness.Byte(1), "f": harness.Float(0.5), "l": harness.Long(1 << 40)},
			},
			{Body: harness.BytesBody, Bytes: []byte{0, 255}, ReplyTo: "queue://answers"},
			{Body: harness.MapBody, Map: map[string]harness.Value{"s": harness.Short(2), "y": harness.Bytes([]byte{1})}},
			{Body: harness.StreamBody, Stream: []harness.Value{harness.Int(1), harness.String("a")}},
			{Body: harness.ObjectBody, Bytes: serializedSeven},
		}
		judge := to.Java(t).Using(harness.QpidJMS)
		judge.Send(direct, messages...)
		want := judge.Receive(direct, len(messages))
		ids, before := from.Java(t).Using(harness.QpidJMS).Send(in, messages...), time.Now().UnixMilli()
		from.WaitDepth(t, in, len(messages))

		// Once a move has ended, the same messages can go back and come again.
		requireExit(t, moveAcross(t, from, in, to, out), 0, "Moved 5 messages")
		requireExit(t, moveAcross(t, to, out, from, in), 0, "Moved 5 messages")
		assert.Subset(t, answerOf(t, moveAcross(t, from, in, to, out, "--json")), map[string]any{"moved": 5.0, "repeats_dropped": 0.0, "exactly_once": true})
		for i, got := range judge.Receive(out, len(messages)) {
			assert.Equal(t, ids[i], got.MessageID)
			assert.LessOrEqual(t, got.Timestamp, before)
			assert.Contains(t, got.Properties, "benthos_jms_moved")
			if delete(got.Properties, "benthos_jms_moved"); len(got.Properties) == 0 {
				got.Properties = want[i].Properties
				assert.Empty(t, got.Properties)
			}
			assert.Equal(t, asSent(want[i]), asSent(got))
		}
		from.WaitDepth(t, in, 0)
	})
}

func TestAMoveRefusesATargetThatIsItsSource(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, from harness.Target) {
		t.Parallel()
		queue, to := tidyQueue(t, from.Broker), from.Over(harness.AMQP)
		from.Java(t).SendNumbered(queue, 3)
		requireExit(t, onCall(t, from, "move", queue, "--to-url", to.Proxy(t).URL(), "--to", queue), exitFailed, "both ends are the same broker")
		assert.False(t, to.Queue(t, queue+".move_state").Exists)
		requireUntouched(t, from, queue, between(0, 3))
	}, harness.Artemis, harness.Classic, harness.Qpid)
}

func TestAMoveLogsInAtATargetOfTheSameKindAndName(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		to, queue := harness.Secured(t, b.Kind).Over(harness.AMQP), tidyQueue(t, b)
		b.Java(t).SendNumbered(queue, 3)
		args := []string{"jms", "move", "--url", b.Over(harness.AMQP).URL(), "-q", queue, "--to-url", to.URL(), "--to", queue, "--to-username", to.User}
		requireExit(t, harness.Start(t, args, "JMS_PASSWORD="+to.Password), exitFailed, "the other broker")
		p := harness.Start(t, args, "JMS_TO_PASSWORD="+to.Password)
		requireExit(t, p, 0, "Moved 3 messages")
		assert.NotContains(t, p.Logs(), to.Password)
		assert.NotContains(t, p.Logs(), "Cannot make sure")
		assert.Equal(t, b.Kind == harness.Classic, strings.Contains(p.Logs(), "Only AMQP clients"))
		assert.Equal(t, harness.Numbers(3), to.Java(t).Using(harness.QpidJMS).Audit(queue))
	})
}

func TestAMoveToAnotherBrokerThatCannotBeDoneLosesNothing(t *testing.T) {
	t.Parallel()
	from, to := harness.Shared(t, harness.Qpid).Over(harness.AMQP), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out, used := tidyQueue(t, from.Broker), tidyQueue(t, to.Broker), tidyQueue(t, to.Broker)
	from.Java(t).SendNumbered(in, 5)
	to.Java(t).SendNumbered(used, 1)
	requireExit(t, moveAcross(t, from, in, to.Over(harness.STOMP), out), exitFailed, "cannot take a move exactly once")
	requireExit(t, moveAcross(t, from, in, harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP), out), exitFailed, "cannot take a move exactly once")
	requireExit(t, moveAcross(t, from, in, to, out, "--state-queue", used), exitFailed, "did not put there", "--state-queue")
	requireExit(t, moveAcross(t, from, in, to, "denied."+out, "--state-queue", harness.Name(t)), exitFailed, "denied.", "Moved 0 messages")

	session, hangUp := anonymousSession(t, from)
	defer hangUp()
	sender, err := session.NewSender(patient(t), in, nil)
	require.NoError(t, err)
	require.NoError(t, sender.Send(patient(t), &amqp.Message{Value: "5"}, nil))
	requireExit(t, moveAcross(t, from, in, to, out, "--selector", "n IS NULL"), exitFailed, "no JMSMessageID", "Moved 0 messages")

	assert.ElementsMatch(t, harness.Numbers(6), from.Java(t).Audit(in))
	assert.Zero(t, to.Queue(t, out).Depth)
	assert.Equal(t, harness.Numbers(1), to.Java(t).Audit(used))
}

func TestAMoveGivesUpOnATargetThatHasGone(t *testing.T) {
	t.Parallel()
	from, to := harness.Shared(t, harness.Qpid).Over(harness.AMQP), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, out, proxy := tidyQueue(t, from.Broker), tidyQueue(t, to.Broker), to.Proxy(t)
	from.Java(t).Send(in, harness.Text("the payload"))
	var gone atomic.Bool
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if gone.Load() || bytes.Contains(c.Data, []byte("the payload")) {
			gone.Store(true)
			return harness.CutAfter(0)
		}
		return harness.Pass
	})
	p := onCall(t, from, "move", in, "--to-url", proxy.URL(), "--to", out)
	requireExit(t, p, exitFailed, "Moved 0 messages", "the other broker takes no more")
	assert.NotContains(t, p.Logs(), "the payload")
	requireExit(t, moveAcross(t, from, in, to, out), 0, "Moved 1 message")
	to.WaitDepth(t, out, 1)
}

func TestAMoveToAnotherBrokerTakesAnySource(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, from harness.Target) {
		t.Parallel()
		to := harness.Shared(t, harness.Qpid).Over(harness.AMQP)
		in, out := tidyQueue(t, from.Broker), tidyQueue(t, to.Broker)
		from.Java(t).SendNumbered(in, 20)
		from.WaitDepth(t, in, 20)
		if from.Is(harness.Artemis, harness.STOMP) { // That does not show the id of a Core message.
			requireExit(t, moveAcross(t, from, in, to, out), exitFailed, "no JMSMessageID", "use an amqp:// URL")
			from = from.Over(harness.AMQP)
		}
		requireExit(t, moveAcross(t, from, in, to, out), emptiedCode(from), "Moved 20 messages")
		assert.Equal(t, harness.Numbers(20), to.Java(t).Audit(out))
		from.WaitDepth(t, in, 0)
	}, harness.Artemis, harness.Classic, harness.RabbitMQ)
}

func TestAMoveCarriesObjectsToAndFromAVendorsClient(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		vendor, other := javaEnd(t, p), harness.Shared(t, harness.Classic).Tuned().Over(harness.AMQP)
		in, between, back := p.NewQueue(t), tidyQueue(t, other.Broker), p.NewQueue(t)
		config := harness.WriteFile(t, "config.yaml", fmt.Sprintf("output: { jms_output: { %s, destination: unused } }", vendor.fields))
		sent := []harness.Message{{Body: harness.ObjectBody, Bytes: serializedSeven}, harness.Text("text"), {Body: harness.BytesBody, Bytes: []byte{1}}}
		ids := vendor.java.Send(in, append(sent, sent...)...)

		requireExit(t, jmsCommand(t, "move", "--config", config, "-q", in, "--limit", "6", "--to-url", other.URL(), "--to", between), 0, "Moved 6 messages")
		requireExit(t, onCall(t, other, "move", between, "--limit", "3", "--to-config", config, "--to", back), 0, "Moved 3 messages")
		for i, got := range other.Java(t).Receive(between, len(sent)) {
			assert.Equal(t, sent[i], bodyOf(got))
		}
		for i, got := range vendor.java.Receive(back, len(sent)) {
			assert.Equal(t, sent[i], bodyOf(got))
			assert.Equal(t, harness.String(ids[i]), got.Properties["replayed_message_id"])
		}
	}, harness.OpenMQProvider)
}

func TestAMoveStopsAtAnObjectThatItsClientKeeps(t *testing.T) {
	t.Parallel()
	p, to := harness.SharedProvider(t, harness.ArtemisQpid), harness.Shared(t, harness.Qpid).Over(harness.AMQP)
	in, out := tidyQueue(t, p.Broker), tidyQueue(t, to.Broker)
	id := sendValueAsObject(t, p.Over(harness.AMQP), in, "object")
	config := harness.WriteFile(t, "config.yaml", fmt.Sprintf("input: { jms_input: { %s, redelivery: { block: true } } }", through(t, p, in)))
	requireExit(t, jmsCommand(t, "move", "--config", config, "--to-url", to.URL(), "--to", out), exitFailed, id, "read it with an amqp:// URL")

	requireExit(t, moveAcross(t, p.Over(harness.AMQP), in, to, out), 0, "Moved 1 message")
	got := to.Java(t).ReceiveOne(out)
	assert.Equal(t, []any{harness.ObjectBody, "object"}, []any{got.Body, got.Text})
}

func TestAMoveOverSTOMPDoesNotEmptyAnObject(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		to := harness.Shared(t, harness.Qpid).Over(harness.AMQP)
		in, out := tidyQueue(t, b), tidyQueue(t, to.Broker)
		b.Java(t).Send(in, harness.Message{Body: harness.ObjectBody, Bytes: serializedSeven})
		requireExit(t, moveAcross(t, b.Over(harness.STOMP), in, to, out), exitFailed, "Moved 0 messages")
		assert.Equal(t, serializedSeven, b.Java(t).ReceiveOne(in).Bytes)
	})
}
