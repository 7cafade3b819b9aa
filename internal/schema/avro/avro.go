// Package avro is the codec of Avro's binary encoding. The library twmb/avro parses and validates a schema, and encodes
// its defaults. Values are converted here, by a plan that is compiled once, since that library would drop an unknown
// field, cut a time, and take the first branch of a union that nearly fits.
package avro

import (
	"encoding/binary"
	"errors"
	"slices"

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
	parsed, err := parse(source)
	if err != nil {
		return nil, err
	}
	c, tree := compiler{named: map[string]branch{}}, parsed.Root()
	root := c.compile(tree, "")
	switch {
	case c.err != nil:
		return nil, c.err
	case tree.Type == "bytes":
		return bareBytes{codec{root.node}}, nil
	}
	return codec{root.node}, nil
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

// bareBytes is the codec of a schema that is only bytes, which Confluent's serializers write with no length before them.
type bareBytes struct{ counted codec }

func (b bareBytes) Encode(dst []byte, value any) ([]byte, error) {
	out, err := b.counted.Encode(dst, value)
	if err != nil {
		return nil, err
	}
	_, size := binary.Varint(out[len(dst):])
	return slices.Delete(out, len(dst), len(dst)+size), nil
}

func (b bareBytes) Decode(payload []byte) (any, error) {
	return b.counted.Decode(append(binary.AppendVarint(nil, int64(len(payload))), payload...))
}
