package protobuf

import (
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/benthos-jms/benthos-jms/internal/exact"
	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// appendScalar writes a value that is no message, without a tag.
func appendScalar(dst []byte, f *field, value any) ([]byte, error) {
	switch f.kind {
	case protoreflect.StringKind:
		s, err := schema.Text(value)
		return protowire.AppendString(dst, s), err
	case protoreflect.BytesKind:
		raw, err := schema.Bytes(value)
		return protowire.AppendBytes(dst, raw), err
	}
	bits, err := bitsOf(f, value)
	if f.kind == protoreflect.Sint32Kind || f.kind == protoreflect.Sint64Kind {
		bits = protowire.EncodeZigZag(int64(bits))
	}
	switch f.wireType() {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(bits)), err
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, bits), err
	default:
		return protowire.AppendVarint(dst, bits), err
	}
}

func bitsOf(f *field, value any) (uint64, error) {
	switch f.kind {
	case protoreflect.BoolKind:
		b, err := schema.Bool(value)
		return protowire.EncodeBool(b), err
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		n, err := exact.Int(value, math.MinInt32, math.MaxInt32)
		return uint64(n), err
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		n, err := exact.Int(value, math.MinInt64, math.MaxInt64)
		return uint64(n), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, err := exact.Int(value, 0, math.MaxUint32)
		return uint64(n), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return schema.Uint(value, math.MaxUint64)
	case protoreflect.FloatKind:
		float, err := schema.Float(value, 32)
		return uint64(math.Float32bits(float32(float))), err
	case protoreflect.DoubleKind:
		float, err := schema.Float(value, 64)
		return math.Float64bits(float), err
	default:
		n, err := enumNumber(f.Enum(), value)
		return uint64(n), err
	}
}

// enumNumber takes a name or a number. An open enum, as all are in proto3, also holds numbers that have no name.
func enumNumber(enum protoreflect.EnumDescriptor, value any) (protoreflect.EnumNumber, error) {
	if value == nil && enum.FullName() == nullValue {
		return 0, nil
	}
	if name, ok := value.(string); ok {
		if named := enum.Values().ByName(protoreflect.Name(name)); named != nil {
			return named.Number(), nil
		}
	}
	n, err := exact.Int(value, math.MinInt32, math.MaxInt32)
	if err != nil || enum.IsClosed() && enum.Values().ByNumber(protoreflect.EnumNumber(n)) == nil {
		return 0, fmt.Errorf("is not a value of the enum %s", enum.FullName())
	}
	return protoreflect.EnumNumber(n), nil
}

var errRange = errors.New("is beyond the range of its type")

// fits reports whether the field's type holds all the bits of a record. Other parsers cut those that it does not.
func (f *field) fits(r record) bool {
	switch f.kind {
	case protoreflect.BoolKind:
		return r.bits <= 1
	case protoreflect.Uint32Kind, protoreflect.Sint32Kind:
		return r.bits <= math.MaxUint32
	case protoreflect.Int32Kind, protoreflect.EnumKind: // Most writers widen a negative number to 64 bits, and some do not.
		return math.MinInt32 <= int64(r.bits) && int64(r.bits) <= math.MaxUint32
	default:
		return true
	}
}

func (d *decoding) scalar(f *field, r record) (any, error) {
	if !f.fits(r) {
		return nil, errRange
	}
	switch f.kind {
	case protoreflect.StringKind:
		return string(r.raw), nil
	case protoreflect.BytesKind:
		return append([]byte{}, r.raw...), nil // JSON would make null of a nil slice.
	case protoreflect.BoolKind:
		return r.bits == 1, nil
	case protoreflect.EnumKind:
		return d.enum(f.Enum(), protoreflect.EnumNumber(r.bits)), nil
	case protoreflect.FloatKind:
		return schema.FloatValue(float64(math.Float32frombits(uint32(r.bits))), 32), nil
	case protoreflect.DoubleKind:
		return schema.FloatValue(math.Float64frombits(r.bits), 64), nil
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return int64(int32(r.bits)), nil
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return protowire.DecodeZigZag(r.bits), nil
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		if r.bits > math.MaxInt64 {
			return r.bits, nil
		}
	}
	return int64(r.bits), nil
}

func (d *decoding) enum(enum protoreflect.EnumDescriptor, n protoreflect.EnumNumber) any {
	if enum.FullName() == nullValue && n == 0 {
		return nil
	}
	if named := enum.Values().ByNumber(n); named != nil && !d.options.UseEnumNumbers {
		return string(named.Name())
	}
	return int64(n)
}
