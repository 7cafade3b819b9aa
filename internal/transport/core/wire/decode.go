package wire

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// Decoder turns the deliveries of one source into messages. It gives a message the fields that it has over AMQP, so that
// its identity does not depend on the protocol. Only one goroutine at a time may use it.
type Decoder struct {
	From message.Destination
	// Limit is the size past which a message is unreadable.
	Limit int64

	// The names of properties and the address mostly repeat, so these spare converting them again. Both are by UTF-16.
	keys        map[string]key
	lastAddress []byte
	lastName    string
}

// Decoded is a message and what it weighs.
type Decoded struct {
	// Message is never nil. With an error it holds the headers that could be read.
	Message *message.Message
	// ID is the broker's own, by which the message is acked.
	ID int64
	// Size and Expansion are those of a transport.Delivery. A text counts as its UTF-8, as it does over other protocols.
	Size, Expansion int64
}

// key is the name of a property.
type key struct {
	role role
	// name is what a message.Entry has as its key.
	name message.Value
}

const maxKeys, maxKeySize = 512, 256

// decoding is the state of one call of Decode.
type decoding struct {
	*Decoder
	Decoded
	values int64

	// These are what the properties have said about the body and the sender.
	compressed, fromAMQP, hasNativeID, fromCore bool
	section, statedType                         message.Value
}

// Decode reads a delivery, or says why the message is unreadable. The message shares no memory with a borrowed delivery.
func (d *Decoder) Decode(in *Delivery) (Decoded, error) {
	m := &message.Message{To: d.From, Priority: message.DefaultPriority, Redeliveries: uint32(max(in.Count, 1) - 1)}
	s := decoding{Decoder: d, Decoded: Decoded{Message: m, Size: int64(len(in.Header)) + in.BodySize}}
	if in.Header == nil {
		return s.Decoded, s.tooLarge()
	}
	bodyType, err := s.header(in.Header)
	if err == nil {
		err = s.body(bodyType, in)
	}
	s.Size += s.Expansion
	return s.Decoded, err
}

func (s *decoding) tooLarge() error { return transport.TooLarge(s.Size, s.Limit) }

// afford counts values that are about to be decoded, and fails if they alone would take more than the limit.
func (s *decoding) afford(values int) error {
	s.values += int64(values)
	if s.Expansion = message.Expansion(s.values); s.Expansion > max(s.Limit, framed.HeadSize) {
		return transport.TooLargeDecoded(s.Size+s.Expansion, s.Limit)
	}
	return nil
}

func (s *decoding) header(data []byte) (bodyType byte, err error) {
	c, m := framed.NewCursor(data), s.Message
	h := readHeader(&c)
	s.ID, m.Persistent, m.Expiration, m.Timestamp, m.Priority = h.id, h.durable, h.expiration, h.timestamp, h.priority
	if len(h.address) > 0 {
		if !bytes.Equal(h.address, s.lastAddress) {
			s.lastAddress, s.lastName = bytes.Clone(h.address), stringOf(h.address)
		}
		m.To.Name = s.lastName
	}
	err = s.afford(2 * h.properties)
	for left := h.properties; left > 0 && err == nil && c.Err() == nil; left-- {
		k := s.key(readUnits(&c))
		if k.role == roleSender && nextIs(&c, tagString) {
			s.fromCore = c.Sized() != nil
		} else if value := readValue(&c); c.Err() == nil && !s.take(k, value) {
			if m.Properties == nil {
				m.Properties = make(message.Map, 0, left)
			}
			m.Properties = append(m.Properties, message.Entry{Key: k.name, Value: value})
		}
	}
	// The broker makes up a user id afresh each time that it converts a message, so the sender's own id comes first.
	if m.ID.IsZero() && h.userID != nil {
		m.ID.Value = idOf(asUserID(message.UUID(h.userID)))
	}
	if c.Err() != nil {
		err = fmt.Errorf("its header is malformed: %w", c.Err())
	}
	return h.bodyType, err
}

func (d *Decoder) key(units []byte) key {
	if k, known := d.keys[string(units)]; known {
		return k
	}
	name := stringOf(units)
	k := key{role: roles[name], name: name}
	if rest, ok := strings.CutPrefix(name, annotationPrefix); ok && k.role == roleProperty {
		k = key{roleAnnotation, message.Symbol(rest)}
	} else if rest, ok := strings.CutPrefix(name, footerPrefix); ok {
		k = key{roleFooter, message.Symbol(rest)}
	}
	if d.keys == nil || len(d.keys) == maxKeys {
		d.keys = map[string]key{}
	}
	if len(units) <= maxKeySize {
		d.keys[string(units)] = k
	}
	return k
}

// take puts a property where its role says. It reports false for one that stays a property, as does any that has not the
// type of its role.
func (s *decoding) take(k key, value message.Value) bool {
	m := s.Message
	text, isText := value.(string)
	switch k.role {
	case roleProperty, roleMarker:
		return false
	case roleAnnotation:
		m.Annotations = append(m.Annotations, message.Entry{Key: k.name, Value: value})
	case roleFooter:
		m.Footers = append(m.Footers, message.Entry{Key: k.name, Value: value})
	case roleCorrelationID:
		if data, isBytes := value.([]byte); isBytes {
			m.CorrelationID.Value = data
			break
		}
		m.CorrelationID = message.ParseCorrelationID(text)
		return isText
	case roleGroupSeq:
		n, isInt := value.(int32)
		m.GroupSeq, m.HasGroupSeq = uint32(n), isInt
		return isInt
	case roleDeliveryTime:
		at, isLong := value.(int64)
		m.DeliveryTime = max(at, 0)
		return isLong
	case roleRouting, roleToKind:
		s.takeKind(k.role, value)
	case roleBodyType:
		s.statedType = value
	case roleSection:
		s.section = value
	case roleCompressed:
		s.compressed = value == true
	case roleConverted:
		s.fromAMQP = true
	case roleNone, roleSender:
	default:
		s.takeText(k.role, text)
		return isText || value == nil
	}
	return true
}

func (s *decoding) takeText(r role, text string) {
	switch m := s.Message; r {
	case roleReplyTo:
		m.ReplyTo = replyDestination(text)
	case roleType:
		m.Type = text
	case roleGroupID:
		m.GroupID = text
	case roleContentType:
		m.ContentType = text
	case roleOtherContentType:
		m.ContentType = cmp.Or(m.ContentType, text)
	case roleContentEncoding:
		m.ContentEncoding = text
	case roleReplyToGroup:
		m.ReplyToGroup = text
	case roleNativeID:
		m.ID, s.hasNativeID = message.ParseMessageID(text), true
	case roleUser:
		m.UserID = []byte(text)
	}
}

// takeKind reads the kind of the message's destination. Routing cannot tell that one is temporary.
func (s *decoding) takeKind(r role, value message.Value) {
	n, isByte := value.(int8)
	switch to := &s.Message.To; {
	case !isByte:
	case r == roleToKind && n >= 0 && n <= int8(message.TempTopic):
		to.Kind = message.Kind(n)
	case r == roleToKind || to.Kind.Temporary():
	case Routing(n) == Anycast:
		to.Kind = message.Queue
	case Routing(n) == Multicast:
		to.Kind = message.Topic
	}
}

// legacyPrefixes start the addresses of Artemis 1, and still those of WildFly. They are a part of the name.
var legacyPrefixes = [...]string{
	message.Queue: "jms.queue.", message.Topic: "jms.topic.", message.TempQueue: "jms.tempqueue.", message.TempTopic: "jms.temptopic.",
}

// replyDestination takes a name with no prefix for that of a queue.
func replyDestination(address string) message.Destination {
	for kind := message.Queue; kind <= message.TempTopic; kind++ {
		if name, ok := strings.CutPrefix(address, kind.Prefix()); ok {
			return message.Destination{Kind: kind, Name: name}
		}
		if strings.HasPrefix(address, legacyPrefixes[kind]) {
			return message.Destination{Kind: kind, Name: address}
		}
	}
	return message.Destination{Name: address}
}

// asUserID sets the bits of a time-based UUID, as Artemis does on every user id that it reads.
func asUserID(u message.UUID) message.UUID {
	u[6], u[8] = u[6]&0x0f|0x10, u[8]&0x3f|0x80
	return u
}

// idOf gives the JMSMessageID of a user id.
func idOf(u message.UUID) string {
	var buf [idLength]byte
	id := hex.AppendEncode(append(buf[:0], idPrefix...), u[:4])
	for _, part := range [...][]byte{u[4:6], u[6:8], u[8:10], u[10:]} {
		id = hex.AppendEncode(append(id, '-'), part)
	}
	return string(id)
}

const (
	idPrefix   = "ID:"
	uuidLength = 36
	idLength   = len(idPrefix) + uuidLength
)
