package jvm

import (
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	maxPriority = 9
	// maxSendBytes keeps a frame within the longest array that Java has.
	maxSendBytes = 1 << 30
)

var (
	errAMQPObject = errors.New("its body is an object in the form of an AMQP value, for which JMS has no serialized bytes: " +
		"send it with an amqp:// URL, or set message_type")
	errNoDelays = errors.New("a delivery delay needs JMS 2.0, and this client has JMS 1.1: remove delivery_delay, or use a newer client")
)

// encode adds a message to a request, or leaves the request as it was and says why JMS cannot carry it. mayKeep is set
// where the commit acks the deliveries whose bodies the helper keeps.
func (c *conn) encode(r *request, m *message.Message, mayKeep bool) (err error) {
	start := r.openRecord()
	defer func() {
		if err != nil {
			r.buf = r.buf[:start]
		}
	}()
	kept := m.Body.Kept
	switch {
	case m.To.IsZero():
		return errors.New("the message has no destination")
	case !kept.IsZero() && (!mayKeep || kept.Connection != c.id):
		return message.ErrKept
	case m.DeliveryTime != 0 && !c.jms2:
		return errNoDelays
	case len(m.Body.Data) > maxSendBytes:
		return fmt.Errorf("the body has more than %d bytes", maxSendBytes)
	case !utf8.ValidString(m.Type):
		return fmt.Errorf("the type %w", errNotUTF8)
	}
	if err := c.broker.Names.CheckTarget(m.To); err != nil {
		return err
	}
	c.writeDestination(r, m.To)
	c.writeDestination(r, m.ReplyTo)
	r.flag(m.Persistent).int8(min(m.Priority, maxPriority)).int64(m.Expiration).int64(m.DeliveryTime).int64(int64(kept.Delivery))
	if kept.IsZero() {
		if err := encodeBody(r, m); err != nil {
			return err
		}
	}
	if err := r.value(correlationID(m.CorrelationID)); err != nil {
		return fmt.Errorf("the correlation id %w", err)
	}
	if err := c.encodeProperties(r.string(m.Type), m); err != nil {
		return err
	}
	r.closeRecord(start)
	return nil
}

func correlationID(id message.ID) message.Value {
	switch id.Value.(type) {
	case nil, []byte:
		return id.Value
	}
	return id.CorrelationID()
}

func encodeBody(r *request, m *message.Message) (err error) {
	body := &m.Body
	r.int8(uint8(body.Type))
	entries, isMap := body.Value.(message.Map)
	items, isList := body.Value.(message.List)
	data, isBytes := body.Value.([]byte)
	switch empty := body.Value == nil; {
	case body.Type == message.TextBody:
		return encodeText(r, m)
	case body.Type == message.BytesBody && isBytes:
		r.bytes(data)
	case body.Type == message.BytesBody && empty:
		r.bytes(body.Data)
	case body.Type == message.MapBody && (isMap || empty):
		err = r.entries(entries)
	case body.Type == message.StreamBody && (isList || empty):
		err = r.items(items)
	case body.Type == message.ObjectBody && isBytes:
		encodeObject(r, data)
	case body.Type == message.ObjectBody && empty && body.Section != message.StringSection:
		encodeObject(r, body.Data)
	case body.Type == message.ObjectBody:
		return errAMQPObject
	case empty && len(body.Data) == 0:
	default:
		err = errNoJMSType
	}
	if err != nil {
		return fmt.Errorf("the body, or a value in it, %w", err)
	}
	return nil
}

// encodeObject leaves it to the helper to refuse, since only that knows whether its client takes serialized bytes.
func encodeObject(r *request, serialized []byte) {
	if r.flag(len(serialized) > 0); len(serialized) > 0 {
		r.bytes(serialized)
	}
}

func encodeText(r *request, m *message.Message) error {
	text, err := m.Text()
	if b := &m.Body; b.Section == message.NoSection || b.Section == message.ValueSection && b.Value == nil {
		r.flag(false) // The text is null.
	} else {
		r.flag(true).bytes(text)
	}
	return err
}

// lasting gives those of the properties that this client takes back. Another vendor's it might refuse, as IBM's does.
func (c *conn) lasting(properties message.Map) (kept message.Map) {
	for _, p := range properties {
		if name, _ := p.Name(); p.Value != nil && c.broker.Provider.Java.Keeps(name) {
			kept = append(kept, p)
		}
	}
	return kept
}

func (c *conn) encodeProperties(r *request, m *message.Message) error {
	// Where both have a name, the client is left with the later value.
	for _, properties := range [...]message.Map{c.lasting(m.Lasting), m.Properties} {
		for _, p := range properties {
			if err := r.entry(p); err != nil {
				name, _ := p.Name()
				return fmt.Errorf("the property %.100q %w", name, err)
			}
		}
	}
	if m.GroupID != "" {
		if err := r.text(groupIDProperty).value(m.GroupID); err != nil {
			return fmt.Errorf("the group id %w", err)
		}
	}
	// JMS counts from 1, and some clients refuse a 0 that they themselves show for none.
	if m.HasGroupSeq && m.GroupSeq != 0 {
		r.text(groupSeqProperty).int8(typeInt).int32(int(m.GroupSeq))
	}
	r.int8(typeEnd)
	return nil
}

var (
	notInIdentifier = regexp.MustCompile(`[^\pL\p{Nd}_$]`)
	reservedName    = regexp.MustCompile(`^(\p{Nd}|JMS|$|(?i:null|true|false|not|and|or|between|like|in|is|escape)$)`)
)

// salvaged gives a dead letter with only such properties as every client takes. A client may deliver a property that it
// refuses to send, such as one named content-type, and the letter would then hold up its queue for ever.
//
// The vendor's own properties, which a replay needs, are renamed only as the last resort.
func salvaged(letter *message.Message, last bool) *message.Message {
	m := *letter
	if m.Properties = portable(m.Properties); last {
		m.Properties, m.Lasting = append(m.Properties, portable(m.Lasting)...), nil
	}
	return &m
}

func portable(properties message.Map) (changed message.Map) {
	for _, p := range properties {
		name, _ := p.Name()
		if name = notInIdentifier.ReplaceAllString(name, "_"); reservedName.MatchString(name) {
			name = "_" + name
		}
		switch v := p.Value.(type) {
		case nil:
			continue
		case message.Char:
			p.Value = string(rune(v))
		case []byte:
			p.Value = fmt.Sprintf("%X", v)
		case message.List, message.Map:
			p.Value = fmt.Sprint(v)
		}
		changed = append(changed, message.Entry{Key: name, Value: p.Value})
	}
	return changed
}
