package stomp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// usualHeaders is how many headers most SEND frames have, besides their properties.
const usualHeaders = 7

// sendHeaders gathers a SEND frame's names and values, and the first reason that one cannot be sent.
type sendHeaders struct {
	*codec
	pairs []string
	err   error
}

// encode returns the SEND frame for a message, or why the broker could not take it as it is.
func (c *codec) encode(m *message.Message, tx string) (*frame.Frame, error) {
	if err := c.names.CheckTarget(m.To); err != nil {
		return nil, err
	}
	address, err := c.address(m.To)
	if err != nil {
		return nil, err
	}
	h := sendHeaders{codec: c, pairs: make([]string, 0, 2*(usualHeaders+len(m.Properties)))}
	h.addIfSet(frame.Destination, address)
	h.addIfSet(c.SendKindHeader, c.KindNames[m.To.Kind])
	h.addIfSet(frame.Transaction, tx)
	var body []byte
	if m.Renewal && c.EncodedType != "" && m.Type == "" && m.Body.Section != message.DataSection {
		body = h.addEncodedBody(m)
	} else {
		body = h.addBody(m)
	}
	h.addFields(m)
	h.addDelay(m.DeliveryTime)
	h.addProperties(m)
	// The receipt header is still to come.
	if c.MaxHeaders > 0 && len(h.pairs)/2 >= c.MaxHeaders {
		h.refuse(fmt.Errorf("%s takes at most %d headers over STOMP; use AMQP or fewer properties", c.title, c.MaxHeaders))
	}
	if c.MaxFrameBytes > 0 && h.frameBytes(body) > c.MaxFrameBytes {
		h.refuse(fmt.Errorf("%s takes at most %d bytes in a STOMP frame; use AMQP", c.title, c.MaxFrameBytes))
	}
	if h.err != nil {
		return nil, h.err
	}
	return &frame.Frame{Command: frame.SEND, Header: frame.NewHeader(h.pairs...), Body: body}, nil
}

// frameBytes estimates the size of the frame, with room for the command and the receipt header.
func (h *sendHeaders) frameBytes(body []byte) int {
	size := len(body) + 128
	for _, text := range h.pairs {
		size += escapedLength(text) + 1
	}
	return size
}

func (h *sendHeaders) refuse(err error) {
	if h.err == nil {
		h.err = err
	}
}

func (h *sendHeaders) addIfSet(name, value string) {
	if name != "" && value != "" {
		h.add(name, value)
	}
}

func (h *sendHeaders) add(name, value string) {
	switch {
	case !utf8.ValidString(value) || strings.Contains(value, "\x00"):
		h.refuse(fmt.Errorf("%q holds NUL or invalid UTF-8, which a STOMP header cannot; use AMQP", propertyName(name)))
	case h.v11 && strings.Contains(value, "\r"):
		h.refuse(fmt.Errorf("%q holds a carriage return, which a STOMP 1.1 header cannot; use AMQP", propertyName(name)))
	case h.MaxHeaderBytes > 0 && len(name)+1+escapedLength(value) > h.MaxHeaderBytes:
		h.refuse(fmt.Errorf("%.100q is over the %d bytes that %s takes in a STOMP header; use AMQP", propertyName(name), h.MaxHeaderBytes, h.title))
	}
	h.pairs = append(h.pairs, name, value)
}

func escapedLength(value string) int {
	length := len(value)
	for _, b := range []byte(value) {
		if b == ':' || b == '\\' || b == '\r' || b == '\n' {
			length++
		}
	}
	return length
}

// addBody states the body's type, which brokers take from whether there is a content-length.
func (h *sendHeaders) addBody(m *message.Message) []byte {
	contentType, body := m.ContentType, m.Body.Data
	switch m.Body.Type {
	case message.BytesBody:
		if m.Body.Section == message.ValueSection {
			body, _ = m.Body.Value.([]byte)
		}
		if contentType == message.BytesContentType {
			contentType = ""
		}
		h.add(frame.ContentLength, strconv.Itoa(len(body)))
	case message.TextBody:
		if message.Charset(contentType) != "" {
			contentType = message.WithoutCharset(contentType)
		}
		body = h.addText(m)
	case message.NoBody:
		h.refuse(errors.New("STOMP cannot send a message without a body; use AMQP, or set message_type to text or bytes"))
	default:
		h.refuse(fmt.Errorf("STOMP cannot send a JMS %s message; use AMQP, or set message_type to text or bytes", m.Body.Type))
	}
	if h.TypedByContent {
		contentType = h.contentTypeFor(m.Body.Type, contentType)
	}
	h.addIfSet(frame.ContentType, contentType)
	return body
}

func (h *sendHeaders) addText(m *message.Message) []byte {
	text, err := m.Text()
	hasNUL := bytes.IndexByte(text, 0) >= 0
	switch {
	case err != nil:
		h.refuse(err)
	case m.Body.Section == message.NoSection, m.Body.Section == message.ValueSection && m.Body.Value == nil:
		h.refuse(errors.New("STOMP cannot send null text; use AMQP, or set message_type to text to send it as empty"))
	case !utf8.Valid(text):
		h.refuse(errors.New("the text is not valid UTF-8; set message_type to bytes"))
	case h.TypedByContent:
		h.add(frame.ContentLength, strconv.Itoa(len(text)))
	case hasNUL && !h.SizedText:
		h.refuse(fmt.Errorf("%s cannot take text with a NUL character over STOMP; use AMQP, or set message_type to bytes", h.title))
	case hasNUL:
		h.add(frame.ContentLength, strconv.Itoa(len(text)))
		h.add(bodyTypeHeader, "text")
	case len(text) == 0 && h.BlanksBodies, len(text) > 0 && h.MisreadsBodies && looksMisread(text):
		h.add(bodyTypeHeader, "text")
	}
	return text
}

func (h *sendHeaders) addFields(m *message.Message) {
	if m.Persistent { // We never send false, which RabbitMQ would take for the queue's durability.
		h.add(persistentHeader, "true")
	}
	if m.Priority != message.DefaultPriority || !h.AssumesPriority {
		h.add(priorityHeader, strconv.Itoa(int(min(m.Priority, 9))))
	}
	h.addTimes(m)
	if !h.replacesID {
		h.addIfSet(h.IDHeader, m.ID.MessageID())
	}
	h.addIfSet(correlationHeader, m.CorrelationID.CorrelationID())
	if m.Type != "" && m.Type == h.EncodedType {
		h.refuse(fmt.Errorf("%s takes that type to mean an encoded body; use AMQP, or another type", h.title))
	}
	h.addIfSet(typeHeader, m.Type)
	h.addIfSet(cmp.Or(h.GroupHeader, groupHeader), m.GroupID)
	if m.HasGroupSeq {
		// Java reads it as an int, where a negative number closes the group.
		h.addIfSet(h.GroupSeqHeader, strconv.Itoa(int(int32(m.GroupSeq))))
	}
	h.addIfSet(amqpEncodingHeader, m.ContentEncoding)
	h.addIfSet(amqpReplyGroupHeader, m.ReplyToGroup)
	if !m.ReplyTo.IsZero() {
		address, err := h.replyAddress(m.ReplyTo)
		if err != nil {
			h.refuse(fmt.Errorf("reply_to: %w", err))
		}
		h.add(replyToHeader, address)
	}
}

func (h *sendHeaders) addDelay(deliveryTime int64) {
	if deliveryTime == 0 {
		return
	}
	switch delay := deliveryTime - time.Now().UnixMilli(); {
	case delay <= 0:
	case h.DeliveryTimeHeader != "":
		h.add(h.DeliveryTimeHeader, strconv.FormatInt(deliveryTime, 10))
	case h.DelayHeader != "":
		h.add(h.DelayHeader, strconv.FormatInt(delay, 10))
	default:
		h.refuse(fmt.Errorf("%s may ignore delivery_delay over STOMP; remove it, or set provider", h.title))
	}
}

func (h *sendHeaders) addProperties(m *message.Message) {
	for _, p := range m.Properties {
		name, _ := p.Name()
		if p.Value == nil {
			continue // JMS reads a null property and a missing one alike
		}
		text, ok := propertyText(p.Value)
		if !ok {
			h.refuse(fmt.Errorf("property %q has no form as text, which is all that STOMP carries; use AMQP, or make it a string", name))
		}
		command := m.To.Name == h.CommandAddress && strings.HasPrefix(name, h.CommandPrefix) && plainName(name)
		if !command && !slices.Contains(h.obeys, name) {
			name = propertyHeader(name)
		}
		h.add(name, text)
	}
}

// propertyText writes a value so that Java's typed getters can read it back from the string.
func propertyText(value message.Value) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case []byte:
		return string(v), true
	case message.Char:
		return string(rune(v)), true
	case float32:
		return floatText(float64(v), 32), true
	case float64:
		return floatText(v, 64), true
	case bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, message.Symbol, message.UUID, message.Timestamp:
		return fmt.Sprint(v), true
	}
	return "", false
}

func floatText(f float64, bits int) string {
	if name, ok := message.NonFiniteName(f); ok {
		return name
	}
	return strconv.FormatFloat(f, 'g', -1, bits)
}
