// Package fit has a database.Rule for each kind of column. At their stock settings, databases round a number, drop a
// zone and cut trailing spaces without a word, each in its own way.
package fit

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

// Unlimited is a limit that no value reaches.
const Unlimited = math.MaxInt32

// maxDigits bounds the work on one number. No column with a declared size has more than 1,000.
const maxDigits = 2000

var (
	// ErrFraction refuses a number for an integer.
	ErrFraction  = errors.New("the number has a fraction")
	errRange     = errors.New("the number is out of range")
	errNotFinite = errors.New("the number is not finite")
	errFloat     = errors.New("the number has more digits than a float keeps")

	numeral = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

// read sets d to a number, or to text that spells one. It reports whether the value is either.
func read(d *apd.Decimal, v database.Value) (bool, error) {
	var text string
	switch v := v.(type) {
	case int64:
		d.SetInt64(v)
		return true, nil
	case float64:
		text = strconv.FormatFloat(v, 'g', -1, 64)
	case database.Decimal:
		text = string(v)
	case string:
		// SQLite has every time in text come this way, and a parse that fails is slow.
		if text = strings.TrimSpace(v); strings.Trim(text, "0123456789+-.eE") != "" {
			return false, nil
		}
	default:
		return false, nil
	}
	if len(text) <= maxDigits {
		if _, _, err := d.SetString(text); err == nil && -maxDigits <= d.Exponent && d.Exponent <= maxDigits {
			return d.Form == apd.Finite, nil
		}
	}
	if numeral.MatchString(text) {
		return false, errRange
	}
	return false, nil
}

// Number is for a column that keeps every digit. It makes 1 or 0 of a boolean, and text of bytes.
func Number(v database.Value) (database.Value, error) {
	switch v := v.(type) {
	case bool:
		if v {
			return int64(1), nil
		}
		return int64(0), nil
	case []byte:
		return string(v), nil
	}
	return v, nil
}

// Finite is for a database that has no NaN or infinity.
func Finite(v database.Value) (database.Value, error) {
	if f, ok := v.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return nil, errNotFinite
	}
	return v, nil
}

// Integer leaves the range to the database.
var Integer = Fixed(Unlimited, 0)

// Boolean is for an integer that stands in for one.
func Boolean(v database.Value) (database.Value, error) {
	if text, ok := v.(string); ok && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")) {
		v = strings.EqualFold(text, "true")
	}
	return Integer(v)
}

// Fixed is for a column with so many digits before the point and after it. With none after it, it gives an int64 if it can.
func Fixed(whole, places int) database.Rule {
	return func(v database.Value) (database.Value, error) {
		switch n := v.(type) {
		case int64:
			if whole == Unlimited {
				return v, nil
			}
		case database.Decimal:
			// Most numbers plainly fit, and need no parsing.
			if before, after, ok := strings.Cut(string(n), "."); ok && len(before) <= whole && len(after) <= places && !strings.ContainsAny(after, "eE") {
				return v, nil
			}
		case float64:
			v = withoutNoise(n, places)
		default:
			v, _ = Number(v)
		}
		var d apd.Decimal
		if ok, err := read(&d, v); !ok {
			return v, err
		}
		d.Reduce(&d)
		switch {
		case d.IsZero():
			return int64(0), nil
		case int(-d.Exponent) > places && places == 0:
			return nil, ErrFraction
		case int(-d.Exponent) > places:
			return nil, fmt.Errorf("the number has more than %d decimal places: round it first, or widen the column", places)
		case int(d.NumDigits())+int(d.Exponent) > whole:
			return nil, errRange
		}
		if d.Exponent >= 0 {
			if n, err := d.Int64(); err == nil {
				return n, nil
			}
		}
		return database.Decimal(d.Text('f')), nil
	}
}

// withoutNoise gives 0.3 for the sum of 0.1 and 0.2. Arithmetic errs in a float's last bits, or by more after a
// subtraction, for which a millionth of the column's last place is allowed.
func withoutNoise(f float64, places int) database.Value {
	if _, fraction, _ := strings.Cut(strconv.FormatFloat(f, 'f', -1, 64), "."); places < 0 || len(fraction) <= places {
		return f
	}
	rounded := strconv.FormatFloat(f, 'f', places, 64)
	if near, _ := strconv.ParseFloat(rounded, 64); math.Abs(near-f) <= max(math.Pow10(-places-6), math.Abs(f)*0x1p-51) {
		return database.Decimal(rounded)
	}
	return f
}

// Float is for a column of 32 or 64 bits. It takes a number whose digits can all be read back, as those of 0.1 can. A
// value that is a float already has no exact digits to lose, and becomes the nearest one.
func Float(bits int) database.Rule {
	return func(v database.Value) (database.Value, error) {
		v, _ = Number(v)
		_, inexact := v.(float64)
		if inexact && bits == 64 {
			return v, nil
		}
		var d apd.Decimal
		if ok, err := read(&d, v); !ok {
			return v, err
		}
		f, err := strconv.ParseFloat(d.String(), bits)
		if err != nil || f == 0 && !d.IsZero() {
			return nil, errRange
		}
		d.Reduce(&d)
		if inexact || spells(strconv.FormatFloat(f, 'e', -1, bits), &d) || spells(strconv.FormatFloat(f, 'e', int(d.NumDigits())-1, bits), &d) {
			return f, nil
		}
		return nil, errFloat
	}
}

func spells(text string, d *apd.Decimal) bool {
	var other apd.Decimal
	_, _, err := other.SetString(text)
	return err == nil && other.Cmp(d) == 0
}

// IntegerOrFloat is for a place that keeps a number as an int64 if it is one, and otherwise as a float64.
func IntegerOrFloat(v database.Value) (database.Value, error) {
	if _, ok := v.(float64); !ok {
		whole, _ := Integer(v)
		if _, ok := whole.(int64); ok {
			return whole, nil
		}
	}
	return Float(64)(v)
}

// Plain spells a number without an exponent, and counts its digits before the point and after it.
func Plain(v database.Value) (plain database.Decimal, whole, places int, ok bool) {
	var d apd.Decimal
	if ok, _ := read(&d, v); !ok {
		return "", 0, 0, false
	}
	return database.Decimal(d.Text('f')), max(0, int(d.NumDigits())+int(d.Exponent)), max(0, int(-d.Exponent)), true
}
