package host

import (
	"encoding/json"
	"reflect"
	"sync"
	"unsafe"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/text"
)

// Benthos keeps the parsed form of a payload beside its bytes, and makes it with encoding/json, which takes most of the time
// of a small mapping. This file fills that cache sooner, from a faster parser. It also empties the cache after a mapping, or
// every collection would go through the documents of a whole window. Neither changes what a message holds.

// cacheOf finds the parsed form in one of Benthos's internal messages. It gives nil if that must be left alone.
func cacheOf[Part any](message Part) *any {
	offsets, known := cacheOffsets()
	if !known {
		return nil
	}
	data := *(*unsafe.Pointer)(unsafe.Add(reflect.ValueOf(message).UnsafePointer(), offsets.data))
	return (*any)(unsafe.Add(data, offsets.parsed))
}

type offsets struct {
	// data is in a message, and parsed in what that points to.
	data, parsed uintptr
}

var cacheOffsets = sync.OnceValues(func() (offsets, bool) {
	data, found := reflect.TypeOf(service.NewInternalMessage).In(0).Elem().FieldByName("data")
	if !found || data.Type.Kind() != reflect.Pointer {
		return offsets{}, false
	}
	parsed, found := data.Type.Elem().FieldByName("structured")
	// BENTHOS_USE_NUMBER=false has Benthos parse in another way.
	number, _ := service.NewMessage([]byte("1")).AsStructured()
	return offsets{data.Offset, parsed.Offset}, found && parsed.Type == reflect.TypeFor[any]() && number == json.Number("1")
})

// parseAhead leaves a payload that is no JSON as it is, so that Benthos finds that out in its own words.
func parseAhead[Part part[Part]](message Part) (parsed bool) {
	if cache := cacheOf(message); cache != nil && *cache == nil && message.HasBytes() {
		*cache, parsed = text.ParseJSON(message.AsBytes())
	}
	return parsed
}

// forgetParsed undoes parseAhead, unless the parsed form has since become the only one.
func forgetParsed[Part part[Part]](message Part) {
	if cache := cacheOf(message); cache != nil && message.HasBytes() {
		*cache = nil
	}
}

// WithParsed runs a function that is likely to parse a message's payload, as a mapping does.
func WithParsed(message *service.Message, use func()) {
	withParsed(service.NewInternalMessage, message, use)
}

// withParsed has its first argument only for the type of a message.
func withParsed[Part part[Part]](_ func(Part) *service.Message, message *service.Message, use func()) {
	if inner, ok := peek[Part](message, "part"); ok && parseAhead(inner) {
		defer forgetParsed(inner)
	}
	use()
}
