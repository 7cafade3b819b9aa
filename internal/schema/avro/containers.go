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
	errNotObject      = errors.New("is not an object")
	errUnknown        = errors.New("is not in the schema: remove it in a mapping, or add it to the schema")
	errMissing        = errors.New("is missing, and has no default")
	errInvalidDefault = errors.New("is missing, and its default is not valid")
	errNull           = errors.New("is null, which the schema does not allow: give it a value, or delete it if it has a default")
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
func absence(owner *avro.SchemaNode, f avro.SchemaField, plan node) (_ func() ([]byte, error), required bool) {
	if text, hidden := f.Props[hiddenDefault].(string); hidden {
		f.Default, f.HasDefault = treeOf(text), true
	}
	if f.HasDefault && f.Default != nil {
		return sync.OnceValues(func() ([]byte, error) {
			raw, err := writeDefault(*owner, f, plan)
			if err != nil {
				return nil, fmt.Errorf("%w: %v", errInvalidDefault, err) //nolint:errorlint // A path within the default is not the message's.
			}
			return raw, nil
		}), false
	}
	// A record that is still being compiled refuses null before it looks at its fields.
	if e := new(encoder); plan.encode(e, nil) == nil {
		return constant(e.out, nil), false
	}
	if f.HasDefault {
		return constant(nil, errInvalidDefault), true
	}
	return constant(nil, errMissing), true
}

// writeDefault has the library write a record that lacks its one field. The record has a name of its own, so that the
// field can still refer to its owner.
func writeDefault(owner avro.SchemaNode, f avro.SchemaField, plan node) ([]byte, error) {
	owner.Name, owner.Aliases, owner.Fields = owner.Name+"__default", nil, []avro.SchemaField{f}
	parsed, err := owner.Schema(laxNames())
	if err != nil {
		return nil, err
	}
	raw, err := parsed.Encode(map[string]any{})
	if err != nil {
		return nil, err
	}
	// The library does not check logical types. A decimal's default is bytes, so "" is no number and "0.00" is millions.
	d := newDecoder(raw)
	if value := plan.decode(d); d.err != nil || plan.encode(new(encoder), value) != nil {
		return nil, errors.New("it is no value of its logical type")
	}
	return raw, nil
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
