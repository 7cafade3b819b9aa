package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

const (
	maxPriority = 9
	// maxHeaderSize is far more than a broker's journal takes, and keeps a packet's length within its field.
	maxHeaderSize = 64 << 20
)

// MaxAnswers is more than any one message gets, which would have to have a body of 100 GiB.
const MaxAnswers = 1 << 20

// Send is a message and how it is to travel.
type Send struct {
	*message.Message
	// Address is the broker's name for the message's To.
	Address string
	Routing Routing
	// Sender is the value of SenderProperty.
	Sender string
	// Serial comes back in the answer to the first packet. Each further packet has the next number.
	Serial int64
}

// Send writes a message, and gives the number of answers that it will get. With an error it has written nothing.
func (w Writer) Send(s Send) (answers int, err error) {
	start := w.packet(typeSend)
	lengthAt := len(w.Buf)
	w.Int32(0)
	raw, bodyType, err := writeBody(w.Batch, s.Message)
	encoded := w.Buf[lengthAt+lengthSize:]
	if size := len(encoded) + len(raw); err == nil && size > LargeSize {
		if len(encoded) > 0 {
			raw = slices.Concat(encoded, raw)
		}
		w.Undo(start)
		return w.sendLarge(s, bodyType, raw)
	} else if err == nil {
		binary.BigEndian.PutUint32(w.Buf[lengthAt:], uint32(bodyStart+size))
		w.Bytes(raw)
		err = s.writeHeader(w.Batch, bodyType)
	}
	if err != nil {
		w.Undo(start)
		return 0, err
	}
	w.endSend(start, s.Serial)
	return 1, nil
}

// sendLarge asks for an answer to every chunk, since the broker would store a body with a gap where it had refused one.
func (w Writer) sendLarge(s Send, bodyType byte, body []byte) (answers int, err error) {
	start := w.packet(typeLargeSend)
	if err := s.writeHeader(w.Batch, bodyType); err != nil {
		w.Undo(start)
		return 0, err
	}
	w.Close(start)
	left := len(body)
	for chunk := range slices.Chunk(body, LargeSize) {
		start := w.packet(typeSendChunk)
		w.Int32(int32(len(chunk)))
		w.Bytes(chunk)
		left -= len(chunk)
		if w.Bool(left > 0); left == 0 {
			w.Int64(int64(len(body)))
		}
		w.endSend(start, s.Serial+int64(answers))
		answers++
	}
	return answers, nil
}

func (w Writer) endSend(start framed.Mark, serial int64) {
	w.Bool(true) // We want an answer.
	w.Int64(serial)
	w.Close(start)
}

// writeBody writes what needs encoding, and gives the bytes that are to follow it as they are. It attaches nothing to the
// batch, so that what it has written can be moved.
func writeBody(b *framed.Batch, m *message.Message) (raw []byte, bodyType byte, err error) {
	body := &m.Body
	if !body.Kept.IsZero() {
		return nil, 0, message.ErrKept
	}
	if body.Encoded != nil {
		return nil, 0, errors.New("its body is still in AMQP's encoding: send it with an amqp:// URL")
	}
	if body.Type == message.TextBody || body.Section == message.StringSection {
		return nil, bodyText, writeText(b, m)
	}
	raw = body.Data
	switch value := body.Value.(type) {
	case nil:
	case []byte:
		raw = value
	case message.Map:
		return nil, bodyMap, inBody(writeEntries(b, value))
	case message.List:
		for _, item := range value {
			err = cmp.Or(err, writeItem(b, item))
		}
		return nil, bodyStream, inBody(err)
	default:
		return nil, 0, inBody(errNoJMSType)
	}
	switch {
	case body.Type == message.ObjectBody:
		if len(raw) > 0 {
			b.Int32(int32(len(raw)))
		}
		return raw, bodyObject, nil
	case body.Type == message.BytesBody || len(raw) > 0:
		return raw, bodyBytes, nil
	case body.Type == message.MapBody:
		return nil, bodyMap, writeEntries(b, nil)
	case body.Type == message.StreamBody:
		return nil, bodyStream, nil
	}
	return nil, bodyNone, nil
}

func inBody(err error) error {
	if err != nil {
		return fmt.Errorf("the body, or a value in it, %w", err)
	}
	return nil
}

func writeText(b *framed.Batch, m *message.Message) (err error) {
	body := &m.Body
	null := body.Section == message.NoSection || body.Section == message.ValueSection && body.Value == nil
	if b.Bool(!null); null {
		return nil
	}
	text := body.Data
	if body.Section != message.StringSection {
		text, err = m.Text()
	}
	if err == nil && !writeSimple(b, text) {
		return inBody(errNotUTF8)
	}
	return err
}

func writeEntries(b *framed.Batch, entries message.Map) error {
	b.Bool(true)
	b.Int32(int32(len(entries)))
	for _, e := range entries {
		name, named := e.Name()
		if !named {
			return errNoJMSType
		}
		if !writeSimple(b, name) {
			return errNotUTF8
		}
		if err := writeValue(b, e.Value); err != nil {
			return err
		}
	}
	return nil
}

func (s *Send) writeHeader(b *framed.Batch, bodyType byte) error {
	before := b.Len()
	b.Int64(0) // The broker gives the message its own id.
	if b.Bool(true); !writeSimple(b, s.Address) {
		return fmt.Errorf("the destination %w", errNotUTF8)
	}
	id := s.ID.MessageID()
	userID, exact := userIDFor(id)
	if b.Bool(id != ""); id != "" {
		b.Buf = append(b.Buf, userID[:]...)
	}
	b.Byte(bodyType)
	b.Bool(s.Persistent)
	b.Int64(s.Expiration)
	b.Int64(s.Timestamp)
	b.Byte(min(s.Priority, maxPriority))

	b.Bool(true)
	p := properties{b: b, countAt: len(b.Buf), lenient: s.DeadLetter}
	b.Int32(0)
	if !exact && !s.MadeUpID { // Where nobody knows the id yet, every client and selector may as well see the same one.
		p.text(roleNativeID, nameNativeID, id)
	}
	s.writeFields(&p, bodyType)
	p.entries("", s.Properties)
	p.entries(annotationPrefix, s.Annotations)
	p.entries(footerPrefix, s.Footers)
	binary.BigEndian.PutUint32(b.Buf[p.countAt:], p.count)
	if p.err == nil && b.Len()-before > maxHeaderSize {
		return fmt.Errorf("its properties have more than %d bytes", maxHeaderSize)
	}
	return p.err
}

// userIDFor gives the UUID that Artemis's own client will show as a message's id, and reports whether it shows just that id.
// An id that is no UUID gets a hash, so that a repeat still has the id of the first.
func userIDFor(id string) (u message.UUID, exact bool) {
	u, isUUID := message.ParseUUID(id[max(0, len(id)-uuidLength):])
	if !isUUID {
		sum := sha256.Sum256([]byte(id))
		return asUserID(message.UUID(sum[:])), false
	}
	return asUserID(u), asUserID(u) == u && len(id) == idLength && strings.HasPrefix(id, idPrefix) && !strings.ContainsAny(id[len(idPrefix):], "ABCDEF")
}

// writeFields writes the fields of a message that Core has as properties.
func (s *Send) writeFields(p *properties, bodyType byte) {
	p.text(roleSender, SenderProperty, s.Sender)
	if s.Routing != AnyRouting {
		p.field(roleRouting, nameRouting, int8(s.Routing))
	}
	if data, isBytes := s.CorrelationID.Value.([]byte); isBytes {
		p.field(roleCorrelationID, nameCorrelationID, data)
	} else {
		p.text(roleCorrelationID, nameCorrelationID, s.CorrelationID.CorrelationID())
	}
	if !s.ReplyTo.IsZero() {
		p.text(roleReplyTo, nameReplyTo, s.ReplyTo.Kind.Prefix()+s.ReplyTo.Name)
	}
	p.text(roleType, nameType, s.Type)
	p.text(roleGroupID, provider.GroupIDProperty, s.GroupID)
	if s.HasGroupSeq {
		p.field(roleGroupSeq, provider.GroupSeqProperty, int32(s.GroupSeq))
	}
	if s.DeliveryTime != 0 {
		p.field(roleDeliveryTime, provider.DeliveryTimeProperty, s.DeliveryTime)
	}
	switch contentType := s.ContentType; {
	case contentType == "", contentType == message.BytesContentType, contentType == message.JavaObjectContentType:
	case bodyType == bodyText:
		p.text(roleContentType, nameContentType, message.WithoutCharset(contentType)) // The text has left its charset.
	default:
		p.text(roleContentType, nameContentType, contentType)
	}
	p.text(roleContentEncoding, nameContentEncoding, s.ContentEncoding)
	p.text(roleReplyToGroup, nameReplyToGroup, s.ReplyToGroup)
	if s.Body.Type == message.ObjectBody && bodyType != bodyObject {
		p.field(roleBodyType, nameBodyType, int8(message.ObjectBody))
	}
}

// properties writes those of one message, and keeps the first error.
type properties struct {
	b       *framed.Batch
	countAt int
	count   uint32
	// written has a bit for each role that a field has taken, which no property may then take again.
	written uint32
	// lenient is set where a value that Core cannot carry becomes text.
	lenient bool
	err     error
}

func (p *properties) text(r role, name, value string) {
	if value != "" {
		p.written |= 1 << r
		p.name(name)
		if p.b.Byte(tagString); !writeSimple(p.b, value) {
			p.refuse(name, errNotUTF8)
		}
	}
}

func (p *properties) field(r role, name string, value message.Value) {
	p.written |= 1 << r
	p.name(name)
	p.refuse(name, writeValue(p.b, value))
}

func (p *properties) name(name string) {
	if p.count++; !writeSimple(p.b, name) {
		p.refuse(name, errNotUTF8)
	}
}

func (p *properties) refuse(name string, err error) {
	if err != nil && p.err == nil && !p.lenient {
		p.err = fmt.Errorf("the property %.100q %w", name, err)
	}
}

func (p *properties) entries(prefix string, entries message.Map) {
	for _, e := range entries {
		name, named := e.Name()
		if name = prefix + name; !named {
			p.refuse(fmt.Sprint(e.Key), errNoJMSType)
			continue
		}
		if r := roles[name]; r >= roleNativeID || p.written&(1<<r) != 0 {
			continue
		}
		p.name(name)
		start := p.b.Mark()
		if err := writeValue(p.b, e.Value); err != nil {
			p.refuse(name, err)
			p.b.Undo(start)
			p.b.Byte(tagString)
			writeSimple(p.b, fmt.Sprint(e.Value))
		}
	}
}
