package protobuf

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// A form is the kind of value that stands for a message.
type form int

const (
	ordinary  form = iota // It is an object of its fields.
	wrapper               // It is the value of its only field.
	duration              // It is text, such as "1.5s".
	fieldMask             // It is text, or an ordinary message if text would change a path, as it would line_1.
	timestamp             // It is RFC 3339 text.
	decimal               // It is a number.
	anyJSON               // It is whatever JSON can be.
	packed                // It is a message of any type, with that type's URL.
)

const nullValue = "google.protobuf.NullValue"

// formOf goes by the file, since a schema could give a well-known name to a message with other fields.
func formOf(message protoreflect.MessageDescriptor) form {
	switch message.ParentFile().Path() {
	case "google/protobuf/wrappers.proto":
		return wrapper
	case "google/protobuf/struct.proto":
		if message.Name() == "Value" {
			return anyJSON
		}
		return wrapper
	case "google/protobuf/duration.proto":
		return duration
	case "google/protobuf/field_mask.proto":
		return fieldMask
	case "google/protobuf/timestamp.proto":
		return timestamp
	case "google/protobuf/any.proto":
		return packed
	case decimalPath:
		return decimal
	}
	return ordinary
}

// holdsNull reports whether null is a value of a field, and not the lack of one.
func (f *field) holdsNull() bool {
	if f.Cardinality() == protoreflect.Repeated {
		return false
	}
	return f.content != nil && f.content.form == anyJSON || f.Enum() != nil && f.Enum().FullName() == nullValue
}

var (
	errTimeRange = errors.New("is not a time in the years 1 to 9999")
	errDuration  = errors.New(`is not a duration in seconds, such as "1.5s", with at most nine places`)
	errFieldMask = errors.New(`is not a field mask, such as "id,customer.firstName"`)
)

func (c *codec) appendSpecial(dst []byte, m *message, value any, depth int) ([]byte, error) {
	switch m.form {
	case wrapper:
		return c.appendField(dst, m.fields[0], value, depth)
	case duration:
		return appendSpelled(dst, new(durationpb.Duration), value, errDuration)
	case fieldMask:
		if _, ok := value.(map[string]any); ok {
			return c.appendObject(dst, m, value, depth)
		}
		return appendSpelled(dst, new(fieldmaskpb.FieldMask), value, errFieldMask)
	case timestamp:
		instant, err := schema.Time(value)
		if err != nil {
			return nil, err
		}
		if !timestamppb.New(instant).IsValid() {
			return nil, errTimeRange
		}
		return appendNumber(appendNumber(dst, m.fields[0], instant.Unix()), m.fields[1], int64(instant.Nanosecond())), nil
	case decimal:
		return appendDecimal(dst, m, value, bounds{})
	case anyJSON:
		if raw, ok := value.([]byte); ok {
			value = base64.StdEncoding.EncodeToString(raw)
		}
		return c.appendField(dst, m.named[kindOf(value)], value, depth)
	default:
		return c.pack(dst, m, value, depth)
	}
}

// appendSpelled has the library read the text that stands for a message.
func appendSpelled(dst []byte, m proto.Message, value any, refusal error) ([]byte, error) {
	text, ok := value.(string)
	if quoted, _ := json.Marshal(text); !ok || protojson.Unmarshal(quoted, m) != nil {
		return nil, refusal
	}
	return proto.MarshalOptions{}.MarshalAppend(dst, m)
}

func spell(m proto.Message) (text string, ok bool) {
	quoted, err := protojson.Marshal(m)
	ok = err == nil && json.Unmarshal(quoted, &text) == nil
	return text, ok
}

// kindOf names the field of google.protobuf.Value that holds a value.
func kindOf(value any) string {
	switch value.(type) {
	case nil:
		return "null_value"
	case bool:
		return "bool_value"
	case string, time.Time:
		return "string_value"
	case []any:
		return "list_value"
	case map[string]any:
		return "struct_value"
	}
	return "number_value"
}

func (d *decoding) special(m *message, all records, depth int) (any, error) {
	switch m.form {
	case wrapper:
		return d.field(m.fields[0], all, depth)
	case duration:
		seconds, nanos, fits := secondsOf(m, all)
		if text, ok := spell(&durationpb.Duration{Seconds: seconds, Nanos: nanos}); ok && fits {
			return text, nil
		}
		return nil, errDuration
	case fieldMask:
		var mask fieldmaskpb.FieldMask
		for _, path := range all {
			mask.Paths = append(mask.Paths, string(path.raw))
		}
		if text, ok := spell(&mask); ok {
			return text, nil
		}
		return d.object(m, all, depth)
	case timestamp:
		seconds, nanos, fits := secondsOf(m, all)
		if stamp := (&timestamppb.Timestamp{Seconds: seconds, Nanos: nanos}); stamp.IsValid() && fits {
			return stamp.AsTime().Format(time.RFC3339Nano), nil
		}
		return nil, errTimeRange
	case decimal:
		return decimalOf(m, all)
	case anyJSON:
		return d.jsonValue(all, depth)
	default:
		return d.unpack(m, all, depth)
	}
}

// secondsOf reads the two fields of a Duration or a Timestamp.
func secondsOf(m *message, all records) (seconds int64, nanos int32, fits bool) {
	seconds = int64(all.take(m.fields[0]).last().bits)
	return seconds, int32(all.last().bits), m.fields[1].fits(all.last())
}

func (d *decoding) jsonValue(all records, depth int) (any, error) {
	if len(all) == 0 {
		return nil, nil
	}
	f := all[0].field
	if all.last().field != f {
		return nil, errors.New("holds values of two kinds")
	}
	// As text, it could not be told from a string.
	if number := math.Float64frombits(all.last().bits); f.kind == protoreflect.DoubleKind && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return nil, errors.New("is a number that JSON cannot hold")
	}
	return d.single(f, all, depth)
}

// An Any is an object with its type's URL under typeKey. Beside that are the fields of its content, or under "value" the
// content itself if it is not an ordinary message. If the schema lacks the type, the Any is an ordinary message, and keeps
// its content as bytes.
const typeKey = "@type"

func (c *codec) pack(dst []byte, m *message, value any, depth int) ([]byte, error) {
	object, _ := value.(map[string]any)
	url, ok := object[typeKey].(string)
	if !ok {
		return c.appendObject(dst, m, value, depth)
	}
	contentType := c.messageAtURL(url)
	dst, err := c.appendField(dst, m.fields[0], url, depth)
	if contentType == nil || err != nil {
		return nil, fmt.Errorf("has a %s that the schema neither declares nor imports: give type_url, and value as bytes", typeKey)
	}
	members := maps.Clone(object)
	delete(members, typeKey)
	value = members
	if contentType.form != ordinary {
		if value, ok = members["value"]; !ok || len(members) > 1 {
			return nil, fmt.Errorf("must have only %s and value", typeKey)
		}
	}
	tagged := protowire.AppendTag(dst, m.fields[1].number, protowire.BytesType)
	written, err := c.appendMessage(tagged, contentType, value, depth+1)
	if err != nil || len(written) == len(tagged) { // Empty bytes are left out.
		return dst, err
	}
	return delimit(written, len(tagged)), nil
}

func (d *decoding) unpack(m *message, all records, depth int) (any, error) {
	rest := all
	url := string(rest.take(m.fields[0]).last().raw)
	contentType := d.messageAtURL(url)
	if contentType == nil {
		return d.object(m, all, depth)
	}
	content, err := d.message(contentType, rest[max(0, len(rest)-1):], depth+1)
	if err != nil {
		return nil, err
	}
	if contentType.form != ordinary {
		return map[string]any{typeKey: url, "value": content}, nil
	}
	content.(map[string]any)[typeKey] = url
	return content, nil
}
