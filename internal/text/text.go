// Package text finds what Go's JSON and CSV libraries would garble. The first replaces whatever is not UTF-8, in both
// directions, and says nothing. The errors here quote none of the text. It also has faster ways to parse and write JSON.
package text

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// These are the causes. No charset is guessed, so the user must name it.
var (
	ErrNotUTF8 = errors.New(`the text is not UTF-8: convert it first, as in content().decode_charset("ISO-8859-1")`)

	errHalfCharacter = errors.New("the JSON has an escape for half of a character, as if its sender had cut a string short")
	errNotFinite     = errors.New("a number is infinite or NaN, which JSON cannot hold")
)

var (
	// A surrogate must be one of a pair. Every other escape is matched too, so that an escaped backslash starts none.
	escape = regexp.MustCompile(`(?is)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)`)
	// UTF-16 is known by its byte-order mark, which is followed here by the start of an object or an array.
	utf16Starts = []string{"\xff\xfe{\x00", "\xff\xfe[\x00", "\xfe\xff\x00{", "\xfe\xff\x00["}
)

// JSON prepares bytes that are about to be parsed as JSON. It removes a byte-order mark, and refuses JSON whose text
// would be garbled. Bytes that are no JSON come back as they are, and the parser will say so.
func JSON(raw []byte) ([]byte, error) {
	for _, start := range utf16Starts {
		if bytes.HasPrefix(raw, []byte(start)) {
			return raw, ErrNotUTF8
		}
	}
	clean := bytes.TrimPrefix(raw, []byte("\ufeff")) // .NET and Windows start UTF-8 with it.
	var flaw error
	if !utf8.Valid(clean) {
		flaw = ErrNotUTF8
	} else if HasHalfCharacter(clean) {
		flaw = errHalfCharacter
	}
	if flaw == nil && len(clean) == len(raw) || !isJSON(clean) {
		return raw, nil
	}
	return clean, flaw
}

// HasHalfCharacter reports whether JSON has an escape for a surrogate that is not one of a pair.
func HasHalfCharacter(raw []byte) bool {
	if !bytes.Contains(raw, []byte(`\ud`)) && !bytes.Contains(raw, []byte(`\uD`)) {
		return false
	}
	for rest := raw; ; {
		found := escape.FindSubmatchIndex(rest)
		if found == nil || found[2] >= 0 {
			return found != nil
		}
		rest = rest[found[1]:]
	}
}

// isJSON reports whether raw is one or more JSON documents, whatever their strings hold.
func isJSON(raw []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	for read := 0; ; read++ {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return read > 0 && errors.Is(err, io.EOF)
		}
	}
}

// Writable says why a Bloblang value cannot be written as JSON. Bytes can, since they become base64.
func Writable(value any) error {
	switch value := value.(type) {
	case string:
		if !utf8.ValidString(value) {
			return ErrNotUTF8
		}
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return errNotFinite // Benthos would make no bytes at all of the whole document.
		}
	case []any:
		for _, item := range value {
			if err := Writable(item); err != nil {
				return err
			}
		}
	case map[string]any:
		left := len(value)
		for name, member := range value {
			if !utf8.ValidString(name) {
				return ErrNotUTF8
			}
			// To learn from the map that it has no more costs as much as several members.
			left--
			if err := Writable(member); err != nil || left == 0 {
				return err
			}
		}
	}
	return nil
}

// Float parses a decimal number, and reports whether the float would be written as the same number.
func Float(number string) (f float64, same bool) {
	f, err := strconv.ParseFloat(number, 64)
	// A float holds any 15 digits, and without an exponent those are well within its range.
	if len(number) <= 15 && numberLength(number) == len(number) && !strings.ContainsAny(number, "eE") {
		return f, err == nil
	}
	return f, err == nil && significantDigits(number) == significantDigits(strconv.FormatFloat(f, 'e', -1, 64))
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
}
