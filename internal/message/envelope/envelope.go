// Package envelope writes a whole message as one line of JSON, and reads it back exactly.
//
// Envelopes are stored, so every release must read version 1 as docs/envelope.md describes it.
// A new key that an older reader may ignore keeps the version; any other change raises it.
package envelope

import "github.com/benthos-jms/benthos-jms/internal/message"

const version = 1

// maxDepth lets a value at the model's limit sit in a message's properties or stream.
const maxDepth = message.MaxDepth + 1

// The names of the wire types that JSON cannot show. Null, boolean, string and long need none.
const (
	typeByte      = "byte"
	typeShort     = "short"
	typeInt       = "int"
	typeLong      = "long"
	typeUByte     = "ubyte"
	typeUShort    = "ushort"
	typeUInt      = "uint"
	typeULong     = "ulong"
	typeFloat     = "float"
	typeDouble    = "double"
	typeChar      = "char"
	typeSymbol    = "symbol"
	typeUUID      = "uuid"
	typeTimestamp = "timestamp"
	typeBinary    = "binary"
	typeOpaque    = "amqp"
	typeRawString = "rawString" // not UTF-8, so in base64
	typeRawSymbol = "rawSymbol"
)

// The values of bodySection.
const (
	sectionData      = "data"
	sectionValue     = "value"
	sectionSequence  = "sequence"
	sectionSequences = "sequences"
)

// The bits of Java's NaNs, which are written as plain "NaN".
const (
	nan32 = 0x7fc00000
	nan64 = 0x7ff8000000000000
)

// usualSection gives the section that a body has when its envelope names none, or "" if such a
// body does not suit the type.
func usualSection(t message.BodyType, body node) string {
	var isString bool
	switch body.(type) {
	case string, textBody, binaryBody:
		isString = true
	}
	_, isArray := body.(array)
	_, isObject := body.(object)
	switch {
	case t == message.TextBody && (isString || body == nil), t == message.MapBody && isObject:
		return sectionValue
	case t == message.StreamBody && isArray:
		return sectionSequence
	case (t == message.BytesBody || t == message.ObjectBody) && (isString || isArray):
		return sectionData
	}
	return ""
}
