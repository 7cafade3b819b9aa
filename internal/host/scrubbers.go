package host

import (
	"reflect"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// RepairScrubbers has the scrubbers of a field, and of those beneath it, accept a secret that is a number.
// If Benthos's hooks have changed, it leaves the field alone.
func RepairScrubbers(field *service.ConfigField) *service.ConfigField {
	return withRepairedScrubbers(field, service.NewInternalField)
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
