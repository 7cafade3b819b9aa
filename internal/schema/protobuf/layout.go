package protobuf

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A message is a descriptor, with what a codec would otherwise work out for each value.
type message struct {
	protoreflect.MessageDescriptor
	form form
	// fields are in the order of their numbers, which is the order in which Java writes them. They include the extensions.
	fields []*field
	// named has each field as the schema and as JSON spell it. An extension's name is its full name in brackets.
	named map[string]*field
	// outsideOneofs counts the fields that a decoded object may show although they are not on the wire.
	outsideOneofs int
}

type field struct {
	protoreflect.FieldDescriptor
	number protowire.Number
	kind   protoreflect.Kind
	// key is the field's name in a decoded object.
	key string
	// oneof is nil unless the schema declares one. A compiler also makes one for each optional field.
	oneof protoreflect.OneofDescriptor
	// content is the type of a message, a group or a map's entry.
	content *message
	bounds  bounds
}

// layOut prepares every message that the schema declares or imports, since an Any may hold each of them.
func (c *codec) layOut() {
	c.messages = map[protoreflect.FullName]*message{}
	var extensions []protoreflect.ExtensionDescriptors
	for file := range c.files.RangeFiles {
		extensions = append(extensions, file.Extensions())
		for m := range declaredIn(file.Messages()) {
			c.messages[m.FullName()] = &message{MessageDescriptor: m, form: formOf(m), named: map[string]*field{}}
			extensions = append(extensions, m.Extensions())
		}
	}
	for _, declared := range extensions {
		for i := range declared.Len() {
			c.addField(declared.Get(i))
		}
	}
	for _, m := range c.messages {
		for i := range m.Fields().Len() {
			c.addField(m.Fields().Get(i))
		}
		slices.SortFunc(m.fields, func(a, b *field) int { return cmp.Compare(a.number, b.number) })
		for _, f := range m.fields {
			// In proto2 a name in JSON may be another field's too. The field then has only its own.
			if name := f.JSONName(); m.named[name] == nil {
				if m.named[name] = f; !c.options.UseProtoNames {
					f.key = name
				}
			}
		}
	}
}

func (c *codec) addField(declared protoreflect.FieldDescriptor) {
	f := &field{FieldDescriptor: declared, number: declared.Number(), kind: declared.Kind(), key: declared.TextName()}
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.oneof = oneof
	}
	if f.Message() != nil {
		if f.content = c.messages[f.Message().FullName()]; f.content.form == decimal {
			f.bounds = c.boundsOf(f)
		}
	}
	m := c.messages[f.ContainingMessage().FullName()]
	m.fields, m.named[f.key] = append(m.fields, f), f
	if f.oneof == nil && !f.IsExtension() {
		m.outsideOneofs++
	}
}

// numbered gives nil for a number that the message lacks.
func (m *message) numbered(number protowire.Number) *field {
	if i, found := slices.BinarySearchFunc(m.fields, number, func(f *field, n protowire.Number) int { return cmp.Compare(f.number, n) }); found {
		return m.fields[i]
	}
	return nil
}

// messageAtURL gives the type that an Any names, or nil if the schema lacks it.
func (c *codec) messageAtURL(url string) *message {
	return c.messages[protoreflect.FullName(url[strings.LastIndexByte(url, '/')+1:])]
}

// wireType is how one value of the field is written.
func (f *field) wireType() protowire.Type {
	switch f.kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	default:
		return protowire.VarintType
	}
}
