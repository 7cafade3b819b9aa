package harness

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
)

// BodyType is one of the six JMS message types.
type BodyType string

// The body types. A message to send that names none is text.
const (
	TextBody   BodyType = "text"
	BytesBody  BodyType = "bytes"
	MapBody    BodyType = "map"
	StreamBody BodyType = "stream"
	ObjectBody BodyType = "object"
	NoBody     BodyType = "none"
	// BlobBody is OpenWire's own type, which can only be sent. Text is the URL at which the content is kept.
	BlobBody BodyType = "blob"
)

// Message is a JMS message as a Java program sends or sees it. A destination is
// "queue://name" (or, to send, a bare name) or "topic://name"; a received one may
// also be "temp-queue://name" or "temp-topic://name". Empty maps and slices arrive as nil.
type Message struct {
	Body     BodyType `json:"body,omitempty"`
	Text     string   `json:"text,omitempty"` // also an object body that is a String
	NullText bool     `json:"nullText,omitempty"`
	// Bytes is also an object body, serialized. To send an object, set it or Text.
	Bytes      []byte           `json:"bytes,omitempty"`
	Map        map[string]Value `json:"map,omitempty"`
	Stream     []Value          `json:"stream,omitempty"`
	Properties map[string]Value `json:"properties,omitempty"`

	CorrelationID string `json:"correlationId,omitempty"`
	ReplyTo       string `json:"replyTo,omitempty"`
	Type          string `json:"type,omitempty"`
	Priority      *int   `json:"priority,omitempty"` // nil sends the default, 4
	NonPersistent bool   `json:"nonPersistent,omitempty"`
	GroupID       string `json:"groupId,omitempty"`
	GroupSeq      int    `json:"groupSeq,omitempty"`

	// Only for sending.
	TTL   time.Duration `json:"ttlNanos,omitempty"`
	Delay time.Duration `json:"delayNanos,omitempty"`

	// Only on a received message. Times are epoch milliseconds.
	MessageID     string `json:"messageId,omitempty"`
	Destination   string `json:"destination,omitempty"`
	Timestamp     int64  `json:"timestamp,omitempty"`
	Expiration    int64  `json:"expiration,omitempty"`
	DeliveryTime  int64  `json:"deliveryTime,omitempty"`
	Redelivered   bool   `json:"redelivered,omitempty"`
	DeliveryCount int    `json:"deliveryCount,omitempty"`
	// ProviderProperties are those that clients and brokers add, kept out of
	// Properties: JMSX*, JMS_*, _AMQ*, __AMQ*, __HDR_* and NATIVE_MESSAGE_ID.
	ProviderProperties map[string]Value `json:"providerProperties,omitempty"`
	// BodyError is the exception that Java got on reading the body.
	BodyError string `json:"bodyError,omitempty"`
}

// Text returns a text message.
func Text(text string) Message { return Message{Body: TextBody, Text: text} }

// Texts returns the Text of each message.
func Texts(messages []Message) []string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = m.Text
	}
	return texts
}

// Value is a typed property, map entry or stream element. Two values are == when
// Java holds the same type and value, NaN included.
type Value struct {
	Type string `json:"type"` // as in Java source, or the class name of a type that JMS lacks
	Text string `json:"text"`
}

// Null returns Java's null.
func Null() Value { return Value{"null", ""} }

// Bool returns a Java boolean.
func Bool(v bool) Value { return Value{"boolean", strconv.FormatBool(v)} }

// Byte returns a Java byte.
func Byte(v int8) Value { return Value{"byte", strconv.Itoa(int(v))} }

// Short returns a Java short.
func Short(v int16) Value { return Value{"short", strconv.Itoa(int(v))} }

// Int returns a Java int.
func Int(v int32) Value { return Value{"int", strconv.Itoa(int(v))} }

// Long returns a Java long.
func Long(v int64) Value { return Value{"long", strconv.FormatInt(v, 10)} }

// Float returns a Java float.
func Float(v float32) Value { return Value{"float", formatFloat(float64(v), 32)} }

// Double returns a Java double.
func Double(v float64) Value { return Value{"double", formatFloat(v, 64)} }

// String returns a Java String.
func String(v string) Value { return Value{"string", v} }

// Char returns a Java char, which JMS allows in a body but not as a property.
func Char(v rune) Value { return Value{"char", string(v)} }

// Bytes returns a Java byte array, which JMS allows in a body but not as a property.
func Bytes(v []byte) Value { return Value{"bytes", base64.StdEncoding.EncodeToString(v)} }

func formatFloat(v float64, bits int) string {
	text := strconv.FormatFloat(v, 'g', -1, bits)
	if math.IsInf(v, 0) {
		return strings.TrimPrefix(text, "+") + "inity"
	}
	return text
}

// UnmarshalJSON respells floats, since Java and Go print the same one differently.
func (v *Value) UnmarshalJSON(data []byte) error {
	type plain Value
	if err := json.Unmarshal(data, (*plain)(v)); err != nil {
		return err
	}
	bits, ok := map[string]int{"float": 32, "double": 64}[v.Type]
	if !ok {
		return nil
	}
	f, err := strconv.ParseFloat(v.Text, bits)
	v.Text = formatFloat(f, bits)
	return err
}
