package provider

import "strings"

var qpidNameEscapes = strings.NewReplacer("_", "__", ".", "_:", "(", "_O", ")", "_C", "<", "_L", ">", "_R")

func qpidSharedQueue(subscription string) string {
	return "qpidsub_/_global__/" + qpidNameEscapes.Replace(subscription) + "_/durable"
}

var qpid = Provider{
	Name:  "qpid",
	Title: "Qpid Broker-J",
	Capabilities: map[Protocol]Capabilities{
		AMQP: {
			AtomicSend: true,
			AtomicAck:  true,
			Selectors:  qpidSelectors,
			Browses:    true,
			Management: Management{
				Form: ManagementNode, Address: "$management", QueueType: "org.apache.qpid.Queue", SharedQueue: qpidSharedQueue,
				HoldAttribute: "holdOnPublishEnabled",
			},
			Topics: Topics{Durable: true, Shared: true, SoleClientID: true, Described: true, Unrecorded: true},
			Names:  exchangeNames,
		},
	},
	AMQP: AMQPQuirks{
		Dialect: Dialect{
			Products: []string{"Apache Qpid Broker-J"},
			Prefixes: [4]string{"", "amq.topic/", "", ""},
		},
		// The product's name is a setting of each build.
		OwnProperty:       "qpid.build",
		ConfirmsAcks:      true,
		ReleaseRequeues:   true,
		DiscardCapability: "DISCARD_UNROUTABLE",
	},
}
