package avro

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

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
	raw := n.AppendUnscaled(make([]byte, 0, 16), scale)
	if missing := b.size - len(raw); missing > 0 {
		sign := byte(int8(raw[0]) >> 7)
		raw = append(bytes.Repeat([]byte{sign}, missing), raw...)
	}
	b.write(e, raw)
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
	if scale < 0 {
		return exact.Scaled(raw, 0) + json.Number("e"+strconv.Itoa(-scale))
	}
	return exact.Scaled(raw, scale)
}

// bigDecimal is bytes that hold the digits and then the scale, which each value has of its own.
type bigDecimal struct{}

func (bigDecimal) encode(e *encoder, value any) error {
	n, scale, err := exact.WithScale(value)
	if err != nil {
		return err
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
