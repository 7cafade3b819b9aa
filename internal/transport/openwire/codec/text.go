package codec

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// Java writes strings in a modified UTF-8, in which NUL takes two bytes, and a character beyond the first 65,536, such as an
// emoji, is two surrogates of three bytes each. All other text is the same in both forms.

// fromJava gives text that is in either form as UTF-8. It reports false for text that is in neither, and gives that as it
// came. Half a surrogate pair, which a Java string may hold, becomes U+FFFD.
func fromJava(text []byte) (_ []byte, ok bool) {
	if utf8.Valid(text) {
		return text, true
	}
	out := make([]byte, 0, len(text))
	for rest := text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		switch {
		case r != utf8.RuneError || size > 1:
		case bytes.HasPrefix(rest, []byte{0xc0, 0x80}):
			r, size = 0, 2
		case surrogate(rest) == 0:
			return text, false
		default:
			if r, size = utf16.DecodeRune(surrogate(rest), surrogate(rest[3:])), 6; r == utf8.RuneError {
				size = 3
			}
		}
		out, rest = utf8.AppendRune(out, r), rest[size:]
	}
	return out, true
}

// surrogate reads the surrogate with which some bytes start, or else gives 0.
func surrogate(b []byte) rune {
	if len(b) < 3 || b[0] != 0xed || b[1]&0xe0 != 0xa0 || b[2]&0xc0 != 0x80 {
		return 0
	}
	return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f)
}

func stringFromJava(text []byte) string {
	text, _ = fromJava(text)
	return string(text)
}

// toJava gives valid UTF-8 in the modified form. It copies only text that differs in that form.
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
