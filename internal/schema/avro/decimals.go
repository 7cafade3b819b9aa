package avro

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/exact"
)

// decimal is stored as its digits without the point, in two's complement with the high byte first.
type decimal struct {
	raw              blob
	precision, scale int
}

func (t decimal) encode(e *encoder, value any) error {
	n, err := exact.NumberOf(value)
	switch {
	case err != nil:
		return err
	case n.Places() > t.scale:
		return fmt.Errorf("has more than %d digits after the point: round it in a mapping", t.scale)
	case n.Whole() > t.precision-t.scale:
		return fmt.Errorf("has more than %d digits before the point", t.precision-t.scale)
	}
	t.raw.writeUnscaled(e, n, t.scale)
	return nil
}

// writeUnscaled takes as few bytes as hold the number and its sign, as Java does, unless the size is fixed.
func (b blob) writeUnscaled(e *encoder, n exact.Number, scale int) {
	size := b.size
	if small, fits := n.Int64(scale); fits && size <= 8 {
		if size == variable {
			size = bits.Len64(uint64(max(small, ^small)))/8 + 1
		}
		var raw [8]byte
		binary.BigEndian.PutUint64(raw[:], uint64(small))
		b.write(e, raw[8-size:])
		return
	}
	large := n.Big(scale)
	if size == variable {
		if size = large.BitLen()/8 + 1; large.Sign() < 0 {
			size = new(big.Int).Not(large).BitLen()/8 + 1
		}
	}
	b.write(e, exact.TwosComplement(large, size))
}

func (t decimal) decode(d *decoder) any { return d.number(t.raw.read(d), t.scale) }

// number spells a decimal with all the places of its scale.
func (d *decoder) number(raw []byte, scale int) json.Number {
	if len(raw) == 0 || len(raw) > exact.MaxDigits {
		d.fail(errCorrupt)
	}
	if !d.reserve(int64(max(scale, 0)), 1) {
		return ""
	}
	var digits string
	if len(raw) <= 8 {
		small := int64(int8(raw[0]))
		for _, b := range raw[1:] {
			small = small<<8 | int64(b)
		}
		digits = strconv.FormatInt(small, 10)
	} else {
		large := new(big.Int).SetBytes(raw)
		if int8(raw[0]) < 0 {
			large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		digits = large.String()
	}
	switch {
	case scale == 0:
		return json.Number(digits)
	case scale < 0:
		return json.Number(digits + "e" + strconv.Itoa(-scale))
	}
	var sign string
	if digits[0] == '-' {
		sign, digits = "-", digits[1:]
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return json.Number(sign + digits[:point] + "." + digits[point:])
}

// bigDecimal is bytes that hold the digits and then the scale, which each value has of its own.
type bigDecimal struct{}

func (bigDecimal) encode(e *encoder, value any) error {
	n, err := exact.NumberOf(value)
	if err != nil {
		return err
	}
	// Java tells 1.50 from 1.5, so the places that were written are kept.
	spelled, _ := exact.Spell(value)
	scale := n.Places()
	if _, fraction, _ := strings.Cut(spelled, "."); !strings.ContainsAny(fraction, "eE") {
		scale = max(scale, min(len(fraction), exact.MaxDigits))
	}
	var inner encoder
	blob{variable}.writeUnscaled(&inner, n, scale)
	inner.long(int64(scale))
	blob{variable}.write(e, inner.out)
	return nil
}

func (bigDecimal) decode(d *decoder) any {
	inner := decoder{rest: blob{variable}.read(d)}
	raw, scale := blob{variable}.read(&inner), inner.within(-exact.MaxDigits, exact.MaxDigits)
	if inner.err != nil || len(inner.rest) > 0 {
		d.fail(errCorrupt)
	}
	return d.number(raw, int(scale))
}
