package avro

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/avro"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

var (
	errNotObject = errors.New("is not an object")
	errUnknown   = errors.New("is not in the schema: remove it in a mapping, or add it to the schema")
	errMissing   = errors.New("is missing, and has no default")
	errNull      = errors.New("is null, which the schema does not allow: give it a value, or delete it if it has a default")
)

type record struct {
	fields []field
	names  map[string]bool
}

type field struct {
	name string
	node node
	// absent gives the bytes to write where an object lacks the field. It fails if the field is required.
	absent   func() ([]byte, error)
	required bool
}

func constant(raw []byte, err error) func() ([]byte, error) {
	return func() ([]byte, error) { return raw, err }
}

// absence gives a field's default, or else null if the field may be that.
func (c *compiler) absence(owner *avro.SchemaNode, f avro.SchemaField, plan node) (_ func() ([]byte, error), required bool) {
	switch {
	case c.invalidDefault != nil:
		return constant(nil, fmt.Errorf("is missing, and the schema has a default that is not valid: %w", c.invalidDefault)), true
	case f.HasDefault && f.Default != nil:
		// The library writes a default only for a record that lacks the field. This one has a name of its own, so that the
		// field can still refer to its owner.
		return sync.OnceValues(func() ([]byte, error) {
			holder := *owner
			holder.Name, holder.Aliases, holder.Fields = owner.Name+"__default", nil, []avro.SchemaField{f}
			parsed, err := holder.Schema(laxNames())
			if err != nil {
				return nil, fmt.Errorf("is missing, and its default cannot be written: %w", err)
			}
			return parsed.Encode(map[string]any{})
		}), false
	}
	// A record that is still being compiled refuses null before it looks at its fields.
	if e := new(encoder); plan.encode(e, nil) == nil {
		return constant(e.out, nil), false
	}
	return constant(nil, errMissing), true
}

func (r *record) encode(e *encoder, value any) error {
	object, ok := value.(map[string]any)
	if !ok {
		return errNotObject
	}
	found := 0
	for i := range r.fields {
		f := &r.fields[i]
		member, present := object[f.name]
		if !present {
			raw, err := f.absent()
			if err != nil {
				return r.blame(e, object, f.name, err)
			}
			e.out = append(e.out, raw...)
			continue
		}
		found++
		if err := e.nested(f.node, member); err != nil {
			if member == nil && !errors.Is(err, errTooDeep) {
				err = errNull
			}
			return schema.InField(f.name, err)
		}
	}
	if found < len(object) {
		return r.blame(e, object, "", errUnknown)
	}
	return nil
}

// blame names an unknown field sooner than a missing one, since that is likely to be the same one misspelled. Of several
// it names the first in the alphabet, so that a message always fails in the same words.
func (r *record) blame(e *encoder, object map[string]any, name string, err error) error {
	e.visited += len(object)
	found := false
	for key := range object {
		if !r.names[key] && (!found || key < name) {
			name, err, found = key, errUnknown, true
		}
	}
	return schema.InField(name, err)
}

// hasShapeOf reports whether an object has every field that the record requires, and none that it lacks.
func (r *record) hasShapeOf(object map[string]any) bool {
	members := len(object)
	for i := range r.fields {
		if _, present := object[r.fields[i].name]; present {
			members--
		} else if r.fields[i].required {
			return false
		}
	}
	return members == 0
}

func (r *record) decode(d *decoder) any {
	if !d.reserve(1, sizeOfObject+sizeOfMember*int64(len(r.fields))) {
		return nil
	}
	object := make(map[string]any, len(r.fields))
	for i := range r.fields {
		f := &r.fields[i]
		if object[f.name] = d.nested(f.node); d.err != nil {
			d.err = schema.InField(f.name, d.err)
			return nil
		}
	}
	return object
}

type array struct{ items node }

func (a array) encode(e *encoder, value any) error {
	items, ok := value.([]any)
	if !ok {
		return errors.New("is not an array: make one of an XML element with [ this.item | [] ].flatten()")
	}
	if len(items) > 0 {
		e.long(int64(len(items)))
	}
	for i, item := range items {
		if err := e.nested(a.items, item); err != nil {
			return schema.InItem(i, err)
		}
	}
	e.long(0)
	return nil
}

func (a array) decode(d *decoder) any {
	items := []any{}
	for count := d.block(sizeOfItem); count > 0; count = d.block(sizeOfItem) {
		items = slices.Grow(items, min(count, len(d.rest)))
		for range count {
			item := d.nested(a.items)
			if d.err != nil {
				d.err = schema.InItem(len(items), d.err)
				return nil
			}
			items = append(items, item)
		}
	}
	return items
}

// dictionary is a map.
type dictionary struct{ values node }

// encode sorts the keys, so that equal values give equal bytes, as the keys of a compacted topic must.
func (m dictionary) encode(e *encoder, value any) error {
	object, ok := value.(map[string]any)
	if !ok {
		return errNotObject
	}
	if e.visited += len(object); len(object) > 0 {
		e.long(int64(len(object)))
	}
	keys := slices.AppendSeq(make([]string, 0, len(object)), maps.Keys(object))
	slices.Sort(keys)
	for _, key := range keys {
		err := str{}.encode(e, key)
		if err == nil {
			err = e.nested(m.values, object[key])
		}
		if err != nil {
			return schema.InEntry(err)
		}
	}
	e.long(0)
	return nil
}

func (m dictionary) decode(d *decoder) any {
	d.reserve(1, sizeOfObject)
	object := map[string]any{}
	for count := d.block(sizeOfMember); count > 0; count = d.block(sizeOfMember) {
		for range count {
			key, before := d.text(), len(object)
			if object[key] = d.nested(m.values); len(object) == before {
				d.fail(errors.New("has the key of an earlier entry"))
			}
			if d.err != nil {
				d.err = schema.InEntry(d.err)
				return nil
			}
		}
	}
	return object
}
