package harness

import (
	"os"
	"slices"
	"strings"
)

// Kind is a broker product, named as tests/brokers/run names it.
type Kind string

// The brokers that tests can run.
const (
	Artemis Kind = "artemis"
	Classic Kind = "classic"
	// Qpid is Qpid Broker-J. Its topics are routing keys of the exchange amq.topic.
	Qpid Kind = "qpid"
	// RabbitMQ has topics like Qpid's. Its queues must be created: see [Broker.NewQueue].
	RabbitMQ Kind = "rabbitmq"
	// OpenMQ and Classic5 speak only their own protocols, so the code under test reaches them as a [Provider].
	OpenMQ   Kind = "openmq"
	Classic5 Kind = "classic5"
)

// Protocol is a wire protocol, named as its URL scheme.
type Protocol string

// The protocols under test.
const (
	AMQP  Protocol = "amqp"
	STOMP Protocol = "stomp"
	// OwnOpenWire and OwnCore are spoken by the code under test itself, and not through a [Client].
	OwnOpenWire Protocol = "openwire"
	OwnCore     Protocol = "core"
)

// Client is a Java JMS client library.
type Client string

// The clients that the judge has.
const (
	QpidJMS      Client = "qpid"
	Core         Client = "core"
	OpenWire     Client = "openwire"
	OpenMQClient Client = "openmq"
)

// traits is what the harness must know of a kind of broker.
type traits struct {
	protocols    []Protocol
	clients      []Client // its own client first
	transactions bool
	browses      bool
	tls          bool
	// What a JMS client puts before a name to address it.
	queuePrefix, topicPrefix string
	// The broker's own dead-letter queue, and the format of a selector for what came there from a queue.
	dlq, dlqOrigin string
	// A broker with its own classpath has its own Maven project, and its own protocol at this offset from its first port.
	project   string
	ownOffset int
}

var kinds = map[Kind]traits{
	Artemis: {
		protocols:    []Protocol{AMQP, STOMP, OwnCore},
		clients:      []Client{Core, QpidJMS},
		transactions: true,
		browses:      true,
		tls:          true,
		dlq:          "DLQ",
		dlqOrigin:    "_AMQ_ORIG_QUEUE = '%s'",
	},
	Classic: {
		protocols:    []Protocol{AMQP, STOMP, OwnOpenWire},
		clients:      []Client{OpenWire, QpidJMS},
		transactions: true,
		browses:      true,
		tls:          true,
		dlq:          "ActiveMQ.DLQ",
		dlqOrigin:    "JMSDestination = 'queue://%s'",
	},
	Qpid: {
		protocols:    []Protocol{AMQP},
		clients:      []Client{QpidJMS},
		transactions: true,
		browses:      true,
		topicPrefix:  "amq.topic/",
	},
	RabbitMQ: {
		protocols:   []Protocol{AMQP, STOMP},
		clients:     []Client{QpidJMS},
		queuePrefix: "/queues/",
		topicPrefix: "/exchanges/amq.topic/",
	},
	OpenMQ: {
		clients:      []Client{OpenMQClient},
		transactions: true,
		browses:      true,
		project:      "openmq",
		ownOffset:    1,
	},
	Classic5: {
		clients:      []Client{OpenWire},
		transactions: true,
		browses:      true,
		dlq:          "ActiveMQ.DLQ",
		dlqOrigin:    "JMSDestination = 'queue://%s'",
		project:      "classic5",
	},
}

// Oldest is set where Artemis stands for its release 2.19 and Classic for 5.15, each with only its own protocol and client.
var Oldest = os.Getenv("JMS_TEST_OLDEST") != ""

func init() {
	if !Oldest {
		return
	}
	artemis, classic := kinds[Artemis], kinds[Classic5]
	artemis.protocols, artemis.clients, artemis.tls = []Protocol{OwnCore}, []Client{Core}, false
	artemis.project, artemis.ownOffset = "artemis219", nativeOffset
	classic.protocols = []Protocol{OwnOpenWire}
	kinds[Artemis], kinds[Classic] = artemis, classic
}

// AllKinds lists every kind of broker that speaks AMQP or STOMP.
func AllKinds() []Kind { return []Kind{Artemis, Classic, Qpid, RabbitMQ} }

// Protocols lists the protocols that the broker speaks.
func (k Kind) Protocols() []Protocol {
	return slices.DeleteFunc(slices.Clone(kinds[k].protocols), func(p Protocol) bool { return !p.Wanted() })
}

// Wanted reports whether this run covers the protocol, which it does unless JMS_TEST_PROTOCOLS lists only others.
func (p Protocol) Wanted() bool {
	only := os.Getenv("JMS_TEST_PROTOCOLS")
	if only == "" && Oldest {
		return p == OwnOpenWire || p == OwnCore
	}
	return only == "" || slices.Contains(strings.Split(only, ","), string(p))
}

// Clients lists the Java clients that can reach the broker, its own one first.
func (k Kind) Clients() []Client { return kinds[k].clients }
