package codec

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// A Decoder keeps so many keys of at most this length, so that the names of properties cost no allocation.
const (
	maxKeys      = 512
	maxKeyLength = 64
)

// deadLetterProperty is on every message that the broker has dead-lettered.
const deadLetterProperty = "dlqDeliveryFailureCause"

var errBlob = errors.New("it is a BlobMessage, whose body is kept outside the broker: have the sender put the URL in a message of another type")

// Decoder turns dispatches into deliveries, one at a time.
type Decoder struct {
	// MaxMessageBytes bounds a message's content and properties: on the wire, once inflated and once decoded. Zero sets no bound.
	MaxMessageBytes int64
	// AMQPNames reads the addresses in a message that the broker keeps as AMQP.
	AMQPNames amqpcodec.Addressing

	keys   map[string]message.Value
	lastTo Address
	to     message.Destination

	// These describe the message that is being decoded. The limit is that on its size and its expansion together.
	limit, size, values int64
}

// Decode gives the delivery of a dispatch that is not Empty, without a tag. The message shares the dispatch's memory.
func (dec *Decoder) Decode(d *Dispatch) transport.Delivery {
	stored := int64(d.contentSize + len(d.properties))
	// Properties are read even where the body is too large, since a caller may select by them.
	dec.limit, dec.size, dec.values = max(dec.maxBytes(), framed.HeadSize), 0, 0
	m := dec.headers(d)
	properties, err := dec.readMap(d.properties)
	dec.limit, dec.size = dec.maxBytes(), stored

	if native, _ := get[bool](properties, nativeProperty); native && d.messageType == typeBytesMessage {
		var nativeErr error
		m, nativeErr = dec.native(d, m, properties)
		err = cmp.Or(err, nativeErr)
	} else {
		section, _ := get[int16](properties, sectionProperty)
		setProperties(m, properties)
		if err == nil && d.fault == nil {
			m.Body, err = dec.body(d)
		}
		if section == sentAsNothing && m.Body.Type == message.BytesBody && len(m.Body.Data) == 0 {
			m.Body = message.Body{}
		}
	}
	noteOrigin(m, d, properties)
	m.Redeliveries = uint32(max(0, d.redeliveries))

	delivery := transport.Delivery{Message: m, Size: d.Size, Unreadable: dec.explain(d, stored, err)}
	if delivery.Unreadable != nil {
		m.Body = message.Body{Type: m.Body.Type}
		return delivery
	}
	delivery.Expansion = dec.expansion()
	delivery.Size += max(0, dec.size-stored) + delivery.Expansion
	return delivery
}

func (dec *Decoder) maxBytes() int64 { return cmp.Or(max(0, dec.MaxMessageBytes), math.MaxInt32) }

// explain says why a message is unreadable, or gives nil.
func (dec *Decoder) explain(d *Dispatch, stored int64, err error) error {
	switch {
	case stored > dec.limit:
		return transport.TooLarge(stored, dec.limit)
	case errors.Is(d.fault, errCut), d.fault == nil && len(d.content) < d.contentSize:
		return transport.TooLarge(d.Size, dec.limit)
	case d.fault != nil:
		return d.fault
	case errors.Is(err, framed.ErrInflatesTooFar):
		return transport.TooLargeInflated(dec.limit)
	case errors.Is(err, errTooManyValues), err == nil && dec.size+dec.expansion() > dec.limit:
		return transport.TooLargeDecoded(dec.size+dec.expansion(), dec.limit)
	case errors.Is(err, framed.ErrShort):
		return ErrMalformed
	}
	return err
}

func (dec *Decoder) headers(d *Dispatch) *message.Message {
	to := d.to
	if to == nil {
		to = d.From
	}
	if !bytes.Equal(to, dec.lastTo) {
		dec.lastTo, dec.to = bytes.Clone(to), to.destination()
	}
	m := &message.Message{
		ID: d.ID.jmsID(), To: dec.to, ReplyTo: d.replyTo.destination(), Type: stringFromJava(d.jmsType),
		Persistent: d.persistent, Priority: d.priority, Timestamp: d.timestamp, Expiration: d.Expiration,
		GroupID: stringFromJava(d.group), GroupSeq: uint32(d.groupSequence), HasGroupSeq: d.groupSequence != 0,
	}
	if d.correlation != nil {
		m.CorrelationID = parseID(stringFromJava(d.correlation))
	}
	if d.user != nil {
		m.UserID = []byte(stringFromJava(d.user))
	}
	return m
}

// jmsID gives the id that a message's sender chose, or else the one that Java makes of its producer and its number.
func (id MessageID) jmsID() message.ID {
	f := fieldsOf(id)
	if !f.has(typeMessageID) {
		return message.ID{}
	}
	if chosen := f.text(); chosen != nil {
		return parseID(stringFromJava(chosen))
	}
	if !f.has(typeProducerID) {
		return message.ID{}
	}
	connection, producer, session, sequence := f.text(), f.Int64(), f.Int64(), f.Int64()
	text := append(make([]byte, 0, 128), connection...)
	for _, n := range [...]int64{session, producer, sequence} {
		text = strconv.AppendInt(append(text, ':'), n, 10)
	}
	return message.ID{Value: stringFromJava(text)}
}

func (dec *Decoder) key(text []byte) message.Value {
	key, known := dec.keys[string(text)]
	if known {
		return key
	}
	if dec.keys == nil || len(dec.keys) >= maxKeys {
		dec.keys = map[string]message.Value{}
	}
	if key = stringFromJava(text); len(text) <= maxKeyLength {
		dec.keys[string(text)] = key
	}
	return key
}

func setProperties(m *message.Message, properties message.Map) {
	properties = slices.DeleteFunc(properties, func(p message.Entry) bool {
		name, _ := p.Name()
		isField := strings.HasPrefix(name, amqpPrefix)
		if isField {
			takeAMQPProperty(m, name, p.Value)
		}
		return isField
	})
	if len(properties) > 0 {
		m.Properties = properties
	}
}

// noteOrigin keeps the queue from which the broker has dead-lettered a message.
func noteOrigin(m *message.Message, d *Dispatch, properties message.Map) {
	if d.originalTo == nil {
		return
	}
	if _, dead := properties.Get(deadLetterProperty); dead {
		if origin := d.originalTo.destination(); origin.Kind == message.Queue {
			m.Annotations = append(m.Annotations, message.Entry{Key: message.Symbol(provider.OriginAnnotation), Value: origin.Name})
		}
	}
}

// native reads a message as an AMQP client would get it, which is without what the broker has since written on the outer one.
// It gives the outer message if it cannot.
func (dec *Decoder) native(d *Dispatch, outer *message.Message, properties message.Map) (*message.Message, error) {
	format, _ := get[int64](properties, formatProperty)
	payload, err := dec.content(d)
	switch {
	case format != 0:
		err = errors.New("it is in a vendor's own message format")
	case err == nil:
		// The outer properties are copies of the inner ones, so they do not count.
		dec.size, dec.values = int64(len(payload)), amqpcodec.Values(payload)
		if dec.size+dec.expansion() > dec.limit {
			err = errTooManyValues
		}
	}
	if err != nil {
		setProperties(outer, properties)
		return outer, err
	}
	m, err := amqpcodec.DecodeMessage(payload, d.From.destination(), dec.AMQPNames)
	if err != nil && m.ID.IsZero() {
		m.ID = outer.ID
	}
	return m, err
}

// content gives a message's content, inflated if need be.
func (dec *Decoder) content(d *Dispatch) ([]byte, error) {
	switch {
	case dec.size > dec.limit, len(d.content) < d.contentSize:
		return nil, errCut
	case !d.compressed || len(d.content) == 0:
		return d.content, nil
	}
	room := dec.limit - int64(len(d.properties))
	inflate := framed.Inflate
	if d.messageType == typeBytesMessage {
		inflate = inflateBytes
	}
	content, err := inflate(d.content, room)
	dec.size = int64(len(d.properties) + len(content))
	return content, err
}

// inflateBytes reads the content of a compressed BytesMessage, which starts with its length. Java may have compressed the
// unused end of its buffer too.
func inflateBytes(compressed []byte, limit int64) ([]byte, error) {
	f := framed.NewCursor(compressed)
	length := int64(f.Int32())
	switch {
	case f.Err() != nil || length < 0:
		return nil, ErrMalformed
	case length > limit:
		return nil, framed.ErrInflatesTooFar
	}
	content, _ := framed.Inflate(f.Rest(), length) // After a fault it gives nothing.
	if int64(len(content)) < length {
		return nil, framed.ErrNotZlib
	}
	return content, nil
}

var bodyTypes = [...]message.BodyType{
	typeMessage: message.NoBody, typeBytesMessage: message.BytesBody, typeMapMessage: message.MapBody, typeObjectMessage: message.ObjectBody,
	typeStreamMessage: message.StreamBody, typeTextMessage: message.TextBody, typeBlobMessage: message.NoBody,
}

// body gives each body the form that it has over AMQP, so that envelopes and ids are the same either way.
func (dec *Decoder) body(d *Dispatch) (message.Body, error) {
	body := message.Body{Type: bodyTypes[d.messageType]}
	content, err := dec.content(d)
	if err != nil {
		return body, err
	}
	switch d.messageType {
	case typeTextMessage:
		return textBody(content)
	case typeBytesMessage:
		return message.Bytes(content), nil
	case typeMapMessage:
		entries, err := dec.readMap(content)
		if entries == nil {
			entries = message.Map{}
		}
		body.Section, body.Value = message.ValueSection, entries
		return body, err
	case typeStreamMessage:
		body.Section = message.SequenceSection
		body.Value, err = dec.readStream(content)
	case typeObjectMessage:
		if len(content) > 0 {
			body.Section, body.Data = message.DataSection, content
		}
	case typeBlobMessage:
		err = errBlob
	default:
		if len(content) > 0 {
			return message.Bytes(content), nil // No JMS client can give such a message content, but it must not be lost.
		}
	}
	return body, err
}

func textBody(content []byte) (message.Body, error) {
	f := framed.NewCursor(content)
	length := f.Int32()
	if len(content) == 0 || length == -1 {
		return message.Body{Type: message.TextBody, Section: message.ValueSection}, nil
	}
	text, _, valid := amqpcodec.FromJavaUTF8(f.Take(int(length)))
	if !valid {
		return message.Bytes(text), nil // The broker stores whatever a STOMP client calls text.
	}
	return message.Text(text), f.Err()
}
