package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

const maxPriority = 9

// DelayProperty has the broker's scheduler hold a message for so many milliseconds.
const DelayProperty = "AMQ_SCHEDULED_DELAY"

var errAMQPObject = errors.New("is an object in the form of an AMQP value, for which JMS has no serialized bytes: " +
	"send it with an amqp:// URL, or set message_type")

// Send is one attempt to send a message.
type Send struct {
	Message     *message.Message
	Transaction Transaction
	// Sequence must be new to the connection, even for a message that is sent again. The broker drops a repeat without a word.
	Sequence int64
	// Now is in epoch milliseconds.
	Now int64
	// AMQPNames writes the addresses of a dead letter that only AMQP can hold.
	AMQPNames amqpcodec.Addressing
}

// Send writes a message, or says why OpenWire cannot carry it.
func (w *Writer) Send(call Call, s Send) error {
	err := w.send(call, s)
	if err == nil || !s.Message.DeadLetter || !s.Message.Body.Kept.IsZero() {
		return err
	}
	// A dead letter has nowhere else to go. If it came as AMQP, JMS may have no form for its body or for a header.
	var whole amqpcodec.Writer
	if whole.Message(s.Message, s.AMQPNames, s.Now) != nil {
		return err
	}
	m := s.Message
	s.Message = &message.Message{
		ID: m.ID, MadeUpID: m.MadeUpID, To: m.To, Persistent: m.Persistent, Priority: m.Priority, Timestamp: m.Timestamp, Expiration: m.Expiration,
		Properties: append(slices.Clip(m.Properties), message.Entry{Key: nativeProperty, Value: true}),
		Body:       message.Bytes(whole.Buf), DeadLetter: true,
	}
	if w.send(call, s) != nil {
		return err
	}
	return nil
}

var messageTypes = [...]byte{
	message.NoBody: typeMessage, message.ObjectBody: typeObjectMessage, message.MapBody: typeMapMessage,
	message.BytesBody: typeBytesMessage, message.StreamBody: typeStreamMessage, message.TextBody: typeTextMessage,
}

func (w *Writer) send(call Call, s Send) error {
	m := s.Message
	// The broker knows a message by its producer and its sequence, and Java makes the JMSMessageID of those. An id that means
	// something goes beside them as text, which every client then shows instead.
	var chosenID string
	if !m.MadeUpID {
		chosenID = idText(m.ID)
	}
	start := w.open(messageTypes[m.Body.Type], call)
	w.id(typeProducerID, producer, session)
	toErr := w.destination(m.To)
	w.transaction(s.Transaction)
	w.Byte(null) // It has no original destination.
	w.object(typeMessageID)
	idErr := w.text("the message id", chosenID)
	w.id(typeProducerID, producer, session)
	w.Int64(s.Sequence)
	w.Int64(0)   // The broker adds a sequence of its own.
	w.Byte(null) // It has no original transaction.
	groupErr := w.text("the group id", m.GroupID)
	w.Int32(int32(m.GroupSeq))
	correlationErr := w.text("the correlation id", idText(m.CorrelationID))
	w.Bool(m.Persistent)
	w.Int64(m.Expiration)
	w.Byte(min(m.Priority, maxPriority))
	replyErr := w.replyTo(m.ReplyTo)
	w.Int64(m.Timestamp)
	typeErr := w.text("the type", m.Type)
	bodyErr := w.body(m)
	propertyErr := w.properties(m, s.Now, chosenID)
	w.nulls(1 + 1 + 1 + 4 + 1 + 8) // It is no advisory, is not compressed, and has no redeliveries, path or time of arrival.
	userErr := w.text("the user id", string(m.UserID))
	w.nulls(1 + 1 + 1 + 8 + 8 + 1) // The rest is for brokers to fill in.
	return w.close(start, toErr, idErr, groupErr, correlationErr, replyErr, typeErr, bodyErr, propertyErr, userErr)
}

func (w *Writer) replyTo(d message.Destination) error {
	if d.IsZero() {
		w.Byte(null)
	} else if err := w.destination(d); err != nil {
		return fmt.Errorf("reply_to: %w", err)
	}
	return nil
}

func (w *Writer) body(m *message.Message) error {
	if !m.Body.Kept.IsZero() {
		return message.ErrKept
	}
	absent := w.Mark()
	w.Bool(true)
	start := w.Open()
	if err := w.content(m); err != nil {
		return fmt.Errorf("the body, or a value in it, %w", err)
	}
	if w.Close(start) == 0 {
		w.Undo(absent)
		w.Byte(null)
	}
	return nil
}

// content writes nothing for a body that is null or empty.
func (w *Writer) content(m *message.Message) error {
	body := &m.Body
	entries, isMap := body.Value.(message.Map)
	items, isList := body.Value.(message.List)
	data, isBytes := body.Value.([]byte)
	opaque := body.Type == message.BytesBody || body.Type == message.ObjectBody
	switch {
	case body.Encoded != nil:
		return errNoJMSType
	case body.Type == message.TextBody:
		return w.textContent(m)
	case opaque && isBytes:
		w.Bytes(data)
	case opaque && body.Value == nil && body.Section != message.StringSection:
		w.Bytes(body.Data)
	case body.Type == message.ObjectBody:
		return errAMQPObject
	case body.Type == message.MapBody && isMap:
		return w.entries(entries, place{plain: true})
	case body.Type == message.StreamBody && isList:
		if slices.ContainsFunc(items, isNested) {
			return errors.New("is a list or a map, which Java cannot read from a StreamMessage")
		}
		return w.items(items, place{})
	case body.Value != nil || len(body.Data) > 0:
		return errNoJMSType
	}
	return nil
}

func isNested(v message.Value) bool {
	switch v.(type) {
	case message.List, message.Map:
		return true
	}
	return false
}

func (w *Writer) textContent(m *message.Message) error {
	if b := &m.Body; b.Section == message.NoSection || b.Section == message.ValueSection && b.Value == nil {
		return nil
	}
	text, err := m.Text()
	if err != nil {
		return fmt.Errorf("cannot be read as text: %w", err)
	}
	if !utf8.Valid(text) {
		return fmt.Errorf("%w: set message_type to bytes", errNotUTF8)
	}
	text = toJava(text)
	w.Int32(int32(len(text)))
	w.Bytes(text)
	return nil
}

// propertyWriter counts the properties of a message, and keeps the first reason why one cannot be sent.
type propertyWriter struct {
	*Writer
	salvage bool
	count   int32
	err     error
}

func (p *propertyWriter) add(name string, value message.Value) {
	start := p.Mark()
	err := p.entry(name, value, place{plain: true})
	if err != nil && p.salvage {
		p.Undo(start)
		err = p.entry(salvaged(name), salvaged(fmt.Sprint(value)), place{plain: true})
	}
	if p.count++; err != nil && p.err == nil {
		p.err = fmt.Errorf("the property %.100q %w", name, err)
	}
}

func (p *propertyWriter) addText(name, value string) {
	if value != "" {
		p.add(name, value)
	}
}

// addAnnotations leaves out an entry that JMS has no form for. No JMS application could have read it, so the message need not fail.
func (p *propertyWriter) addAnnotations(prefix string, entries message.Map) {
	for _, e := range entries {
		start := p.Mark()
		if name, ok := e.Name(); ok && p.entry(prefix+name, e.Value, place{plain: true}) == nil {
			p.count++
		} else {
			p.Undo(start)
		}
	}
}

func (w *Writer) properties(m *message.Message, now int64, chosenID string) error {
	absent := w.Mark()
	w.Bool(true)
	start := w.Open()
	countAt := len(w.Buf)
	w.Int32(0)

	p := propertyWriter{Writer: w, salvage: m.DeadLetter}
	for _, e := range m.Properties {
		name, _ := e.Name()
		p.add(name, e.Value)
	}
	p.addAnnotations(annotationPrefix, m.Annotations)
	p.addAnnotations(footerPrefix, m.Footers)
	p.addText(contentTypeProperty, contentType(m))
	p.addText(encodingProperty, m.ContentEncoding)
	p.addText(replyGroupProperty, m.ReplyToGroup)
	if t := m.Body.Type; t == message.NoBody || t == message.MapBody || t == message.StreamBody {
		p.add(bodyTypeProperty, int8(t))
	}
	if m.DeliveryTime > now {
		p.add(DelayProperty, m.DeliveryTime-now)
	}
	if looksLikeBrokers(chosenID) {
		p.add(ownIDProperty, true)
	}

	if p.count == 0 {
		w.Undo(absent)
		w.Byte(null)
		return nil
	}
	binary.BigEndian.PutUint32(w.Buf[countAt:], uint32(p.count))
	w.Close(start)
	return p.err
}

// contentType leaves out what the type of the message says already.
func contentType(m *message.Message) string {
	switch t := m.ContentType; {
	case t == "":
	case m.Body.Type == message.BytesBody && t == message.BytesContentType:
	case m.Body.Type == message.ObjectBody && t == message.JavaObjectContentType:
	case m.Body.Type == message.TextBody && message.Charset(t) != "":
		return message.WithoutCharset(t) // The text has been converted.
	default:
		return t
	}
	return ""
}

// looksLikeBrokers reports whether an id could be taken for one that was made of a producer and a sequence.
func looksLikeBrokers(id string) bool {
	if strings.Count(id, ":") < 3 {
		return false
	}
	_, err := strconv.ParseInt(id[strings.LastIndexByte(id, ':')+1:], 10, 64)
	return err == nil
}
