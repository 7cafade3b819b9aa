// Package convert turns JMS messages into Benthos messages (inbound), and back (outbound).
package convert

import (
	"context"
	"fmt"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/envelope"
)

const fieldFormat = "format"

// Format says what the payload of a Benthos message holds.
type Format uint8

// The formats.
const (
	FormatBody Format = iota
	FormatEnvelope
)

// FormatField is the field that chooses a Format.
func FormatField() *service.ConfigField {
	return service.NewStringAnnotatedEnumField(fieldFormat, map[string]string{
		"body":     "The payload is the body of the JMS message. Its headers and properties are metadata.",
		"envelope": "The payload is one line of JSON that holds the whole JMS message, with nothing lost.",
	}).Description("What the payload of a Benthos message holds.").Default("body")
}

// ReadFormat reads FormatField.
func ReadFormat(r *fields.Reader) Format {
	if r.Choice(fieldFormat, "body", "envelope") == "envelope" {
		return FormatEnvelope
	}
	return FormatBody
}

type originalKey struct{}

// withOriginal is a smaller context.WithValue.
type withOriginal struct {
	context.Context
	original *message.Message
}

func (c *withOriginal) Value(key any) any {
	if key == (originalKey{}) {
		return c.original
	}
	return c.Context.Value(key)
}

// usualHeaders is how many keys of metadata nearly every message has besides its properties.
const usualHeaders = 10

// OriginalOf returns the JMS message that msg was made from, or nil. Nobody may change it.
func OriginalOf(msg *service.Message) *message.Message {
	m, _ := msg.Context().Value(originalKey{}).(*message.Message)
	return m
}

// Inbound makes the Benthos message for m, afresh for each attempt. It shares only the payload's
// bytes with m, and Benthos never writes to those.
func (f Format) Inbound(ctx context.Context, m *message.Message, key string, epoch int64) *service.Message {
	msg := host.NewMessage(&withOriginal{ctx, m}, nil, usualHeaders+len(m.Properties))
	setMetadata(msg, m)
	setText(msg, metaKey, key)
	setNumber(msg, metaEpoch, epoch)
	f.setPayload(msg, m)
	return msg
}

// setPayload flags msg if the body of m cannot be converted.
func (f Format) setPayload(msg *service.Message, m *message.Message) {
	var (
		payload []byte
		err     error
	)
	if f == FormatEnvelope {
		if payload, err = envelope.Marshal(m); err != nil {
			payload = rawPayload(m.Body)
		}
	} else if v, ok := structuredBody(m.Body); ok {
		msg.SetStructuredMut(plainJSON(v))
		return
	} else {
		payload, err = flatPayload(m)
	}
	msg.SetBytes(slices.Clip(payload))
	if err != nil {
		msg.SetError(fmt.Errorf("the body of message %q is passed on as raw bytes: %w", m.ID.MessageID(), err))
	}
}

// structuredBody returns the value of a body that a pipeline sees as JSON, not as text or bytes.
func structuredBody(b message.Body) (message.Value, bool) {
	if b.Section == message.DataSection || b.Section == message.StringSection {
		return nil, false
	}
	switch b.Value.(type) {
	case string, message.Symbol, []byte, message.Opaque:
		return nil, false
	case nil:
		if b.Type == message.MapBody {
			return message.Map{}, true
		}
		return message.List{}, b.Type == message.StreamBody || b.Section == message.SequenceSection
	}
	return b.Value, true
}

// flatPayload gives any other body: text as UTF-8, and the rest as it is. With an error it gives the
// bytes that could not be converted.
func flatPayload(m *message.Message) ([]byte, error) {
	if _, opaque := m.Body.Value.(message.Opaque); opaque || m.Body.Type != message.TextBody {
		return rawPayload(m.Body), nil
	}
	text, err := m.Text()
	if err != nil {
		return rawPayload(m.Body), err
	}
	return text, nil
}

func rawPayload(b message.Body) []byte {
	switch v := b.Value.(type) {
	case nil:
		return b.Data
	case []byte:
		return v
	case message.Opaque:
		return v
	case string:
		return []byte(v)
	case message.Symbol:
		return []byte(v)
	}
	text, _ := jsonText(plainJSON(b.Value)) // plainJSON gives only what JSON can hold
	return []byte(text)
}
