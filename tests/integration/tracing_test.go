package integration

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	javaTrace  = "11111111111111111111111111111111"
	javaSpan   = "2222222222222222"
	javaParent = "00-" + javaTrace + "-" + javaSpan + "-01"
	// Its sender chose not to sample it.
	otherParent = "00-33333333333333333333333333333333-4444444444444444-00"
)

func inTrace(text, parent string) harness.Message {
	return harness.Message{Text: text, Properties: map[string]harness.Value{
		"traceparent": harness.String(parent), "tracestate": harness.String("vendor=" + text),
	}}
}

// runTraced runs a config to its end, with the tracer "recorder" to choose. It returns the input's spans.
func runTraced(t *testing.T, config string) (byTraceParent map[string]sdktrace.ReadOnlySpan) {
	recorder, env := tracetest.NewSpanRecorder(), service.NewEnvironment()
	require.NoError(t, env.RegisterOtelTracerProvider("recorder", service.NewConfigSpec(), func(*service.ParsedConfig) (trace.TracerProvider, error) {
		return sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)), nil
	}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(config+"\nhttp: { enabled: false }"))
	builder.SetLogger(slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(patient(t)))

	byTraceParent = map[string]sdktrace.ReadOnlySpan{}
	for _, span := range recorder.Started() {
		if id := span.SpanContext(); span.Name() == "input_jms_input" {
			byTraceParent[fmt.Sprintf("00-%s-%s-01", id.TraceID(), id.SpanID())] = span
		}
	}
	return byTraceParent
}

func TestEachMessageOfAnEpochContinuesItsOwnTrace(t *testing.T) {
	t.Parallel()
	harness.EachTunedTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		in, calls, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
		java := tg.Java(t)
		responder := java.Respond(calls, harness.ByCorrelationID)
		java.Send(in, inTrace("a", javaParent), inTrace("b", otherParent), inTrace("c", "malformed"), harness.Text("d"))
		spans := runTraced(t, fmt.Sprintf(`
tracer: { recorder: {} }
input: { jms_input: { %s, mode: drain, batching: { count: 4 } } }
pipeline: { threads: 1, processors: [ { jms_request: { %s } } ] }
output: { reject_errored: { jms_output: { %s } } }`, at(tg.URL(), in), at(tg.URL(), calls), at(tg.URL(), out)))

		for _, got := range [][]harness.Message{responder.Requests(), java.Receive(out, 4)} {
			require.Len(t, got, 4)
			parent := func(i int) string { return got[i].Properties["traceparent"].Text }
			require.Contains(t, spans, parent(0))
			assert.Equal(t, javaTrace, spans[parent(0)].Parent().TraceID().String())
			assert.Equal(t, javaSpan, spans[parent(0)].Parent().SpanID().String())
			assert.Equal(t, harness.String("vendor=a"), got[0].Properties["tracestate"])

			assert.Regexp(t, `^00-3{32}-[0-9a-f]{16}-00$`, parent(1))
			assert.Equal(t, harness.String("vendor=b"), got[1].Properties["tracestate"])

			for i := 2; i < 4; i++ {
				require.Contains(t, spans, parent(i))
				assert.False(t, spans[parent(i)].Parent().IsValid(), "it starts a trace")
				assert.NotContains(t, got[i].Properties, "tracestate")
			}
		}
	})
}

func TestTraceContextThatIsNotOursToChangeIsLeftAlone(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	sent := inTrace("a", javaParent)
	for name, c := range map[string]struct {
		tracer, mapping, fields string
		sent, want              harness.Message
	}{
		"no tracer":           {"none", "root = content()", "", sent, sent},
		"no tracer, no trace": {"none", "root = content()", "", harness.Text("a"), harness.Text("a")},
		"set by a mapping":    {"recorder", fmt.Sprintf("meta traceparent = %q", otherParent), "", sent, inTrace("a", otherParent)},
		"excluded":            {"recorder", "root = content()", ", metadata: { exclude_prefixes: [ trace ] }", sent, harness.Text("a")},
		"envelope with none":  {"recorder", `root = { "body": "a" }`, ", format: envelope", sent, harness.Text("a")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
			tg.Java(t).Send(in, c.sent)
			runTraced(t, fmt.Sprintf(`
tracer: { %s: {} }
input: { jms_input: { %s, mode: drain } }
pipeline: { processors: [ { mapping: %q } ] }
output: { reject_errored: { jms_output: { %s } } }`, c.tracer, at(tg.URL(), in), c.mapping, at(tg.URL(), out)+c.fields))
			assert.Equal(t, c.want.Properties, tg.Java(t).ReceiveOne(out).Properties)
		})
	}
}

func TestAReplyDoesNotMoveItsCallerToAnotherTrace(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, calls, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	sent := inTrace("a", javaParent)
	tg.Java(t).Send(in, sent)
	harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s } }
pipeline: { processors: [ { mapping: 'meta traceparent = %q' }, { mapping: 'meta tracestate = "theirs=1"' } ] }
output: { jms_output: { reply: true, transactions: join } }`, at(tg.URL(), calls), otherParent))
	runTraced(t, fmt.Sprintf(`
input: { jms_input: { %s, mode: drain } }
pipeline: { processors: [ { jms_request: { %s } } ] }
output: { reject_errored: { jms_output: { %s } } }`, at(tg.URL(), in), at(tg.URL(), calls), at(tg.URL(), out)))
	assert.Equal(t, sent.Properties, tg.Java(t).ReceiveOne(out).Properties)
}
