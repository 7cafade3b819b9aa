package amqpcodec

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// fromJavaUTF8 reads a string that may be in Java's modified UTF-8, in which ActiveMQ Classic passes on
// an OpenWire sender's properties and map entries: NUL takes two bytes, and an emoji is two surrogates
// of three bytes each. Text that is invalid in any other way is kept as it came.
func fromJavaUTF8(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	out := make([]byte, 0, len(text))
	for rest := text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		switch {
		case r != utf8.RuneError || size > 1:
		case bytes.HasPrefix(rest, []byte{0xc0, 0x80}):
			r, size = 0, 2
		case len(rest) < 6:
			return string(text)
		default:
			r, size = utf16.DecodeRune(surrogate(rest), surrogate(rest[3:])), 6
			if r == utf8.RuneError {
				return string(text)
			}
		}
		out, rest = utf8.AppendRune(out, r), rest[size:]
	}
	return string(out)
}

// surrogate reads three bytes as a UTF-16 code unit from 0xD000 up, or else gives 0.
func surrogate(b []byte) rune {
	if b[0] != 0xed || b[1]&0xc0 != 0x80 || b[2]&0xc0 != 0x80 {
		return 0
	}
	return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f)
}
