package convert

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// javaMagic starts every serialized Java object.
var javaMagic = []byte{0xAC, 0xED}

// bodySource is a pipeline's payload with what is known of where it came from.
type bodySource struct {
	*restorer
	msg         *service.Message
	payload     []byte
	incoming    message.BodyType
	hasIncoming bool
	contentType string
	unchanged   bool // The pipeline has left the payload as it was received.
	unconverted bool // The payload is received text that could not be converted to UTF-8.
}

// compare finds out whether the pipeline changed the payload.
func (s *bodySource) compare() {
	if was, ok := structuredBody(s.original.Body); ok {
		v, ok := s.structured()
		s.unchanged = ok && untouched(v, was)
		return
	}
	was, err := flatPayload(s.original)
	now, nowErr := s.bytesOnce()
	s.unchanged = nowErr == nil && bytes.Equal(now, was)
	s.unconverted = s.unchanged && err != nil
}

// bytesOnce keeps a structured payload from being written as JSON twice.
func (s *bodySource) bytesOnce() (_ []byte, err error) {
	if s.payload == nil {
		s.payload, err = Payload(s.msg)
	}
	return s.payload, err
}

// Payload is msg.AsBytes, but faster, and with an error for what JSON cannot hold.
func Payload(msg *service.Message) ([]byte, error) {
	if !msg.HasBytes() && msg.HasStructured() {
		value, _ := msg.AsStructured()
		if payload, err := text.WriteJSON(value); err == nil {
			return payload, nil
		}
	}
	payload, err := msg.AsBytes()
	if err == nil && len(payload) == 0 && msg.HasStructured() {
		err = fmt.Errorf("the payload %w", errNotJSON) // Benthos gives no bytes, and no error either
	}
	return payload, err
}

func (s *bodySource) structured() (any, bool) {
	if s.msg.HasBytes() {
		// The parser would put replacement characters for what is not UTF-8.
		if payload, err := s.msg.AsBytes(); err != nil || !utf8.Valid(payload) {
			return nil, false
		}
	}
	v, err := s.msg.AsStructured()
	return v, err == nil
}

// auto gives a body of the incoming type if the payload still fits it, and else text or bytes.
func (s *bodySource) auto() (message.Body, error) {
	was := s.original.Body
	sameCharset := message.Charset(s.contentType) == message.Charset(s.original.ContentType)
	if s.hasIncoming && s.unchanged && s.incoming == was.Type && (was.Type != message.TextBody || sameCharset) {
		return was, nil
	}
	if body, ok, err := s.container(s.incoming); ok {
		return body, err
	}
	payload, err := s.bytesOnce()
	switch {
	case err != nil:
		return message.Body{}, err
	case s.hasIncoming && s.incoming == message.NoBody && len(payload) == 0:
		return message.Body{}, nil
	case s.incoming == message.ObjectBody && bytes.HasPrefix(payload, javaMagic):
		return message.Body{Type: message.ObjectBody, Section: message.DataSection, Data: payload}, nil
	case s.incoming == message.BytesBody, !utf8.Valid(payload), s.foreignCharset(payload):
		return s.bytes(payload), nil
	}
	return message.Text(payload), nil
}

// forced gives a body of the type that message_type names, or fails.
func (s *bodySource) forced(t message.BodyType) (message.Body, error) {
	was := s.original.Body
	// Text in a data section is rebuilt, since not every broker takes that for text.
	if s.unchanged && !s.unconverted && t == was.Type && (t != message.TextBody || was.Section != message.DataSection) {
		return was, nil
	}
	if body, ok, err := s.container(t); ok {
		return body, err
	}
	payload, err := s.bytesOnce()
	switch {
	case err != nil:
		return message.Body{}, err
	case t == message.MapBody:
		return message.Body{}, errors.New("the payload is not a JSON object")
	case t == message.StreamBody:
		return message.Body{}, errors.New("the payload is not a JSON array")
	case t == message.BytesBody:
		return s.bytes(payload), nil
	case s.foreignCharset(payload):
		payload, err = message.DecodeText(payload, s.contentType)
	default:
		payload, err = message.DecodeText(payload, "")
	}
	return message.Text(payload), err
}

// foreignCharset reports whether the payload is in a charset that the content type states.
// Incoming text is not, once converted, although its content type still names the charset.
func (s *bodySource) foreignCharset(payload []byte) bool {
	converted := s.incoming == message.TextBody && !s.unconverted
	return message.Charset(s.contentType) != "" && (!converted || !utf8.Valid(payload))
}

func (s *bodySource) bytes(payload []byte) message.Body {
	if message.Charset(s.contentType) != "" && !s.foreignCharset(payload) {
		s.contentType = message.WithoutCharset(s.contentType)
	}
	return message.Bytes(payload)
}

// container gives a map, a stream or an AMQP value of type t, and reports whether the payload is one.
func (s *bodySource) container(t message.BodyType) (body message.Body, ok bool, err error) {
	was := s.original.Body
	wasMap, isMap := was.Value.(message.Map)
	wasList, isList := was.Value.(message.List)
	wantMap := t == message.MapBody || t == message.ObjectBody && isMap
	wantList := t == message.StreamBody || t == message.ObjectBody && isList
	if !wantMap && !wantList {
		return body, false, nil
	}
	body = message.Body{Type: t, Section: message.ValueSection}
	v, _ := s.structured()
	if fields, ok := v.(map[string]any); ok && wantMap {
		body.Value, err = s.entries(fields, wasMap)
		return body, true, err
	}
	if items, ok := v.([]any); ok && wantList {
		if !isList || was.Section == message.SequenceSection {
			body.Section = message.SequenceSection
		}
		body.Value, err = s.items(items, wasList)
		return body, true, err
	}
	return body, false, nil
}

// StateBodyType gives a message that did not come over AMQP the content type by which AMQP tells its kind of body.
func StateBodyType(m *message.Message) { m.ContentType = agreeingContentType(m.Body, m.ContentType) }

// agreeingContentType gives the stated content type, unless that would make a reader who ignores
// the body type's annotation, as ActiveMQ Classic does, take the body for another type.
func agreeingContentType(b message.Body, stated string) string {
	media, _, _ := strings.Cut(stated, ";")
	media = strings.ToLower(strings.TrimSpace(media))
	_, binary := b.Value.([]byte)
	encoded := binary || b.Section == message.DataSection
	switch {
	case b.Type == message.ObjectBody && (encoded || b.Section == message.NoSection):
		return message.JavaObjectContentType
	case b.Type == message.BytesBody:
		if media == "" || media == message.JavaObjectContentType || message.IsTextual(media) && message.Charset(stated) == "" {
			return message.BytesContentType
		}
	case media == message.BytesContentType, media == message.JavaObjectContentType:
		if !encoded {
			return ""
		}
	case !encoded && b.Section != message.NoSection && message.Charset(stated) != "":
		return message.WithoutCharset(stated) // an AMQP string is always UTF-8
	}
	return stated
}
