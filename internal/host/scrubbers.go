package host

import (
	"reflect"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/mask"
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

// eachField visits the specs of some fields, and of all beneath them, with their dotted paths.
func eachField(specs reflect.Value, prefix string, visit func(path string, spec reflect.Value)) {
	for _, spec := range specs.Seq2() {
		path := prefix + spec.FieldByName("Name").String()
		visit(path, spec)
		eachField(spec.FieldByName("Children"), path+".", visit)
	}
}

// SecretFields returns the secret fields of all the components that a service could build.
func SecretFields(res *service.Resources) (mask.Fields, error) {
	mgr, ok := managerOf(service.NewInternalResources, res)
	if !ok {
		return nil, errUnknownBenthos
	}
	return secretFields(reflect.ValueOf(mgr.Environment())), nil
}

func secretFields(env reflect.Value) mask.Fields {
	secret := mask.Fields{}
	for _, kind := range []string{"Buffer", "Cache", "Input", "Metrics", "Output", "Processor", "RateLimit", "Scanner", "Tracers"} {
		for _, component := range env.MethodByName(kind + "Docs").Call(nil)[0].Seq2() {
			fields := component.FieldByName("Config").FieldByName("Children")
			eachField(fields, component.FieldByName("Name").String()+".", func(path string, spec reflect.Value) {
				if spec.FieldByName("IsSecret").Bool() {
					secret[path] = true
				}
			})
		}
	}
	return secret
}
