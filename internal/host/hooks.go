package host

import (
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
)

// Hooks are what Benthos's command line calls as a service starts, in this order. Any may be nil.
type Hooks struct {
	FlagsParsed   func(*cli.Context) error
	ConfigParsed  func(*service.ParsedConfig) error
	StreamStarted func(*service.RunningStreamSummary) error
}

// cliOptions returns the struct in which Benthos gathers the options of its command line.
func cliOptions(builder *service.CLIOptBuilder) reflect.Value {
	held, _ := hidden(builder, "opts") // A change here fails TestAProgramKeepsItsOwnHooks.
	return held.Elem()
}

// Option sets the hooks, and keeps any that an earlier option has set, which Benthos's own options would replace.
// Those run after ours.
func (h Hooks) Option() service.CLIOptFunc {
	return func(builder *service.CLIOptBuilder) {
		options := cliOptions(builder)
		flags, _ := options.FieldByName("CustomRunFlags").Interface().([]cli.Flag)
		add := func(name string, given bool, set service.CLIOptFunc) {
			if hook := options.FieldByName(name); given {
				theirs := reflect.ValueOf(hook.Interface())
				set(builder)
				hook.Set(inTurn(reflect.ValueOf(hook.Interface()), theirs))
			}
		}
		add("CustomRunExtractFn", h.FlagsParsed != nil, service.CLIOptCustomRunFlags(flags, h.FlagsParsed))
		add("OnManagerInitialised", h.ConfigParsed != nil, service.CLIOptOnConfigParse(h.ConfigParsed))
		add("OnStreamInit", h.StreamStarted != nil, service.CLIOptOnStreamStart(h.StreamStarted))
	}
}

// editSchema passes the fields of the main config through edit, after any earlier option has had its turn.
func editSchema(options reflect.Value, edit func(fields reflect.Value) reflect.Value) {
	hook := options.FieldByName("MainConfigSpecCtor")
	theirs := reflect.ValueOf(hook.Interface())
	hook.Set(reflect.MakeFunc(hook.Type(), func([]reflect.Value) []reflect.Value {
		return []reflect.Value{edit(theirs.Call(nil)[0])}
	}))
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
