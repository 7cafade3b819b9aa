package protobuf

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// An empty message takes two bytes, and decodes to all the fields of its type. These bound the fields of one payload.
const (
	fieldsForAny  = 1 << 20
	fieldsPerByte = 2
)

// decoding is the work on one payload.
type decoding struct {
	*codec
	fieldsLeft int
}

func (d *decoding) payload(message protoreflect.MessageDescriptor, body []byte, depth int) (any, error) {
	m, err := d.unmarshal(message, body)
	if err != nil {
		return nil, err
	}
	return d.message(m, depth)
}

func (d *decoding) message(m protoreflect.Message, depth int) (any, error) {
	if depth > schema.MaxDepth {
		return nil, errDeep
	}
	// A payload names the schema that it was written in, so it has such a field only if it was passed on from a later one.
	if unknown := m.GetUnknown(); len(unknown) > 0 {
		number, _, _ := protowire.ConsumeTag(unknown)
		return nil, fmt.Errorf("has a field numbered %d, which the schema lacks or gives another type", number)
	}
	if f := formOf(m.Descriptor()); f != ordinary {
		return d.special(f, m, depth)
	}
	return d.fields(m, depth)
}

func (d *decoding) fields(m protoreflect.Message, depth int) (_ any, err error) {
	fields := fieldsOf(m)
	object := make(map[string]any)
	for _, field := range fields {
		name := field.JSONName()
		if d.options.UseProtoNames {
			name = field.TextName()
		}
		switch has := m.Has(field); {
		case !has && field.Cardinality() == protoreflect.Required:
			err = errMissing
		case !has && (!d.options.EmitUnpopulated || isChoice(field) || holdsNull(field) && field.HasPresence()):
			// A null here would be taken for a value that is set.
		case !has && field.HasPresence():
			object[name] = nil
		default:
			object[name], err = d.field(field, m.Get(field), depth)
		}
		if err != nil {
			return nil, schema.InField(name, err)
		}
	}
	if d.fieldsLeft -= len(object); d.fieldsLeft < 0 {
		return nil, errors.New("makes the message far larger than its payload: set protobuf.emit_unpopulated to false")
	}
	return object, nil
}

// fieldsOf gives the fields that a message's type declares, and the extensions that are set in it.
func fieldsOf(m protoreflect.Message) []protoreflect.FieldDescriptor {
	declared := m.Descriptor().Fields()
	fields := make([]protoreflect.FieldDescriptor, declared.Len())
	for i := range fields {
		fields[i] = declared.Get(i)
	}
	if m.Descriptor().ExtensionRanges().Len() > 0 {
		for field := range m.Range {
			if field.IsExtension() {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// isChoice reports whether a field is in a oneof, other than the one that a compiler makes for an optional field.
func isChoice(field protoreflect.FieldDescriptor) bool {
	return field.ContainingOneof() != nil && !field.ContainingOneof().IsSynthetic()
}

func (d *decoding) field(field protoreflect.FieldDescriptor, v protoreflect.Value, depth int) (_ any, err error) {
	switch {
	case field.IsList():
		items := make([]any, v.List().Len())
		for i := range items {
			if items[i], err = d.single(field, v.List().Get(i), depth); err != nil {
				return nil, schema.InItem(i, err)
			}
		}
		return items, nil
	case field.IsMap():
		object := make(map[string]any, v.Map().Len())
		for key, member := range v.Map().Range {
			if !utf8.ValidString(key.String()) {
				return nil, errors.New("has a key that is not UTF-8")
			}
			if object[key.String()], err = d.single(field.MapValue(), member, depth+1); err != nil {
				return nil, schema.InEntry(err)
			}
		}
		return object, nil
	}
	return d.single(field, v, depth)
}

func (d *decoding) single(field protoreflect.FieldDescriptor, v protoreflect.Value, depth int) (any, error) {
	switch value := v.Interface().(type) {
	case protoreflect.Message:
		return d.message(value, depth+1)
	case protoreflect.EnumNumber:
		return d.enum(field.Enum(), value), nil
	case int32:
		return int64(value), nil
	case uint32:
		return int64(value), nil
	case uint64:
		if value <= math.MaxInt64 {
			return int64(value), nil
		}
	case float32:
		return schema.FloatValue(float64(value), 32), nil
	case float64:
		return schema.FloatValue(value, 64), nil
	case string:
		if !utf8.ValidString(value) { // The library checks that only in proto3.
			return nil, errors.New("is not UTF-8")
		}
	case []byte:
		if value == nil {
			return []byte{}, nil // JSON would make null of it.
		}
	}
	return v.Interface(), nil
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
