// Package protobuf is the codec of Protobuf. A value has the shape that Protobuf's own mapping to JSON gives it, except
// that 64-bit integers and Confluent's decimals are numbers. Protobuf's library rounds floats, cuts integers, drops
// unknown fields, quotes values in its errors, and orders fields unlike Java. So this package leaves only the schema and the
// wire's primitives to it.
package protobuf

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

var errDeep = fmt.Errorf("is nested more than %d deep", schema.MaxDepth)

type codec struct {
	compiled
	options  schema.Options
	messages map[protoreflect.FullName]*message

	// written is the message that Encode writes, and indexes names it in a payload. If it is nil, unwritable says why.
	written    protoreflect.MessageDescriptor
	indexes    []byte
	unwritable error
}

// Compile is a [schema.Compile].
func Compile(source schema.Source, options schema.Options) (schema.Codec, error) {
	compiled, err := compile(source)
	if err != nil {
		return nil, err
	}
	c := &codec{compiled: compiled, options: options}
	c.layOut()
	if c.written, c.unwritable = c.choose(options.Message); c.unwritable == nil {
		c.indexes = c.indexesOf(c.written)
	} else if options.Message != "" {
		return nil, c.unwritable
	}
	return c, nil
}

func (c *codec) Encode(dst []byte, value any) ([]byte, error) {
	if c.written == nil {
		return nil, c.unwritable
	}
	dst, err := c.appendMessage(append(dst, c.indexes...), c.messages[c.written.FullName()], value, 0)
	return dst, schema.InMessage(err)
}

func (c *codec) Decode(payload []byte) (any, error) {
	named, body, err := c.readIndexes(payload)
	if err != nil {
		return nil, schema.InMessage(err)
	}
	value, err := c.decodeAs(named[0], body)
	if len(named) > 1 {
		other, otherErr := c.decodeAs(named[1], body)
		if otherErr == nil && err == nil {
			err = fmt.Errorf("may be a %s or a %s, since clients number a nested message differently if a map comes before it: declare maps last",
				named[0].FullName(), named[1].FullName())
		} else if otherErr == nil {
			return other, nil
		}
	}
	if err != nil {
		return nil, schema.InMessage(err)
	}
	return value, nil
}

func (c *codec) decodeAs(m protoreflect.MessageDescriptor, body []byte) (any, error) {
	d := decoding{codec: c, fieldsLeft: fieldsForAny + fieldsPerByte*len(body)}
	return d.message(c.messages[m.FullName()], records{{raw: body}}, 0)
}
