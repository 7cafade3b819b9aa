package provider

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/selector"
)

// These entries follow their makers' documentation, and claim only what it states. None of it gives
// a product name for the open frame, so IBM MQ and Solace must be named in the config. Unnamed they
// are generic, which is safe on them.

// ibmMQ reads an address as a topic unless the link has the capability "queue", which ours all state.
var ibmMQ = Provider{
	Name:     "ibm_mq",
	Title:    "IBM MQ",
	Untested: true,
	Capabilities: map[Protocol]Capabilities{
		AMQP: {},
	},
}

// solace resends an unacked message only on a new connection, so releasing it would do nothing.
var solace = Provider{
	Name:     "solace",
	Title:    "Solace",
	Untested: true,
	Capabilities: map[Protocol]Capabilities{
		AMQP: {Selectors: &selector.Dialect{}},
	},
	AMQP: AMQPQuirks{
		Dialect: Dialect{Prefixes: [4]string{"queue://", "topic://", "", ""}},
	},
}

// serviceBus has transactions and selectors only for some tiers and clients, so we use neither.
var serviceBus = Provider{
	Name:     "azure_service_bus",
	Title:    "Azure Service Bus",
	Untested: true,
	Capabilities: map[Protocol]Capabilities{
		AMQP: {Topics: Topics{
			QueuesOnly: true, ConsumerQueue: "{topic}/Subscriptions/{name}",
			Advice: "create a subscription in Service Bus, give its name as subscription.name, and leave durable true",
		}},
	},
	AMQP: AMQPQuirks{
		HostSuffixes:    []string{".servicebus.windows.net", ".servicebus.usgovcloudapi.net", ".servicebus.chinacloudapi.cn"},
		ReleaseRequeues: true,
		DelayAnnotation: "x-opt-scheduled-enqueue-time",
		ConfirmsEachAck: true,
		LockAnnotation:  "x-opt-locked-until",
		HoldingAdvice:   "raise the lock duration of the queue or subscription, or lower max_in_flight_messages",
		MinIdleTimeout:  20 * time.Second, // It demands 10 seconds, and go-amqp announces half of ours.
	},
}
