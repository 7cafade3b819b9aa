package text

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Unescaped measures the start of a text that has no quote, backslash or control character, and so stands for itself in a
// JSON string.
func Unescaped[Text ~string | ~[]byte](text Text) (n int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(text); n += 8 {
		b := text[n : n+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 | uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// Each subtraction sets the high bit of a byte that is below what is subtracted, which for the last two is a match.
		if ((word-ones*' ')|((word^ones*'"')-ones)|((word^ones*'\\')-ones))&^word&highs != 0 {
			break
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

// After a backslash, each of the letters stands for the character in the same place.
const escapeLetters, escapedCharacters = `"\nrtbf/`, "\"\\\n\r\t\b\f/"

// Unquote reads the JSON string with which raw begins, and gives its length there, which is zero if it is invalid. The content
// may be a part of raw. As in encoding/json, half of a surrogate pair becomes U+FFFD.
func Unquote(raw []byte) (content []byte, length int) {
	at := 1 + Unescaped(raw[1:])
	content = raw[1:at:at] // The first append makes a copy.
	for at+1 < len(raw) && raw[at] == '\\' {
		if simple := strings.IndexByte(escapeLetters, raw[at+1]); simple >= 0 {
			content, at = append(content, escapedCharacters[simple]), at+2
		} else if r, size := escapedRune(raw[at:]); size > 0 {
			content, at = utf8.AppendRune(content, r), at+size
		} else {
			return nil, 0
		}
		plain := raw[at : at+Unescaped(raw[at:])]
		content, at = append(content, plain...), at+len(plain)
	}
	if at == len(raw) || raw[at] != '"' {
		return nil, 0
	}
	return content, at + 1
}

const unitLength = len(`\u0000`)

// escapedRune reads one \u escape, or the two of a surrogate pair.
func escapedRune(raw []byte) (r rune, size int) {
	first, ok := escapedUnit(raw)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(first) {
		second, _ := escapedUnit(raw[unitLength:])
		if r = utf16.DecodeRune(first, second); r != utf8.RuneError {
			return r, 2 * unitLength
		}
	}
	return first, unitLength
}

func escapedUnit(raw []byte) (rune, bool) {
	if len(raw) < unitLength || raw[0] != '\\' || raw[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(raw[2:unitLength]), 16, 16)
	return rune(unit), err == nil
}

// appendQuoted takes valid UTF-8.
func appendQuoted(out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for {
		n := Unescaped(s)
		if out = append(out, s[:n]...); n == len(s) {
			return append(out, '"')
		}
		if simple := strings.IndexByte(escapedCharacters, s[n]); simple >= 0 {
			out = append(out, '\\', escapeLetters[simple])
		} else {
			out = append(out, '\\', 'u', '0', '0', hex[s[n]>>4], hex[s[n]&15])
		}
		s = s[n+1:]
	}
}
