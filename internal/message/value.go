package message

import "math"

// MaxDepth bounds how deeply lists and maps may nest, in every format that we read.
const MaxDepth = 64

// Value is a typed wire value: nil, bool, a sized integer (int8 to int64, uint8 to uint64),
// float32, float64, string, []byte, or one of the types in this file.
type Value = any

type (
	// Symbol is an AMQP symbol: ASCII text with a wire type of its own.
	Symbol string
	// Char is one character, as a Java map or stream message may hold.
	Char rune
	// UUID is an AMQP uuid.
	UUID [16]byte
	// Timestamp is an AMQP timestamp in epoch milliseconds.
	Timestamp int64
	// List is a sequence of values of any types.
	List []Value
	// Map keeps its entries in wire order.
	Map []Entry
	// Opaque is the AMQP encoding of a value that JMS has no type for: a decimal, an array or a
	// described type. It is carried unchanged.
	Opaque []byte
)

// Entry is one pair of a Map.
type Entry struct {
	Key   Value
	Value Value
}

// Get returns the value under a string or Symbol key.
func (m Map) Get(name string) (Value, bool) {
	for _, e := range m {
		if key, ok := e.Name(); ok && key == name {
			return e.Value, true
		}
	}
	return nil, false
}

// Name returns the entry's key if that is a string or a Symbol.
func (e Entry) Name() (string, bool) {
	switch key := e.Key.(type) {
	case string:
		return key, true
	case Symbol:
		return string(key), true
	}
	return "", false
}

// Widened gives a value of a type that only AMQP has in a type of Java's.
func Widened(v Value) (Value, bool) {
	switch v := v.(type) {
	case uint8:
		return int16(v), true
	case uint16:
		return int32(v), true
	case uint32:
		return int64(v), true
	case uint64:
		return int64(v), v <= math.MaxInt64
	case Timestamp:
		return int64(v), true
	case Symbol:
		return string(v), true
	case UUID:
		return v.String(), true
	}
	return nil, false
}
