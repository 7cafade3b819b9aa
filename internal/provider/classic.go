package provider

import "github.com/benthos-jms/benthos-jms/internal/message"

// classicOver gives what the broker can do over every protocol, added to what is special to one.
func classicOver(c Capabilities) Capabilities {
	c.AtomicSend, c.AtomicAck, c.Selectors, c.Browses, c.BrowsesByPage = true, true, classicSelectors, true, true
	c.BrowsesHeld, c.CreatesQueues = true, true
	c.Advisories = Advisories{ConsumerTopic: "ActiveMQ.Advisory.Consumer.Queue.", Comma: "&sbquo;", CountProperty: "consumerCount"}
	c.Scheduler = Scheduler{
		Topic: "ActiveMQ.Scheduler.Management", Browse: message.Entry{Key: "AMQ_SCHEDULER_ACTION", Value: "BROWSE"},
		DelayProperty: "AMQ_SCHEDULED_DELAY", JobProperty: "scheduledJobId",
	}
	c.Topics = Topics{
		Durable: true, SoleClientID: true,
		ConsumerQueue: "Consumer.{name}.{topic}", VirtualPrefix: "VirtualTopic.", NameDot: "~",
	}
	c.Names = Names{OneWord: "*", AnyWords: ">", QueueWildcards: true, Composites: true, Options: true, AcksByID: true}
	// Classic fills about half of its heap from a queue, so this holds for any heap from 140 MiB. It ships with 1 GiB.
	c.Paging = Paging{Limit: "its memory limit (memoryUsage)", Bytes: 64 << 20, Overhead: 1 << 10, BrowseMessages: 400}
	return c
}

var classic = Provider{
	Name:             "classic",
	Title:            "ActiveMQ Classic",
	ClosedPortAdvice: "it ships with only OpenWire switched on, so use tcp://HOST:61616, or add a connector under transportConnectors in conf/activemq.xml",
	Capabilities: map[Protocol]Capabilities{
		OpenWire: classicOver(Capabilities{
			BestWindow: classicWindow, RequeuesAtTail: true, KeepsGroups: true, AcksTwinsInTurn: true, Management: classicStatistics,
		}),
		AMQP: classicOver(Capabilities{
			BestWindow: classicWindow, RequeuesAtTail: true, KeepsGroups: true, BlanksBlobs: true, AcksTwinsInTurn: true,
			ForeignSelector: "JMS_AMQP_NATIVE IS NULL",
			Management:      classicStatistics,
		}),
		STOMP: classicOver(Capabilities{BestWindow: classicWindow, HidesGroups: true, ReplacesID: true, DropsConsumers: true}),
	},
	AMQP: AMQPQuirks{
		Dialect: Dialect{
			Products:           []string{"ActiveMQ"},
			Prefixes:           [4]string{"queue://", "topic://", "temp-queue://", "temp-topic://"},
			ListsCreateNothing: true,
		},
		ConfirmsAcks: true,
		// Topics.Described stays off: attaching with no source drops a subscription's selector, and so its messages.
		OneBodySection:      true,
		AlwaysOffersDelay:   true,
		NotFoundIsAddress:   true,
		DetachCountsNothing: true,
	},
	STOMP: STOMPQuirks{
		Dialect: Dialect{
			Products:           []string{"ActiveMQ/"},
			Prefixes:           [4]string{"/queue/", "/topic/", "/remote-temp-queue/", "/remote-temp-topic/"},
			ListsCreateNothing: true,
		},
		// A comma separates several destinations, and a question mark starts options.
		NameSyntax:      ",?",
		ReceiptStalls:   "*>,",
		TempKind:        message.TempQueue,
		TempPrefix:      "/temp-queue/",
		TempTopicPrefix: "/temp-topic/",

		// The usual header would have the broker read strings as numbers, and change the text that a
		// durable subscription was made with.
		SelectorHeader:     "activemq.selector",
		SubscriptionHeader: "activemq.subscriptionName",
		NoLocalHeader:      "activemq.noLocal",
		BrowseHeader:       "browser",

		PrefetchHeader:   "activemq.prefetchSize",
		AcksOwnIDsOnly:   true,
		AbortAfterAcks:   true,
		SyncsForReceipts: true,
		EndsWithNewline:  true,
		MaxHeaders:       1000,
		MaxHeaderBytes:   10 << 10,

		SizedText: true,
		// The jms-map-xml transformation is no way out. On a subscription it also makes the broker
		// deserialize every ObjectMessage. On a send, a failure is receipted and leaves a text message.
		BlanksBodies:  true,
		EncodedHeader: "JMS_AMQP_NATIVE",

		IDHeader:        "message-id",
		AssumesPriority: true, // It clears 10 KiB of memory for each header that it reads.
		KeepsTimestamp:  true,
		GroupSeqHeader:  "JMSXGroupSeq",
		DelayHeader:     "AMQ_SCHEDULED_DELAY",
		ScheduledHeader: "scheduledJobId",

		DeadLetterHeader: "originalExpiration",
		OriginHeader:     "original-destination",
		InternalHeaders: []string{
			"JMS_AMQP_*", "AMQ_SCHEDULED_*", "__AMQ*", "scheduledJobId", "original-destination",
		},
		Causes: []Cause{
			{Text: "DestinationDoesNotExistException", Meaning: "the destination does not exist", NotFound: true},
			{Text: "ResourceAllocationException", Full: true},
		},
	},
}

var classicStatistics = Management{Form: StatisticsPlugin, Address: "ActiveMQ.Statistics.Destination"}

// classicWindow bounds the window because each commit scans a list of all that the subscription holds.
const classicWindow = 2000
