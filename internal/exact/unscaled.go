package exact

import (
	"encoding/binary"
	"encoding/json"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// Java stores a BigDecimal as a scale, which counts its places, and an unscaled value. That is its digits without the
// point, in two's complement with the high byte first.

// WithScale reads a number, and counts the places that it is written with, since Java tells 1.50 from 1.5.
func WithScale(value any) (n Number, scale int, err error) {
	spelled, err := Spell(value)
	if err != nil {
		return n, 0, err
	}
	if _, fraction, _ := strings.Cut(spelled, "."); !strings.ContainsAny(fraction, "eE") {
		scale = min(len(fraction), MaxDigits)
	}
	n, err = Parse(spelled)
	return n, max(scale, n.Places()), err
}

// Precision counts the digits of the unscaled value. The scale must be at least Places.
func (n Number) Precision(scale int) int {
	if n.digits == "" {
		return 1
	}
	return len(n.digits) + n.exponent + scale
}

// AppendUnscaled takes as few bytes as hold the number and its sign, as Java does. The scale must be at least Places.
func (n Number) AppendUnscaled(dst []byte, scale int) []byte {
	if small, fits := n.Int64(scale); fits {
		var raw [8]byte
		binary.BigEndian.PutUint64(raw[:], uint64(small))
		return append(dst, raw[7-bits.Len64(uint64(max(small, ^small)))/8:]...)
	}
	large := n.Big(scale)
	magnitude := large
	if n.negative {
		magnitude = new(big.Int).Not(large)
	}
	return append(dst, TwosComplement(large, magnitude.BitLen()/8+1)...)
}

// Scaled spells an unscaled value with all the places of its scale, which must not be negative. No bytes stand for zero.
func Scaled(unscaled []byte, scale int) json.Number {
	digits := digitsOf(unscaled)
	if scale == 0 {
		return json.Number(digits)
	}
	var sign string
	if digits[0] == '-' {
		sign, digits = "-", digits[1:]
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return json.Number(sign + digits[:point] + "." + digits[point:])
}

func digitsOf(unscaled []byte) string {
	negative := len(unscaled) > 0 && int8(unscaled[0]) < 0
	if len(unscaled) > 8 {
		large := new(big.Int).SetBytes(unscaled)
		if negative {
			large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		return large.String()
	}
	var small int64
	if negative {
		small = -1
	}
	for _, b := range unscaled {
		small = small<<8 | int64(b)
	}
	return strconv.FormatInt(small, 10)
}
