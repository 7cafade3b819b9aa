package wire

import (
	"errors"
	"reflect"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

var (
	errBareValue = errors.New("its body is an AMQP value for which JMS has no type, and the broker garbles that for Core: " +
		"read it with an amqp:// URL")
	errMayBeUnsigned = errors.New("its body is a map from an AMQP sender that is no JMS client, and has a negative number, " +
		"which the broker also makes of a large unsigned one: read it with an amqp:// URL")
)

// dropCopiedMarks forgets what the properties say of a conversion that was not this message's. A program on Artemis's own
// client sees those marks, and may copy them onto a new message with another body.
func (s *decoding) dropCopiedMarks(body []byte) {
	const nullText = "\x00"
	if s.fromCore || s.section == int16(sectionAbsent) && !blank(body) && string(body) != nullText {
		s.section, s.statedType = nil, nil
	}
}

// mendConverted undoes what the broker does to the body of an AMQP sender's message, or says why that cannot be trusted.
func (s *decoding) mendConverted() error {
	m := s.Message
	entries, _ := m.Body.Value.(message.Map)
	switch {
	case s.section == nil && s.isBareValue():
		return errBareValue
	case s.section != nil && s.statedType == nil && slices.ContainsFunc(entries, isNegative):
		return errMayBeUnsigned
	}

	// The broker goes by the form of a body, and ignores the type that its sender has stated.
	n, stated := s.statedType.(int8)
	sendersType := message.BodyType(n)
	if stated = stated && sendersType <= message.TextBody; !stated {
		sendersType = amqpcodec.TypeOfContent(m.ContentType)
	}
	switch b := &m.Body; {
	case !stated && s.section == int16(sectionAbsent) && m.ContentType == "":
		b.Type = message.NoBody
	case s.section == int16(sectionAbsent), stated && s.section == int16(sectionNull), stated && sendersType == message.ObjectBody:
		b.Type = sendersType
	case s.section == int16(sectionData) && (sendersType == message.TextBody || sendersType == message.BytesBody):
		b.Type, b.Section = sendersType, message.DataSection // The broker has decoded only UTF-8, which we have restored.
	}
	return nil
}

// isBareValue recognises the one conversion that the broker does not mark with a section, such as that of a number. The
// senders of other protocols leave marks of their own.
func (s *decoding) isBareValue() bool {
	m := s.Message
	// A message that is nothing but its value has no mark at all. But it has no timestamp either, which Core's own senders set.
	converted := s.fromAMQP || s.hasNativeID || s.statedType != nil || len(m.Annotations) > 0 || m.Timestamp == 0
	return converted && !s.fromCore && m.Body.Type == message.BytesBody && !slices.ContainsFunc(m.Properties, func(p message.Entry) bool {
		name, _ := p.Name()
		return provider.Listed([]string{"__HDR_*", "content-length", "mqtt.*"}, name)
	})
}

func isNegative(e message.Entry) bool {
	v := reflect.ValueOf(e.Value)
	return v.CanInt() && v.Int() < 0
}
