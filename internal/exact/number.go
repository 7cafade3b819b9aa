// Package exact reads the numbers and times in Bloblang's values, for formats that give each field a type. It rounds and
// cuts nothing. Each error continues a sentence about a field, and quotes no value.
package exact

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// MaxDigits is the most digits that a number may have on either side of its point. It bounds the work on one such as 1e999999999.
const MaxDigits = 1000

var (
	errNotNumber = errors.New("is not a number")
	errInexact   = errors.New("is a float too large to be exact: pass it as text, or do no arithmetic on it")
)

// Number is a decimal number. Two are equal if their values are.
type Number struct {
	negative bool
	// digits has no zero at either end, so it is empty for the number zero.
	digits   string
	exponent int
}

// Spell gives the text of a number, or text that may be one. A float gets the fewest digits that identify it, which are
// those that were typed for it.
func Spell(value any) (string, error) {
	switch v := value.(type) {
	case json.Number:
		return string(v), nil
	case string:
		return v, nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case float64:
		if math.Abs(v) >= 1<<53 && !math.IsInf(v, 0) {
			return "", errInexact
		}
		return strconv.FormatFloat(v, 'g', -1, 64), nil
	case int, int8, int16, int32, uint, uint8, uint16, uint32, uint64, float32:
		return fmt.Sprint(v), nil
	}
	return "", errNotNumber
}

// NumberOf reads a number, or text that spells one.
func NumberOf(value any) (Number, error) {
	text, err := Spell(value)
	if err != nil {
		return Number{}, err
	}
	return Parse(text)
}

// Parse reads a number as JSON or XML spells it.
func Parse(text string) (n Number, err error) {
	if n.negative = strings.HasPrefix(text, "-"); n.negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	var fraction string
	whole, rest := cutDigits(text)
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	if rest != "" {
		exponent, err := strconv.ParseInt(rest[1:], 10, 16)
		if err != nil || rest[0] != 'e' && rest[0] != 'E' {
			return Number{}, errNotNumber
		}
		n.exponent = int(exponent)
	}
	if whole == "" && fraction == "" {
		return Number{}, errNotNumber
	}
	digits := strings.TrimLeft(whole+fraction, "0")
	if n.digits = strings.TrimRight(digits, "0"); n.digits == "" {
		return Number{}, nil
	}
	if n.exponent += len(digits) - len(n.digits) - len(fraction); n.Whole() > MaxDigits || n.Places() > MaxDigits {
		return Number{}, errNotNumber
	}
	return n, nil
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// Whole counts the digits that the number needs before its point.
func (n Number) Whole() int { return max(0, len(n.digits)+n.exponent) }

// Places counts the digits that the number needs after its point.
func (n Number) Places() int { return max(0, -n.exponent) }

// Significant counts the digits from the first that is not zero to the last.
func (n Number) Significant() int { return len(n.digits) }

// Int64 gives the number times ten to the power of scale, if that is whole and fits.
func (n Number) Int64(scale int) (_ int64, fits bool) {
	const surelyFit = 18
	if n.Places() > scale {
		return 0, false
	}
	if len(n.digits)+n.exponent+scale > surelyFit {
		large := n.Big(scale)
		return large.Int64(), large.IsInt64()
	}
	var scaled int64
	for i := range len(n.digits) {
		scaled = 10*scaled + int64(n.digits[i]-'0')
	}
	for range n.exponent + scale {
		scaled *= 10
	}
	if n.negative {
		scaled = -scaled
	}
	return scaled, true
}

// Big gives the number times ten to the power of scale, which must be at least Places.
func (n Number) Big(scale int) *big.Int {
	scaled, _ := new(big.Int).SetString("0"+n.digits+strings.Repeat("0", n.exponent+scale), 10) // It has only digits.
	if n.negative {
		scaled.Neg(scaled)
	}
	return scaled
}

// Int reads a whole number within bounds, which are inclusive.
func Int(value any, least, most int64) (int64, error) {
	whole, fits := value.(int64)
	if !fits {
		n, err := NumberOf(value)
		if err != nil {
			return 0, err
		}
		whole, fits = n.Int64(0)
	}
	if !fits || whole < least || whole > most {
		return 0, fmt.Errorf("is not a whole number from %d to %d", least, most)
	}
	return whole, nil
}

// TwosComplement gives a number in so many bytes, with the high byte first. It must fit.
func TwosComplement(n *big.Int, size int) []byte {
	if n.Sign() < 0 {
		n = new(big.Int).Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	return n.FillBytes(make([]byte, size))
}
