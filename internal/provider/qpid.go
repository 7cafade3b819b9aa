package provider

import "github.com/benthos-jms/benthos-jms/internal/selector"

var qpid = Provider{
	Name:  "qpid",
	Title: "Qpid Broker-J",
	AMQP: &AMQP{
		Dialect: Dialect{
			Products:   []string{"Apache Qpid Broker-J"},
			Prefixes:   [4]string{"", "amq.topic/", "", ""},
			AtomicSend: true,
			AtomicAck:  true,
			Selectors:  &selector.Dialect{RepairActiveMQ: true},
			Browses:    true,
			Topics:     Topics{Durable: true, Shared: true, SoleClientID: true, Recalls: true},
		},
		// The product's name is a setting of each build.
		OwnProperty:     "qpid.build",
		ReleaseRequeues: true,
		DiscardMark:     "DISCARD_UNROUTABLE",
	},
}
