package convert

import (
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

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

	messageTypeAuto = "auto"
)

// MessageFields are the fields that NewEncoder reads, but for ReplyToField.
// They are made once, since parsing their lint rules costs start-up time and memory.
var MessageFields = sync.OnceValue(func() []*service.ConfigField {
	duration := fields.IsDuration("$v", 0)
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
			Example(modeNonPersistent).
			LintRule(fields.StaticLint(`["persistent", "non_persistent"].contains($v.lowercase())`, "delivery_mode must be persistent or non_persistent")),
		newHeaderField(fieldPriority, "The priority, from 0 (lowest) to 9.", "`jms_priority` is kept, else it is 4").
			Example("7").Example(`${! if this.urgent { 9 } else { 4 } }`).
			LintRule(fields.StaticLint(`$v.re_match("^[0-9]$")`, "priority must be a whole number from 0 to 9")),
		newHeaderField(fieldTimeToLive, "How long after sending the message expires. With `0s` it never does.",
			"`jms_expiration` is kept, else the message never expires").
			Example("30s").Example("24h").
			LintRule(fields.StaticLint(duration, "time_to_live must be a duration such as 30s, and not negative")),
		newHeaderField(fieldDeliveryDelay, "How long the broker holds the message before it delivers it. "+
			"A delay is refused where the broker would ignore it.", "there is no delay").
			Example("5m").Advanced().
			LintRule(fields.StaticLint(duration, "delivery_delay must be a duration such as 30s, and not negative")),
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
	}
})

func ReplyToField() *service.ConfigField {
	return newHeaderField(FieldReplyTo, "The JMSReplyTo: the destination to which a receiver should answer.", "`jms_reply_to` is kept").
		Example("replies").Example("topic://receipts").
		LintRule(connection.DestinationLint(FieldReplyTo))
}

func newHeaderField(name, description, otherwise string) *service.ConfigField {
	return service.NewInterpolatedStringField(name).
		Description(description + " When this is unset, or interpolates to nothing or null, " + otherwise + ".").
		Optional()
}
