package convert

import (
	"context"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// The properties of W3C trace context. With no tracer they are relayed like any other.
const (
	traceParent = "traceparent"
	traceState  = "tracestate"
)

// HasTracer reports whether the service has a tracer configured.
func HasTracer(res *service.Resources) bool {
	_, none := res.OtelTracer().(noop.TracerProvider)
	return !none
}

// ContinueTrace makes the sender's span, if m names one, the parent of the span that Benthos starts.
func ContinueTrace(ctx context.Context, m *message.Message) context.Context {
	return propagation.TraceContext{}.Extract(ctx, traceCarrier{m})
}

// passTraceOn names the span of msg, if it has one, as the parent of what m leads to.
func (e *Encoder) passTraceOn(m *message.Message, msg *service.Message) {
	span := trace.SpanContextFromContext(msg.Context())
	if !span.IsValid() || startsWithAny(traceParent, e.excluded) {
		return
	}
	// A trace that a mapping, an envelope or another input's metadata gave is the one to follow,
	// and an envelope that has none is sent as it stands.
	own := trace.SpanContextFromContext(ContinueTrace(context.Background(), m))
	if own.TraceID() != span.TraceID() && (own.IsValid() || e.Format == FormatEnvelope) {
		return
	}
	if startsWithAny(traceState, e.excluded) {
		span = span.WithTraceState(trace.TraceState{})
	}
	m.Properties = withoutTrace(m.Properties)
	propagation.TraceContext{}.Inject(trace.ContextWithSpanContext(context.Background(), span), traceCarrier{m})
}

func withoutTrace(properties message.Map) message.Map {
	return slices.DeleteFunc(slices.Clone(properties), func(p message.Entry) bool {
		name, _ := p.Name()
		return name == traceParent || name == traceState
	})
}

// traceCarrier shows a message's properties to OpenTelemetry.
type traceCarrier struct{ m *message.Message }

func (c traceCarrier) Keys() []string { return []string{traceParent, traceState} }

func (c traceCarrier) Get(key string) string {
	for _, p := range slices.Backward(c.m.Properties) {
		if name, _ := p.Name(); name == key {
			return HeaderText(plainValue(p.Value))
		}
	}
	return ""
}

func (c traceCarrier) Set(key, value string) {
	c.m.Properties = append(c.m.Properties, message.Entry{Key: key, Value: value})
}
