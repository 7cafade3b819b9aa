package jms

import (
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// The metadata keys of a message's headers. No property can have a key that starts with metaPrefix.
const (
	metaPrefix        = "jms_"
	metaMessageID     = "jms_message_id"
	metaCorrelationID = "jms_correlation_id"
	metaDestination   = "jms_destination"
	metaReplyTo       = "jms_reply_to"
	metaType          = "jms_type"
	metaTimestamp     = "jms_timestamp"
	metaExpiration    = "jms_expiration"
	metaPriority      = "jms_priority"
	metaDeliveryMode  = "jms_delivery_mode"
	metaRedelivered   = "jms_redelivered"
	metaDeliveryCount = "jms_delivery_count"
	metaGroupID       = "jms_group_id"
	metaGroupSeq      = "jms_group_seq"
	metaUserID        = "jms_user_id"
	metaContentType   = "jms_content_type"
	metaBodyType      = "jms_body_type"
	metaKey           = "jms_key"
	metaEpoch         = "jms_epoch"
)

const (
	modePersistent    = "persistent"
	modeNonPersistent = "non_persistent"

	maxPriority = 9
)

// metadataKey gives the key of a property. A name of the form jms_x gains an underscore in front,
// and so do _jms_x, __jms_x and the rest, which keeps every name apart.
func metadataKey(property string) string {
	if strings.HasPrefix(strings.TrimLeft(property, "_"), metaPrefix) {
		return "_" + property
	}
	return property
}

// propertyName undoes metadataKey. It reports false for a header's key.
func propertyName(key string) (string, bool) {
	if strings.HasPrefix(strings.TrimLeft(key, "_"), metaPrefix) {
		return strings.CutPrefix(key, "_")
	}
	return key, true
}

// setMetadata gives msg the headers that m has set, and its properties.
func setMetadata(msg *service.Message, m *message.Message) {
	setText(msg, metaMessageID, m.ID.MessageID())
	setText(msg, metaCorrelationID, m.CorrelationID.CorrelationID())
	setText(msg, metaDestination, m.To.String())
	setText(msg, metaReplyTo, m.ReplyTo.String())
	setText(msg, metaType, m.Type)
	setText(msg, metaGroupID, m.GroupID)
	setText(msg, metaUserID, string(m.UserID))
	setText(msg, metaContentType, m.ContentType)
	setText(msg, metaBodyType, m.Body.Type.String())
	setNumber(msg, metaTimestamp, m.Timestamp)
	setNumber(msg, metaExpiration, m.Expiration)
	msg.MetaSetMut(metaPriority, int64(min(m.Priority, maxPriority)))
	msg.MetaSetMut(metaRedelivered, m.Redeliveries > 0)
	msg.MetaSetMut(metaDeliveryCount, int64(m.Redeliveries)+1)
	if m.Persistent {
		msg.MetaSetMut(metaDeliveryMode, modePersistent)
	} else {
		msg.MetaSetMut(metaDeliveryMode, modeNonPersistent)
	}
	if m.HasGroupSeq {
		msg.MetaSetMut(metaGroupSeq, int64(int32(m.GroupSeq))) // signed in Java, where -1 closes a group
	}
	for _, p := range m.Properties {
		msg.MetaSetMut(metadataKey(entryName(p)), plainValue(p.Value))
	}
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
