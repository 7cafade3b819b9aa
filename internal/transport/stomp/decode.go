package stomp

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// The values of amqpSectionHeader: the form that the body had when an AMQP client sent it.
const (
	sentAsNothing  = "1"
	sentAsData     = "2"
	sentAsSequence = "3"
	sentAsNull     = "4"
	sentAsString   = "5"
	sentAsBinary   = "6"
	sentAsMap      = "7"
	sentAsList     = "8"
)

// decode returns the message in a MESSAGE frame from source, and why it is unreadable if it is.
func (c *codec) decode(f *inbound, source message.Destination) (*message.Message, error) {
	m := &message.Message{To: source, Priority: message.DefaultPriority}
	encoded := c.takeEncodedType(f)
	ownHeaders := len(f.headers)
	if i := f.index(c.LastOwnHeader); i >= 0 && c.LastOwnHeader != "" {
		ownHeaders = i
	}
	for i, h := range f.headers {
		// A header that repeats one of the broker's, or does not parse as one, is a property of that name.
		if i < ownHeaders && (!isField(h.name) || f.index(h.name) == i) && c.setField(m, h) {
			continue
		}
		if c.setExtension(m, h) || c.setCounted(m, h) || c.isInternal(f, h) {
			continue
		}
		if m.Properties == nil {
			m.Properties = make(message.Map, 0, len(f.headers)-i)
		}
		m.Properties = append(m.Properties, message.Entry{Key: propertyName(h.name), Value: h.value})
	}
	c.noteOrigin(f, m)
	if f.unreadable != nil {
		return m, f.unreadable
	}
	if c.EncodedHeader != "" && f.get(c.EncodedHeader) == "true" {
		return m, c.cannotCarry("it was sent over AMQP and is still in that encoding")
	}
	// An AMQP sender's id may have the broker's own form, as that of a restored message does.
	if c.AcksOwnIDsOnly && (!endsInThreeNumbers(f.get(frame.MessageId)) || f.get(amqpPropertiesHeader) == "true") {
		return m, fmt.Errorf("its id was not made by %s, which therefore cannot ack it over STOMP; read this destination over AMQP", c.title)
	}
	var err error
	switch {
	case encoded:
		m.Body, err = c.encodedBody(f)
	case c.TypedByContent:
		m.Body = bodyByContent(f.body, m.ContentType)
	default:
		m.Body, err = c.decodeBody(f, m)
	}
	return m, err
}

// noteOrigin keeps the queue from which the broker has dead-lettered a message.
func (c *codec) noteOrigin(f *inbound, m *message.Message) {
	if c.DeadLetterHeader == "" || f.index(c.DeadLetterHeader) < 0 {
		return
	}
	if origin, ok := c.destination(f.get(c.OriginHeader), message.Queue); ok && origin.Kind == message.Queue {
		m.Annotations = append(m.Annotations, message.Entry{Key: message.Symbol(provider.OriginAnnotation), Value: origin.Name})
	}
}

func endsInThreeNumbers(id string) bool {
	for range 3 {
		i := strings.LastIndexByte(id, ':')
		if _, err := strconv.ParseInt(id[i+1:], 10, 64); i < 0 || err != nil {
			return false
		}
		id = id[:i]
	}
	return true
}

func isField(name string) bool {
	switch name {
	case frame.Subscription, frame.MessageId, frame.Destination, correlationHeader, replyToHeader, typeHeader,
		persistentHeader, redeliveredHeader, priorityHeader, timestampHeader, expiresHeader:
		return true
	}
	return false
}

// setField reads one of the headers that the broker makes from a message's JMS headers, and reports whether h was one.
func (c *codec) setField(m *message.Message, h header) bool {
	switch h.name {
	case frame.Subscription:
	case frame.MessageId:
		if c.IDHeader == frame.MessageId {
			m.ID = message.ParseMessageID(h.value)
		}
	case frame.Destination:
		dest, ok := c.destination(h.value, m.To.Kind)
		return setIf(ok, &m.To, dest)
	case replyToHeader:
		m.ReplyTo, _ = c.replyDestination(h.value)
	case correlationHeader:
		m.CorrelationID = message.ParseCorrelationID(h.value)
	case typeHeader:
		m.Type = h.value
	case persistentHeader:
		return setIf(h.value == "true" || h.value == "false", &m.Persistent, h.value == "true")
	case redeliveredHeader:
		return h.value == "false" || setIf(h.value == "true", &m.Redeliveries, max(m.Redeliveries, 1))
	case priorityHeader:
		n, err := strconv.ParseUint(h.value, 10, 8)
		return setIf(err == nil, &m.Priority, uint8(n))
	case timestampHeader:
		n, err := strconv.ParseInt(h.value, 10, 64)
		return setIf(err == nil, &m.Timestamp, n*c.timestampUnit())
	case expiresHeader:
		return setTime(&m.Expiration, h.value)
	default:
		return false
	}
	return true
}

// setExtension reads one of the properties in which brokers keep a message's other fields, and reports whether h was
// one.
func (c *codec) setExtension(m *message.Message, h header) bool {
	switch h.name {
	case c.IDHeader:
		return setIf(m.ID.IsZero(), &m.ID, message.ParseMessageID(h.value))
	case frame.ContentType, amqpContentTypeHeader:
		m.ContentType = h.value
	case amqpEncodingHeader:
		m.ContentEncoding = h.value
	case amqpReplyGroupHeader:
		m.ReplyToGroup = h.value
	case groupHeader, c.GroupHeader, provider.GroupIDProperty:
		m.GroupID = h.value
	case groupSeqHeader, c.GroupSeqHeader:
		n, err := strconv.ParseInt(h.value, 10, 32)
		m.HasGroupSeq = setIf(err == nil, &m.GroupSeq, uint32(n))
		return m.HasGroupSeq
	case userHeader:
		m.UserID = []byte(h.value)
	case provider.DeliveryTimeProperty:
		return setTime(&m.DeliveryTime, h.value)
	default:
		return false
	}
	return true
}

func setIf[T any](ok bool, field *T, value T) bool {
	if ok {
		*field = value
	}
	return ok
}

func setTime(field *int64, millis string) bool {
	n, err := strconv.ParseInt(millis, 10, 64)
	return setIf(err == nil, field, n)
}

// isInternal reports whether a header is the broker's or STOMP's affair, not a property of the sender's.
func (c *codec) isInternal(f *inbound, h header) bool {
	switch h.name {
	case frame.ContentLength, bodyTypeHeader, "JMSXDeliveryCount":
		return true
	case frame.Ack:
		return !c.v11 && (!c.AckByMessageID || h.value == f.get(frame.MessageId))
	case frame.Receipt, frame.Transaction:
		return strings.HasPrefix(h.value, productPrefix)
	case provider.DuplicateIDProperty, provider.LastValueProperty:
		return false // Only senders set these.
	}
	return provider.Listed(c.InternalHeaders, h.name)
}

// decodeBody returns the body of a frame, or an error if the broker may have blanked it or misread it as text.
func (c *codec) decodeBody(f *inbound, m *message.Message) (message.Body, error) {
	// Both of these headers are properties, which a program may have copied from a message of another type.
	section := f.get(amqpSectionHeader)
	statedText := section == "" && f.get(bodyTypeHeader) == "text"
	if c.NativeClientHeader != "" && f.index(c.NativeClientHeader) >= 0 {
		section = ""
	}
	object := m.ContentType == message.JavaObjectContentType
	if c.isBytes(f) && !statedText {
		if c.BlanksBodies && !sentAsBytes(section, m.ContentType) {
			return message.Body{}, c.cannotCarry("it has a property named content-length and is not a bytes message")
		}
		body := message.Bytes(f.body)
		if object {
			body.Type = message.ObjectBody
		}
		return body, nil
	}

	if c.BlanksBodies && !statedText {
		empty := len(f.body) == 0
		switch {
		case (empty || c.MisreadsBodies) && section == sentAsMap:
			return message.Body{}, c.cannotCarry("it is a map message")
		case (empty || c.MisreadsBodies) && (section == sentAsSequence || section == sentAsList):
			return message.Body{}, c.cannotCarry("it is a stream message")
		case (empty || c.MisreadsBodies) && object:
			return message.Body{}, c.cannotCarry("it is an object message")
		case section == sentAsString:
		case empty:
			return c.emptyBody(section, m.ContentType)
		case c.MisreadsBodies && looksMisread(f.body):
			return message.Body{}, c.cannotCarry("it looks like a map or stream message misread as text")
		}
	}

	if !utf8.Valid(f.body) {
		if message.Charset(m.ContentType) == "" {
			return message.Bytes(f.body), nil
		}
		return message.Body{Type: message.TextBody, Section: message.DataSection, Data: f.body}, nil
	}
	if f.body == nil {
		return message.Text([]byte{}), nil
	}
	return message.Text(f.body), nil
}

// sentAsBytes reports whether a body that came as bytes can be what was sent. A property named
// content-length makes any body come as bytes: blanked, or in the broker's inner encoding.
func sentAsBytes(section, contentType string) bool {
	if section == sentAsData || section == sentAsBinary {
		return contentType != message.JavaObjectContentType
	}
	return section == "" || section == sentAsNothing
}

// looksMisread recognizes a map or stream message of Artemis's Core protocol that the broker has read as little-endian
// UTF-16. Its lengths and small numbers become control characters, and its first byte is often the type code of an
// item.
func looksMisread(text []byte) bool {
	const firstCode, stringCode, lastCode = 0x02, 0x0a, 0x0b
	first, size := utf8.DecodeRune(text)
	switch code := byte(first); {
	case bytes.IndexByte(text, 0) >= 0:
		return true
	case code < firstCode || code > lastCode:
		return false
	case size == 1:
		return code < '\t' // real text may start with white space
	}
	return first == 0x100|stringCode && size == len(text) || bytes.ContainsFunc(text, func(r rune) bool { return r < '\t' })
}

func (c *codec) isBytes(f *inbound) bool {
	i := f.index(frame.ContentLength)
	// An empty body has a content-length only where its sender gave one, to mean bytes.
	return i >= 0 && (!c.LengthOnText || i < f.index(frame.MessageId) || len(f.body) == 0)
}

// emptyBody tells an empty body from a blanked one, which is possible only if it was sent over AMQP.
func (c *codec) emptyBody(section, contentType string) (message.Body, error) {
	switch {
	case section == sentAsNull:
		return message.Body{Type: message.TextBody, Section: message.ValueSection}, nil
	case section == sentAsBinary, contentType == message.BytesContentType && (section == sentAsData || section == sentAsNothing):
		return message.Bytes(nil), nil
	case section == sentAsData:
		return message.Text([]byte{}), nil
	case section == sentAsNothing:
		return message.Body{}, nil
	}
	return message.Body{}, c.cannotCarry("it came empty, as every map, stream and object message does")
}

func (c *codec) cannotCarry(what string) error {
	return fmt.Errorf("%s, and %s does not carry such bodies over STOMP; read this destination over AMQP", what, c.title)
}
