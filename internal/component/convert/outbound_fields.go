package convert

import (
	"github.com/redpanda-data/benthos/v4/public/service"
)

// The names of the fields that describe a message.
const (
	fieldMessageType   = "message_type"
	fieldDeliveryMode  = "delivery_mode"
	fieldPriority      = "priority"
	fieldTimeToLive    = "time_to_live"
	fieldDeliveryDelay = "delivery_delay"
	FieldCorrelationID = "correlation_id"
	FieldReplyTo       = "reply_to"
	fieldType          = "type"
	fieldGroupID       = "group_id"
	fieldMetadata      = "metadata"

	fieldVendorProperties = "vendor_properties"

	messageTypeAuto = "auto"
)

// MessageFields returns the fields that ReadEncoder reads, except ReplyToField.
func MessageFields() []*service.ConfigField {
	return []*service.ConfigField{
		FormatField(),
		service.NewStringAnnotatedEnumField(fieldMessageType, map[string]string{
			messageTypeAuto: "The type in `jms_body_type` while the payload fits it. Otherwise text for valid UTF-8, and bytes for the rest.",
			"text":          "A TextMessage. The payload must be UTF-8, or in the charset that `jms_content_type` states.",
			"bytes":         "A BytesMessage.",
			"map":           "A MapMessage, from a JSON object. Nested objects and arrays become JSON text.",
			"stream":        "A StreamMessage, from a JSON array. Nested objects and arrays become JSON text.",
		}).Description("The kind of JMS message to send. With `format: envelope` the document decides, so leave this at `auto`.").
			Default(messageTypeAuto),
		newHeaderField(fieldDeliveryMode, "Whether the broker stores the message: `persistent` or `non_persistent`.",
			"`jms_delivery_mode` is kept, else the message is persistent").
			Example(modeNonPersistent),
		newHeaderField(fieldPriority, "The priority, from 0 (lowest) to 9.", "`jms_priority` is kept, else it is 4").
			Example("7").Example(`${! if this.urgent { 9 } else { 4 } }`),
		newHeaderField(fieldTimeToLive, "How long after sending the message expires. With `0s` it never does.",
			"`jms_expiration` is kept, else the message never expires").
			Example("30s").Example("24h"),
		newHeaderField(fieldDeliveryDelay, "How long the broker holds the message before it delivers it. "+
			"A delay is refused where the broker would ignore it.", "there is no delay").
			Example("5m").Advanced(),
		newHeaderField(FieldCorrelationID, "The JMSCorrelationID. A prefix such as `ID:AMQP_UUID:` gives it that type on the wire.",
			"`jms_correlation_id` is kept").
			Example(`${! this.order_id }`).Example(`${! @jms_message_id }`),
		newHeaderField(fieldType, "The JMSType, a label of the application's choosing.", "`jms_type` is kept").
			Example("order.created").Advanced(),
		newHeaderField(fieldGroupID, "The JMSXGroupID. A broker gives all messages of a group to one consumer, in order.",
			"`jms_group_id` is kept").
			Example(`${! this.customer_id }`).Advanced(),
		service.NewMetadataExcludeFilterField(fieldMetadata).
			Description("Which metadata to leave out. All other keys are sent as typed properties, and `jms_*` keys as headers.").
			Example(map[string]any{"exclude_prefixes": []any{"http_server_", "jms_expiration"}}),
		service.NewStringListField(fieldVendorProperties).
			Description("Which of the `JMS_` properties that a vendor's Java client delivered are sent on. A final `*` stands for any ending. " +
				"The others are left out unless a mapping has changed them, since many describe only the message that was received.").
			Example([]any{"JMS_IBM_Format", "JMS_IBM_MQMD_*"}).Default([]any{}).Advanced(),
	}
}

// ReplyToField is separate because jms_request has a reply_to field of its own.
func ReplyToField() *service.ConfigField {
	return newHeaderField(FieldReplyTo, "The JMSReplyTo: the destination to which a receiver should answer.", "`jms_reply_to` is kept").
		Example("replies").Example("topic://receipts")
}

func newHeaderField(name, description, otherwise string) *service.ConfigField {
	return service.NewInterpolatedStringField(name).
		Description(description + " When this is unset or empty, or is one value that is missing, " + otherwise + ".").
		Optional()
}
