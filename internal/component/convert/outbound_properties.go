package convert

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// These lists hold the starts of names. They apply whatever broker is sent to, since the message may
// have come from any other.
var (
	// BrokerProperties are written by a broker or its client library, and never by an application.
	BrokerProperties = []string{
		"JMSXDeliveryCount", "JMSXUserID", "JMSXAppID", "JMSXProducerTXID", "JMSXConsumerTXID",
		"JMSXRcvTimestamp", "JMSXState", "JMSXGroupFirstForConsumer", "JMSActiveMQBroker", "JMS_AMQP_",
		"JMS_IBM_PutAppl", "JMS_IBM_PutDate", "JMS_IBM_PutTime",
		"__AMQ_CID", "_AMQ_VALIDATED_USER", "_AMQ_ROUTING_TYPE", "_AMQ_ROUTE_TO", "_AMQ_ORIG_",
		"_AMQ_ACTUAL_EXPIRY", "_AMQ_LARGE_SIZE", "_AMQ_INGRESS_TIMESTAMP", "_AMQ_BRIDGE_DUP",
	}
	// ScheduleProperties have done their work once a message is delivered. Passed on, they would delay
	// or repeat it again, so only those that a mapping sets go out.
	ScheduleProperties = []string{"AMQ_SCHEDULED_", "_AMQ_SCHED_DELIVERY", "scheduledJobId"}
	// framingProperties are what Artemis keeps of a STOMP sender's frame. On a body of another type
	// they would make a STOMP reader take it for bytes or text.
	framingProperties = []string{"content-length", "amq-msg-type"}
	// BrokerAnnotations tell of one broker's handling of a message, or steer it.
	BrokerAnnotations = []string{
		"x-opt-jms-", "x-opt-to-type", "x-opt-reply-type", "x-opt-delivery-",
		"x-opt-ORIG", "x-opt-ACTUAL-EXPIRY", "x-opt-amq-", "x-opt-routing-type", "x-opt-ingress-time", "x-qpid-",
		"x-exchange", "x-routing-key", "x-cc", "x-opt-deaths", "x-first-death-", "x-last-death-",
		"x-delivery-count", "x-acquired-count", "x-stream-offset", "x-opt-rabbitmq-",
		"x-opt-enqueue", "x-opt-sequence-number", "x-opt-offset", "x-opt-lock", "x-opt-message-state",
		"x-opt-scheduled-enqueue-time", "x-opt-deadletter-source",
	}
)

const (
	// DuplicateIDProperty makes Artemis drop a message whose value it has seen. It is never inherited:
	// the pieces of a split would share it, and a relay's repeats after a crash would be refused for ever.
	DuplicateIDProperty = "_AMQ_DUPL_ID"

	// Java sets these two headers as properties, so a mapping may too.
	groupIDProperty  = "JMSXGroupID"
	groupSeqProperty = "JMSXGroupSeq"
)

func startsWithAny(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// WithoutNames gives a copy of m less the entries whose names start with one of the prefixes.
func WithoutNames(m message.Map, prefixes []string) message.Map {
	var kept message.Map
	for _, e := range m {
		if name, _ := e.Name(); !startsWithAny(name, prefixes) {
			kept = append(kept, e)
		}
	}
	return kept
}

// flattenProperties turns each map or list into JSON text, since AMQP allows neither as a property.
func flattenProperties(properties message.Map) error {
	for i, p := range properties {
		switch p.Value.(type) {
		case message.Map, message.List:
			text, ok := jsonText(plainJSON(p.Value))
			if !ok {
				return fmt.Errorf("property %q %w", entryName(p), errNotJSON)
			}
			properties[i].Value = text
		}
	}
	return nil
}

// setProperties turns metadata into properties: the original's in their order, then new ones sorted.
func (e *Encoder) setProperties(m *message.Message, msg *service.Message, r *restorer) error {
	before := r.original.Properties
	var inherited map[string]bool
	if len(before) > 0 {
		inherited = make(map[string]bool, len(before))
		m.Properties = make(message.Map, 0, len(before))
	}
	// The loop runs backwards because, where two properties share a name, the metadata holds the last.
	for _, p := range slices.Backward(before) {
		name := entryName(p)
		v, ok := e.metadata(msg, MetadataKey(name))
		if !ok || inherited[name] {
			continue
		}
		inherited[name] = true
		if !untouched(v, p.Value) {
			if err := addProperty(m, r, name, v, p.Value); err != nil {
				return err
			}
			continue
		}
		spent := startsWithAny(name, ScheduleProperties) || slices.Contains(framingProperties, name) ||
			name == DuplicateIDProperty
		if !spent && !startsWithAny(name, BrokerProperties) {
			m.Properties = append(m.Properties, p)
		}
	}
	slices.Reverse(m.Properties)

	kept := len(m.Properties)
	err := msg.MetaWalkMut(func(key string, v any) error {
		name, ok := propertyName(key)
		if !ok || inherited[name] || startsWithAny(key, e.excluded) {
			return nil
		}
		return addProperty(m, r, name, v, nil)
	})
	slices.SortFunc(m.Properties[kept:], byEntryName)
	return err
}

// addProperty adds a value that a pipeline set or changed.
func addProperty(m *message.Message, r *restorer, name string, v any, was message.Value) (err error) {
	switch {
	case startsWithAny(name, BrokerProperties):
	case name == "":
		err = errEmptyKey
	case name == groupIDProperty:
		m.GroupID = HeaderText(v)
	case name == groupSeqProperty:
		err = setGroupSeq(m, v)
	default:
		switch was.(type) {
		case []byte, message.Opaque:
		default:
			if b, ok := v.([]byte); ok && utf8.Valid(b) {
				v = string(b) // JMS has no binary properties, and content() gives text as bytes
			}
		}
		if v, err = r.value(v, nil); err == nil {
			m.Properties = append(m.Properties, message.Entry{Key: name, Value: v})
		}
	}
	if err != nil {
		return fmt.Errorf("metadata %q %w", MetadataKey(name), err)
	}
	return nil
}
