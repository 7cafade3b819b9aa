package jvm

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// JMS gives these headers as properties.
const (
	deliveryCountProperty = "JMSXDeliveryCount"
	groupIDProperty       = "JMSXGroupID"
	groupSeqProperty      = "JMSXGroupSeq"
	userIDProperty        = "JMSXUserID"
)

// decode reads a delivery. Whatever the helper could not read, or would not, it keeps under the delivery's tag.
func (c *conn) decode(f *fields) transport.Delivery {
	m := &message.Message{Persistent: true, Priority: message.DefaultPriority, FromJava: true}
	d := transport.Delivery{Message: m, Size: int64(len(f.rest)), Tag: transport.Tag(f.int64())}
	m.Body.Type = message.BodyType(f.int8())
	follows := func() bool {
		read := f.flag()
		if !read {
			d.Unreadable = cmp.Or[error](d.Unreadable, c.secrets.explain(readCauses(f)))
		}
		return read
	}
	if follows() {
		c.decodeHeaders(f, m)
	}
	if follows() {
		decodeProperties(f, m)
		m.Lasting = c.lasting(m.Properties)
	}
	whole := follows() && decodeBody(f, &m.Body)
	if m.Body.Value != nil {
		d.Expansion = (&message.Message{Body: m.Body}).Footprint()
		d.Size += d.Expansion
	}
	if d.Unreadable != nil || !whole {
		m.Body = message.Body{Type: m.Body.Type, Kept: message.Handle{Connection: c.id, Delivery: uint64(d.Tag)}}
	}
	return d
}

func (c *conn) decodeHeaders(f *fields, m *message.Message) {
	m.ID = message.ParseMessageID(f.string())
	switch id := f.value().(type) {
	case string:
		m.CorrelationID = message.ParseCorrelationID(id)
	case []byte:
		m.CorrelationID.Value = id
	}
	m.Type, _ = f.value().(string)
	m.To, m.ReplyTo = c.readDestination(f), c.readDestination(f)
	m.Persistent, m.Priority, m.Redeliveries = f.flag(), f.int8(), uint32(f.int8())
	m.Timestamp, m.Expiration = f.int64(), f.int64()
	// A message with no delay has the time at which it was sent, perhaps from a second look at the clock.
	const slack = 10
	if due := f.int64(); due > m.Timestamp+slack && m.Timestamp != 0 {
		m.DeliveryTime = due
	}
}

func decodeProperties(f *fields, m *message.Message) {
	var groupSeq message.Value
	m.Properties = slices.DeleteFunc(f.entries(), func(p message.Entry) bool {
		switch p.Key {
		case groupSeqProperty:
			groupSeq = p.Value
		case userIDProperty:
			user, _ := p.Value.(string)
			m.UserID = []byte(user)
		case deliveryCountProperty, groupIDProperty:
		default:
			return false
		}
		return true
	})
	if count, _ := wholeNumber(f.value()); count > 1 {
		m.Redeliveries = uint32(count - 1)
	}
	m.GroupID, _ = f.value().(string)
	// Some clients show a sequence of 0 on every message.
	if seq, ok := wholeNumber(groupSeq); ok && (seq != 0 || m.GroupID != "") {
		m.GroupSeq, m.HasGroupSeq = uint32(seq), true
	}
}

func wholeNumber(v message.Value) (int64, bool) {
	switch v := v.(type) {
	case int32:
		return int64(v), true
	case int64:
		return v, true
	case string:
		n, err := strconv.ParseInt(v, 10, 64)
		return n, err == nil
	}
	return 0, false
}

// decodeBody gives each body the form that it has over AMQP, so that envelopes and ids are the same either way.
// It reports false for an object whose bytes the client does not give.
func decodeBody(f *fields, b *message.Body) bool {
	switch b.Type {
	case message.TextBody:
		if b.Section = message.ValueSection; f.int8() == typeString {
			*b = message.Text(f.bytes())
		}
	case message.BytesBody:
		f.int8()
		*b = message.Bytes(f.bytes())
	case message.MapBody:
		b.Section, b.Value = message.ValueSection, f.entries()
	case message.StreamBody:
		b.Section, b.Value = message.SequenceSection, f.items()
	case message.ObjectBody:
		if f.int8() == typeNull {
			return false
		}
		if b.Data = f.bytes(); len(b.Data) > 0 {
			b.Section = message.DataSection
		}
	}
	return true
}
