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

// These tests hold every job to one rule: it exits with 0 only if nothing that it was asked for is left.

// holdAll has another consumer hold a queue's messages.
func holdAll(t *testing.T, b *harness.Broker, queue string, n int) *reader {
	r := newReader(t, at(b.Over(harness.AMQP).URL(), queue)+fmt.Sprintf(", batching: { count: %d }", n))
	require.Len(t, r.Next().Numbers(), n)
	return r
}

// cannotBrowse reports whether a target refuses to.
func cannotBrowse(tg harness.Target) bool {
	return tg.Kind == harness.RabbitMQ || tg.Is(harness.Artemis, harness.STOMP)
}

func TestNoCommandSucceedsWhileAnotherConsumerHoldsTheMessages(t *testing.T) {
	onAllTargets(t, func(t *testing.T, tg harness.Target) {
		queue, dir := tidyQueue(t, tg.Broker), t.TempDir()
		tg.Java(t).SendNumbered(queue, 5)
		holdAll(t, tg.Broker, queue, 5)
		code, says := exitFailed, "5 messages are held by other consumers"
		if tg.Kind == harness.RabbitMQ {
			code, says = exitUnconfirmed, "other consumers may hold some"
		}
		takers := []*harness.Process{
			onCall(t, tg, "backup", queue, "--drain", filepath.Join(dir, "drained")),
			onCall(t, tg.Tuned(), "move", queue, "--to", tidyQueue(t, tg.Broker)),
			onCall(t, tg, "purge", queue, "--yes"),
		}
		for _, p := range takers {
			requireExit(t, p, code, says)
		}

		switch copied := filepath.Join(dir, "copied"); {
		case tg.Kind == harness.Classic: // Its browser is shown them.
			requireExit(t, onCall(t, tg, "backup", queue, copied), 0, ": 5 messages")
		case tg.Is(harness.RabbitMQ, harness.AMQP):
			requireExit(t, onCall(t, tg, "depth", queue), code, says, " 0+ ")
		case !cannotBrowse(tg):
			requireExit(t, onCall(t, tg, "backup", queue, copied), code, says)
			requireExit(t, onCall(t, tg, "peek", queue), code, says)
		}
		assert.Equal(t, 5, tg.Queue(t, queue).Depth)
	})
}

func TestOnlyHeldMessagesThatMatchTheSelectorFailACommand(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		tg, queue := b.Over(harness.AMQP), tidyQueue(t, b)
		b.Java(t).SendNumbered(queue, 5)
		holdAll(t, b, queue, 5)
		some, none := onCall(t, tg, "purge", queue, "--yes", "--selector", "n > 2"), onCall(t, tg, "purge", queue, "--yes", "--selector", "n > 9")
		if b.Kind == harness.Qpid {
			requireExit(t, some, exitUnconfirmed, "which of the 5 that they hold")
			requireExit(t, none, exitUnconfirmed)
			return
		}
		requireExit(t, some, exitFailed, "2 messages are held by other consumers")
		requireExit(t, none, 0)
	}, harness.Artemis, harness.Classic, harness.Qpid)
}

func TestADrainWaitsForWhatAnotherConsumerGivesBack(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue, proxy := tidyQueue(t, tg.Broker), tg.Over(harness.AMQP).Proxy(t)
		tg.Java(t).SendNumbered(queue, 5)
		dead := newReader(t, at(proxy.URL(), queue)+", batching: { count: 5 }")
		dead.Next()
		p := runInput(t, tg, queue, "mode: drain")
		p.WaitLog("to finish or give back 5 messages")
		proxy.Refuse()
		proxy.Cut()
		requireExit(t, p, 0)
		assert.Equal(t, harness.Numbers(5), printedNumbers(p))
	}, harness.Artemis, harness.Classic, harness.Qpid)
}

func TestReplicasThatEmptyAQueueTogetherAllSucceed(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		tg, queue := b.Over(harness.AMQP), tidyQueue(t, b)
		b.Java(t).SendNumbered(queue, 1)
		finish := make(chan struct{})
		web := harness.NewService(t, func(harness.Post) int {
			select {
			case <-finish:
			case <-t.Context().Done():
			}
			return 200
		})
		slow := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: drain } }\noutput: { http_client: { url: %q, timeout: 1m } }", at(tg.URL(), queue), web.URL))
		harness.Eventually(t, "the message to be held", func() bool { return web.Seen() == 1 })
		idle := runInput(t, tg, queue, "mode: drain, connections: 2")
		idle.WaitLog("The drain waits")
		close(finish)
		requireExit(t, slow, 0)
		requireExit(t, idle, 0)
		assert.Zero(t, b.Queue(t, queue).Depth)
	}, harness.AllKinds()...)
}

func TestAJobFailsForWhatItHasSetAside(t *testing.T) {
	onAllTargets(t, func(t *testing.T, tg harness.Target) {
		queue := tidyQueue(t, tg.Broker)
		tg.Java(t).Send(queue, harness.Text(strings.Repeat("x", 5000)), harness.Text("1"))
		modes := []string{"browse", "drain"}
		if cannotBrowse(tg) {
			modes = modes[1:]
		}
		for _, mode := range modes {
			p := runInput(t, tg, queue, "max_message_bytes: 2KiB, mode: "+mode)
			requireExit(t, p, exitFailed, ": 1 message is set aside, and still on the broker\"")
			assert.Equal(t, []int{1}, printedNumbers(p))
		}
	})
}

func TestAJobFailsForWhatIsScheduled(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue := tidyQueue(t, tg.Broker)
	later := harness.Message{Text: "9", Delay: 60 * harness.Timeout}
	tg.Java(t).Send(queue, later, later, harness.Text("1"))
	const says = "2 messages are scheduled for later"
	requireExit(t, runInput(t, tg, queue, "mode: browse"), exitFailed, says)
	requireExit(t, onCall(t, tg, "purge", queue, "--yes"), exitFailed, says, "Purged 1 message")
	requireExit(t, onCall(t, tg, "purge", queue, "--yes", "--selector", "n = 1"), exitUnconfirmed, "which of the 2 that are scheduled")
	requireExit(t, runInput(t, tg, queue, "mode: drain"), exitFailed, says)
}

func TestAMisspeltQueueFailsAJobAndIsNotCreated(t *testing.T) {
	onAllTargets(t, func(t *testing.T, tg harness.Target) {
		absent, says := harness.Name(t), "there is no such queue"
		if tg.Kind == harness.Qpid || tg.Kind == harness.RabbitMQ { // These refuse the consumer. Broker-J creates queues only for the tests.
			absent, says = "strict."+absent, ""
		}
		jobs := []*harness.Process{runInput(t, tg, absent, "mode: drain"), onCall(t, tg, "purge", absent, "--yes")}
		if !cannotBrowse(tg) {
			jobs = append(jobs, runInput(t, tg, absent, "mode: browse"))
		}
		for _, p := range jobs {
			requireExit(t, p, exitFailed, says)
		}
		assert.False(t, tg.Queue(t, absent).Exists)

		// A queue that is only empty is no failure.
		requireExit(t, runInput(t, tg, tidyQueue(t, tg.Broker), "mode: drain"), emptiedCode(tg))
	})
}

func TestAStreamSaysThatItCreatesItsQueue(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		queue := harness.Name(t)
		for _, creates := range []bool{true, false} {
			r := newReader(t, at(tg.URL(), queue))
			r.WaitLog(t, "Receiving from")
			assert.Equal(t, creates, strings.Contains(r.Logs(), "Subscribing creates queue://"+queue), r.Logs())
			r.Close()
		}
	})
}

func TestADrainOfSeveralQueuesNeedsEachToExist(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	present, absent := prefixedQueue(t, tg.Broker, harness.Name(t)+"."), harness.Name(t)
	stem, _, _ := strings.Cut(present, ".")
	list, wrong, right := onCall(t, tg, "depth", present+","+absent), onCall(t, tg, "depth", absent+".>"), onCall(t, tg, "depth", stem+".>")
	requireExit(t, runInput(t, tg, present+","+absent, "mode: drain"), exitFailed, "there is no such queue as "+absent)
	requireExit(t, list, exitFailed, "there is no such queue as "+absent)
	requireExit(t, wrong, exitFailed, "there is no such queue")
	requireExit(t, right, 0)
}

// The broker may apply both acks of a message's copies to one of them, and then goes on counting the other as held.
func TestADrainOfAListSucceedsOnlyIfItsQueuesAreEmpty(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Classic).Over(harness.AMQP)
	a, b := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	tg.Java(t).SendNumbered(a+","+b, 50)
	code := runInput(t, tg, a+","+b, "mode: drain, idle_timeout: 3s").Wait()
	left := tg.Queue(t, a).Depth + tg.Queue(t, b).Depth
	assert.Equal(t, min(left, exitFailed), code, "%d messages are left", left)
}

func TestADrainOfASharedSubscriptionCountsWhatOthersHold(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		tg, topic := b.Over(harness.AMQP), "topic://"+harness.Name(t)
		subscription := fmt.Sprintf("subscription: { name: %s.eu }", harness.Name(t))
		holder := newReader(t, at(tg.URL(), topic)+", "+subscription)
		holder.WaitLog(t, "Subscribed to")
		b.Java(t).SendNumbered(topic, 1)
		holder.Next()
		p := runInput(t, tg, topic, "mode: drain, "+subscription)
		p.WaitLog("to finish or give back 1 message")
		holder.Close()
		requireExit(t, p, 0)
		assert.Equal(t, []int{0}, printedNumbers(p))
	}, harness.Artemis, harness.Qpid)
}

func TestARestoreFailsForWhatWouldNotComeBack(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	const expired = `{"body":"7","absoluteExpiry":1000}` + "\n"
	file := harness.WriteFile(t, "backup", strings.Repeat(expired, 101)+envelopes(0, 2))
	eachRestore(t, tg, func(t *testing.T, restore func(url, queue, file string) *harness.Process) {
		queue := tidyQueue(t, tg.Broker)
		requireExit(t, restore(tg.URL(), queue, file), exitFailed, "line 101 of "+file+": its expiry has passed", "the other 2 were restored")
		assert.Equal(t, []int{0, 1}, tg.Java(t).Audit(queue))
	})
	queue := tidyQueue(t, tg.Broker)
	requireExit(t, onCall(t, tg, "restore", queue, "--clear-expiry", file), 0)
	assert.Len(t, tg.Java(t).Audit(queue), 103)

	published := harness.WriteFile(t, "backup", fmt.Sprintf(`{"body":"1","to":"topic://%s"}`, harness.Name(t)))
	requireExit(t, jmsCommand(t, "restore", "--url", tg.URL(), published), exitFailed, "it was first sent to a topic")
	requireExit(t, onCall(t, tg, "restore", queue, published), 0)
	assert.Equal(t, []int{1}, tg.Java(t).Audit(queue))
}

func TestStreamsModeExitsByItsDrains(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	for queue, code := range map[string]int{backlog(t, tg, 1): 0, harness.Name(t): exitFailed} {
		stream := harness.WriteFile(t, "stream.yaml", fmt.Sprintf("input: { jms_input: { %s, mode: drain } }\noutput: { drop: {} }", at(tg.URL(), queue)))
		p := harness.Start(t, []string{"streams", "--no-api", "--set", "http.enabled=false", stream})
		p.WaitLog(map[int]string{0: "Finished", exitFailed: "did not finish"}[code] + " draining")
		assert.Equal(t, code, p.Stop())
	}
}
