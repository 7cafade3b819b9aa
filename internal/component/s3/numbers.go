package s3

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/benthos-jms/benthos-jms/internal/exact"
)

// maxPrecision is the most digits that the common readers take, and that fit 16 bytes.
const maxPrecision = 38

func toInt32(value any) (parquet.Value, error) {
	n, err := exact.Int(value, math.MinInt32, math.MaxInt32)
	return parquet.Int32Value(int32(n)), err
}

func toInt64(value any) (parquet.Value, error) {
	n, err := exact.Int(value, math.MinInt64, math.MaxInt64)
	return parquet.Int64Value(n), err
}

func toDouble(value any) (parquet.Value, error) {
	if f, ok := value.(float64); ok {
		return parquet.DoubleValue(f), nil
	}
	text, _ := exact.Spell(value) // What is no number gives no text.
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
	return columnType{parquet.Decimal(scale, precision, physical), func(value any) (parquet.Value, error) {
		n, err := exact.NumberOf(value)
		switch {
		case err != nil:
			return parquet.Value{}, err
		case n.Places() > scale:
			return parquet.Value{}, fmt.Errorf("has more than %d digits after the point: raise scale, or round it in a mapping", scale)
		case n.Whole() > precision-scale:
			return parquet.Value{}, fmt.Errorf("has more than %d digits before the point: raise precision", precision-scale)
		}
		return store(n.Big(scale)), nil
	}}
}

func int128Value(n *big.Int) parquet.Value {
	return parquet.FixedLenByteArrayValue(exact.TwosComplement(n, 16))
}
