package host

import (
	"context"
	"reflect"
	"unsafe"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// This file finds the hidden fields of a message once, since reflection on each message would cost more than it saves.
// They serve only for speed, so a version of Benthos that lacks them just runs slower.

// field is where a T is in a struct.
type field[T any] uintptr

func (f field[T]) in(owner unsafe.Pointer) *T { return (*T)(unsafe.Add(owner, f)) }

// A public message points to a part, and that to its data.
var messageFields, knowsMessages = func() (fields struct {
	part, data field[unsafe.Pointer]
	ctx        field[context.Context]
	parsed     field[any]
	metadata   field[map[string]any]
}, known bool,
) {
	known = true
	find := func(owner reflect.Type, name string, want reflect.Type) uintptr {
		found, ok := owner.Elem().FieldByName(name)
		known = known && ok && found.Type == want && len(found.Index) == 1
		return found.Offset
	}
	part := reflect.TypeOf(service.NewInternalMessage).In(0)
	data, ok := part.Elem().FieldByName("data")
	if !ok || data.Type.Kind() != reflect.Pointer || data.Type.Elem().Kind() != reflect.Struct {
		return fields, false
	}
	fields.part = field[unsafe.Pointer](find(reflect.TypeFor[*service.Message](), "part", part))
	fields.data = field[unsafe.Pointer](find(part, "data", data.Type))
	fields.ctx = field[context.Context](find(part, "ctx", reflect.TypeFor[context.Context]()))
	fields.parsed = field[any](find(data.Type, "structured", reflect.TypeFor[any]()))
	fields.metadata = field[map[string]any](find(data.Type, "metadata", reflect.TypeFor[map[string]any]()))
	return fields, known
}()

func partOf(message *service.Message) unsafe.Pointer {
	return *messageFields.part.in(unsafe.Pointer(message))
}

// NewMessage makes a message with a context, and with room for so many keys of metadata. Benthos would copy the message to
// give it the context, and would start with a map that is too small.
func NewMessage(ctx context.Context, payload []byte, keys int) *service.Message {
	message := service.NewMessage(payload)
	if !knowsMessages {
		return message.WithContext(ctx)
	}
	part := partOf(message)
	*messageFields.ctx.in(part) = ctx
	*messageFields.metadata.in(*messageFields.data.in(part)) = make(map[string]any, keys)
	return message
}
