package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func parsed(t *testing.T, name string) message.Destination {
	t.Helper()
	d, err := message.ParseDestination(name)
	require.NoError(t, err)
	return d
}

func TestWhichNamesAreRefused(t *testing.T) {
	for _, c := range []struct {
		provider   *Provider
		name       string
		read, sent bool
	}{
		{&artemis, "a.#", true, false},
		{&artemis, "topic://a.#", true, false},
		{&artemis, "topic://a::sub", true, true},
		{&artemis, "topic://a#b.>", true, true},
		{&artemis, "q?exclusive=true", false, false},
		{&artemis, "q?consumer-priority=5", true, false},
		{&artemis, "q?consumer-priority=5&exclusive=true", false, false},
		{&classic, "a.>", true, false},
		{&classic, "a,b", true, true},
		{&classic, "queue://a, topic://*", true, false},
		{&classic, "a*b.#", true, true},
		{&classic, "q?consumer.exclusive=true", false, false},
		{&rabbitmq, "a.*?b", true, true},
		{&rabbitmq, "topic://a.*", true, false},
		{&qpid, "topic://#", true, false},
		{&generic, "topic://a..#?b,c", true, true},
	} {
		names := c.provider.Capabilities[AMQP].Names
		assert.Equal(t, c.read, names.CheckSource(parsed(t, c.name)) == nil, "reading %s on %s", c.name, c.provider.Name)
		assert.Equal(t, c.sent, names.CheckTarget(parsed(t, c.name)) == nil, "sending to %s on %s", c.name, c.provider.Name)
	}
}

func TestOriginIsTheMessagesOwnDestinationWhereThatCanBeTold(t *testing.T) {
	for _, c := range []struct {
		provider         *Provider
		source, to, want string
	}{
		{&classic, "a", "elsewhere", "queue://a"},
		{&classic, "a,b", "b", "queue://b"},
		{&classic, "a,b", "b,c", "queue://b"},
		{&classic, "a,b", "a,b", "queue://a,b"},
		{&classic, "queue://a,topic://b", "topic://b", "topic://b"},
		{&classic, "w.>", "w.a.b", "queue://w.a.b"},
		{&classic, "w.>", "w.>", "queue://w.>"},
		{&classic, "w.*", "w.a.b", "queue://w.*"},
		{&classic, "Consumer.*.VirtualTopic.t", "topic://VirtualTopic.t", "queue://Consumer.*.VirtualTopic.t"},
		{&artemis, "w.#", "w.a", "queue://w.a"},
		{&artemis, "q?consumer-priority=5", "q", "queue://q"},
		{&artemis, "topic://w.#.z", "topic://w.z.a.z", "topic://w.z.a.z"},
		{&artemis, "topic://w.#.z", "topic://w.z.a", "topic://w.#.z"},
		{&artemis, "topic://w.#", "topic://w", "topic://w"},
	} {
		names := c.provider.Capabilities[AMQP].Names
		assert.Equal(t, c.want, names.Origin(parsed(t, c.source), parsed(t, c.to)).String(), "%s from %s", c.to, c.source)
	}
}
