package protobuf

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/benthos-jms/benthos-jms/internal/exact"
)

// bounds are what a field of Confluent's Decimal declares in its option confluent.field_meta. Kafka Connect refuses a value
// with any other scale.
type bounds struct {
	precision int // It is zero if there is none.
	scale     int
	hasScale  bool
}

func (c *codec) boundsOf(field protoreflect.FieldDescriptor) (b bounds) {
	params := c.paramsOf(field)
	if scale, err := strconv.Atoi(params["scale"]); err == nil && 0 <= scale && scale <= exact.MaxDigits {
		b.scale, b.hasScale = scale, true
	}
	b.precision, _ = strconv.Atoi(params["precision"])
	return b
}

// paramsOf reads the options anew, since those of a descriptor were read before their types were known.
func (c *codec) paramsOf(field protoreflect.FieldDescriptor) map[string]string {
	meta, err := c.types.FindExtensionByName(fieldMeta)
	if err != nil || meta.TypeDescriptor().Message() == nil {
		return nil
	}
	raw, err := proto.Marshal(field.Options())
	if err != nil {
		return nil
	}
	options := dynamicpb.NewMessage(meta.TypeDescriptor().ContainingMessage())
	if (proto.UnmarshalOptions{AllowPartial: true, Resolver: c.types}).Unmarshal(raw, options) != nil {
		return nil
	}
	m := options.Get(meta.TypeDescriptor()).Message()
	params := map[string]string{}
	if declared := m.Descriptor().Fields().ByName("params"); declared != nil && declared.IsMap() {
		for key, value := range m.Get(declared).Map().Range {
			params[key.String()] = value.String()
		}
	}
	return params
}

// appendDecimal keeps the places that a number is written with, as in 1.50, unless the field has a scale.
func appendDecimal(dst []byte, m *message, value any, b bounds) ([]byte, error) {
	n, scale, err := exact.WithScale(value)
	if b.hasScale {
		scale = b.scale
	}
	switch {
	case err != nil:
		return nil, err
	case n.Places() > scale:
		return nil, fmt.Errorf("has more than %d decimal places: round it in a mapping", scale)
	case b.precision > 0 && n.Precision(scale) > b.precision:
		return nil, fmt.Errorf("has more than %d digits", b.precision)
	}
	dst = protowire.AppendTag(dst, m.fields[0].number, protowire.BytesType)
	dst = delimit(n.AppendUnscaled(dst, scale), len(dst))
	dst = appendNumber(dst, m.fields[1], int64(n.Precision(scale)))
	return appendNumber(dst, m.fields[2], int64(scale)), nil
}

// decimalOf ignores the precision, to which Java would round.
func decimalOf(m *message, all records) (any, error) {
	unscaled, _, last := all.take(m.fields[0]).last().raw, all.take(m.fields[1]), all.last()
	scale := int(int32(last.bits))
	if len(unscaled) > exact.MaxDigits || !m.fields[2].fits(last) || scale < -exact.MaxDigits || scale > exact.MaxDigits {
		return nil, errors.New("is a decimal with too many digits")
	}
	number := exact.Scaled(unscaled, max(scale, 0))
	if scale < 0 && number != "0" {
		number += json.Number(strings.Repeat("0", -scale))
	}
	return number, nil
}
