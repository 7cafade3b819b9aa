package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// A payload names its message by a count of indexes, and then the message's index at each level of nesting. All are zigzag
// varints. A count of zero stands for the first message.
//
// A compiler adds a nested message for the entries of each map. Confluent's Java client counts those only if the schema's
// text shows them, and its other clients always do. We write as Java does, and read both.

// choose finds the message to encode. With no name, that is the one at the top level which is not a part of another.
func (c compiled) choose(name string) (protoreflect.MessageDescriptor, error) {
	var names []string
	parts := map[protoreflect.MessageDescriptor]bool{}
	for m := range declaredIn(c.file.Messages()) {
		if !m.IsMapEntry() {
			if string(m.FullName()) == strings.TrimPrefix(name, ".") {
				return m, nil
			}
			names = append(names, string(m.FullName()))
		}
		for i := range m.Fields().Len() {
			if part := m.Fields().Get(i).Message(); part != nil && part != outermost(m) {
				parts[part] = true
			}
		}
	}
	wholes := slices.DeleteFunc(listOf(c.file.Messages(), false), func(m protoreflect.MessageDescriptor) bool { return parts[m] })
	switch {
	case len(names) == 0:
		return nil, errors.New("the Protobuf schema has no message")
	case name != "":
		return nil, fmt.Errorf("the schema has no message %s: set protobuf.message to one of %s", name, strings.Join(names, ", "))
	case len(wholes) != 1:
		return nil, fmt.Errorf("the schema has several messages: set protobuf.message to one of %s", strings.Join(names, ", "))
	}
	return wholes[0], nil
}

// declaredIn gives messages, and all that are nested in them.
func declaredIn(messages protoreflect.MessageDescriptors) iter.Seq[protoreflect.MessageDescriptor] {
	return func(yield func(protoreflect.MessageDescriptor) bool) {
		for _, m := range listOf(messages, true) {
			if !yield(m) {
				return
			}
			for nested := range declaredIn(m.Messages()) {
				if !yield(nested) {
					return
				}
			}
		}
	}
}

func outermost(m protoreflect.MessageDescriptor) protoreflect.MessageDescriptor {
	if parent, ok := m.Parent().(protoreflect.MessageDescriptor); ok {
		return outermost(parent)
	}
	return m
}

func listOf(messages protoreflect.MessageDescriptors, withEntries bool) (list []protoreflect.MessageDescriptor) {
	for i := range messages.Len() {
		if m := messages.Get(i); withEntries || !m.IsMapEntry() {
			list = append(list, m)
		}
	}
	return list
}

func (c compiled) indexesOf(m protoreflect.MessageDescriptor) []byte {
	if m == c.file.Messages().Get(0) {
		return []byte{0}
	}
	var indexes []int
	for m != outermost(m) {
		parent := m.Parent().(protoreflect.MessageDescriptor)
		indexes, m = append(indexes, slices.Index(listOf(parent.Messages(), c.showsEntries), m)), parent
	}
	indexes = append(indexes, m.Index())
	written := binary.AppendVarint(nil, int64(len(indexes)))
	for _, index := range slices.Backward(indexes) {
		written = binary.AppendVarint(written, int64(index))
	}
	return written
}

var errIndexes = errors.New("does not begin with the indexes of a message that the schema has")

// readIndexes gives the one or two messages that a payload may be, and the rest of it.
func (c compiled) readIndexes(payload []byte) (named []protoreflect.MessageDescriptor, body []byte, _ error) {
	count, n := binary.Varint(payload)
	if n <= 0 || count < 0 || count > schema.MaxDepth {
		return nil, nil, errIndexes
	}
	body, indexes := payload[n:], make([]int64, max(1, count))
	for i := range count {
		if indexes[i], n = binary.Varint(body); n <= 0 {
			return nil, nil, errIndexes
		}
		body = body[n:]
	}
	for _, withEntries := range []bool{c.showsEntries, true} {
		if m := c.messageAt(indexes, withEntries); m != nil && !m.IsMapEntry() && !slices.Contains(named, m) {
			named = append(named, m)
		}
	}
	if len(named) == 0 {
		return nil, nil, errIndexes
	}
	return named, body, nil
}

func (c compiled) messageAt(indexes []int64, withEntries bool) (m protoreflect.MessageDescriptor) {
	messages := c.file.Messages()
	for _, index := range indexes {
		list := listOf(messages, withEntries)
		if index < 0 || index >= int64(len(list)) {
			return nil
		}
		m, messages = list[index], list[index].Messages()
	}
	return m
}
