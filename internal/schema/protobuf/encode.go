package protobuf

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

var (
	errMissing   = errors.New("is missing")
	errNotObject = errors.New("is not an object")
)

// setMessage fills an empty message from a value.
func (c *codec) setMessage(m protoreflect.Message, value any, depth int) error {
	if depth > schema.MaxDepth {
		return errDeep
	}
	if f := formOf(m.Descriptor()); f != ordinary {
		return c.setSpecial(f, m, value, depth)
	}
	return c.setFields(m, value, depth)
}

func (c *codec) setFields(m protoreflect.Message, value any, depth int) error {
	object, ok := value.(map[string]any)
	if !ok {
		return errNotObject
	}
	message := m.Descriptor()
	// The order makes a message fail in the same way each time.
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if err := c.setMember(m, object, name, depth); err != nil {
			return schema.InField(name, err)
		}
	}
	for i := range message.RequiredNumbers().Len() {
		if field := message.Fields().ByNumber(message.RequiredNumbers().Get(i)); !m.Has(field) {
			return schema.InField(field.TextName(), errMissing)
		}
	}
	return nil
}

func (c *codec) setMember(m protoreflect.Message, object map[string]any, name string, depth int) error {
	field := c.fieldNamed(m.Descriptor(), name)
	if field == nil {
		return errors.New("is not in the schema")
	}
	if _, twice := object[field.TextName()]; twice && name != field.TextName() {
		return fmt.Errorf("is also given as %s", field.TextName())
	}
	if object[name] == nil && !holdsNull(field) {
		if !field.HasPresence() && field.Cardinality() != protoreflect.Repeated {
			return errors.New("is null, and would be read as zero or empty: give it a value, or delete it")
		}
		return nil
	}
	if oneof := field.ContainingOneof(); oneof != nil && m.WhichOneof(oneof) != nil {
		return fmt.Errorf("is given together with %s, and the oneof %s holds only one", m.WhichOneof(oneof).Name(), oneof.Name())
	}
	return c.setField(m, field, object[name], depth)
}

// fieldNamed takes a name as the schema or JSON spells it. An extension's is its full name in brackets.
func (c *codec) fieldNamed(message protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	if field := message.Fields().ByTextName(name); field != nil {
		return field
	}
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		extension, err := c.types.FindExtensionByName(protoreflect.FullName(name[1 : len(name)-1]))
		if err == nil && extension.TypeDescriptor().ContainingMessage() == message {
			return extension.TypeDescriptor()
		}
	}
	return message.Fields().ByJSONName(name)
}

func (c *codec) setField(m protoreflect.Message, field protoreflect.FieldDescriptor, value any, depth int) error {
	switch {
	case field.IsList():
		return c.setList(m.Mutable(field).List(), field, value, depth)
	case field.IsMap():
		return c.setMap(m.Mutable(field).Map(), field, value, depth)
	}
	v, err := c.single(field, func() protoreflect.Value { return m.NewField(field) }, value, depth)
	if err == nil {
		m.Set(field, v)
	}
	return err
}

func (c *codec) setList(list protoreflect.List, field protoreflect.FieldDescriptor, value any, depth int) error {
	items, ok := value.([]any)
	if !ok {
		return errors.New("is not an array")
	}
	for i, item := range items {
		v, err := c.single(field, list.NewElement, item, depth)
		if err != nil {
			return schema.InItem(i, err)
		}
		list.Append(v)
	}
	return nil
}

func (c *codec) setMap(entries protoreflect.Map, field protoreflect.FieldDescriptor, value any, depth int) error {
	object, ok := value.(map[string]any)
	if !ok {
		return errNotObject
	}
	for name, member := range object {
		key, err := scalar(field.MapKey(), name)
		if err != nil {
			return fmt.Errorf("has a key that %w", err)
		}
		if entries.Has(key.MapKey()) {
			return errors.New("has two keys that spell the same value")
		}
		// Each entry is a message on the wire, and so a level of nesting.
		v, err := c.single(field.MapValue(), entries.NewValue, member, depth+1)
		if err != nil {
			return schema.InEntry(err)
		}
		entries.Set(key.MapKey(), v)
	}
	return nil
}

// single converts one value of a field. If that is a message, it fills the one that newMessage gives.
func (c *codec) single(field protoreflect.FieldDescriptor, newMessage func() protoreflect.Value, value any, depth int) (protoreflect.Value, error) {
	if depth > schema.MaxDepth {
		return protoreflect.Value{}, errDeep
	}
	if field.Message() == nil {
		return scalar(field, value)
	}
	v := newMessage()
	if formOf(field.Message()) == decimal {
		return v, setDecimal(v.Message(), value, c.boundsOf(field))
	}
	return v, c.setMessage(v.Message(), value, depth+1)
}

func scalar(field protoreflect.FieldDescriptor, value any) (protoreflect.Value, error) {
	switch field.Kind() {
	case protoreflect.BoolKind:
		b, err := schema.Bool(value)
		return protoreflect.ValueOfBool(b), err
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		n, err := schema.Int(value, math.MinInt32, math.MaxInt32)
		return protoreflect.ValueOfInt32(int32(n)), err
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		n, err := schema.Int(value, math.MinInt64, math.MaxInt64)
		return protoreflect.ValueOfInt64(n), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, err := schema.Int(value, 0, math.MaxUint32)
		return protoreflect.ValueOfUint32(uint32(n)), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		n, err := schema.Uint(value, math.MaxUint64)
		return protoreflect.ValueOfUint64(n), err
	case protoreflect.FloatKind:
		f, err := schema.Float(value, 32)
		return protoreflect.ValueOfFloat32(float32(f)), err
	case protoreflect.DoubleKind:
		f, err := schema.Float(value, 64)
		return protoreflect.ValueOfFloat64(f), err
	case protoreflect.StringKind:
		s, err := schema.Text(value)
		return protoreflect.ValueOfString(s), err
	case protoreflect.BytesKind:
		raw, err := schema.Bytes(value)
		return protoreflect.ValueOfBytes(raw), err
	default:
		n, err := enumNumber(field.Enum(), value)
		return protoreflect.ValueOfEnum(n), err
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
	n, err := schema.Int(value, math.MinInt32, math.MaxInt32)
	if err != nil || enum.IsClosed() && enum.Values().ByNumber(protoreflect.EnumNumber(n)) == nil {
		return 0, fmt.Errorf("is not a value of the enum %s", enum.FullName())
	}
	return protoreflect.EnumNumber(n), nil
}
