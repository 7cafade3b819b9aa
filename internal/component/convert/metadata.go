package convert

import (
	"strings"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// The metadata keys of a message's headers. No property can have a key that starts with metaPrefix.
const (
	metaPrefix        = "jms_"
	MetaMessageID     = "jms_message_id"
	MetaCorrelationID = "jms_correlation_id"
	metaDestination   = "jms_destination"
	MetaReplyTo       = "jms_reply_to"
	MetaType          = "jms_type"
	MetaTimestamp     = "jms_timestamp"
	MetaExpiration    = "jms_expiration"
	MetaPriority      = "jms_priority"
	MetaDeliveryMode  = "jms_delivery_mode"
	MetaRedelivered   = "jms_redelivered"
	MetaDeliveryCount = "jms_delivery_count"
	MetaGroupID       = "jms_group_id"
	MetaGroupSeq      = "jms_group_seq"
	MetaUserID        = "jms_user_id"
	metaContentType   = "jms_content_type"
	MetaBodyType      = "jms_body_type"
	metaKey           = "jms_key"
	metaEpoch         = "jms_epoch"
)

const (
	modePersistent    = "persistent"
	modeNonPersistent = "non_persistent"

	maxPriority = 9
)

// IsHeaderKey reports whether a key is one of those of a message's headers.
func IsHeaderKey(key string) bool {
	switch key {
	case MetaMessageID, MetaCorrelationID, metaDestination, MetaReplyTo, MetaType, MetaTimestamp, MetaExpiration, MetaPriority,
		MetaDeliveryMode, MetaRedelivered, MetaDeliveryCount, MetaGroupID, MetaGroupSeq, MetaUserID, metaContentType, MetaBodyType,
		metaKey, metaEpoch:
		return true
	}
	return false
}

// MetadataKey gives the key of a property. A name of the form jms_x gains an underscore in front,
// and so do _jms_x, __jms_x and the rest, which keeps every name apart.
func MetadataKey(property string) string {
	if strings.HasPrefix(strings.TrimLeft(property, "_"), metaPrefix) {
		return "_" + property
	}
	return property
}

// propertyName undoes MetadataKey. It reports false for a header's key.
func propertyName(key string) (string, bool) {
	if strings.HasPrefix(strings.TrimLeft(key, "_"), metaPrefix) {
		return strings.CutPrefix(key, "_")
	}
	return key, true
}

// setMetadata gives msg the headers that m has set, and its properties.
func setMetadata(msg *service.Message, m *message.Message) {
	if id := m.ID.MessageID(); m.ID.Value == id && id != "" {
		msg.MetaSetMut(MetaMessageID, m.ID.Value) // That is an interface already, and needs no allocation.
	} else {
		setText(msg, MetaMessageID, id)
	}
	setText(msg, MetaCorrelationID, m.CorrelationID.CorrelationID())
	if !m.To.IsZero() {
		msg.MetaSetMut(metaDestination, destinationValue(m.To))
	}
	setText(msg, MetaReplyTo, m.ReplyTo.String())
	setText(msg, MetaType, m.Type)
	setText(msg, MetaGroupID, m.GroupID)
	setText(msg, MetaUserID, string(m.UserID))
	setText(msg, metaContentType, m.ContentType)
	msg.MetaSetMut(MetaBodyType, bodyTypeValues[m.Body.Type])
	setNumber(msg, MetaTimestamp, m.Timestamp)
	setNumber(msg, MetaExpiration, m.Expiration)
	msg.MetaSetMut(MetaPriority, int64(min(m.Priority, maxPriority)))
	msg.MetaSetMut(MetaRedelivered, m.Redeliveries > 0)
	msg.MetaSetMut(MetaDeliveryCount, int64(m.Redeliveries)+1)
	if m.Persistent {
		msg.MetaSetMut(MetaDeliveryMode, modePersistent)
	} else {
		msg.MetaSetMut(MetaDeliveryMode, modeNonPersistent)
	}
	if m.HasGroupSeq {
		msg.MetaSetMut(MetaGroupSeq, int64(int32(m.GroupSeq))) // signed in Java, where -1 closes a group
	}
	for _, p := range m.Properties {
		msg.MetaSetMut(metadataOf(p))
	}
}

// The values below are the same for message after message, and each would otherwise be allocated for each.

var bodyTypeValues = func() (values [message.TextBody + 1]any) {
	for t := range values {
		values[t] = message.BodyType(t).String()
	}
	return values
}()

type spelledDestination struct {
	message.Destination
	value any
}

var latestDestination atomic.Pointer[spelledDestination]

func destinationValue(d message.Destination) any {
	latest := latestDestination.Load()
	if latest == nil || latest.Destination != d {
		d.Name = strings.Clone(d.Name) // It may be part of a large message.
		latest = &spelledDestination{d, d.String()}
		latestDestination.Store(latest)
	}
	return latest.value
}

func setText(msg *service.Message, key, value string) {
	if value != "" {
		msg.MetaSetMut(key, value)
	}
}

func setNumber(msg *service.Message, key string, value int64) {
	if value != 0 {
		msg.MetaSetMut(key, value)
	}
}
