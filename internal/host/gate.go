package host

import (
	"context"
	"fmt"
	"reflect"
	"slices"
)

// A gate is the tap that takes flagged messages out of a batch before any of it is written. It runs as the last of an
// output's own processors, so every real component keeps its path. It has no metrics, and needs no log, since the
// processor that failed has reported the cause and the input reports each retry.

// gateName is the type of the processor. A config cannot use it, since only withGate gives it its Plugin.
const gateName = "jms_gate"

// addGateType makes the name known to an environment.
func addGateType[Spec, Constructor any](add func(Constructor, Spec) error, constructor Constructor) error {
	var spec Spec
	reflect.ValueOf(&spec).Elem().FieldByName("Name").SetString(gateName)
	return add(constructor, spec)
}

// withGate returns the config of an output with a gate after its processors.
func withGate[Config any](config Config, blame Blame) Config {
	processors := reflect.ValueOf(&config).Elem().FieldByName("Processors")
	gate := reflect.New(processors.Type().Elem()).Elem()
	gate.FieldByName("Type").SetString(gateName)
	gate.FieldByName("Plugin").Set(reflect.ValueOf(blame))
	// The list is clipped, so that appending leaves Benthos's own copy as it is.
	processors.Set(reflect.Append(processors.Slice3(0, processors.Len(), processors.Len()), gate))
	return config
}

// gateIn reports whether the config of a processor is one that withGate made.
func gateIn(config any) (blame Blame, isGate bool) {
	blame, isGate = reflect.ValueOf(config).FieldByName("Plugin").Interface().(Blame)
	return blame, isGate
}

// part is Benthos's own type of a message.
type part interface {
	GetContext() context.Context
	ErrorGet() error
}

// processor is Benthos's own interface of a processor.
type processor[Batch any] interface {
	ProcessBatch(context.Context, Batch) ([]Batch, error)
	Close(context.Context) error
}

type gate[Batch ~[]Part, Part part] struct{ blame Blame }

// ProcessBatch leaves in a flagged message that cannot be blamed, for the output to deal with.
func (g gate[Batch, Part]) ProcessBatch(_ context.Context, batch Batch) ([]Batch, error) {
	rest := make(Batch, 0, len(batch))
	for _, message := range batch {
		// The words are those of reject_errored, so that a dead letter gives the same reason either way.
		err := message.ErrorGet()
		if err == nil || !g.blame.Alone(message.GetContext(), fmt.Errorf("rejecting due to failed processing: %w", err)) {
			rest = append(rest, message)
		}
	}
	// A delivery that was split has other parts, which may come before the one that failed.
	rest = slices.DeleteFunc(rest, func(message Part) bool { return g.blame.Recorded(message.GetContext()) })
	if len(rest) == 0 {
		return nil, nil
	}
	return []Batch{rest}, nil
}

func (gate[_, _]) Close(context.Context) error { return nil }
