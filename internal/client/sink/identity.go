package sink

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Everything in this file is part of the stored format of an ID. So its lists are its own, and not those of package
// provider, which may grow.

// Identity is what makes two deliveries one message, wherever they are read or written.
type Identity struct {
	digest [sha256.Size]byte
	// shared is set if every reader of the queue is given the message, as by a stream of RabbitMQ's.
	shared bool
	// log and offset are set by OfPlace.
	log    *Log
	offset int64

	// The rest is for Namespace.FormerID.
	key, queue, restore string
	message             *message.Message
}

// AsNewProperty holds a random value on each message of a restore that no earlier claim is to recognise.
const AsNewProperty = "restored_as_new"

// restoreOf gives that value, or "".
func restoreOf(m *message.Message) string {
	value, _ := m.Properties.Get(AsNewProperty)
	return textOf(value)
}

// OfKey gives the identity of a message by its business key.
func OfKey(key string, m *message.Message) Identity {
	restore := restoreOf(m)
	return Identity{digest: newDigest("key", key, restore).sum(), shared: isStreamed(m), key: key, restore: restore}
}

// Route is how a message has come.
type Route struct {
	// Queue is the one in which it waited, if its source reads several that may each have a copy.
	Queue string
	// Wildcard is set if its source reads several destinations, which the message names.
	Wildcard bool
	// Renewable is set on a broker where a copy may take its place, with another destination and no duplicate id.
	Renewable bool
}

// OfMessage gives the identity of a message, unless it has no JMSMessageID. Senders do reuse ids, and a repeat is better
// than a loss, so it also covers the rest of what the sender set. That alone would not do, since two equal orders are legal.
//
// It leaves out what differs between deliveries or protocols: the expiry and the delivery time, which may be counted
// from the arrival; the user id, which a renewal drops; and the content type and the types of values, which only AMQP has.
func OfMessage(m *message.Message, route Route) (Identity, bool) {
	id := sendersID(m)
	if id == "" {
		return Identity{}, false
	}
	d := newDigest("message", id, route.Queue, typeOf(m), m.CorrelationID.CorrelationID(), m.ReplyTo.Name)
	d.number(uint64(m.Timestamp))
	d.number(uint64(m.Priority))
	d.text(strconv.FormatBool(m.Persistent))
	if route.Wildcard && !route.Renewable {
		d.text("to", m.To.Name)
	}
	// Classic hides the group over STOMP, but reads there only messages whose id OpenWire has made unique.
	if (m.GroupID != "" || m.GroupSeq != 0) && !isOpenWireID(id) {
		d.text("group", m.GroupID)
		d.number(uint64(m.GroupSeq))
	}
	for _, p := range sendersProperties(m, route) {
		d.text("property", p.name, p.value)
	}
	d.text("body")
	if data, binary := m.Body.Value.([]byte); binary {
		d.bytes(data)
	} else if d.bytes(m.Body.Data); m.Body.Value != nil {
		d.value(m.Body.Value)
	}
	return Identity{digest: d.sum(), shared: isStreamed(m), queue: route.Queue, restore: restoreOf(m), message: m}, true
}

func isStreamed(m *message.Message) bool {
	const offset = "x-stream-offset"
	_, overAMQP := m.Annotations.Get(offset)
	_, overSTOMP := m.Properties.Get(offset)
	return overAMQP || overSTOMP
}

// sendersID looks past the id that Artemis makes up, afresh for each delivery, when it converts a message for its Core
// client.
func sendersID(m *message.Message) string {
	id := m.ID.MessageID()
	if !m.FromJava {
		return id
	}
	_, converted := m.Properties.Get("JMS_AMQP_ORIGINAL_ENCODING")
	switch native, ok := m.Properties.Get("NATIVE_MESSAGE_ID"); {
	case ok && (converted || id == ""):
		return message.ParseMessageID(textOf(native)).MessageID()
	case ok && madeUpID.MatchString(id) && isBareValue(m):
		return ""
	}
	return id
}

// madeUpID is the form of such an id. A Java bridge may copy NATIVE_MESSAGE_ID to another vendor's queue, whose id lasts.
var madeUpID = regexp.MustCompile(`^ID:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// isBareValue recognises the one conversion that Artemis does not mark, that of an AMQP value for which JMS has no body,
// such as a number. Both its id and its bytes then differ between deliveries, so it has no identity. A copy that was sent
// over another protocol shows that in a property, and its id lasts.
func isBareValue(m *message.Message) bool {
	return m.Body.Type == message.BytesBody && !slices.ContainsFunc(m.Properties, func(p message.Entry) bool {
		name, _ := p.Name()
		return provider.Listed([]string{"__AMQ_CID", "__HDR_*", "content-length", "_AMQ_BRIDGE_DUP"}, name)
	})
}

// typeOf also finds the type of a message that RabbitMQ has converted to AMQP.
func typeOf(m *message.Message) string {
	converted, _ := m.Annotations.Get("x-basic-type")
	return cmp.Or(m.Type, textOf(converted))
}

// isOpenWireID recognises an id such as ID:host-41509-1798907058208-1:1:1:1:2.
func isOpenWireID(id string) bool {
	return strings.Count(id, ":") == 5 && !slices.ContainsFunc(strings.Split(id, ":")[2:], func(part string) bool {
		_, err := strconv.ParseInt(part, 10, 64)
		return err != nil
	})
}

// brokersNames are the properties and annotations that a broker, its client library or a replay may add, change or hide.
var brokersNames = []string{
	"JMSX*", "JMS_*", "JMSActiveMQBroker*", "_AMQ*", "__AMQ*", "_HQ_*", "__HDR_*", "NATIVE_MESSAGE_ID", "amqMessageId", "ingress-timestamp",
	"mqtt.message.retain.initial.distribution", "content-length", "amq-msg-type", "destination-type",
	"AMQ_SCHEDULED_*", "scheduledJobId", "redeliveryDelay", "dlqDeliveryFailureCause", "ActiveMQ.Retained",
	"original-destination", "originalExpiration", "originalDeliveryMode",
	"x-opt-*", "x-qpid-*", "x-basic-*", "x-exchange", "x-routing-key", "x-cc", "x-death", "x-first-death-*", "x-last-death-*",
	"x-delivery-count", "x-acquired-count", "x-stream-offset", "replayed_message_id",
}

// brokersInitials spares most names the search of that list.
var brokersInitials = func() (initials [256]bool) {
	for _, name := range brokersNames {
		initials[name[0]] = true
	}
	return initials
}()

type property struct{ name, value string }

// sendersProperties gives them in order of name. Annotations count as properties, which RabbitMQ makes them over STOMP.
func sendersProperties(m *message.Message, route Route) []property {
	properties := make([]property, 0, len(m.Properties))
	for _, entries := range [...]message.Map{m.Properties, m.Annotations} {
		for _, entry := range entries {
			name, _ := entry.Name()
			if p := (property{name, textOf(entry.Value)}); p.isSenders(m, route) {
				properties = append(properties, p)
			}
		}
	}
	slices.SortFunc(properties, func(a, b property) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.value, b.value))
	})
	return properties
}

// javaArray is how Artemis shows bytes over STOMP: by an address, which differs on each delivery.
var javaArray = regexp.MustCompile(`\A\[B@[0-9a-f]+\z`)

func (p property) isSenders(m *message.Message, route Route) bool {
	if p.name == "" || p.value == "" || p.value == "null" {
		return false // STOMP shows a null in either way, or not at all.
	}
	if javaArray.MatchString(p.value) {
		return false
	}
	switch p.name {
	case provider.LastValueProperty:
		return true
	case provider.DuplicateIDProperty:
		return !route.Renewable
	// Over other protocols, the headers of a STOMP sender's frame show as properties.
	case "receipt", "transaction":
		return !strings.HasPrefix(p.value, "benthos-jms-")
	case "destination":
		return route.Renewable || !strings.HasSuffix(p.value, m.To.Name)
	}
	return !brokersInitials[p.name[0]] || !provider.Listed(brokersNames, p.name)
}

// textOf spells a value as a broker in Java does over STOMP.
func textOf(v message.Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case []byte:
		return string(v)
	case message.Char:
		return string(rune(v))
	case bool:
		return strconv.FormatBool(v)
	case int32:
		return strconv.Itoa(int(v))
	case int64:
		return strconv.FormatInt(v, 10)
	case float32:
		return javaFloat(float64(v), 32)
	case float64:
		return javaFloat(v, 64)
	}
	return fmt.Sprint(v)
}

// javaFloat follows Double.toString.
func javaFloat(f float64, bits int) string {
	if name, nonFinite := message.NonFiniteName(f); nonFinite {
		return name
	}
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'e'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(f, format, -1, bits), "e")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if !scientific {
		return digits
	}
	power, _ := strconv.Atoi(exponent) // It is a sign and digits.
	return digits + "E" + strconv.Itoa(power)
}
