package host

import (
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
)

// Hooks are what Benthos's command line calls as a service starts, in this order.
type Hooks struct {
	FlagsParsed   func(*cli.Context) error
	ConfigParsed  func(*service.ParsedConfig) error
	StreamStarted func(*service.RunningStreamSummary) error
}

// Option sets the hooks, and keeps any that an earlier option has set, which Benthos's own options would replace.
// Those run after ours.
func (h Hooks) Option() service.CLIOptFunc {
	return func(builder *service.CLIOptBuilder) {
		held, _ := hidden(builder, "opts") // A change here fails TestAProgramKeepsItsOwnHooks.
		options := held.Elem()
		flags, _ := options.FieldByName("CustomRunFlags").Interface().([]cli.Flag)
		for name, set := range map[string]service.CLIOptFunc{
			"CustomRunExtractFn":   service.CLIOptCustomRunFlags(flags, h.FlagsParsed),
			"OnManagerInitialised": service.CLIOptOnConfigParse(h.ConfigParsed),
			"OnStreamInit":         service.CLIOptOnStreamStart(h.StreamStarted),
		} {
			hook := options.FieldByName(name)
			theirs := reflect.ValueOf(hook.Interface())
			set(builder)
			hook.Set(inTurn(reflect.ValueOf(hook.Interface()), theirs))
		}
	}
}

// inTurn joins two functions of one type, which return only an error. The second may be nil.
func inTurn(first, second reflect.Value) reflect.Value {
	return reflect.MakeFunc(first.Type(), func(args []reflect.Value) []reflect.Value {
		if result := first.Call(args); !result[0].IsNil() || second.IsNil() {
			return result
		}
		return second.Call(args)
	})
}
