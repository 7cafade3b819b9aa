package wire

import (
	"bytes"
	"errors"
	"math"
	"unicode/utf16"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// The tags that come before a value in properties, maps and streams.
const (
	tagNull   = 0
	tagBool   = 2
	tagByte   = 3
	tagBytes  = 4
	tagShort  = 5
	tagInt    = 6
	tagLong   = 7
	tagFloat  = 8
	tagDouble = 9
	tagString = 10
	tagChar   = 11
)

var (
	errUnknownTag = errors.New("a value is of no known type")
	errNoJMSType  = errors.New("has a type that JMS does not have: send it with an amqp:// URL, or make it text")
)

// readValue reads the value of a property or of a map's entry.
func readValue(c *framed.Cursor) message.Value {
	switch c.Byte() {
	case tagNull:
		return nil
	case tagBool:
		return c.Bool()
	case tagByte:
		return int8(c.Byte())
	case tagBytes:
		return bytes.Clone(c.Sized())
	case tagShort:
		return int16(c.Uint16())
	case tagInt:
		return c.Int32()
	case tagLong:
		return c.Int64()
	case tagFloat:
		return math.Float32frombits(uint32(c.Int32()))
	case tagDouble:
		return math.Float64frombits(uint64(c.Int64()))
	case tagString:
		return readSimple(c)
	case tagChar:
		return message.Char(c.Uint16())
	}
	c.Fail(errUnknownTag)
	return nil
}

// nextIs takes the next byte if it is that tag.
func nextIs(c *framed.Cursor, tag byte) bool {
	return c.Len() > 0 && c.Rest()[0] == tag && c.Byte() == tag
}

// readItem reads a value of a stream, where a string is packed, and null is a string that is absent.
func readItem(c *framed.Cursor) message.Value {
	switch {
	case !nextIs(c, tagString):
		return readValue(c)
	case c.Bool():
		return readPacked(c)
	}
	return nil
}

// asInJMS gives the nearest value that JMS has to one of AMQP's, and any other as it is. Numbers widen as they do in the
// broker's own conversion.
func asInJMS(value message.Value) message.Value {
	switch v := value.(type) {
	case message.Symbol:
		return string(v)
	case message.UUID:
		return v.String()
	case message.Timestamp:
		return int64(v)
	case message.Char:
		if utf16.RuneLen(rune(v)) == 2 {
			return string(rune(v))
		}
	case uint8:
		if v > math.MaxInt8 {
			return int16(v)
		}
		return int8(v)
	case uint16:
		if v > math.MaxInt16 {
			return int32(v)
		}
		return int16(v)
	case uint32:
		if v > math.MaxInt32 {
			return int64(v)
		}
		return int32(v)
	case uint64:
		if v <= math.MaxInt64 {
			return int64(v)
		}
	}
	return value
}

// writeValue undoes readValue. After an error the caller must undo what was written.
func writeValue(b *framed.Batch, value message.Value) error {
	switch v := asInJMS(value).(type) {
	case nil:
		b.Byte(tagNull)
	case bool:
		b.Byte(tagBool)
		b.Bool(v)
	case int8:
		b.Buf = append(b.Buf, tagByte, byte(v))
	case []byte:
		b.Byte(tagBytes)
		b.Int32(int32(len(v)))
		b.Buf = append(b.Buf, v...)
	case int16:
		b.Byte(tagShort)
		b.Uint16(uint16(v))
	case int32:
		b.Byte(tagInt)
		b.Int32(v)
	case int64:
		b.Byte(tagLong)
		b.Int64(v)
	case float32:
		b.Byte(tagFloat)
		b.Int32(int32(math.Float32bits(v)))
	case float64:
		b.Byte(tagDouble)
		b.Int64(int64(math.Float64bits(v)))
	case string:
		if b.Byte(tagString); !writeSimple(b, v) {
			return errNotUTF8
		}
	case message.Char:
		b.Byte(tagChar)
		b.Uint16(uint16(v))
	default:
		return errNoJMSType
	}
	return nil
}

// writeItem undoes readItem.
func writeItem(b *framed.Batch, value message.Value) error {
	text, isText := asInJMS(value).(string)
	if !isText && value != nil {
		return writeValue(b, value)
	}
	b.Byte(tagString)
	if b.Bool(isText); isText && !writePacked(b, text) {
		return errNotUTF8
	}
	return nil
}
