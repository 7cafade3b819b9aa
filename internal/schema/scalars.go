package schema

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/exact"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// These functions read a value for a field of one type, so that every format takes the same values. They take the text
// that spells a value too, since XML and CSV have nothing else.

// Uint reads a whole number from zero to most.
func Uint(value any, most uint64) (uint64, error) {
	n, err := exact.NumberOf(value)
	if err != nil {
		return 0, err
	}
	if n.Places() == 0 {
		if whole := n.Big(0); whole.IsUint64() && whole.Uint64() <= most {
			return whole.Uint64(), nil
		}
	}
	return 0, fmt.Errorf("is not a whole number from 0 to %d", most)
}

// Float reads a number for a float of 32 or 64 bits. It takes one whose digits can all be read back, as those of 0.1 can.
func Float(value any, bits int) (float64, error) {
	switch v := value.(type) {
	case float64:
		if bits == 64 || float64(float32(v)) == v || math.IsNaN(v) {
			return v, nil
		}
		value = strconv.FormatFloat(v, 'e', -1, 64)
	case string:
		switch v {
		case "NaN":
			return math.Float64frombits(javaNaN), nil
		case "Infinity", "INF": // The second is XML's.
			return math.Inf(1), nil
		case "-Infinity", "-INF":
			return math.Inf(-1), nil
		}
	}
	spelled, err := exact.Spell(value)
	if err != nil {
		return 0, err
	}
	n, err := exact.Parse(spelled)
	if err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(spelled, bits)
	if err != nil || !readsBack(f, bits, n) {
		return 0, fmt.Errorf("has more digits than a float of %d bits keeps, or is beyond its range: round it in a mapping", bits)
	}
	return f, nil
}

// javaNaN is the NaN that Java and Python write. Go's own has another bit set.
const javaNaN = 0x7ff8 << 48

func readsBack(f float64, bits int, n exact.Number) bool {
	// Well within its range, a float of 32 bits keeps any 6 digits, and one of 64 bits any 15.
	if digits := n.Significant(); (digits <= 6 || bits == 64 && digits <= 15) && n.Places() < 30 {
		return true
	}
	for _, places := range []int{-1, n.Significant() - 1} {
		if back, _ := exact.Parse(strconv.FormatFloat(f, 'e', places, bits)); back == n {
			return true
		}
	}
	return false
}

// FloatValue is the value of a decoded float of 32 or 64 bits. It is text where JSON has no such number.
func FloatValue(f float64, bits int) any {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case bits == 32: // Otherwise 0.1 would show as 0.10000000149011612.
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', -1, 32), 64)
	}
	return f
}

// Bool also takes 1 and 0, which XML and some databases have for true and false.
func Bool(value any) (bool, error) {
	if b, ok := value.(bool); ok {
		return b, nil
	}
	switch spelled, _ := exact.Spell(value); spelled {
	case "true", "1":
		return true, nil
	case "false", "0":
		return false, nil
	}
	return false, errors.New("is neither true nor false")
}

// Text also takes bytes that are UTF-8, and a timestamp.
func Text(value any) (string, error) {
	var s string
	switch v := value.(type) {
	case string:
		s = v
	case []byte:
		s = string(v)
	case time.Time:
		s = v.Format(time.RFC3339Nano)
	default:
		return "", errors.New("is not text: convert it with .string()")
	}
	if !utf8.ValidString(s) {
		return "", fmt.Errorf("cannot be encoded: %w", text.ErrNotUTF8)
	}
	return s, nil
}

// Bytes takes text for base64, which is what JSON makes of bytes.
func Bytes(value any) ([]byte, error) {
	switch v := value.(type) {
	case []byte:
		return v, nil
	case string:
		if raw, err := base64.StdEncoding.DecodeString(v); err == nil && base64.StdEncoding.EncodeToString(raw) == v {
			return raw, nil
		}
	}
	return nil, errors.New("is neither bytes nor base64: convert it with .bytes()")
}

// ErrTooFine refuses a time that would be cut.
var ErrTooFine = errors.New(`is finer than the schema's unit, or beyond its range: round it, as with .ts_round("1ms".parse_duration())`)

// Time reads a timestamp, or RFC 3339 text.
func Time(value any) (time.Time, error) {
	switch v := value.(type) {
	case time.Time:
		return v, nil
	case string:
		if day := len(time.DateOnly); len(v) > day && v[day] == ' ' { // SQL spells it so.
			v = v[:day] + "T" + v[day+1:]
		}
		if instant, err := time.Parse(time.RFC3339Nano, v); err == nil {
			if exact.HasPicoseconds(v) {
				return time.Time{}, ErrTooFine
			}
			return instant, nil
		}
	}
	return time.Time{}, errors.New("is not a timestamp with a zone, such as 2026-12-31T23:59:59Z: convert it with .ts_parse()")
}
