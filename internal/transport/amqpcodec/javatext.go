package amqpcodec

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// FromJavaUTF8 reads text that is in UTF-8 or in Java's modified form of it, where NUL takes two bytes, and an emoji is two
// surrogates of three bytes each. It reports false for text that is in neither, and gives that as it came. Half a surrogate
// pair, which a Java string may hold, becomes U+FFFD, and is reported as halved.
func FromJavaUTF8(text []byte) (_ []byte, halved, ok bool) {
	if utf8.Valid(text) {
		return text, false, true
	}
	out := make([]byte, 0, len(text))
	for rest := text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		switch {
		case r != utf8.RuneError || size > 1:
		case bytes.HasPrefix(rest, []byte{0xc0, 0x80}):
			r, size = 0, 2
		case surrogate(rest) == 0:
			return text, false, false
		default:
			if r, size = utf16.DecodeRune(surrogate(rest), surrogate(rest[3:])), 6; r == utf8.RuneError {
				size, halved = 3, true
			}
		}
		out, rest = utf8.AppendRune(out, r), rest[size:]
	}
	return out, halved, true
}

// surrogate reads the surrogate with which some bytes start, or else gives 0.
func surrogate(b []byte) rune {
	if len(b) < 3 || b[0] != 0xed || b[1]&0xe0 != 0xa0 || b[2]&0xc0 != 0x80 {
		return 0
	}
	return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f)
}

// stringOf reads an AMQP string. ActiveMQ Classic passes on an OpenWire sender's properties and map entries in Java's form.
// One with half a pair is kept as it came, since the ids of deliveries that are already stored were made of that.
func stringOf(text []byte) string {
	if converted, halved, _ := FromJavaUTF8(text); !halved {
		return string(converted)
	}
	return string(text)
}
