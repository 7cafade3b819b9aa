package host

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/shape"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// Benthos keeps the parsed form of a payload beside its bytes, and makes it with encoding/json, which takes most of the time
// of a small mapping. This file fills that cache sooner, from a faster parser. It also empties the cache after a mapping, or
// every collection would go through the documents of a whole window. Neither changes what a message holds.

// mayParseAhead is false if BENTHOS_USE_NUMBER has Benthos parse in another way.
var mayParseAhead = sync.OnceValue(func() bool {
	number, _ := service.NewMessage([]byte("1")).AsStructured()
	return knowsMessages && number == json.Number("1")
})

// largestParsedAhead bounds what is wasted where a mapping turns out not to parse a payload.
const largestParsedAhead = 16 << 10

// MapsJSON reports whether a mapping is likely to have Benthos parse each payload. One that reads the bytes may well
// pass them on, or parse them itself.
func MapsJSON(mapping string) bool {
	return shape.ReadsJSON(mapping) && !strings.Contains(mapping, "content(")
}

func parsedIn(part unsafe.Pointer) *any { return messageFields.parsed.in(*messageFields.data.in(part)) }

// parseAhead leaves a payload that is no JSON as it is, so that Benthos finds that out in its own words.
func parseAhead[Part part[Part]](message Part) (parsed bool) {
	if mayParseAhead() && message.HasBytes() && !message.HasStructured() && len(message.AsBytes()) <= largestParsedAhead {
		*parsedIn(reflect.ValueOf(message).UnsafePointer()), parsed = text.ParseJSON(message.AsBytes())
	}
	return parsed
}

// forgetParsed undoes parseAhead, unless the parsed form has since become the only one.
func forgetParsed[Part part[Part]](message Part) {
	if message.HasBytes() {
		*parsedIn(reflect.ValueOf(message).UnsafePointer()) = nil
	}
}

// WithParsed runs a function that is likely to parse a message's payload, as a mapping does.
func WithParsed(message *service.Message, use func()) {
	withParsed(service.NewInternalMessage, message, use)
}

// withParsed has its first argument only for the type of a message.
func withParsed[Part part[Part]](_ func(Part) *service.Message, message *service.Message, use func()) {
	if knowsMessages {
		if inner := *field[Part](messageFields.part).in(unsafe.Pointer(message)); parseAhead(inner) {
			defer forgetParsed(inner)
		}
	}
	use()
}
