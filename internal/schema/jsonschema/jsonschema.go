// Package jsonschema is the codec of JSON Schema. A payload is JSON, and is checked against its schema in both directions.
//
// The checking is gojsonschema's, which knows drafts up to 7, fetches references from anywhere, and compares constants as
// floats. So it never sees a user's schema, but a translation that has none of those traps.
package jsonschema

import (
	"errors"
	"fmt"

	"github.com/xeipuuv/gojsonschema"

	"github.com/benthos-jms/benthos-jms/internal/schema"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

type codec struct {
	checker *gojsonschema.Schema
	// declared has the names of all properties. Any other key of a payload is data.
	declared map[string]bool
	// recursive is the whole schema if it refers to itself anywhere, and otherwise nil.
	recursive *node
}

// Compile is a [schema.Compile].
func Compile(source schema.Source, _ schema.Options) (schema.Codec, error) {
	documents, root, err := readDocuments(source)
	if err != nil {
		return nil, err
	}
	t := newTranslator(documents)
	whole, err := t.translate(root, 0)
	if err != nil {
		return nil, err
	}
	if t.loops() {
		return nil, errors.New("a $ref leads back to itself without entering a property or an item")
	}
	loader := gojsonschema.NewSchemaLoader()
	loader.AutoDetect, loader.Draft = false, gojsonschema.Draft7
	whole.keywords["definitions"] = t.definitions
	c := &codec{declared: t.declared}
	if c.checker, err = loader.Compile(gojsonschema.NewRawLoader(whole.keywords)); err != nil {
		return nil, fmt.Errorf("the JSON Schema is invalid: %w", err)
	}
	if t.recursive {
		c.recursive = whole
	}
	return c, nil
}

func (c *codec) Encode(dst []byte, value any) ([]byte, error) {
	document, err := c.checked(value)
	if err != nil {
		return nil, schema.InMessage(err)
	}
	written, err := text.WriteJSON(document)
	return append(dst, written...), err
}

func (c *codec) Decode(payload []byte) (any, error) {
	value, err := parse(payload)
	if err == nil {
		value, err = c.checked(value)
	}
	return value, schema.InMessage(err)
}

// checked gives a copy of a value as JSON would hold it, if that fits the schema.
func (c *codec) checked(value any) (any, error) {
	p := plainCopy{declared: c.declared}
	document, err := p.of(value, 0)
	if err != nil {
		return nil, err
	}
	if c.recursive != nil {
		if steps := stepsForAny + stepsPerValue*p.values; !c.recursive.within(&steps, document) {
			return nil, errors.New("is nested too deeply to be checked against the alternatives of its schema")
		}
	}
	result, err := c.checker.Validate(gojsonschema.NewRawLoader(document))
	if err != nil {
		return nil, err
	}
	if breach := chiefBreach(result.Errors()); breach != nil {
		return nil, c.locate(describe(breach), document, stepsTo(breach))
	}
	return document, nil
}
