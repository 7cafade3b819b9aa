// Package protobuf is the codec of Protobuf. A value has the shape that Protobuf's own mapping to JSON gives it, except
// that 64-bit integers and Confluent's decimals are numbers. That mapping's library rounds floats, drops unknown
// fields and quotes values in its errors, so this package converts the values itself.
package protobuf

import (
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

var errDeep = fmt.Errorf("is nested more than %d deep", schema.MaxDepth)

type codec struct {
	compiled
	options schema.Options
	// bounds has the bounds of each decimal field that has been written.
	bounds sync.Map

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
	m := dynamicpb.NewMessage(c.written)
	if err := c.setMessage(m, value, 0); err != nil {
		return nil, schema.InMessage(err)
	}
	return marshal(append(dst, c.indexes...), m)
}

// marshal gives the same bytes for the same value, since a record's key decides its partition.
func marshal(dst []byte, m protoreflect.Message) ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true, AllowPartial: true}.MarshalAppend(dst, m.Interface())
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

func (c *codec) decodeAs(message protoreflect.MessageDescriptor, body []byte) (any, error) {
	d := decoding{codec: c, fieldsLeft: fieldsForAny + fieldsPerByte*len(body)}
	return d.payload(message, body, 0)
}

func (c *codec) unmarshal(message protoreflect.MessageDescriptor, body []byte) (protoreflect.Message, error) {
	m := dynamicpb.NewMessage(message)
	options := proto.UnmarshalOptions{AllowPartial: true, Resolver: c.types, RecursionLimit: schema.MaxDepth + 1}
	if options.Unmarshal(body, m) != nil {
		// The library tells these apart only in words that it changes on purpose.
		return nil, errors.New("is not a " + string(message.FullName()) + ": it is corrupt, is nested too deeply, or has text that is not UTF-8")
	}
	return m, nil
}
