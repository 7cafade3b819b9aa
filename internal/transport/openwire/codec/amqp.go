package codec

import (
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// A message has fields that only AMQP has a place for. This file keeps them where the broker's own AMQP connector does. So a
// message is the same to us, and has the same delivery id, whichever of the two protocols it is sent or read over.

const (
	amqpPrefix = "JMS_AMQP_"
	// nativeProperty marks a message whose content is a whole AMQP message, as a stock connector stores it.
	nativeProperty = amqpPrefix + "NATIVE"
	// formatProperty marks such content that is in a vendor's own format.
	formatProperty = amqpPrefix + "MESSAGE_FORMAT"
	// sectionProperty has the form that the body had in AMQP, which may be sentAsNothing.
	sectionProperty = amqpPrefix + "ORIGINAL_ENCODING"
	sentAsNothing   = int16(1)
	// ownIDProperty marks a message whose id the sender chose, and which a STOMP client therefore cannot ack.
	ownIDProperty = amqpPrefix + "PROPERTIES"

	contentTypeProperty = amqpPrefix + "ContentType"
	encodingProperty    = amqpPrefix + "ContentEncoding"
	replyGroupProperty  = amqpPrefix + "ReplyToGroupID"
	annotationPrefix    = amqpPrefix + "MA_"
	footerPrefix        = amqpPrefix + "FT_"
	// bodyTypeProperty keeps a reader on Qpid JMS from taking a map or a stream for an object, and no body for bytes.
	bodyTypeProperty = annotationPrefix + "x-opt-jms-msg-type"
)

// takeAMQPProperty moves a property with amqpPrefix to the field that it stands for, if there is one.
func takeAMQPProperty(m *message.Message, name string, value message.Value) {
	text, _ := value.(string)
	annotation, isAnnotation := strings.CutPrefix(name, annotationPrefix)
	footer, isFooter := strings.CutPrefix(name, footerPrefix)
	switch {
	case name == contentTypeProperty:
		m.ContentType = text
	case name == encodingProperty:
		m.ContentEncoding = text
	case name == replyGroupProperty:
		m.ReplyToGroup = text
	case isAnnotation && annotation == "x-opt-delivery-time":
		m.DeliveryTime, _ = value.(int64)
	case isAnnotation && !strings.HasPrefix(annotation, "x-opt-jms-"): // Other fields stand for those.
		m.Annotations = append(m.Annotations, message.Entry{Key: message.Symbol(annotation), Value: value})
	case isFooter:
		m.Footers = append(m.Footers, message.Entry{Key: message.Symbol(footer), Value: value})
	}
}

// The connector writes an id that is not a string as Qpid JMS does, but without jmsPrefix.
const (
	jmsPrefix    = "ID:"
	stringPrefix = "AMQP_STRING:"
)

func hasTypePrefix(text string) bool {
	kind, _, found := strings.Cut(text, ":")
	return found && (kind == "AMQP_UUID" || kind == "AMQP_ULONG" || kind == "AMQP_BINARY" || kind == "AMQP_STRING")
}

// parseID reads a message id or a correlation id. Text that idText would not write again stays a string, whole.
func parseID(text string) message.ID {
	if hasTypePrefix(text) {
		if id := message.ParseMessageID(jmsPrefix + text); idText(id) == text {
			return id
		}
	}
	return message.ID{Value: text}
}

// idText is the reverse of parseID. It gives "" for the unset id.
func idText(id message.ID) string {
	text, isString := id.Value.(string)
	switch {
	case !isString:
		return strings.TrimPrefix(id.CorrelationID(), jmsPrefix)
	case hasTypePrefix(text):
		return stringPrefix + text
	}
	return text
}
