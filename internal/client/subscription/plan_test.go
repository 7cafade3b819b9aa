package subscription

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/selector"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

//go:embed testdata/stored.txt
var stored string

func broker(target string) transport.Broker {
	name, protocol, _ := strings.Cut(target, "/")
	p := provider.Named(name)
	if protocol == "stomp" {
		return transport.Broker{Provider: p, Capabilities: p.Capabilities[provider.STOMP], Untyped: true}
	}
	return transport.Broker{Provider: p, Capabilities: p.Capabilities[provider.AMQP]}
}

func parsed(t *testing.T, text string) *selector.Selector {
	s, err := selector.Parse(text)
	require.NoError(t, err)
	return s
}

func billing() Request {
	return Request{
		Destination: message.Destination{Kind: message.Topic, Name: "prices"},
		Name:        "billing", Instance: "host-1", Durable: true, Shared: true, Consumers: 1,
	}
}

// Brokers store these names and texts. A release that changes one strands or discards a backlog.
func TestStoredNamesAndSelectorsNeverChange(t *testing.T) {
	const text = "region <> 'EU' AND NOT n = 1 AND JMSPriority > 4 AND JMSDeliveryMode = 'PERSISTENT'"
	var got strings.Builder
	for _, target := range []string{"artemis/amqp", "artemis/stomp", "classic/amqp", "classic/stomp", "qpid/amqp", "rabbitmq/stomp"} {
		for _, c := range []struct {
			name   string
			change func(*Request)
		}{
			{"shared", func(*Request) {}},
			{"unshared", func(r *Request) { r.Shared = false }},
			{"virtual", func(r *Request) { r.Name, r.Destination.Name = "a.b", "VirtualTopic.prices" }},
			{"selector", func(r *Request) { r.Selector = parsed(t, text) }},
			{"exact", func(r *Request) { r.Selector, r.Shared, r.ClientID, r.Exact = parsed(t, text), false, "app", true }},
			{"labelled", func(r *Request) { r.Selector, r.ClientID = parsed(t, text), "app" }},
			{"named", func(r *Request) { r.Selector, r.ClientID, r.Exact = parsed(t, text), "app", true }},
		} {
			r := billing()
			c.change(&r)
			if r.Selector != nil && target == "rabbitmq/stomp" {
				r.Selector = parsed(t, "region <> 'EU'")
			}
			p, err := r.Plan(broker(target))
			require.NoError(t, err)
			s := p.Source.Subscription
			if target == "qpid/amqp" && c.name == "selector" {
				// This broker says which text a subscription has, and the transport keeps that if it is among the spellings.
				const older = "((region <> 'EU' AND region LIKE '%') AND NOT (n = 1) AND JMSPriority > 4 AND JMSDeliveryMode = 'PERSISTENT')"
				assert.True(t, broker(target).Topics.Described)
				assert.Contains(t, s.Spellings, older)
			}
			fmt.Fprintf(&got, "%s %s: %s name=%q shared=%t global=%t client=%q selector=%q\n",
				target, c.name, p.Source.Destination, s.Name, s.Shared, s.Global, p.ClientID, p.Source.Selector)
		}
	}
	assert.Equal(t, stored, got.String())
}

func TestDerivedNamesDoNotCollide(t *testing.T) {
	long := strings.Repeat("界", MaxNameLength-1)
	words := []string{"a", "a.a", "a-a", "a_a", "A", "a.", ".a", long + "x", long + "y"}
	for _, target := range []string{"artemis/amqp", "artemis/stomp", "classic/amqp", "rabbitmq/stomp"} {
		for _, topic := range []string{"prices", "VirtualTopic.prices"} {
			seen := map[string]bool{}
			for _, name := range words {
				require.NoError(t, CheckName(name, false))
				for _, instance := range append(words, "") {
					r := billing()
					r.Name, r.Instance, r.Shared, r.Destination.Name = name, instance, instance == "", topic
					p, err := r.Plan(broker(target))
					require.NoError(t, err)
					key := p.Source.Destination.Name + " " + p.ClientID + "." + p.Source.Subscription.Name
					require.False(t, seen[key], key)
					seen[key] = true
					if target == "rabbitmq/stomp" {
						assert.LessOrEqual(t, len(p.Source.Subscription.Name), 255)
					}
				}
			}
		}
	}
}

func TestCheckName(t *testing.T) {
	for _, name := range []string{"a@b", "a~b", "a b", "a|b", "a:b", "a\n", strings.Repeat("a", MaxNameLength+1)} {
		assert.Error(t, CheckName(name, false), name)
	}
	assert.NoError(t, CheckName("my app:1", true))
	assert.Error(t, CheckName("a|b", true))
}

func TestUnknownBrokerGetsTheCautiousPlan(t *testing.T) {
	unknown := transport.Broker{Provider: &provider.Provider{}, Capabilities: provider.Capabilities{}}
	queue, filter := message.Destination{Name: "orders"}, parsed(t, "a = 1")
	for want, r := range map[string]Request{
		"offers no subscription": billing(),
		"honour a selector":      {Destination: queue, Selector: filter},
		"browse is refused":      {Destination: queue, Browse: true},
	} {
		_, err := r.Plan(unknown)
		assert.ErrorContains(t, err, want)
	}
	p, err := (&Request{Destination: billing().Destination, Selector: filter}).Plan(unknown)
	require.NoError(t, err)
	assert.Empty(t, p.Source.Selector)
	assert.Same(t, filter, p.Filter)
}

func TestOnlyStringSelectorsRunOnUntypedProperties(t *testing.T) {
	for text, runs := range map[string]bool{
		"a = 'x' OR NOT ('y' <> b AND c LIKE 'z%' AND d IN ('e'))": true,
		"a = 'x' OR n > 1": false, "flag": false, "a IS NULL": false, "a = b": false, "JMSType = 'x'": false,
	} {
		r := billing()
		r.Selector = parsed(t, text)
		_, err := r.Plan(broker("rabbitmq/stomp"))
		assert.Equal(t, runs, err == nil, text)
	}
}

// Sinks store ids that are made from these.
func TestOriginsNeverChange(t *testing.T) {
	queue := Request{Destination: message.Destination{Kind: message.Queue, Name: "orders"}, Consumers: 4}
	topic := Request{Destination: message.Destination{Kind: message.Topic, Name: "prices"}, Name: "billing", Instance: "pod-1"}
	require.Equal(t, "queue\x00orders", queue.Origin())
	require.Equal(t, "topic\x00prices\x00billing\x00pod-1", topic.Origin())
}
