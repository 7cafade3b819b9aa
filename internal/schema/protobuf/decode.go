package protobuf

import (
	"errors"
	"fmt"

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

func (d *decoding) message(m *message, parts records, depth int) (any, error) {
	if depth > schema.MaxDepth {
		return nil, errDeep
	}
	all, err := make(records, 0, usualFields).split(m, parts)
	if err != nil {
		return nil, err
	}
	if m.form != ordinary {
		return d.special(m, all, depth)
	}
	return d.object(m, all, depth)
}

func (d *decoding) object(m *message, rest records, depth int) (_ any, err error) {
	size := min(len(rest), len(m.fields))
	if d.options.EmitUnpopulated {
		size = max(size, m.outsideOneofs)
	}
	object := make(map[string]any, size)
	var chosen choices
	for _, f := range m.fields {
		switch own := rest.take(f); {
		case f.isSet(own):
			if err = chosen.add(f); err == nil {
				object[f.key], err = d.field(f, own, depth)
			}
		case f.Cardinality() == protoreflect.Required:
			err = errMissing
		case !d.options.EmitUnpopulated || f.IsExtension() || f.oneof != nil:
		case !f.HasPresence():
			object[f.key], err = d.field(f, nil, depth)
		case !f.holdsNull(): // Otherwise a null would be taken for a value that is set.
			object[f.key] = nil
		}
		if err != nil {
			return nil, schema.InField(f.key, err)
		}
	}
	if d.fieldsLeft -= len(object); d.fieldsLeft < 0 {
		return nil, errors.New("makes the message far larger than its payload: set protobuf.emit_unpopulated to false")
	}
	return object, nil
}

// isSet knows that a field without presence is unset if it is zero, even if that is on the wire.
func (f *field) isSet(own records) bool {
	last := own.last()
	return len(own) > 0 && (last.bits != 0 || len(last.raw) > 0 || f.HasPresence() || f.Cardinality() == protoreflect.Repeated)
}

func (d *decoding) field(f *field, own records, depth int) (_ any, err error) {
	switch {
	case f.IsList():
		items := make([]any, len(own))
		for i := range items {
			if items[i], err = d.single(f, own[i:i+1], depth); err != nil {
				return nil, schema.InItem(i, err)
			}
		}
		return items, nil
	case f.IsMap():
		return d.entries(f.content, own, depth)
	}
	return d.single(f, own, depth)
}

// entries reads a map. If a key stands twice, the last one counts, as Protobuf demands.
func (d *decoding) entries(entry *message, own records, depth int) (any, error) {
	keys, values := entry.fields[0], entry.fields[1]
	object := make(map[string]any, len(own))
	for i := range own {
		pair, err := make(records, 0, 2).split(entry, own[i:i+1])
		if err != nil {
			return nil, schema.InEntry(err)
		}
		key, err := d.scalar(keys, pair.take(keys).last())
		if err != nil {
			return nil, fmt.Errorf("has a key that %w", err)
		}
		name, isText := key.(string)
		if !isText {
			name = fmt.Sprint(key)
		}
		if object[name], err = d.single(values, pair, depth+1); err != nil {
			return nil, schema.InEntry(err)
		}
	}
	return object, nil
}

func (d *decoding) single(f *field, own records, depth int) (any, error) {
	if f.content != nil {
		return d.message(f.content, own, depth+1)
	}
	return d.scalar(f, own.last())
}
