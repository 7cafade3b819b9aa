package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestJavaSubscriptionIsTakenOverAndHandedBack(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		tg.EachClient(t, func(t *testing.T, java harness.Java) {
			// The first would be repaired in a subscription of our own, and the second is renamed for Artemis.
			selectors := []string{"", "n <> 1", "n <> 1 AND JMSPriority = 4 AND JMSDeliveryMode = 'PERSISTENT'"}
			if tg.Kind == harness.Artemis && java.Client == harness.QpidJMS {
				selectors[2] = "n <> 1 OR JMSPriority = 9" // its header names match nothing on a topic
			}
			for _, selector := range selectors {
				tp := newTopic(t, tg)
				s := harness.Subscription{Name: tp.sub, ClientID: harness.Name(t), Durable: true, Selector: selector}
				java.Subscribe(tp.destination(), s).Close()
				tp.publish(0, 3)
				want := []int{0, 2}
				if selector == "" {
					want = []int{0, 1, 2}
				}

				r := tp.reader("shared: false", fmt.Sprintf("client_id: %s, selector: %q", s.ClientID, selector))
				assert.Equal(t, want, numbersOf(t, r.Take(len(want))), selector)
				tp.waitBacklogs(0)
				r.Close()

				tp.publish(3, 2)
				assert.Equal(t, []string{"3", "4"}, harness.Texts(java.Subscribe(tp.destination(), s).Receive(2)), selector)
			}
		})
	}, harness.Artemis, harness.Classic, harness.Qpid)
}

func TestNoLocalSubscriptionKeepsItsBacklog(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		tg.EachClient(t, func(t *testing.T, java harness.Java) {
			for _, selector := range []string{"", "n >= 0"} {
				tp := newTopic(t, tg)
				s := harness.Subscription{Name: tp.sub, ClientID: harness.Name(t), Durable: true, Selector: selector, NoLocal: true}
				java.Subscribe(tp.destination(), s).Close()
				tp.publish(0, 2)
				tp.waitBacklogs(2)

				r := tp.reader("shared: false, no_local: true", fmt.Sprintf("client_id: %s, selector: %q", s.ClientID, selector))
				assert.Equal(t, []int{0, 1}, numbersOf(t, r.Take(2)), selector)
				tp.waitBacklogs(0)
				r.Close()

				tp.publish(2, 1)
				assert.Equal(t, []string{"2"}, harness.Texts(java.Subscribe(tp.destination(), s).Receive(1)), selector)
			}
		})
	}, harness.Artemis, harness.Classic)
}

func TestSharedSubscriptionIsSharedWithQpidJMS(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		tp, java := newTopic(t, b.Over(harness.AMQP)), b.Java(t).Using(harness.QpidJMS)
		s := harness.Subscription{Name: tp.sub, Durable: true, Shared: true, Selector: "n <> 1"}
		java.Subscribe(tp.destination(), s).Close()
		tp.publish(0, 3)
		r := tp.reader("", `selector: "n <> 1"`)
		assert.Equal(t, []int{0, 2}, numbersOf(t, r.Take(2)))
		tp.waitBacklogs(0)
		r.Close()
		tp.publish(3, 1)
		assert.Equal(t, []string{"3"}, harness.Texts(java.Subscribe(tp.destination(), s).Receive(1)))
	}, harness.Artemis, harness.Qpid)
}

// The Core client names these queues in a way of its own.
func TestCoreSubscriptionIsReadAsAQueue(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		tp := newTopic(t, tg)
		tg.Java(t).Subscribe(tp.destination(), harness.Subscription{Name: tp.sub + ".x", Durable: true, Shared: true}).Close()
		tp.publish(0, 3)
		r := newReader(t, at(tg.URL(), tp.name+"::"+tp.sub+`\.x`))
		assert.Equal(t, harness.Numbers(3), numbersOf(t, r.Take(3)))
		tp.waitBacklogs(0)
	}, harness.Artemis)
}

func TestDrainOfABlockedSubscriptionFails(t *testing.T) {
	t.Parallel()
	harness.EachBroker(t, func(t *testing.T, b *harness.Broker) {
		tp := newTopic(t, b.Over(harness.STOMP))
		id := "client_id: " + harness.Name(t)
		tp.reader("shared: false", id).Close()
		tp.waitIdle()
		b.Java(t).Send(tp.destination(), harness.Text(strings.Repeat("x", 4096)), harness.Text("1"))

		config := tp.config(fmt.Sprintf("%s, subscription: { name: %s, shared: false }, mode: drain, max_in_flight_messages: 1, max_message_bytes: 1KiB", id, tp.sub))
		p := harness.Run(t, config)
		assert.Equal(t, 1, p.Wait())
		assert.Contains(t, p.Logs(), "set-aside messages fill its window")
		assert.NotContains(t, p.Logs(), "Finished")
		tp.waitIdle()
		tp.waitBacklogs(2)
	}, harness.Artemis, harness.Classic)
}

func unsubscribe(t *testing.T, config string, label ...string) (code int, logs string) {
	p := harness.Start(t, append([]string{"jms", "unsubscribe", harness.WriteFile(t, "config.yaml", config)}, label...), "REPLICA=replica-1")
	return p.Wait(), p.Logs()
}

func TestUnsubscribeDeletesWhatTheInputMade(t *testing.T) {
	subscribable(t, func(t *testing.T, tg harness.Target) {
		const selecting = `selector: "keep = 'yes'"`
		for _, fields := range []string{
			selecting,
			`subscription: { shared: false, instance: "${REPLICA}" }`,
			"subscription: { shared: false, name: s }, client_id: " + harness.Name(t),
		} {
			tp := newTopic(t, tg)
			running := harness.Run(t, tp.config(fields), "REPLICA=replica-1")
			running.WaitLog(logSubscribed)
			code, logs := unsubscribe(t, tp.config(fields))
			assert.Equal(t, 1, code, logs)
			require.Zero(t, running.Stop())
			tp.waitIdle()
			tg.Java(t).Send(tp.destination(), keepMarked(0, "yes"))
			tp.waitBacklogs(1)

			code, logs = unsubscribe(t, tp.config(fields))
			require.Zero(t, code, logs)
			assert.Contains(t, logs, "Unsubscribed from "+tp.destination())
			tp.waitBacklogs()
		}
	})
}

func TestUnsubscribeNeverGuessesBetweenInputs(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, harness.Shared(t, harness.Artemis).Over(harness.AMQP))
	label, where := strings.ToLower(tp.sub), at(tp.URL(), tp.destination())
	config := fmt.Sprintf(`
input: { broker: { inputs: [ { label: %[1]s_a, jms_input: { %[2]s } }, { resource: %[1]s_b } ] } }
input_resources: [ { label: %[1]s_b, jms_input: { %[2]s } } ]
`, label, where)
	running := harness.Run(t, config)
	running.WaitLogCount(logSubscribed, 2)
	running.Stop()

	code, logs := unsubscribe(t, config)
	assert.Equal(t, 1, code)
	assert.Contains(t, logs, "several durable subscriptions")
	tp.waitBacklogs(0, 0)

	code, logs = unsubscribe(t, config, label+"_b")
	require.Zero(t, code, logs)
	left := tp.Subscriptions(t, tp.name)
	require.Len(t, left, 1)
	assert.Equal(t, label+"_a:global", left[0].Name)
}
