package protobuf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// The same value always gives the same bytes, since a record's key decides its partition.

var (
	errMissing   = errors.New("is missing")
	errNotObject = errors.New("is not an object")
)

// usualFields is how many fields of a message are gathered on the stack.
const usualFields = 8

func (c *codec) appendMessage(dst []byte, m *message, value any, depth int) ([]byte, error) {
	if depth > schema.MaxDepth {
		return nil, errDeep
	}
	if m.form != ordinary {
		return c.appendSpecial(dst, m, value, depth)
	}
	return c.appendObject(dst, m, value, depth)
}

// A member is a key of an object and its value, with the field that it names. That is nil if the schema has none.
type member struct {
	name  string
	value any
	field *field
}

// number puts the unknown members first.
func (m member) number() protowire.Number {
	if m.field == nil {
		return 0
	}
	return m.field.number
}

func (c *codec) appendObject(dst []byte, m *message, value any, depth int) (_ []byte, err error) {
	object, ok := value.(map[string]any)
	if !ok {
		return nil, errNotObject
	}
	members := make([]member, 0, usualFields)
	for name, value := range object {
		members = append(members, member{name, value, m.named[name]})
	}
	// Comparing names too makes a message fail in the same way each time.
	slices.SortFunc(members, func(a, b member) int {
		if a.number() == b.number() {
			return cmp.Compare(a.name, b.name)
		}
		return cmp.Compare(a.number(), b.number())
	})
	var chosen choices
	for i, member := range members {
		switch f := member.field; {
		case f == nil:
			err = errors.New("is not in the schema")
		case i+1 < len(members) && members[i+1].field == f:
			err = fmt.Errorf("is also given as %s", members[i+1].name)
		case member.value != nil || f.holdsNull():
			if err = chosen.add(f); err == nil {
				dst, err = c.appendField(dst, f, member.value, depth)
			}
		case !f.HasPresence() && f.Cardinality() != protoreflect.Repeated:
			err = errors.New("is null, and would be read as zero or empty: give it a value, or delete it")
		}
		if err != nil {
			return nil, schema.InField(member.name, err)
		}
	}
	for i := range m.RequiredNumbers().Len() {
		f := m.numbered(m.RequiredNumbers().Get(i))
		if !slices.ContainsFunc(members, func(given member) bool { return given.field == f && (given.value != nil || f.holdsNull()) }) {
			return nil, schema.InField(f.TextName(), errMissing)
		}
	}
	return dst, nil
}

// choices are the members of oneofs that one message has.
type choices []*field

func (c *choices) add(f *field) error {
	if f.oneof == nil {
		return nil
	}
	for _, other := range *c {
		if other.oneof == f.oneof {
			return fmt.Errorf("is given together with %s, and the oneof %s holds only one", other.Name(), f.oneof.Name())
		}
	}
	*c = append(*c, f)
	return nil
}

func (c *codec) appendField(dst []byte, f *field, value any, depth int) ([]byte, error) {
	switch {
	case f.IsList():
		return c.appendList(dst, f, value, depth)
	case f.IsMap():
		return c.appendMap(dst, f, value, depth)
	}
	written, err := c.appendRecord(dst, f, value, depth)
	if err == nil && !f.HasPresence() && isZero(written[len(dst)+protowire.SizeTag(f.number):]) {
		return dst, nil
	}
	return written, err
}

// isZero reports whether a written scalar is 0, false or empty. The float -0 is not.
func isZero(scalar []byte) bool { return len(bytes.TrimLeft(scalar, "\x00")) == 0 }

func (c *codec) appendList(dst []byte, f *field, value any, depth int) (_ []byte, err error) {
	items, ok := value.([]any)
	if !ok {
		return nil, errors.New("is not an array")
	}
	isPacked := f.IsPacked() && len(items) > 0
	if isPacked {
		dst = protowire.AppendTag(dst, f.number, protowire.BytesType)
	}
	start := len(dst)
	for i, item := range items {
		if isPacked {
			dst, err = appendScalar(dst, f, item)
		} else {
			dst, err = c.appendRecord(dst, f, item, depth)
		}
		if err != nil {
			return nil, schema.InItem(i, err)
		}
	}
	if isPacked {
		dst = delimit(dst, start)
	}
	return dst, nil
}

func (c *codec) appendMap(dst []byte, f *field, value any, depth int) (_ []byte, err error) {
	object, ok := value.(map[string]any)
	if !ok {
		return nil, errNotObject
	}
	keys, values := f.content.fields[0], f.content.fields[1]
	written := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		dst = protowire.AppendTag(dst, f.number, protowire.BytesType)
		start := len(dst)
		if dst, err = c.appendRecord(dst, keys, name, depth); err != nil {
			return nil, fmt.Errorf("has a key that %w", err)
		}
		if keys.kind != protoreflect.StringKind {
			if written[string(dst[start:])] {
				return nil, errors.New("has two keys that spell the same value")
			}
			written[string(dst[start:])] = true
		}
		// Each entry is a message on the wire, and so a level of nesting.
		if dst, err = c.appendRecord(dst, values, object[name], depth+1); err != nil {
			return nil, schema.InEntry(err)
		}
		dst = delimit(dst, start)
	}
	return dst, nil
}

// appendRecord writes a tag, and one value of a field.
func (c *codec) appendRecord(dst []byte, f *field, value any, depth int) (_ []byte, err error) {
	dst = protowire.AppendTag(dst, f.number, f.wireType())
	start := len(dst)
	switch {
	case f.content == nil:
		return appendScalar(dst, f, value)
	case depth >= schema.MaxDepth:
		err = errDeep
	case f.content.form == decimal:
		dst, err = appendDecimal(dst, f.content, value, f.bounds)
	default:
		dst, err = c.appendMessage(dst, f.content, value, depth+1)
	}
	if err != nil {
		return nil, err
	}
	if f.kind == protoreflect.GroupKind {
		return protowire.AppendTag(dst, f.number, protowire.EndGroupType), nil
	}
	return delimit(dst, start), nil
}

// appendNumber writes a varint field of a well-known message.
func appendNumber(dst []byte, f *field, n int64) []byte {
	if n == 0 {
		return dst
	}
	return protowire.AppendVarint(protowire.AppendTag(dst, f.number, protowire.VarintType), uint64(n))
}
