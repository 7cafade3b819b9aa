package s3

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"sync"

	"github.com/parquet-go/parquet-go"
)

// maxPrecision is the most digits that the common readers take, and that fit 16 bytes.
const maxPrecision = 38

var (
	errNotNumber = errors.New("is not a number")
	errInexact   = errors.New("is a float too large to be exact: pass it as text, or do no arithmetic on it")

	// decimalNumber is bounded, since big.Rat would work out every digit of 1e999999999.
	// It is compiled when first needed, as that takes a twentieth of the binary's start-up.
	decimalNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?\d{1,400}(\.\d{1,400})?([eE][-+]?\d{1,3})?$`)
	})
)

// numberText spells a number, or text that may be one. A float gets the fewest digits that identify it,
// which are those that were typed for it.
func numberText(value any) (string, error) {
	switch v := value.(type) {
	case json.Number:
		return string(v), nil
	case string:
		return v, nil
	case float64:
		if math.Abs(v) >= 1<<53 {
			return "", errInexact
		}
		return strconv.FormatFloat(v, 'e', -1, 64), nil
	case int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, float32:
		return fmt.Sprint(v), nil
	}
	return "", errNotNumber
}

// scaled gives a number times a power of ten, or nil if that is not whole.
func scaled(value any, factor *big.Int) (*big.Int, error) {
	text, err := numberText(value)
	if err != nil {
		return nil, err
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return new(big.Int).Mul(big.NewInt(n), factor), nil
	}
	if !decimalNumber().MatchString(text) {
		return nil, errNotNumber
	}
	exact, _ := new(big.Rat).SetString(text) // The pattern admits nothing that it cannot parse.
	whole, rest := new(big.Int).QuoRem(new(big.Int).Mul(exact.Num(), factor), exact.Denom(), new(big.Int))
	if rest.Sign() != 0 {
		return nil, nil
	}
	return whole, nil
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

var one = big.NewInt(1)

func wholeNumber(value any, least, most int64) (int64, error) {
	n, err := scaled(value, one)
	if err != nil {
		return 0, err
	}
	if n == nil || !n.IsInt64() || n.Int64() < least || n.Int64() > most {
		return 0, fmt.Errorf("is not a whole number from %d to %d", least, most)
	}
	return n.Int64(), nil
}

func toInt32(value any) (parquet.Value, error) {
	n, err := wholeNumber(value, math.MinInt32, math.MaxInt32)
	return parquet.Int32Value(int32(n)), err
}

func toInt64(value any) (parquet.Value, error) {
	n, err := wholeNumber(value, math.MinInt64, math.MaxInt64)
	return parquet.Int64Value(n), err
}

func toDouble(value any) (parquet.Value, error) {
	if f, ok := value.(float64); ok {
		return parquet.DoubleValue(f), nil
	}
	text, _ := numberText(value) // What is no number gives no text.
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return parquet.Value{}, errors.New("is not a number that a 64-bit float can hold")
	}
	return parquet.DoubleValue(f), nil
}

// decimalType stores the digits in the smallest of the three physical types that holds them.
func decimalType(precision, scale int) columnType {
	physical, store := parquet.FixedLenByteArrayType(16), int128Value
	switch {
	case precision <= 9:
		physical, store = parquet.Int32Type, func(n *big.Int) parquet.Value { return parquet.Int32Value(int32(n.Int64())) }
	case precision <= 18:
		physical, store = parquet.Int64Type, func(n *big.Int) parquet.Value { return parquet.Int64Value(n.Int64()) }
	}
	factor, limit := powerOfTen(scale), powerOfTen(precision)
	return columnType{parquet.Decimal(scale, precision, physical), func(value any) (parquet.Value, error) {
		digits, err := scaled(value, factor)
		switch {
		case err != nil:
			return parquet.Value{}, err
		case digits == nil:
			return parquet.Value{}, fmt.Errorf("has more than %d digits after the point: raise scale, or round it in a mapping", scale)
		case digits.CmpAbs(limit) >= 0:
			return parquet.Value{}, fmt.Errorf("has more than %d digits before the point: raise precision", precision-scale)
		}
		return store(digits), nil
	}}
}

// int128Value gives n in two's complement, with the high byte first.
func int128Value(n *big.Int) parquet.Value {
	if n.Sign() < 0 {
		n = new(big.Int).Add(n, new(big.Int).Lsh(one, 128))
	}
	return parquet.FixedLenByteArrayValue(n.FillBytes(make([]byte, 16)))
}
