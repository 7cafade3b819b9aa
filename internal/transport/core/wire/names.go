package wire

import "github.com/benthos-jms/benthos-jms/internal/provider"

// The properties in which Artemis keeps what JMS and AMQP have as headers.
const (
	nameCorrelationID = "JMSCorrelationID"
	nameReplyTo       = "JMSReplyTo"
	nameType          = "JMSType"
	nameRouting       = "_AMQ_ROUTING_TYPE"
	nameUser          = "_AMQ_VALIDATED_USER"
	// SenderProperty names the connection that sent a message, so that a subscription can leave out its own.
	SenderProperty = "__AMQ_CID"

	nameCompressed = "_AMQ_LARGE_COMPRESSED"
	nameLargeSize  = "_AMQ_LARGE_SIZE"
	nameMarker     = "_hornetq.forced.delivery.seq"

	// The broker makes these of an AMQP sender's fields, and turns them back for an AMQP reader.
	nameNativeID        = "NATIVE_MESSAGE_ID"
	nameContentType     = "JMS_AMQP_ContentType"
	nameContentEncoding = "JMS_AMQP_ContentEncoding"
	nameReplyToGroup    = "JMS_AMQP_ReplyToGroupID"
	nameSection         = "JMS_AMQP_ORIGINAL_ENCODING"
	annotationPrefix    = "JMS_AMQP_MA_"
	footerPrefix        = "JMS_AMQP_FT_"
	nameBodyType        = annotationPrefix + "x-opt-jms-msg-type"
	nameToKind          = annotationPrefix + "x-opt-jms-dest"
)

// role is what a property stands for.
type role uint8

const (
	roleProperty role = iota
	roleAnnotation
	roleFooter
	roleCorrelationID
	roleReplyTo
	roleType
	roleGroupID
	roleGroupSeq
	roleDeliveryTime
	roleContentType
	roleOtherContentType
	roleContentEncoding
	roleReplyToGroup

	// The roles from here on say how one message was stored or sent, so a copy never takes them along as properties.
	roleNativeID
	roleUser
	roleRouting
	roleToKind
	roleBodyType
	roleSection
	roleCompressed
	roleSender
	roleConverted
	roleMarker
	roleNone
)

var roles = map[string]role{
	nameCorrelationID: roleCorrelationID, nameReplyTo: roleReplyTo, nameType: roleType,
	provider.GroupIDProperty: roleGroupID, provider.GroupSeqProperty: roleGroupSeq, provider.DeliveryTimeProperty: roleDeliveryTime,
	nameContentType: roleContentType, "_AMQ_CONTENT_TYPE": roleOtherContentType, nameContentEncoding: roleContentEncoding,
	nameReplyToGroup: roleReplyToGroup, nameNativeID: roleNativeID, nameUser: roleUser, nameRouting: roleRouting,
	nameToKind: roleToKind, nameBodyType: roleBodyType, nameSection: roleSection, nameCompressed: roleCompressed,
	SenderProperty: roleSender, nameMarker: roleMarker,

	"JMS_AMQP_HEADER": roleConverted, "JMS_AMQP_HEADERDURABLE": roleNone, "JMS_AMQP_HEADERPRIORITY": roleNone,
	"JMS_AMQP_FirstAcquirer": roleNone, "JMSXDeliveryCount": roleNone, nameLargeSize: roleNone,
	annotationPrefix + "x-opt-jms-reply-to": roleNone, annotationPrefix + "x-opt-delivery-time": roleNone,
}

// The types of a message's body.
const (
	bodyNone   = 0
	bodyObject = 2
	bodyText   = 3
	bodyBytes  = 4
	bodyMap    = 5
	bodyStream = 6
)

// The values of nameSection that change how a body is read.
const (
	sectionAbsent = 1
	sectionData   = 2
	sectionNull   = 4
)

// bodyStart is added to the length of a body. The field holds where the body would end in a packet of Artemis's.
const bodyStart = lengthSize + headSize
