// Package jsonschema is the codec of JSON Schema. A payload is JSON, and is checked against its schema in both directions.
//
// This package does the checking itself. gojsonschema, which Benthos links, knows drafts up to 7 and compares values as
// floats. Both that and santhosh-tekuri/jsonschema check every alternative in full, and cannot be stopped, so with a
// recursive oneOf a small payload can hold up a pipeline for good.
package jsonschema

import (
	"errors"
	"maps"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/schema"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

type codec struct {
	root *node
	// These are the compiler's.
	declared map[string]bool
	nodes    int
}

// Compile is a [schema.Compile].
func Compile(source schema.Source, _ schema.Options) (schema.Codec, error) {
	documents, whole, err := readDocuments(source)
	if err != nil {
		return nil, err
	}
	c := compiler{documents: documents, targets: map[target]*node{}, declared: map[string]bool{}}
	root := c.compile(new(node), whole, 0)
	if c.err != nil {
		return nil, c.err
	}
	if anyLoops(slices.Collect(maps.Values(c.targets))) {
		return nil, errors.New("a $ref leads back to itself without entering a property or an item")
	}
	return &codec{root: root, declared: c.declared, nodes: c.nodes}, nil
}

func (c *codec) Encode(dst []byte, value any) ([]byte, error) {
	document, _, err := c.checked(value)
	if err != nil {
		return nil, schema.InMessage(err)
	}
	written, err := text.WriteJSON(document)
	return append(dst, written...), err
}

func (c *codec) Decode(payload []byte) (any, error) {
	value, err := parse(payload)
	if err != nil {
		return nil, schema.InMessage(err)
	}
	value, keys, err := c.checked(value)
	if err == nil && keys != keysIn(payload) {
		return nil, schema.InMessage(errors.New("has an object in which a key stands twice"))
	}
	return value, schema.InMessage(err)
}

// checked gives a copy of a value as JSON would hold it, if that fits the schema. It counts the keys of all its objects.
func (c *codec) checked(value any) (document any, keys int, err error) {
	p := plainCopy{declared: c.declared}
	if document, err = p.of(value, 0); err != nil {
		return nil, 0, err
	}
	run := checking{steps: stepsForAny + (c.nodes+stepsPerValue)*p.values}
	if err = run.check(c.root, document).err; run.steps < 0 {
		err = errTooLong
	}
	if err != nil {
		return nil, 0, err
	}
	return document, p.keys, nil
}
