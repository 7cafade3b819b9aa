package input

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// refusedEverywhere checks that lint and the constructor both refuse a config.
func refusedEverywhere(t *testing.T, config, want string) {
	t.Helper()
	assert.ErrorContains(t, service.NewStreamBuilder().AddInputYAML("jms_input: "+config), want, config)
	conf, err := Spec().ParseYAML(config, nil)
	require.NoError(t, err)
	_, err = New(conf, service.MockResources())
	assert.ErrorContains(t, err, want, config)
}

func TestConnectionsAreRefusedWhereTheyCannotHold(t *testing.T) {
	for fields, want := range map[string]string{
		`destination: q, mode: browse`:                                                    "connections: must be 1 with mode: browse",
		`destination: q, ordering: strict`:                                                "connections: must be 1 with ordering: strict",
		`destination: q, ordering: group, ordering_key: "${! this.id }"`:                  "connections: must be 1 with ordering: strict or an ordering_key",
		`destination: q, client_id: c`:                                                    "connections: must be 1 with a client id",
		`destination: "topic://t", subscription: { name: a, shared: false, instance: i }`: "connections: must be 1 with subscription.shared: false",
		`destination: q, consumers: 2, max_in_flight_messages: 5`:                         "max_in_flight_messages: must be at least consumers",
	} {
		refusedEverywhere(t, `{ urls: [ "amqp://localhost" ], connections: 3, `+fields+" }", want)
	}
	refusedEverywhere(t, `{ urls: [ "amqp://localhost" ], connections: 0, destination: q }`, "connections: must be from 1 to 64")
}

func TestGroupsAcrossConnectionsNeedABrokerThatKeepsThem(t *testing.T) {
	for name, keeps := range map[string]bool{"artemis": true, "classic": true, "qpid": false, "rabbitmq": false} {
		p := provider.Named(name)
		err := ordering{Ordering: feed.Ordering{Mode: epoch.ByKey}, spread: true}.check(transport.Broker{Provider: p, Capabilities: p.Capabilities[provider.AMQP]}, transport.Source{})
		assert.Equal(t, keeps, err == nil, name)
	}
}

func TestJavaNeedsADeadLetterOrTheChoiceToBlock(t *testing.T) {
	const java = `{ java: { classpath: [ client.jar ], connection_factory_class: example.Factory }, destination: q`
	refusedEverywhere(t, java+" }", "or set redelivery.block to true")
	refusedEverywhere(t, java+", consumers: 2, redelivery: { block: true } }", "set connections instead")
	for _, fields := range []string{"mode: browse", "redelivery: { block: true }", "redelivery: { dead_letter: d }"} {
		assert.NoError(t, service.NewStreamBuilder().AddInputYAML("jms_input: "+java+", "+fields+" }"), fields)
	}
}
