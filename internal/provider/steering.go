package provider

import "strings"

// steering is a property that senders set in order to have a broker do something.
type steering struct {
	name string   // A final * stands for any ending.
	over Protocol // It is empty unless the name steers over one protocol only.
	// advice says how to get the effect for certain.
	advice string
}

const (
	adviseCorrelation  = "set correlation_id"
	adviseDelay        = "set delivery_delay"
	adviseDeliveryMode = "set delivery_mode"
	advisePriority     = "set priority"
	adviseReplyTo      = "set reply_to"
	adviseTimeToLive   = "set time_to_live"
)

var steeringProperties = []steering{
	{name: DuplicateIDProperty, advice: "send to Artemis with an amqp:// URL, and set duplicate_id"},
	{name: LastValueProperty, advice: "only Artemis has last-value queues with that key"},
	{name: ResourceProperty, advice: "only Artemis takes management requests in that form"},
	{name: DeliveryTimeProperty, advice: adviseDelay},
	{name: "AMQ_SCHEDULED_*", advice: "only Classic acts on it, over AMQP and with its scheduler on; for a plain delay " + adviseDelay},

	// Camel and Spring let a program set a JMS header as if it were a property.
	{name: "JMSCorrelationID", advice: adviseCorrelation},
	{name: "JMSDeliveryMode", advice: adviseDeliveryMode},
	{name: "JMSDeliveryTime", advice: adviseDelay},
	{name: "JMSExpiration", advice: adviseTimeToLive},
	{name: "JMSPriority", advice: advisePriority},
	{name: "JMSReplyTo", advice: adviseReplyTo},
	{name: "JMSType", advice: "set type"},

	// We rename these, so that metadata from elsewhere cannot pose as the headers of a frame.
	{"correlation-id", STOMP, adviseCorrelation},
	{"persistent", STOMP, adviseDeliveryMode},
	{"priority", STOMP, advisePriority},
	{"reply-to", STOMP, adviseReplyTo},
	{"expires", STOMP, adviseTimeToLive},
	{"expiration", STOMP, adviseTimeToLive},
	{"x-message-ttl", STOMP, adviseTimeToLive},
}

// MayIgnore reports whether a property is meant to steer a broker, and this one is not known to act on it. The protocol
// may be followed by its version.
func (c *Capabilities) MayIgnore(property, protocol string) (advice string, ignored bool) {
	for _, s := range steeringProperties {
		if matches(s.name, property) && strings.HasPrefix(protocol, string(s.over)) {
			return s.advice, !Listed(c.Obeys, property)
		}
	}
	return "", false
}
