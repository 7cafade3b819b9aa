package host

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// outlet builds one output with all that stands around it. A write passes these, where the output has them:
//
//  1. the tap of a case of a switch, and the mark on the failures that the config has sent here;
//  2. the output's own processors;
//  3. a gate, a reader of payloads, the trial of a switch's checks, and its turns;
//  4. the batch policy of one of Benthos's outputs, if that has processors, and a second gate;
//  5. the output itself.
type outlet[C any, M manager, P any, O streamedOutput[T, S], T any, PT transaction[T], S statuses, Batch ~[]Part, Part part[Part]] struct {
	*output
	options Options
	mgr     M
	build   func(C, M, ...P) (O, error)
}

func (o outlet[C, _, P, O, _, _, _, Batch, Part]) assemble(config C, pipelines []P) (running O, err error) {
	at, text := strings.Join(o.path, "."), yamlOf(config)
	needs := shape.OutletOf(text, o.options.Templates)
	if o.options.Lenient {
		needs = shape.Outlet{Rejects: needs.Rejects, Refuses: needs.Refuses, Switches: needs.Switches}
	} else if fields := shape.Amended(shape.Output, text); fields != nil {
		config = withFields(config, fields)
	}
	g := gate[Batch, Part]{blame: o.options.Blame, log: resourcesOf(o.mgr).Logger(), refuses: failed[Part]}
	if needs.Rejects {
		g.refuses = flagged[Part]
	}

	bare := config
	processors := reflect.ValueOf(&bare).Elem().FieldByName("Processors")
	hasProcessors := processors.Len() > 0 || len(pipelines) > 0
	processors.SetZero()
	if needs.Batching != nil {
		running, err = o.build(withFields(bare, needs.Unbatched), o.mgr)
		running, err = o.filtered(running, err, g.sift)
		running, err = o.around(running, err, bare, needs.Batching)
	} else {
		running, err = o.build(bare, o.mgr)
	}
	g.exact = slices.Contains(o.taps.Gates, at)
	if needs.Refuses {
		running, err = o.filtered(running, err, refusing[Batch])
	}
	if needs.Switches {
		running, err = o.filtered(running, err, givingTurns[Batch]())
	}
	if needs.Checks != nil && err == nil {
		checks, malformed := parseChecks(o.mgr, needs.Checks)
		running, err = o.filtered(running, malformed, g.routing(checks))
	}
	if reading := shape.ReadingOf(shape.Output, text); reading.Looks() && !o.options.Lenient {
		running, err = o.filtered(running, err, g.reading(readerOf[Batch](o.mgr, reading)))
	}
	if slices.Contains(o.failures.Gates, at) || needs.Gated && needs.Batching == nil {
		running, err = o.filtered(running, err, g.sift)
	}
	if hasProcessors {
		running, err = o.around(running, err, config, shape.Object(nil), pipelines...)
	}
	if slices.Contains(o.failures.Handlers, at) {
		running, err = o.filtered(running, err, func(batch Batch) (Batch, verdict) { return handled(batch), nil })
	}
	if slices.Contains(o.taps.Writes, at) {
		running, err = o.filtered(running, err, blamingWrites[Batch](o.options.Blame))
	}
	return running, err
}

// filtered puts a filter before an output, unless that could not be built.
func (o outlet[_, _, _, O, T, PT, S, Batch, Part]) filtered(inner O, err error, f filter[Batch]) (O, error) {
	if err != nil {
		return inner, err
	}
	open, closeNow := context.WithCancel(context.Background())
	return as[O](&tapped[T, PT, S, Batch, Part]{streamedOutput: inner, filter: f, open: open, close: closeNow})
}

// around puts a batch policy and the processors of a config before an output, unless that could not be built. Benthos
// does that only in an output's constructor. So this builds a broker of one output, which is no more than that output,
// and has watchOutputs answer with inner when the broker asks for it.
func (o outlet[C, _, P, O, _, _, _, _, _]) around(inner O, err error, config C, batching *yaml.Node, pipelines ...P) (O, error) {
	if err != nil {
		return inner, err
	}
	standIn := shape.Object(shape.Entries{"drop": shape.Object(nil)})
	config = withFields(config, shape.Object(shape.Entries{
		"pattern": shape.Text("greedy"), "outputs": shape.List(standIn), "batching": batching,
	}))
	reflect.ValueOf(&config).Elem().FieldByName("Type").SetString("broker")
	o.built = inner
	outer, err := o.build(config, o.mgr, pipelines...)
	if err != nil {
		inner.TriggerCloseNow()
	}
	return outer, err
}

// withFields returns the config of a component with other fields.
func withFields[Config any](config Config, fields *yaml.Node) Config {
	reflect.ValueOf(&config).Elem().FieldByName("Plugin").Set(reflect.ValueOf(fields))
	return config
}
