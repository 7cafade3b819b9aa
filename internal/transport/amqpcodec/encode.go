package amqpcodec

import (
	"errors"
	"math"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Message writes a message as Qpid JMS would. The time, in epoch milliseconds, turns its expiration
// into a time to live.
func (w *Writer) Message(m *message.Message, names Addressing, now int64) error {
	w.header(m, now)
	return errors.Join(
		w.annotations(m),
		w.properties(m, names),
		w.mapSection(applicationProperties, m.Properties),
		w.Body(&m.Body),
		w.mapSection(footer, m.Footers),
	)
}

func (w *Writer) header(m *message.Message, now int64) {
	defer w.End(w.Composite(header))
	w.Bool(m.Persistent)
	w.Ubyte(m.Priority)
	if ttl := m.Expiration - now; m.Expiration != 0 && ttl <= math.MaxUint32 {
		w.Uint(uint32(max(1, ttl)))
	}
}

func (w *Writer) annotations(m *message.Message) error {
	w.Describe(messageAnnotations)
	defer w.End(w.Map())
	w.Symbol(annotationBodyType)
	w.item(codeByte, byte(m.Body.Type))
	if !w.OmitKind {
		w.Symbol(annotationToKind)
		w.item(codeByte, byte(m.To.Kind))
	}
	if !m.ReplyTo.IsZero() {
		w.Symbol(annotationReplyToKind)
		w.item(codeByte, byte(m.ReplyTo.Kind))
	}
	if m.DeliveryTime != 0 {
		w.Symbol(annotationDeliveryTime)
		w.fixed64(codeLong, uint64(m.DeliveryTime))
	}
	return w.entries(m.Annotations)
}

func (w *Writer) properties(m *message.Message, names Addressing) error {
	defer w.End(w.Composite(properties))
	idErr := w.value(m.ID.Value)
	optional(w, codeBinary8, m.UserID)
	w.address(m.To, names)
	optional(w, codeString8, m.Type)
	w.address(m.ReplyTo, names)
	correlationErr := w.value(m.CorrelationID.Value)
	optional(w, codeSymbol8, m.ContentType)
	optional(w, codeSymbol8, m.ContentEncoding)
	w.optionalTime(m.Expiration)
	w.optionalTime(m.Timestamp)
	optional(w, codeString8, m.GroupID)
	if m.HasGroupSeq {
		w.Uint(m.GroupSeq)
	} else {
		w.Null()
	}
	optional(w, codeString8, m.ReplyToGroup)
	return errors.Join(idErr, correlationErr)
}

func optional[T ~string | ~[]byte](w *Writer, code8 byte, v T) {
	if len(v) == 0 {
		w.Null()
	} else {
		variable(w, code8, v)
	}
}

func (w *Writer) optionalTime(ms int64) {
	if ms == 0 {
		w.Null()
	} else {
		w.fixed64(codeTimestamp, uint64(ms))
	}
}

func (w *Writer) address(d message.Destination, names Addressing) {
	if d.IsZero() {
		w.Null()
	} else {
		variable(w, codeString8, names.Address(d))
	}
}

func (w *Writer) mapSection(kind Descriptor, m message.Map) error {
	if len(m) == 0 {
		return nil
	}
	w.Describe(kind)
	defer w.End(w.Map())
	return w.entries(m)
}

// Body writes the sections of a body.
func (w *Writer) Body(b *message.Body) error {
	if b.Encoded != nil {
		w.item(b.Encoded...)
		return nil
	}
	switch b.Section {
	case message.StringSection:
		w.Describe(AMQPValue)
		variable(w, codeString8, b.Data)
	case message.ValueSection:
		w.Describe(AMQPValue)
		return w.value(b.Value)
	case message.DataSection:
		return message.EachPart(b.Data, b.Splits, func(part []byte) error {
			w.Describe(data)
			w.Binary(part)
			return nil
		})
	case message.SequenceSection:
		items, _ := b.Value.(message.List)
		return message.EachPart(items, b.Splits, func(part message.List) error {
			w.Describe(amqpSequence)
			return w.list(part)
		})
	}
	return nil
}
