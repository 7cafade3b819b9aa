package fields

import (
	"reflect"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// ScrubbingNumbers repairs the secret fields among these, and beneath them. Benthos's scrubber fails
// on a secret that YAML reads as a number, which stops the service with the secret in the error.
//
// There is no supported way to change a scrubber, so this uses hooks that Benthos keeps for itself,
// and leaves the fields alone if their shape changes.
func ScrubbingNumbers(fields []*service.ConfigField) []*service.ConfigField {
	for i, field := range fields {
		fields[i] = withRepairedScrubbers(field, service.NewInternalField)
	}
	return fields
}

// withRepairedScrubbers is generic because Spec is a type that we cannot import.
func withRepairedScrubbers[Spec any](field *service.ConfigField, wrap func(Spec) *service.ConfigField) *service.ConfigField {
	wrapper, ok := field.XUnwrapper().(interface{ Unwrap() Spec })
	if !ok {
		return field
	}
	spec := wrapper.Unwrap()
	repairScrubbers(reflect.ValueOf(&spec).Elem())
	return wrap(spec)
}

func repairScrubbers(spec reflect.Value) {
	if scrubber := spec.FieldByName("Scrubber"); scrubber.Kind() == reflect.String {
		scrubber.SetString(strings.ReplaceAll(scrubber.String(), "this.trim()", "this.string().trim()"))
	}
	if children := spec.FieldByName("Children"); children.Kind() == reflect.Slice {
		for i := range children.Len() {
			repairScrubbers(children.Index(i))
		}
	}
}
