// Package schema is the contract between a schema registry's processors and the formats, which are the packages beneath
// it. It knows nothing of Benthos or of a registry.
//
// A value is what Bloblang holds: nil, a bool, a string, a []byte, a time.Time, a json.Number, any of Go's integers and
// floats, or a []any or map[string]any of those. A value that would not read back as it was is refused, and none is
// rounded, cut or dropped.
package schema

// MaxDepth is how deeply a value may be nested. It bounds the recursion that a payload can cause.
const MaxDepth = 200

// Source is a schema as a registry holds it.
type Source struct {
	Text string
	// References has all that the schema refers to, directly or not. Each comes once, after those that it refers to.
	References []Reference
}

// Reference is a schema that another refers to.
type Reference struct {
	// Name is what the other calls it: the full name of an Avro type, a Protobuf import's path, or a JSON Schema's URL.
	Name string
	Text string
}

// Options are the user's choices. A format ignores those of the others.
type Options struct {
	// Message is the full name of the Protobuf message to encode. It is empty in a codec that only decodes.
	Message string
	// These say how a Protobuf message is decoded.
	UseProtoNames, UseEnumNumbers, EmitUnpopulated bool
}

// Codec converts between values and the bytes that follow the schema's id in a payload. For Protobuf those begin with
// the message's indexes. A codec is safe for concurrent use, and its errors quote no value.
type Codec interface {
	// Encode appends a value's bytes to dst. It does not change the value.
	Encode(dst []byte, value any) ([]byte, error)
	// Decode reads all of a payload. The value shares no memory with the payload or the codec, and can be written as
	// JSON, so it holds neither a NaN, an infinity nor a string that is not UTF-8.
	Decode(payload []byte) (any, error)
}

// Compile makes the codec of a schema. It reads no file and uses no network.
type Compile func(Source, Options) (Codec, error)
