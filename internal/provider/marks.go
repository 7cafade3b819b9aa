package provider

import (
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// This file lists what brokers and their client libraries write on a message for themselves. The lists apply whatever
// broker is sent to, since the message may have come from any other. A final * in a name stands for any ending.

// ownProperties are never an application's to set. Some say how the body was stored, so that a reader who found them on
// a new message would misread it.
var ownProperties = []string{
	// The JMS specification reserves these for a provider.
	"JMSXDeliveryCount", "JMSXUserID", "JMSXAppID", "JMSXProducerTXID", "JMSXConsumerTXID", "JMSXRcvTimestamp", "JMSXState",

	// Artemis has these in api.core.Message, its converters and its federation. Its whole prefix will not do, because
	// management requests and notifications have their content in such properties.
	"_AMQ_LARGE_*", "_AMQ_CONTENT_TYPE", "_AMQP_EMBED_LARGE", "_AMQ_ROUTE_TO*", "_AMQ_ACK_ROUTE_TO*", "_AMQ_SCALEDOWN_TO*",
	"_AMQ_BRIDGE_DUP", "_AMQ_ACTUAL_EXPIRY", "_AMQ_ORIG_*", "_AMQ_VALIDATED_USER", "_AMQ_ROUTING_TYPE", "_AMQ_PREFIX",
	"_AMQ_INGRESS_TIMESTAMP", "_AMQ_GROUP_BUCKET_*", "_AMQ_Hops", "_AMQ_Fed_Hops", "_AMQ_RESET_QUEUE_DATA*",
	"_HQ_LARGE_*", "_HQ_ACTUAL_EXPIRY", "_HQ_ORIG_*", "__AMQ_CID", "__HDR_*", "NATIVE_MESSAGE_ID", "JMS_AMQ_*", "JMS_AMQP_*",
	"mqtt.message.retain.initial.distribution",

	// Classic has these, and JMS_AMQP_* too.
	"JMSXGroupFirstForConsumer", "JMSActiveMQBroker*", "dlqDeliveryFailureCause", "ActiveMQ.Retained",

	// RabbitMQ shows these as annotations over AMQP, and as properties over STOMP.
	"x-first-death-*", "x-last-death-*",

	"JMS_IBM_PutAppl*", "JMS_IBM_PutDate", "JMS_IBM_PutTime",
}

// spentProperty has done its work once a message is delivered, but an application may set it anew.
type spentProperty struct {
	name string
	// beside is set for a name that any application might use. It is the broker's only on a message that has this
	// other property too.
	beside string
}

var spentProperties = []spentProperty{
	// These would delay or repeat the message again.
	{name: "AMQ_SCHEDULED_*"}, {name: "scheduledJobId"}, {name: DeliveryTimeProperty}, {name: "_HQ_SCHED_DELIVERY"},

	// Artemis keeps the headers of a STOMP sender's frame. On a body of another type, the first two would make a STOMP
	// reader take it for bytes or text.
	{name: "content-length"}, {name: "amq-msg-type"}, {name: "destination-type"},
	{"destination", "destination-type"}, {"transaction", "destination-type"}, {"receipt", "destination-type"},

	// Classic may add these as it dead-letters a message, or schedules its redelivery.
	{"originalExpiration", "dlqDeliveryFailureCause"}, {"originalDeliveryMode", "dlqDeliveryFailureCause"},
	{"redeliveryDelay", "scheduledJobId"},
}

// ownAnnotations tell of one broker's handling of a message.
var ownAnnotations = []string{
	"x-opt-jms-*", "x-opt-to-type", "x-opt-reply-type",
	"x-opt-ORIG*", "x-opt-ACTUAL-EXPIRY", "x-opt-amq*", "x-opt-routing-type", "x-opt-ingress-time", "x-qpid-*",
	"x-exchange", "x-routing-key", "x-cc", "x-opt-deaths", "x-first-death-*", "x-last-death-*",
	"x-delivery-count", "x-acquired-count", "x-stream-offset", "x-opt-rabbitmq-*",
	"x-opt-enqueue*", "x-opt-sequence-number", "x-opt-offset", "x-opt-lock*", "x-opt-message-state", "x-opt-deadletter-source",
}

// scheduleAnnotations would delay or repeat a message again.
var scheduleAnnotations = []string{"x-opt-delivery-*", "x-opt-scheduled-enqueue-time"}

// IsOwnProperty reports whether only a broker or its client library may write a property.
func IsOwnProperty(name string) bool { return Listed(ownProperties, name) }

// IsVendorProperty reports whether a property has the prefix that JMS reserves for each vendor's own.
func IsVendorProperty(name string) bool { return strings.HasPrefix(name, "JMS_") }

// IsSpentProperty reports whether one of the properties of a delivered message has done its work.
func IsSpentProperty(name string, among message.Map) bool {
	for _, p := range spentProperties {
		if matches(p.name, name) {
			_, accompanied := among.Get(p.beside)
			return p.beside == "" || accompanied
		}
	}
	return false
}

// IsOwnAnnotation reports whether a message annotation is one broker's affair.
func IsOwnAnnotation(name string) bool { return Listed(ownAnnotations, name) }

// IsScheduleAnnotation reports whether a message annotation delays or repeats its message.
func IsScheduleAnnotation(name string) bool { return Listed(scheduleAnnotations, name) }

// Listed reports whether a name is in a list, in which a final * stands for any ending.
func Listed(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

func matches(pattern, name string) bool {
	if stem, ok := strings.CutSuffix(pattern, "*"); ok {
		return strings.HasPrefix(name, stem)
	}
	return name == pattern
}
