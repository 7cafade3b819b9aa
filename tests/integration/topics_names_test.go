package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// recordQueues names the queues that hold the record of a shared subscription with no selector.
func (s subscriber) recordQueues(t *testing.T) []string {
	request := subscription.Request{Destination: message.Destination{Kind: message.Topic, Name: s.topic}, Name: s.name, Durable: true, Shared: true}
	if s.kind != harness.RabbitMQ {
		return []string{request.RecordName(transport.Broker{})}
	}
	broker := transport.Broker{Capabilities: provider.Named("rabbitmq").Capabilities[provider.STOMP]}
	plan, err := request.Plan(broker)
	require.NoError(t, err)
	record, _ := request.Record(plan, broker)
	name := request.RecordName(broker)
	return []string{name + ".record", name + ".record-" + record.Terms, name + ".topic-" + record.TopicKey()}
}

// Subscriptions that were made before records were kept may share a name. Only one of them can have its record.
func TestTwoSubscriptionsOfOneNameAreBothServed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		road
		selector string
		shown    bool
	}{
		"artemis": {artemisSTOMP, "", true}, "rabbitmq": {rabbitSTOMP, "", true},
		"classic": {classicAMQP, "", true}, "classic with a selector": {classicAMQP, "keep = 'yes'", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			second := newSubscriber(t, c.road, false, true)
			second.selector = c.selector
			first, third := second, second
			first.topic, third.topic = harness.Name(t), harness.Name(t)
			second.subscribe(t)
			for _, queue := range second.recordQueues(t) {
				harness.Shared(t, c.kind).DeleteQueue(t, queue)
			}
			first.subscribe(t)
			first.publish(t, keepMarked(0, "yes"))
			second.publish(t, keepMarked(1, "yes"))

			p := harness.Run(t, second.config(t, "stream"))
			if c.shown {
				waitPrinted(t, 1, p)
				require.Zero(t, p.Stop())
				require.Empty(t, second.drain(t))
			} else {
				p.WaitLog("drain and unsubscribe this config instead")
				p.Stop()
				require.Equal(t, []int{1}, second.drain(t))
			}
			code, logs := unsubscribe(t, second.config(t, "stream"))
			require.Zero(t, code, logs)
			assert.Empty(t, second.backlogs(t))

			p = harness.Run(t, third.config(t, "stream"))
			p.WaitLog("exists with another topic")
			p.Stop()
			assert.Equal(t, []int{1}, first.backlogs(t))
		})
	}
}

func TestDrainOfAMisspeltSubscriptionIsNoSuccess(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		road
		selector string
		code     int
	}{
		"artemis/amqp": {artemisAMQP, "", exitFailed}, "artemis/stomp": {artemisSTOMP, "", exitFailed}, "rabbitmq": {rabbitSTOMP, "", exitFailed},
		"qpid": {road{kind: harness.Qpid, protocol: harness.AMQP}, "", exitFailed}, "classic": {classicAMQP, "", exitFailed},
		"classic with a selector": {classicAMQP, "keep = 'yes'", exitUnconfirmed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			misspelt := newSubscriber(t, c.road, false, true)
			misspelt.selector = c.selector
			p := harness.Run(t, misspelt.config(t, "drain"))
			if c.code == exitUnconfirmed {
				requireExit(t, p, c.code, "whether the subscription existed")
				return
			}
			requireExit(t, p, c.code, "no such subscription")
			assert.Empty(t, misspelt.backlogs(t))
		})
	}
}

// Artemis has no browser over STOMP, and dead-letters a message whose delivery has failed ten times.
func TestARecordOutlastsAnyNumberOfLooks(t *testing.T) {
	t.Parallel()
	s := newSubscriber(t, artemisSTOMP, true, true)
	s.subscribe(t)
	s.selector = ""
	for range 11 {
		code, logs := unsubscribe(t, s.config(t, "stream"))
		require.Equal(t, exitFailed, code, logs)
	}
	record := (&subscription.Request{Name: s.name, ClientID: s.clientID, Exact: true}).RecordName(transport.Broker{})
	assert.Equal(t, 1, harness.Shared(t, s.kind).Queue(t, record).Depth)
}

func TestTheQueueOfARecordIsNotPurged(t *testing.T) {
	t.Parallel()
	s := newSubscriber(t, artemisAMQP, false, true)
	requireExit(t, onCall(t, artemisOverAMQP(t), "purge", s.recordQueues(t)[0], "--yes"), exitFailed, "may only be browsed")
}
