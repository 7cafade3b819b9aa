package protobuf

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// A form is the kind of value that stands for a message.
type form int

const (
	ordinary  form = iota // It is an object of its fields.
	wrapper               // It is the value of its only field.
	spelled               // It is text, such as "1.5s".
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
	case "google/protobuf/duration.proto", "google/protobuf/field_mask.proto":
		return spelled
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
func holdsNull(field protoreflect.FieldDescriptor) bool {
	if field.Cardinality() == protoreflect.Repeated {
		return false
	}
	return field.Message() != nil && formOf(field.Message()) == anyJSON || field.Enum() != nil && field.Enum().FullName() == nullValue
}

func fieldOf(m protoreflect.Message, name protoreflect.Name) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByName(name)
}

func get(m protoreflect.Message, name protoreflect.Name) protoreflect.Value {
	return m.Get(fieldOf(m, name))
}

func set(m protoreflect.Message, name protoreflect.Name, value any) {
	m.Set(fieldOf(m, name), protoreflect.ValueOf(value))
}

var errTimeRange = errors.New("is not a time in the years 1 to 9999")

func errNotSpelled(m protoreflect.Message) error {
	if m.Descriptor().Name() == "Duration" {
		return errors.New(`is not a duration in seconds, such as "1.5s", with at most nine places`)
	}
	return errors.New(`is not a field mask, such as "id,customer.firstName"`)
}

func (c *codec) setSpecial(f form, m protoreflect.Message, value any, depth int) error {
	switch f {
	case wrapper:
		return c.setField(m, m.Descriptor().Fields().Get(0), value, depth)
	case spelled:
		text, ok := value.(string)
		if quoted, _ := json.Marshal(text); !ok || protojson.Unmarshal(quoted, m.Interface()) != nil {
			return errNotSpelled(m)
		}
		return nil
	case timestamp:
		instant, err := schema.Time(value)
		if err != nil {
			return err
		}
		stamp := timestamppb.New(instant)
		if !stamp.IsValid() {
			return errTimeRange
		}
		set(m, "seconds", stamp.GetSeconds())
		set(m, "nanos", stamp.GetNanos())
		return nil
	case decimal:
		return setDecimal(m, value, bounds{})
	case anyJSON:
		if raw, ok := value.([]byte); ok {
			value = base64.StdEncoding.EncodeToString(raw)
		}
		return c.setField(m, fieldOf(m, kindOf(value)), value, depth)
	default:
		return c.pack(m, value, depth)
	}
}

// kindOf names the field of google.protobuf.Value that holds a value.
func kindOf(value any) protoreflect.Name {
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

func (d *decoding) special(f form, m protoreflect.Message, depth int) (any, error) {
	switch f {
	case wrapper:
		field := m.Descriptor().Fields().Get(0)
		return d.field(field, m.Get(field), depth)
	case spelled:
		var text string
		if quoted, err := protojson.Marshal(m.Interface()); err != nil || json.Unmarshal(quoted, &text) != nil {
			return nil, errNotSpelled(m)
		}
		return text, nil
	case timestamp:
		stamp := timestamppb.Timestamp{Seconds: get(m, "seconds").Int(), Nanos: int32(get(m, "nanos").Int())}
		if !stamp.IsValid() {
			return nil, errTimeRange
		}
		return stamp.AsTime().Format(time.RFC3339Nano), nil
	case decimal:
		return decimalOf(m)
	case anyJSON:
		field := m.WhichOneof(m.Descriptor().Oneofs().Get(0))
		if field == nil {
			return nil, nil
		}
		return d.field(field, m.Get(field), depth)
	default:
		return d.unpack(m, depth)
	}
}

// An Any is an object with its type's URL under typeKey. Beside that are the fields of its content, or under "value" the
// content itself if it is not an ordinary message. If the schema lacks the type, the Any is an ordinary message, and keeps
// its content as bytes.
const typeKey = "@type"

// packedDepth is what an Any counts as in levels of nesting, since each one copies all that is within it.
const packedDepth = 20

func (c *codec) pack(m protoreflect.Message, value any, depth int) error {
	object, _ := value.(map[string]any)
	url, ok := object[typeKey].(string)
	if !ok {
		return c.setFields(m, value, depth)
	}
	contentType, err := c.types.FindMessageByURL(url)
	if err != nil || !utf8.ValidString(url) {
		return fmt.Errorf("has a %s that the schema neither declares nor imports: give type_url, and value as bytes", typeKey)
	}
	members := maps.Clone(object)
	delete(members, typeKey)
	value = members
	if formOf(contentType.Descriptor()) != ordinary {
		if value, ok = members["value"]; !ok || len(members) > 1 {
			return fmt.Errorf("must have only %s and value", typeKey)
		}
	}
	content := contentType.New()
	if err := c.setMessage(content, value, depth+packedDepth); err != nil {
		return err
	}
	raw, err := marshal(nil, content)
	set(m, "type_url", url)
	set(m, "value", raw)
	return err
}

func (d *decoding) unpack(m protoreflect.Message, depth int) (any, error) {
	url := get(m, "type_url").String()
	contentType, err := d.types.FindMessageByURL(url)
	if err != nil {
		return d.fields(m, depth)
	}
	content, err := d.payload(contentType.Descriptor(), get(m, "value").Bytes(), depth+packedDepth)
	if err != nil {
		return nil, err
	}
	if formOf(contentType.Descriptor()) != ordinary {
		return map[string]any{typeKey: url, "value": content}, nil
	}
	content.(map[string]any)[typeKey] = url
	return content, nil
}
