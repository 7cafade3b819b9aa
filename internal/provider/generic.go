package provider

import "github.com/benthos-jms/benthos-jms/internal/message"

// generic assumes nothing that a protocol leaves optional.
var generic = Provider{
	Name:  "generic",
	Title: "an unknown broker",
	AMQP:  &AMQP{},
	STOMP: &STOMP{
		Capabilities: Capabilities{ReplacesID: true},
		Dialect:      Dialect{Prefixes: [4]string{"/queue/", "/topic/", "/temp-queue/", "/temp-topic/"}},

		TempKind:       message.TempQueue,
		TempPrefix:     "/temp-queue/",
		PrefetchHeader: "prefetch-count",
		IDHeader:       "message-id",
		GroupSeqHeader: "JMSXGroupSeq",
	},
}
