package provider

import (
	"errors"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	// quorumDeliveryLimit is the default delivery-limit of a quorum queue.
	quorumDeliveryLimit   = 20
	consumerTimeoutAdvice = "raise the queue's consumer-timeout, which is 30 minutes by default"
)

var rabbitJMSClient = &Wrapper{
	Package: "com.rabbitmq.jms.",
	Err: errors.New("RabbitMQ's own JMS client has packed it in Java's serialized form: " +
		"have the sender set amqp=true on its RMQDestination, or use Qpid JMS"),
}

// rabbitmq has no atomic transactions: AMQP has none, and a STOMP COMMIT only replays its frames.
var rabbitmq = Provider{
	Name:  "rabbitmq",
	Title: "RabbitMQ",
	Capabilities: map[Protocol]Capabilities{
		AMQP: {
			Topics: Topics{QueuesOnly: true, Advice: "use a stomp:// URL, or bind a queue to amq.topic and receive from that"},
			Names:  exchangeNames,

			DeliveryLimit: quorumDeliveryLimit,
			Management:    Management{Form: HTTPOverAMQP, Address: "/management"},
		},
		STOMP: {
			Topics: Topics{NamedQueues: true},
			Names:  Names{OneWord: exchangeNames.OneWord, AnyWords: exchangeNames.AnyWords, BlindTopics: true},

			DeclaresOnce:  true,
			CountsStops:   true,
			DeliveryLimit: quorumDeliveryLimit,
			// Only a temporary queue's prefix declares nothing.
			ExistingQueueKind: message.TempQueue,
		},
	},
	AMQP: AMQPQuirks{
		Dialect: Dialect{
			Products: []string{"RabbitMQ"},
			Prefixes: [4]string{"/queues/", "/exchanges/amq.topic/", "/queues/", "/exchanges/amq.topic/"},
			Escaping: PercentEscaping,
			Wrapper:  rabbitJMSClient,
		},
		ConfirmsAcks:      true,
		ReleaseRequeues:   true,
		NeedsBody:         true,
		VirtualHostPrefix: "vhost:",
		ReturnsAnnotation: "x-delivery-count",
		HoldingAdvice:     consumerTimeoutAdvice,
	},
	STOMP: STOMPQuirks{
		Dialect: Dialect{
			Products: []string{"RabbitMQ/"},
			// A send to /queue/ declares the queue. One to /amq/queue/ does not, and is receipted even
			// if there is none, which is right only for a temporary queue.
			Prefixes: [4]string{"/queue/", "/topic/", "/amq/queue/", "/topic/"},
			Escaping: SlashEscaping,
			Wrapper:  rabbitJMSClient,
		},
		ExistingQueuePrefix: "/amq/queue/",
		ReplyQueuePrefix:    "/reply-queue/",
		AMQPTopicPrefix:     "/exchanges/amq.topic/",
		TempKind:            message.TempQueue,
		TempPrefix:          "/queue/",
		TempHeaders:         []string{"exclusive", "true", "auto-delete", "true", "durable", "false"},
		TempNames:           []string{"amq.gen-", "amq.dyn-"},

		SubscriptionHeader: "x-queue-name",

		PrefetchHeader:  "prefetch-count",
		MaxPrefetch:     65535,
		EndsWithNewline: true,
		MaxHeaders:      100,
		MaxHeadersSince: []int{4, 2, 6},
		MaxFrameBytes:   4 << 20, // the default of stomp.max_frame_size

		TypedByContent: true,
		EncodedType:    "amqp-1.0",

		IDHeader:            "amqp-message-id",
		KeepsTimestamp:      true,
		TimestampInSeconds:  true,
		TimeToLiveHeader:    "expiration",
		DeliveryCountHeader: "x-delivery-count",
		GroupHeader:         "app-id",
		GroupSeqHeader:      "JMSXGroupSeq",
		InternalHeaders:     []string{"x-opt-jms-*", "x-acquired-count"},
		Causes: []Cause{
			{Text: "NOT_FOUND", Meaning: "the destination does not exist", NotFound: true},
			{Text: "inequivalent arg", Meaning: "a STOMP send declares its queue, which fails if the queue has a type or arguments of its own; send over AMQP", RefusesSend: true},
			{Text: "larger than", Meaning: "the message is over the broker's max_message_size", RefusesSend: true},
			{Text: "ACCESS_REFUSED", Meaning: "the user lacks a permission", RefusesSend: true},
			{Text: "RESOURCE_LOCKED", Meaning: "the queue is exclusive to another connection; send over AMQP", RefusesSend: true},
			{Text: "delivery acknowledgement on channel", Meaning: consumerTimeoutAdvice, TakesBack: true},
			{Text: "Server cancelled subscription", Meaning: "unless the queue was deleted, " + consumerTimeoutAdvice, TakesBack: true},
			{Text: "PRECONDITION_FAILED", Meaning: "the broker found a header invalid", RefusesSend: true},
		},
	},
}
