package protobuf

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/benthos-jms/benthos-jms/internal/exact"
)

// bounds are what a field of Confluent's Decimal declares in its option confluent.field_meta. Kafka Connect refuses a value
// with any other scale.
type bounds struct {
	precision int // It is zero if there is none.
	scale     int
	hasScale  bool
}

func (c *codec) boundsOf(field protoreflect.FieldDescriptor) bounds {
	if b, ok := c.bounds.Load(field); ok {
		return b.(bounds)
	}
	var b bounds
	params := c.paramsOf(field)
	if scale, err := strconv.Atoi(params["scale"]); err == nil && 0 <= scale && scale <= exact.MaxDigits {
		b.scale, b.hasScale = scale, true
	}
	b.precision, _ = strconv.Atoi(params["precision"])
	c.bounds.Store(field, b)
	return b
}

// paramsOf reads the options anew, since those of a descriptor were read before their types were known.
func (c *codec) paramsOf(field protoreflect.FieldDescriptor) map[string]string {
	meta, err := c.types.FindExtensionByName("confluent.field_meta")
	if err != nil || meta.TypeDescriptor().Message() == nil {
		return nil
	}
	raw, err := proto.Marshal(field.Options())
	if err != nil {
		return nil
	}
	options, err := c.unmarshal(meta.TypeDescriptor().ContainingMessage(), raw)
	if err != nil {
		return nil
	}
	m := options.Get(meta.TypeDescriptor()).Message()
	params := map[string]string{}
	if declared := fieldOf(m, "params"); declared != nil && declared.IsMap() {
		for key, value := range m.Get(declared).Map().Range {
			params[key.String()] = value.String()
		}
	}
	return params
}

// setDecimal keeps the places that a number is written with, as in 1.50, unless the field has a scale.
func setDecimal(m protoreflect.Message, value any, b bounds) error {
	text, err := exact.Spell(value)
	if err != nil {
		return err
	}
	n, err := exact.Parse(text)
	if err != nil {
		return err
	}
	if !b.hasScale {
		b.scale = n.Places()
		if _, fraction, _ := strings.Cut(text, "."); !strings.ContainsAny(fraction, "eE") && len(fraction) <= exact.MaxDigits {
			b.scale = max(b.scale, len(fraction))
		}
	}
	if n.Places() > b.scale {
		return fmt.Errorf("has more than %d decimal places: round it in a mapping", b.scale)
	}
	unscaled := n.Big(b.scale)
	digits := len(new(big.Int).Abs(unscaled).String())
	if b.precision > 0 && digits > b.precision {
		return fmt.Errorf("has more than %d digits", b.precision)
	}
	magnitude := unscaled
	if unscaled.Sign() < 0 {
		magnitude = new(big.Int).Not(unscaled)
	}
	set(m, "value", exact.TwosComplement(unscaled, magnitude.BitLen()/8+1))
	set(m, "precision", uint32(digits))
	set(m, "scale", int32(b.scale))
	return nil
}

// decimalOf ignores the precision, to which Java would round.
func decimalOf(m protoreflect.Message) (any, error) {
	raw, scale := get(m, "value").Bytes(), int(get(m, "scale").Int())
	if len(raw) > exact.MaxDigits || scale < -exact.MaxDigits || scale > exact.MaxDigits {
		return nil, errors.New("is a decimal with too many digits")
	}
	unscaled := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil)
	if scale <= 0 {
		return json.Number(unscaled.Mul(unscaled, power).String()), nil
	}
	return json.Number(new(big.Rat).SetFrac(unscaled, power).FloatString(scale)), nil
}
