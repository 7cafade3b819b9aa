package host

import (
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// ErrorHandling is a section of the main config. Later versions of Benthos have one of the same name.
func ErrorHandling() *service.ConfigField {
	return service.NewObjectField("error_handling",
		service.NewBoolField("strict").Default(true).Description("Whether a processor's failure fails its message, unless the config "+
			"handles it. With `false`, the message goes on as it was before that processor, and is written and acknowledged."),
	).Description("What becomes of a message whose processor has failed.").Advanced()
}

// Lenient reads that section.
func Lenient(main *service.ParsedConfig) bool {
	strict, err := main.FieldBool("error_handling", "strict")
	return err == nil && !strict
}

// WithErrorHandling adds that section to whatever schema an earlier option has set.
func WithErrorHandling() service.CLIOptFunc {
	return func(builder *service.CLIOptBuilder) {
		field := reflect.ValueOf(ErrorHandling().XUnwrapper()).MethodByName("Unwrap").Call(nil)
		editSchema(cliOptions(builder), func(schema reflect.Value) reflect.Value { return reflect.Append(schema, field...) })
	}
}
