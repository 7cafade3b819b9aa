package provider

import "github.com/benthos-jms/benthos-jms/internal/message"

// generic assumes nothing that a protocol leaves optional.
var generic = Provider{
	Name:  "generic",
	Title: "an unknown broker",
	Capabilities: map[Protocol]Capabilities{
		AMQP:  {},
		STOMP: {ReplacesID: true},
	},
	STOMP: STOMPQuirks{
		Dialect: Dialect{Prefixes: [4]string{"/queue/", "/topic/", "/temp-queue/", "/temp-topic/"}},

		TempKind:       message.TempQueue,
		TempPrefix:     "/temp-queue/",
		PrefetchHeader: "prefetch-count",
		IDHeader:       "message-id",
		GroupSeqHeader: "JMSXGroupSeq",
	},
}
