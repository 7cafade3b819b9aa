package provider

import "github.com/benthos-jms/benthos-jms/internal/message"

// Artemis ships with a limit of 20 MiB, and keeps the text of its own client at two bytes a character.
var artemisPaging = Paging{Limit: "its page limit (max-read-page-bytes)", Bytes: 8 << 20}

var artemisManagement = Management{Form: JSONOperations, Address: "activemq.management", LegacyPrefix: "jms.queue."}

var artemisNames = Names{
	OneWord: "*", AnyWords: "#", QueueWildcards: true, QueueSeparator: "::", QualifiedSends: true,
	Options: true, SourceOptions: ConsumerPriority,
}

var artemis = Provider{
	Name:  "artemis",
	Title: "Artemis",
	Capabilities: map[Protocol]Capabilities{
		AMQP: {
			AtomicSend:        true,
			AtomicAck:         true,
			Obeys:             []string{DuplicateIDProperty, LastValueProperty, ResourceProperty},
			DropsDuplicates:   true,
			KeepsGroups:       true,
			ConvertsOnlyUUIDs: true,
			Selectors:         artemisSelectors,
			Browses:           true,
			CreatesQueues:     true,
			Paging:            artemisPaging,
			Management:        artemisManagement,
			Topics:            Topics{Durable: true, Shared: true, SoleClientID: true, Described: true},
			Names:             artemisNames,
		},
		Core: coreCapabilities,
		STOMP: {
			// An ACK takes effect at once, whatever transaction it names.
			AtomicSend:    true,
			KeepsGroups:   true,
			Obeys:         []string{LastValueProperty, ResourceProperty},
			Selectors:     artemisSelectors,
			CreatesQueues: true,
			Paging:        artemisPaging,
			Management:    artemisManagement,
			Topics:        Topics{Durable: true, SharedClientID: true, DeletesBlindly: true, Advice: "use an amqp:// URL, or a durable subscription"},
			Names:         Names{OneWord: "*", AnyWords: "#", QueueWildcards: true, QueueSeparator: "::", Options: true},
		},
	},
	AMQP: AMQPQuirks{
		Dialect: Dialect{Products: []string{"apache-activemq-artemis", "apache-artemis"}},
		// ConfirmsAcks stays off: Artemis settles an accepted delivery without saying so.
		ReleaseRequeues:     true,
		FullWithholdsCredit: true,
		RelayTemporaries:    true,
		NotFoundTexts:       []string{"AMQ119002"},

		CompressedProperty:   "_AMQ_LARGE_COMPRESSED",
		InflatedSizeProperty: "_AMQ_LARGE_SIZE",
		ContentTypeProperty:  "_AMQ_CONTENT_TYPE",

		UnsubscribeFailsSilently: true,
	},
	STOMP: STOMPQuirks{
		Dialect:             Dialect{Products: []string{"ActiveMQ-Artemis/"}},
		ReplyPrefixes:       [4]string{"queue://", "topic://", "temp-queue://", "temp-topic://"},
		CommandAddress:      artemisManagement.Address,
		CommandPrefix:       "_AMQ",
		SendKindHeader:      "destination-type",
		SubscribeKindHeader: "subscription-type",
		// Naming the kind of a temporary queue that has gone would make a lasting queue in its place.
		KindNames: [4]string{"ANYCAST", "MULTICAST", "", "MULTICAST"},
		// The only queue that ends with a STOMP connection is that of a topic subscription.
		TempKind: message.TempTopic,

		SelectorHeader:     "selector",
		SubscriptionHeader: "durable-subscription-name",

		PrefetchHeader:       "consumer-window-size",
		SmallestFrame:        120,
		AckByMessageID:       true,
		CleanCloseSkipsCount: true,
		EndsWithNewline:      true,

		LengthOnText:       true,
		BlanksBodies:       true,
		MisreadsBodies:     true,
		NativeClientHeader: "__AMQ_CID",

		IDHeader:           "NATIVE_MESSAGE_ID",
		GroupSeqHeader:     GroupSeqProperty,
		DeliveryTimeHeader: "AMQ_SCHEDULED_TIME",
		LastOwnHeader:      "destination-type",
		InternalHeaders: []string{
			"_AMQ*", "__AMQ*", "__HDR_*", "JMS_AMQP_*",
			"destination-type", "ingress-timestamp", "amqMessageId",
		},
		Causes: []Cause{
			{Text: "AMQ339001", Meaning: "the destination does not exist", NotFound: true},
			{Text: "AMQ339011", Meaning: "Artemis gives no cause over STOMP; check the user's permission to send, and whether the address is full", Full: true},
			{Text: "AMQ339016", Meaning: "Artemis gives no cause over STOMP; check the user's permission to consume, and that the queue exists"},
		},
	},
}
