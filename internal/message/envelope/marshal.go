package envelope

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Marshal gives the envelope of a message, with no line break in it or after it. It fails only on a
// message that breaks the model's rules, or whose body has stayed in a Java client.
func Marshal(m *message.Message) ([]byte, error) {
	if !m.Body.Kept.IsZero() {
		return nil, message.ErrKept
	}
	w := writer{doc: make(object, 0, 16)}
	w.plain("version", showInt(int32(version)), true)
	w.typed("messageId", m.ID.Value, !m.ID.IsZero())
	w.plain("userId", showBytes(m.UserID), len(m.UserID) > 0)
	w.text("to", address(m.To))
	w.text("subject", m.Type)
	w.text("replyTo", address(m.ReplyTo))
	w.typed("correlationId", m.CorrelationID.Value, !m.CorrelationID.IsZero())
	w.text("contentType", m.ContentType)
	w.text("contentEncoding", m.ContentEncoding)
	w.plain("absoluteExpiry", showInt(m.Expiration), m.Expiration != 0)
	w.plain("creationTime", showInt(m.Timestamp), m.Timestamp != 0)
	w.plain("deliveryTime", showInt(m.DeliveryTime), m.DeliveryTime != 0)
	w.text("groupId", m.GroupID)
	w.plain("groupSequence", showInt(m.GroupSeq), m.HasGroupSeq)
	w.text("replyToGroup", m.ReplyToGroup)
	w.plain("durable", m.Persistent, true) // false is written too, since absent means persistent
	w.plain("priority", showInt(m.Priority), m.Priority != message.DefaultPriority)
	w.plain("firstAcquirer", true, m.FirstAcquirer)
	w.plain("deliveryCount", showInt(m.Redeliveries), m.Redeliveries != 0)
	w.entries("annotations", m.Annotations, true)
	w.entries("properties", m.Properties, false)
	w.entries("footers", m.Footers, true)
	w.body(m.Body)
	if w.err != nil {
		return nil, fmt.Errorf("envelope %w", w.err)
	}
	return appendJSON(make([]byte, 0, 512), w.doc.with("types", w.types.orNil())), nil
}

// address gives a queue's bare name where that reads back the same, and else the prefixed form.
func address(d message.Destination) string {
	if d.Kind == message.Queue && !strings.Contains(d.Name, "://") {
		return d.Name
	}
	return d.String()
}

// writer collects a document's members, their types and the first error.
type writer struct {
	doc, types object
	err        error
}

func (w *writer) add(key string, value, typ node, err error) {
	w.doc = append(w.doc, member{key, value})
	w.types = w.types.with(key, typ)
	w.err = cmp.Or(w.err, under(key, err))
}

func (w *writer) plain(key string, value node, set bool) {
	if set {
		w.add(key, value, nil, nil)
	}
}

func (w *writer) typed(key string, v message.Value, set bool) {
	if set {
		value, typ, err := show(v, 0)
		w.add(key, value, typ, err)
	}
}

func (w *writer) text(key, s string) { w.typed(key, s, s != "") }

func (w *writer) entries(key string, m message.Map, symbols bool) {
	if len(m) > 0 {
		value, typ, err := showMap(m, symbols, 0)
		w.add(key, value, typ, err)
	}
}

func (w *writer) body(b message.Body) {
	w.plain("bodyType", b.Type.String(), true)
	var (
		section    = sectionValue
		value, typ node
		err        error
	)
	switch b.Section {
	case message.NoSection:
		return
	case message.StringSection:
		value = textBody(b.Data)
		if !utf8.Valid(b.Data) {
			value, typ = binaryBody(b.Data), typeRawString
		}
	case message.ValueSection:
		if data, ok := b.Value.([]byte); ok {
			value, typ = binaryBody(data), typeBinary
		} else {
			value, typ, err = show(b.Value, 0)
		}
	case message.DataSection:
		section = sectionData
		value, err = showData(b)
	case message.SequenceSection:
		section = sectionSequence
		if len(b.Splits) > 0 {
			section = sectionSequences
		}
		value, typ, err = showSequence(b)
	}
	w.plain("bodySection", section, section != usualSection(b.Type, value))
	w.add("body", value, typ, err)
}

func showData(b message.Body) (node, error) {
	if len(b.Splits) == 0 {
		return binaryBody(b.Data), nil
	}
	var shown array
	err := message.EachPart(b.Data, b.Splits, func(part []byte) error {
		shown = append(shown, showBytes(part))
		return nil
	})
	return shown, err
}

func showSequence(b message.Body) (value, typ node, err error) {
	list, ok := b.Value.(message.List)
	if !ok && b.Value != nil {
		return nil, nil, errors.New("is a sequence that holds no list")
	}
	if len(b.Splits) == 0 {
		return showList(list, 0)
	}
	var sections message.List
	err = message.EachPart(list, b.Splits, func(part message.List) error {
		sections = append(sections, part)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return showList(sections, -1) // the list of sections is not a level of the value
}
