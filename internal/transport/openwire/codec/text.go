package codec

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

func stringFromJava(text []byte) string {
	text, _, _ = amqpcodec.FromJavaUTF8(text)
	return string(text)
}

// toJava gives valid UTF-8 in the modified form that amqpcodec.FromJavaUTF8 reads. It copies only text that differs in that form.
func toJava(text []byte) []byte {
	if !needsModifying(text) {
		return text
	}
	out := make([]byte, 0, len(text)+len(text)/8)
	for _, r := range string(text) {
		switch high, low := utf16.EncodeRune(r); {
		case r == 0:
			out = append(out, 0xc0, 0x80)
		case high == utf8.RuneError:
			out = utf8.AppendRune(out, r)
		default:
			for _, half := range [...]rune{high, low} {
				out = append(out, 0xed, 0x80|byte(half>>6)&0x3f, 0x80|byte(half)&0x3f)
			}
		}
	}
	return out
}

// needsModifying looks for NUL, and for the bytes that can start a character of four bytes. For a body, six searches that
// use the processor's vectors are much faster than one loop.
func needsModifying(text []byte) bool {
	for _, b := range [...]byte{0, 0xf0, 0xf1, 0xf2, 0xf3, 0xf4} {
		if bytes.IndexByte(text, b) >= 0 {
			return true
		}
	}
	return false
}

// isPlainASCII reports whether a string is valid, and the same in both forms, by the quickest test for a short one.
func isPlainASCII(s string) bool {
	for i := range len(s) {
		if s[i] == 0 || s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
