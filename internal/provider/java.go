package provider

import (
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/selector"
)

// JavaQuirks is how a vendor's JMS client differs from others.
type JavaQuirks struct {
	// Packages are the starts of the names of the client's classes. Their product names will not do, since Artemis and
	// Classic have the same.
	Packages []string
	// Settings are made on each connection, unless the config mentions them for the factory.
	Settings []JavaSetting
	// Prefetch bounds what the client fetches ahead of what we receive.
	Prefetch []JavaPrefetch
	// TempQueueClass is set where createQueue will not do for another connection's temporary queue. The class has a
	// constructor that takes the name first.
	TempQueueClass string
	// WaitsInSend is set where a full destination holds up only a send, so that a commit with no answer is a fault.
	WaitsInSend bool
	// RefusesAtCommit is set where a send in a transaction never waits for the broker, so that only a commit shows a refusal.
	RefusesAtCommit bool
	// KeepsReading is set where the broker answers on a connection whose send it is holding up.
	KeepsReading bool
	// URIs is set where the client takes and gives names such as queue://QM/Q?option=1.
	URIs bool
	// TakesAnyURI is set where the client is unknown, and so is given queue:///Q just as it was written.
	TakesAnyURI bool
	// ListsCreateNothing is as in a Dialect.
	ListsCreateNothing bool
	// DescribeBytes and Lasting list the vendor's properties that a sender sets, and that the client takes back just as it
	// has delivered them. The first kind says how to read the body. Any other JMS_ property tells of one delivery.
	DescribeBytes, Lasting []string
	// ReceiveAdvice says why receiving may throw at the same message on each connection, and what to do.
	ReceiveAdvice string
	Causes        []JavaCause
}

// Keeps reports whether a property is one of DescribeBytes or Lasting.
func (q *JavaQuirks) Keeps(property string) bool {
	return IsVendorProperty(property) && (slices.Contains(q.DescribeBytes, property) || slices.Contains(q.Lasting, property))
}

// DescribesBytes reports whether a property is one by which some vendor says how to read a body.
func DescribesBytes(property string) bool {
	return slices.ContainsFunc(javaClients, func(p *Provider) bool { return slices.Contains(p.Java.DescribeBytes, property) })
}

// JavaSetting is a property of a connection, named as for java.connection_factory_properties.
type JavaSetting struct{ Key, Value string }

// JavaOtherBodies matches the classes of vendors' own kinds of message, which have a body that JMS cannot read. They are
// those of Classic and Oracle.
const JavaOtherBodies = ".*(Blob|Adt)Message"

// JavaLossyFlags are the boolean properties of a factory with which a client consumes messages even in a transaction.
var JavaLossyFlags = []string{"preAcknowledge"}

// JavaCause is a known reason for an exception whose class does not show it.
type JavaCause struct {
	Text   string // This is found in the exception or one of its causes.
	Advice string
	// NotFound and Full are passed on in a transport.Refusal.
	NotFound, Full bool
	// TooLarge is set where a transaction has passed the broker's limit.
	TooLarge bool
	// Setup is set where no retry can help.
	Setup bool
	// UndoesCommit is set where a commit that fails so is known to have rolled back, whatever the exception's class.
	UndoesCommit bool
}

// JavaSystemProperties are set in every child JVM, unless the config sets them.
var JavaSystemProperties = map[string]string{
	// IBM's client would write a log file into the working directory.
	"com.ibm.msg.client.commonservices.log.outputName": "System.err",
	// Several clients use Netty, which is sized for a server: it would take memory 4 MiB at a time, and watch its own use of it.
	"io.netty.allocator.maxOrder":  "6",
	"io.netty.jfr.enabled":         "false",
	"io.netty.leakDetection.level": "disabled",
}

// overJava gives what the JMS specification promises of every client, as changed by adjust.
func overJava(adjust func(*Capabilities)) map[Protocol]Capabilities {
	c := Capabilities{
		AtomicSend: true, AtomicAck: true, ReplacesID: true, Selectors: &selector.Dialect{}, Browses: true,
		Topics: Topics{Durable: true, Shared: true, SoleClientID: true},
	}
	if adjust != nil {
		adjust(&c)
	}
	c.Names.Lookups, c.Names.Options = true, false // The client itself reads any options.
	return map[Protocol]Capabilities{Java: c}
}

const ibmBackout = "IBM's client throws at a message that it cannot decode, or that has reached BOTHRESH, unless it can move it aside: " +
	"give the queue a BOQNAME and a BOTHRESH above redelivery.max_deliveries, and grant inq on the queue, and put and passall on the backout queue"

// javaClients are apart from All, because the client names them and the provider field cannot.
var javaClients = []*Provider{
	{
		Name: artemis.Name, Title: artemis.Title,
		Capabilities: overJava(func(c *Capabilities) {
			amqp := artemis.Capabilities[AMQP]
			c.Obeys, c.DropsDuplicates, c.Names, c.Paging = amqp.Obeys, true, amqp.Names, artemisPaging
			c.Selectors = classicSelectors // The client renames the headers.
			c.KeepsGroups, c.CreatesQueues, c.Management, c.Topics.OwnNames = true, true, artemisManagement, true
		}),
		Java: JavaQuirks{
			Packages:       []string{"org.apache.activemq.artemis."},
			TempQueueClass: "org.apache.activemq.artemis.jms.client.ActiveMQTemporaryQueue",
			WaitsInSend:    true,
			Prefetch:       []JavaPrefetch{{Key: "consumerWindowSize", Stock: "1048576", Value: prefetchBytes}},
			// The broker makes these of an AMQP sender's fields, and turns them back for an AMQP reader.
			DescribeBytes: []string{"JMS_AMQP_ContentType", "JMS_AMQP_ContentEncoding"},
			Lasting:       []string{"JMS_AMQP_ReplyToGroupID"},
			ReceiveAdvice: "the broker closes a consumer for which it cannot convert a message, and says so in its own log: " +
				"read that message with an amqp:// URL",
			Causes: []JavaCause{
				{Text: "AMQ219058", Full: true},
				{Text: "AMQ229102", Full: true, UndoesCommit: true},
				{Text: "AMQ229032", UndoesCommit: true}, // The user lacks a permission.
				{Text: "AMQ229213", UndoesCommit: true},
				{Text: "There is no queue with name", NotFound: true},
			},
		},
	},
	{
		Name: classic.Name, Title: classic.Title,
		Capabilities: overJava(func(c *Capabilities) {
			*c = classicOver(*c)
			c.KeepsGroups = true
		}),
		Java: JavaQuirks{
			Packages:           []string{"org.apache.activemq."},
			WaitsInSend:        true,
			ListsCreateNothing: true,
			Prefetch:           prefetchPolicy("100"),
			Settings: []JavaSetting{
				// Otherwise a refusal names no message, a full queue stops the whole connection, and an old broker
				// commits the rest of a transaction whose send it has refused.
				{"alwaysSyncSend", "true"},
				// Otherwise the client itself moves a message to ActiveMQ.DLQ at its seventh redelivery, whatever
				// the input's redelivery block says.
				{"redeliveryPolicy.maximumRedeliveries", "-1"},
			},
		},
	},
	{
		Name: "openmq", Title: "OpenMQ",
		Capabilities: overJava(func(c *Capabilities) {
			c.Transaction = TransactionLimit{Receives: 100, Sends: 1000}
			c.Names = Names{OneWord: "*", AnyWords: ">"}
			c.BrowsesHeld, c.CreatesQueues, c.HidesScheduled = true, true, true
		}),
		Java: JavaQuirks{
			Packages:       []string{"com.sun.messaging."},
			TempQueueClass: "com.sun.messaging.jmq.jmsclient.TemporaryQueueImpl",
			WaitsInSend:    true,
			KeepsReading:   true,
			Prefetch:       []JavaPrefetch{{Key: "imqConsumerFlowLimit", Keyed: true, Stock: "1000", Value: prefetchMessages}},
			Lasting:        []string{"JMS_SUN_COMPRESS", "JMS_SUN_PRESERVE_UNDELIVERED", "JMS_SUN_LOG_DEAD_MESSAGES", "JMS_SUN_TRUNCATE_MSG_BODY"},
			Causes:         []JavaCause{{Text: "in a single transaction", TooLarge: true}, {Text: "Unknown Destination", NotFound: true}},
		},
	},
	{
		Name: "qpid_jms", Title: "a broker behind Qpid JMS",
		Capabilities: overJava(nil),
		Java: JavaQuirks{
			Packages:    []string{"org.apache.qpid.jms."},
			WaitsInSend: true,
			Prefetch:    prefetchPolicy("1000"),
			// Otherwise a refusal is reported as a failure of the connection.
			Settings:       []JavaSetting{{"forceSyncSend", "true"}},
			TempQueueClass: "org.apache.qpid.jms.JmsTemporaryQueue",
		},
	},
	{
		Name: ibmMQ.Name, Title: ibmMQ.Title, Untested: true,
		Capabilities: overJava(func(c *Capabilities) { c.Transaction.Operations = 10_000 }),
		Java: JavaQuirks{
			Packages: []string{"com.ibm.mq.", "com.ibm.msg."},
			// It needs no Prefetch, since it reads ahead only outside a transaction.
			URIs:          true,
			DescribeBytes: []string{"JMS_IBM_Format", "JMS_IBM_Character_Set", "JMS_IBM_Encoding"},
			// The reports of arrival and delivery are left out, since the sender has had them.
			Lasting: []string{
				"JMS_IBM_MsgType", "JMS_IBM_Feedback", "JMS_IBM_Last_Msg_In_Group", "JMS_IBM_Report_Exception", "JMS_IBM_Report_Expiration",
				"JMS_IBM_Report_PAN", "JMS_IBM_Report_NAN", "JMS_IBM_Report_Pass_Msg_ID", "JMS_IBM_Report_Pass_Correl_ID", "JMS_IBM_Report_Discard_Msg",
			},
			ReceiveAdvice: ibmBackout,
			Causes: []JavaCause{
				{Text: "mqjbnd", Setup: true, Advice: "the factory is set to reach a queue manager on this machine: " +
					"set transportType to 1 in java.connection_factory_properties to connect as a client"},
				{Text: "MQRC_SYNCPOINT_LIMIT_REACHED", TooLarge: true},
				// The client has failed to move a message aside. These come first, since their cause may be a full queue.
				{Text: "JMSWMQ1079", Advice: ibmBackout},
				{Text: "when handling a poison message", Advice: ibmBackout},
				{Text: "MQRC_Q_FULL", Full: true},
				{Text: "MQRC_Q_SPACE_NOT_AVAILABLE", Full: true},
				{Text: "MQRC_PUT_INHIBITED", Full: true},
			},
		},
	},
	{
		Name: solace.Name, Title: solace.Title, Untested: true,
		Capabilities: overJava(func(c *Capabilities) { c.Transaction.Operations = 256 }),
		Java: JavaQuirks{
			Packages:        []string{"com.solacesystems."},
			Prefetch:        []JavaPrefetch{{Key: "receiveADWindowSize", Value: 16}},
			RefusesAtCommit: true,
			DescribeBytes:   []string{"JMS_Solace_HTTPContentType", "JMS_Solace_HTTPContentEncoding"},
			Lasting: []string{
				"JMS_Solace_isXML", "JMS_Solace_DeadMsgQueueEligible", "JMS_Solace_ElidingEligible", "JMS_Solace_DeliverToOne", "JMS_Solace_SenderId",
			},
			Causes: []JavaCause{
				{Text: "Too many messages in", TooLarge: true},
				{Text: "Spool Over Quota", Full: true},
				{Text: "direct transport", Setup: true, Advice: "set directTransport to false in java.connection_factory_properties"},
			},
		},
	},
	{
		Name: "tibco_ems", Title: "TIBCO EMS", Untested: true,
		Capabilities: overJava(nil),
		Java: JavaQuirks{
			Packages: []string{"com.tibco.tibjms."},
			Lasting:  []string{"JMS_TIBCO_COMPRESS", "JMS_TIBCO_DISABLE_SENDER", "JMS_TIBCO_MSG_EXT", "JMS_TIBCO_MSG_TRACE", "JMS_TIBCO_PRESERVE_UNDELIVERED"},
		},
	},
	{
		Name: "weblogic", Title: "WebLogic", Untested: true,
		Capabilities: overJava(nil),
		Java:         JavaQuirks{Packages: []string{"weblogic."}},
	},
}

// genericJava keeps to the lowest limit that any provider is known to have.
var genericJava = Provider{
	Name: generic.Name, Title: generic.Title,
	Capabilities: overJava(func(c *Capabilities) { c.Transaction.Receives = 100 }),
	Java:         JavaQuirks{TakesAnyURI: true},
}

// DetectJava finds the provider by the name of the class of its ConnectionMetaData.
func DetectJava(class string) *Provider {
	for _, p := range javaClients {
		for _, start := range p.Java.Packages {
			if strings.HasPrefix(class, start) {
				return p
			}
		}
	}
	return &genericJava
}

// ExplainJava finds the known cause in an exception's text, or gives the zero value. It tries every client's wording,
// since one that has not connected has not been identified, and Qpid JMS passes on that of any broker.
func ExplainJava(text string) JavaCause {
	for _, p := range javaClients {
		for _, cause := range p.Java.Causes {
			if strings.Contains(text, cause.Text) {
				return cause
			}
		}
	}
	return JavaCause{}
}
