package integration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	logSubscribed = "Subscribed to"
	logStandingBy = "Standing by"
)

// subscribable runs a parallel subtest on every target that has subscriptions.
func subscribable(t *testing.T, test func(*testing.T, harness.Target)) {
	t.Parallel()
	for _, kind := range harness.AllKinds() {
		for _, protocol := range kind.Protocols() {
			if kind == harness.RabbitMQ && protocol == harness.AMQP {
				continue // see TestSubscriptionsThatCannotBeHadAreRefused
			}
			t.Run(fmt.Sprintf("%s/%s", kind, protocol), func(t *testing.T) {
				t.Parallel()
				test(t, harness.Shared(t, kind).Over(protocol))
			})
		}
	}
}

// topic is a new topic, with a name for a subscription to it.
type topic struct {
	harness.Target
	t         *testing.T
	name, sub string
}

func newTopic(t *testing.T, tg harness.Target) topic {
	return topic{Target: tg, t: t, name: harness.Name(t), sub: harness.Name(t)}
}

func (tp topic) destination() string { return "topic://" + tp.name }

func (tp topic) publish(from, count int) {
	tp.Java(tp.t).SendSeries(tp.destination(), harness.Series{From: from, Count: count})
}

// config is that of a replica that prints what it receives. Its label names the subscription.
func (tp topic) config(fields string) string {
	return fmt.Sprintf("input: { label: %s, jms_input: { %s, %s } }\noutput: { stdout: {} }\n",
		strings.ToLower(strings.ReplaceAll(tp.sub, ".", "_")), at(tp.URL(), tp.destination()), fields)
}

// reader returns once it has subscribed.
func (tp topic) reader(subscription, fields string) *reader {
	r := tp.attempt(subscription, fields)
	r.WaitLog(tp.t, logSubscribed)
	return r
}

func (tp topic) attempt(subscription, fields string) *reader {
	return newReader(tp.t, fmt.Sprintf("%s, subscription: { name: %s, %s }, %s", at(tp.URL(), tp.destination()), tp.sub, subscription, fields))
}

// waitBacklogs waits until the topic's subscriptions hold exactly these numbers of messages.
func (tp topic) waitBacklogs(want ...int) {
	tp.t.Helper()
	harness.Eventually(tp.t, fmt.Sprint("subscriptions with backlogs ", want), func() bool {
		var depths []int
		for _, s := range tp.Subscriptions(tp.t, tp.name) {
			depths = append(depths, s.Depth)
		}
		slices.Sort(depths)
		return slices.Equal(depths, want)
	})
}

func (tp topic) waitIdle() {
	tp.t.Helper()
	harness.Eventually(tp.t, "the consumers to leave", func() bool {
		return !slices.ContainsFunc(tp.Subscriptions(tp.t, tp.name), func(s harness.QueueStats) bool { return s.Consumers > 0 })
	})
}

// printedNumbers gives the bodies that the processes have printed, sorted.
func printedNumbers(processes ...*harness.Process) []int {
	numbers := []int{}
	for _, p := range processes {
		for line := range strings.Lines(p.Printed()) {
			if n, err := strconv.Atoi(strings.TrimSpace(line)); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}

func waitPrinted(t *testing.T, n int, processes ...*harness.Process) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(n, " messages"), func() bool { return len(printedNumbers(processes...)) >= n })
}

// startReplicas returns once each has subscribed or stands by.
func startReplicas(t *testing.T, config string) (all, standing []*harness.Process) {
	for i := range 3 {
		all = append(all, harness.Run(t, config, fmt.Sprint("REPLICA=replica-", i)))
	}
	for _, p := range all {
		harness.Eventually(t, "a replica to start", func() bool {
			return strings.Contains(p.Logs(), logSubscribed) || strings.Contains(p.Logs(), logStandingBy)
		})
		if strings.Contains(p.Logs(), logStandingBy) {
			standing = append(standing, p)
		}
	}
	return all, standing
}

func stopReplicas(t *testing.T, replicas []*harness.Process) {
	for _, p := range replicas {
		require.Zero(t, p.Stop())
	}
}

func TestReplicasShareOneCopyAndMissNothingWhileStopped(t *testing.T) {
	subscribable(t, func(t *testing.T, tg harness.Target) {
		tp := newTopic(t, tg)
		replicas, standing := startReplicas(t, tp.config("consumers: 2"))
		tp.publish(0, 60)
		waitPrinted(t, 60, replicas...)
		tp.waitBacklogs(0)
		if tg.Kind == harness.Classic {
			assert.Len(t, standing, 2)
		} else {
			for _, p := range replicas {
				assert.NotEmpty(t, printedNumbers(p), "every replica has a share")
			}
		}
		stopReplicas(t, replicas)
		require.Equal(t, harness.Numbers(60), printedNumbers(replicas...))

		tp.publish(60, 20)
		again := harness.Run(t, tp.config("mode: drain"))
		require.Equal(t, emptiedCode(tp.Target), again.Wait())
		assert.Equal(t, harness.Numbers(80)[60:], printedNumbers(again))
		tp.waitBacklogs(0)
	})
}

func TestUnsharedReplicasGetACopyEach(t *testing.T) {
	subscribable(t, func(t *testing.T, tg harness.Target) {
		tp := newTopic(t, tg)
		replicas, standing := startReplicas(t, tp.config(`consumers: 2, subscription: { shared: false, instance: "${REPLICA}" }`))
		require.Empty(t, standing)
		tp.publish(0, 20)
		waitPrinted(t, 60, replicas...)
		tp.waitBacklogs(0, 0, 0)
		stopReplicas(t, replicas)
		for _, p := range replicas {
			assert.Equal(t, harness.Numbers(20), printedNumbers(p))
		}
		tp.publish(20, 2)
		tp.waitBacklogs(2, 2, 2)
	})
}

func TestStandbyTakesOverFromAKilledReplica(t *testing.T) {
	subscribable(t, func(t *testing.T, tg harness.Target) {
		tp, proxy := newTopic(t, tg), tg.Proxy(t)
		fields := fmt.Sprintf("client_id: %s, subscription: { name: s, shared: false }", harness.Name(t))
		active := harness.Run(t, tp.config(fields))
		active.WaitLog(logSubscribed)
		standby := harness.Run(t, strings.Replace(tp.config(fields), tg.URL(), proxy.URL(), 1))
		if tg.Protocol == harness.STOMP && tg.Kind != harness.Classic {
			standby.WaitLog(logSubscribed) // these let connections share a client id
		} else {
			standby.WaitLog(logStandingBy + ", to take over when it leaves")
			harness.Eventually(t, "more attempts", func() bool { return proxy.Connections() > 2 })
			assert.Contains(t, standby.Logs(), "another connection has the client id")
		}
		active.Kill()
		tp.publish(0, 10)
		waitPrinted(t, 10, standby)
		assert.Equal(t, harness.Numbers(10), printedNumbers(standby))
		assert.NotContains(t, standby.Logs(), "level=error")
		needed := 1
		if tg.Kind == harness.RabbitMQ {
			needed++ // This one marks the subscription as in use.
		}
		harness.Eventually(t, "the other connections to close", func() bool { return proxy.Open() == needed })
	})
}

func TestSubscriptionAndSelectorOutlastReconnectAndReload(t *testing.T) {
	subscribable(t, func(t *testing.T, tg harness.Target) {
		tp, proxy := newTopic(t, tg), tg.Proxy(t)
		fields := at(proxy.URL(), tp.destination()) + `, selector: "keep <> 'no'", subscription: { name: ` + tp.sub + " }"
		publish := func(n int) {
			tg.Java(t).Send(tp.destination(), keepMarked(-1, "no"), keepMarked(n, "yes"))
		}
		r := newReader(t, fields)
		r.WaitLog(t, logSubscribed)
		publish(0)
		require.Equal(t, []int{0}, r.Next().Numbers()) // and never acked

		proxy.Refuse()
		proxy.Cut()
		r.WaitLog(t, "Lost the connection")
		publish(1)
		proxy.Accept()
		assert.ElementsMatch(t, []int{0, 1}, numbersOf(t, r.Take(2)))
		tp.waitBacklogs(0)
		r.Close()

		publish(2)
		assert.Equal(t, []int{2}, numbersOf(t, newReader(t, fields).Take(1)))
		tp.waitBacklogs(0)
	})
}

func keepMarked(n int, keep string) harness.Message {
	return harness.Message{Text: strconv.Itoa(n), Properties: map[string]harness.Value{"keep": harness.String(keep)}}
}

func TestNonDurableSubscriptionEndsWithItsConsumers(t *testing.T) {
	subscribable(t, func(t *testing.T, tg harness.Target) {
		tp := newTopic(t, tg)
		own := []*reader{tp.reader("durable: false, shared: false", "consumers: 2"), tp.reader("durable: false, shared: false", "")}
		tp.publish(0, 5)
		for _, r := range own {
			assert.ElementsMatch(t, harness.Numbers(5), numbersOf(t, r.Take(5)))
			assert.Contains(t, r.Logs(), "not durable")
		}
		tp.waitBacklogs(0, 0)
		own[0].Close()
		own[1].Close()
		tp.waitBacklogs()

		if tg.Is(harness.Artemis, harness.STOMP) {
			tp.attempt("durable: false", "").WaitLog(t, "offers no subscription with durable: false and shared: true")
			return
		}
		replicas, _ := startReplicas(t, tp.config("subscription: { durable: false }"))
		tp.publish(0, 30)
		waitPrinted(t, 30, replicas...)
		tp.waitBacklogs(0)
		stopReplicas(t, replicas)
		assert.Equal(t, harness.Numbers(30), printedNumbers(replicas...))
		tp.waitBacklogs()
	})
}

func TestOutputPublishesToEverySubscriber(t *testing.T) {
	subscribable(t, func(t *testing.T, tg harness.Target) {
		tg = tg.Tuned()
		tp := newTopic(t, tg)
		r := tp.reader("", "")
		require.NoError(t, newWriter(t, at(tg.Sending().URL(), tp.destination())).Write(numbered(3)...))
		got := r.Take(3)
		assert.Equal(t, harness.Numbers(3), numbersOf(t, got))
		from, _ := got[0].MetaGet("jms_destination")
		assert.Equal(t, tp.destination(), from)
		if tg.Kind != harness.RabbitMQ { // which lets no AMQP client subscribe
			java := tg.Java(t).Subscribe(tp.destination(), harness.Subscription{})
			require.NoError(t, newWriter(t, at(tg.URL(), tp.destination())).Write(numbered(2)...))
			assert.Equal(t, []string{"0", "1"}, harness.Texts(java.Receive(2)))
			assert.Equal(t, harness.Numbers(2), numbersOf(t, r.Take(2)))
		}
	})
}

func TestVirtualTopicIsSharedThroughAQueue(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		tp := newTopic(t, tg)
		tp.name, tp.sub = "VirtualTopic."+tp.name, "a."+tp.sub
		const selector = `selector: "keep = 'yes'", max_in_flight_messages: 2`
		first, second := tp.reader("", selector), tp.reader("", selector)
		queue := "Consumer.a~" + tp.sub[2:] + "." + tp.name
		assert.Contains(t, first.Logs(), queue)
		tg.WaitConsumers(t, queue, 2)
		second.Close()

		tg.Java(t).Send(tp.destination(), keepMarked(-1, "no"), keepMarked(-2, "no"), keepMarked(-3, "no"), keepMarked(0, "yes"))
		got := first.Take(1)
		assert.Equal(t, []int{0}, numbersOf(t, got))
		from, _ := got[0].MetaGet("jms_destination")
		assert.Equal(t, "queue://"+queue, from)
		tg.WaitDepth(t, queue, 0)
		first.Close()

		code, logs := unsubscribe(t, tp.config(selector+", subscription: { name: "+tp.sub+" }"))
		assert.Equal(t, 1, code)
		assert.Contains(t, logs, "only the broker's own tools can delete")

		typed := tp.attempt("", `selector: "n >= 3"`)
		tp.publish(0, 5)
		if tg.Protocol == harness.STOMP {
			typed.WaitLog(t, "properties have lost their types")
			tg.WaitDepth(t, queue, 5)
		} else {
			assert.Equal(t, []int{3, 4}, numbersOf(t, typed.Take(2)))
			tg.WaitDepth(t, queue, 0)
		}
	}, harness.Classic)
}

func TestSubscriptionsThatCannotBeHadAreRefused(t *testing.T) {
	t.Parallel()
	newTopic(t, harness.Shared(t, harness.RabbitMQ).Over(harness.AMQP)).attempt("", "").WaitLog(t, "use a stomp:// URL")
	newTopic(t, harness.Shared(t, harness.RabbitMQ).Over(harness.STOMP)).attempt("", `selector: "n > 1"`).WaitLog(t, "lost their types")
	newTopic(t, harness.Shared(t, harness.Artemis).Over(harness.AMQP)).attempt("", "provider: generic").WaitLog(t, "offers no subscription")
}

func TestSampleFansATopicOut(t *testing.T) {
	t.Parallel()
	tp, audit, review := newTopic(t, harness.Shared(t, harness.Classic).Over(harness.AMQP)), harness.Name(t), harness.Name(t)
	startConfig(t, "topic_fan_out", tp.Target,
		"ORDERS_TOPIC="+tp.name, "AUDIT_QUEUE="+audit, "REVIEW_QUEUE="+review).WaitLog(logSubscribed)
	order := func(text, region string, amount int32) harness.Message {
		return harness.Message{Text: text, Properties: map[string]harness.Value{"region": harness.String(region), "amount": harness.Int(amount)}}
	}
	tp.Java(t).Send(tp.destination(), order("0", "US", 5000), order("1", "EU", 10), order("2", "UK", 5000))
	assert.ElementsMatch(t, []string{"1", "2"}, harness.Texts(tp.Java(t).Receive(audit, 2)))
	assert.Equal(t, "2", tp.Java(t).ReceiveOne(review).Text)
}
