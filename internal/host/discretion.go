package host

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// Two of Benthos's components show values in a way that no pattern could recognise. A subprocess passes on whatever its
// program writes, and group_by_value tags a span with the value. So each is built with a logger or a tracer of its own.

// buildDiscreet builds a processor that shows no value.
func buildDiscreet[C any, M manager, P processor[Batch], Batch ~[]Part, Part part[Part]](build func(C, M) (P, error), config C, mgr M) (P, error) {
	switch typeOf(config) {
	case "group_by_value":
		if provider, ok := peek[trace.TracerProvider](mgr, "tracer"); ok {
			poke[trace.TracerProvider](mgr, "tracer", untaggedProvider{provider})
		}
	case "subprocess":
		withhold(mgr, relayedByProcessor)
		built, err := build(config, mgr)
		if err != nil {
			return built, err
		}
		return as[P](subprocess[P, Batch, Part]{built})
	}
	return build(config, mgr)
}

// makeInputDiscreet comes before an input is built.
func makeInputDiscreet(config any, mgr manager) {
	if typeOf(config) == "subprocess" {
		withhold(mgr, func(format string, _ []any) bool { return format == "Failed to read message: %v\n" })
	}
}

func typeOf(config any) string { return reflect.ValueOf(config).FieldByName("Type").String() }

// relayedByProcessor recognises the lines of the subprocess processor that hold its program's words. Those that it logs
// once the program has ended are their own format.
func relayedByProcessor(format string, args []any) bool {
	if len(args) == 0 {
		return format != "Subprocess started" && format != "Subprocess exited"
	}
	return format == "Failed to send message to subprocess: %v\n" || format == "Processor failed: %v"
}

// withhold has a component's logger mask the whole of some lines. Each constructor has a manager of its own.
func withhold(mgr manager, relayed func(format string, args []any) bool) {
	if field, ok := hidden(mgr, "logger"); ok {
		field.Set(maskLogger(service.NewInternalResources, field, watching{relayed: relayed}))
	}
}

// subprocess marks the failures of that processor, whose text is the program's own, so that any later line can be masked.
type subprocess[P processor[Batch], Batch ~[]Part, Part part[Part]] struct{ inner P }

func (s subprocess[_, _, _]) Close(ctx context.Context) error { return s.inner.Close(ctx) }

func (s subprocess[_, Batch, _]) ProcessBatch(ctx context.Context, batch Batch) ([]Batch, error) {
	earlier := make([]error, len(batch))
	for i, message := range batch {
		earlier[i] = message.ErrorGet()
	}
	results, err := s.inner.ProcessBatch(ctx, batch)
	for i, message := range slices.Concat(results...) { // It gives one message for each.
		if flag := message.ErrorGet(); flag != nil && !errors.Is(flag, earlier[i]) {
			message.ErrorSet(fmt.Errorf("%s%w", mask.Relayed, flag))
		}
	}
	return results, err
}

// untaggedProvider makes spans that lack the tag of group_by_value.
type untaggedProvider struct{ trace.TracerProvider }

func (p untaggedProvider) Tracer(name string, options ...trace.TracerOption) trace.Tracer {
	return untaggedTracer{p.TracerProvider.Tracer(name, options...)}
}

type untaggedTracer struct{ trace.Tracer }

func (t untaggedTracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	ctx, span := t.Tracer.Start(ctx, name, options...)
	return ctx, untaggedSpan{span}
}

type untaggedSpan struct{ trace.Span }

func (s untaggedSpan) SetAttributes(attributes ...attribute.KeyValue) {
	s.Span.SetAttributes(slices.DeleteFunc(slices.Clone(attributes), func(a attribute.KeyValue) bool { return a.Key == "group" })...)
}
