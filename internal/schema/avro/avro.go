// Package avro is the codec of Avro's binary encoding. The library twmb/avro parses and validates a schema, and encodes
// its defaults. Values are converted here, by a plan that is compiled once, since that library would drop an unknown
// field, cut a time, and take the first branch of a union that nearly fits.
package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// node is the plan for one type of a schema.
type node interface {
	encode(e *encoder, value any) error
	// decode leaves an error in d.
	decode(d *decoder) any
}

type codec struct{ root node }

// Compile implements schema.Compile.
func Compile(source schema.Source, _ schema.Options) (schema.Codec, error) {
	c := compiler{named: map[string]branch{}}
	parsed, err := parse(source, func(text string) string { return text })
	if err != nil {
		// Registries have long taken schemas whose defaults are of the wrong type. Only a field that is missing needs one.
		c.invalidDefault = err
		if parsed, err = parse(source, withoutDefaults); err != nil {
			return nil, err
		}
	}
	root := c.compile(parsed.Root(), "")
	if c.err != nil {
		return nil, c.err
	}
	return codec{root.node}, nil
}

// laxNames takes any name, as Java does in a namespace.
func laxNames() avro.SchemaOpt { return avro.WithLaxNames(func(string) error { return nil }) }

func parse(source schema.Source, edit func(text string) string) (*avro.Schema, error) {
	var known avro.SchemaCache
	for _, reference := range source.References {
		if _, err := known.Parse(edit(reference.Text), laxNames()); err != nil {
			return nil, fmt.Errorf("its reference %s: %w", reference.Name, err)
		}
	}
	return known.Parse(edit(source.Text), laxNames())
}

func withoutDefaults(text string) string {
	var strip func(value any)
	strip = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				strip(item)
			}
		case map[string]any:
			delete(value, "default")
			for _, member := range value {
				strip(member)
			}
		}
	}
	var tree any
	if json.NewDecoder(strings.NewReader(text)).Decode(&tree) != nil {
		return text
	}
	strip(tree)
	stripped, _ := json.Marshal(tree) // It was just parsed.
	return string(stripped)
}

func (c codec) Encode(dst []byte, value any) ([]byte, error) {
	e := encoder{out: dst}
	if err := e.encode(c.root, value); err != nil {
		return nil, schema.InMessage(err)
	}
	return e.out, nil
}

func (c codec) Decode(payload []byte) (any, error) {
	d := newDecoder(payload)
	value := c.root.decode(d)
	if len(d.rest) > 0 {
		d.fail(errors.New("has bytes after its end, so it is corrupt or of another schema"))
	}
	if d.err != nil {
		return nil, schema.InMessage(d.err)
	}
	return value, nil
}
