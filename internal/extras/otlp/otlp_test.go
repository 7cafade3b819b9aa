package otlp

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
)

func TestMain(m *testing.M) {
	// Only a stop sends anything, so each test that sees a span shows the flush too.
	os.Setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000")
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent())
}

// collector counts the spans that it is sent over HTTP, and keeps their resource's attributes.
type collector struct {
	mu    sync.Mutex
	spans int
	tags  map[string]string
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collectorpb.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tags = map[string]string{}
	for _, resource := range request.ResourceSpans {
		for _, tag := range resource.Resource.Attributes {
			c.tags[tag.Key] = tag.Value.GetStringValue()
		}
		for _, scope := range resource.ScopeSpans {
			c.spans += len(scope.Spans)
		}
	}
}

func serve(t *testing.T, handler http.Handler) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func build(fields string, args ...any) (trace.TracerProvider, error) {
	conf, err := spec().ParseYAML(fmt.Sprintf(fields, args...), nil)
	if err != nil {
		return nil, err
	}
	return newProvider(conf)
}

// record makes spans under a parent, and stops the tracer.
func record(parent context.Context, t *testing.T, spans int, fields string, args ...any) {
	p, err := build(fields, args...)
	require.NoError(t, err)
	for range spans {
		_, span := p.Tracer("test").Start(parent, "test")
		span.End()
	}
	require.NoError(t, p.(*provider).Shutdown(t.Context()))
}

func TestEachCollectorGetsTheSpansOfALargeEpochAndTheTags(t *testing.T) {
	var first, second collector
	record(t.Context(), t, 5000, "{ service: billing, tags: { region: eu }, http: [ { address: %q }, { address: %q } ] }",
		serve(t, &first), serve(t, &second))
	for _, c := range []*collector{&first, &second} {
		assert.Equal(t, 5000, c.spans)
		assert.Subset(t, c.tags, map[string]string{"service.name": "billing", "region": "eu"})
	}
}

func TestSamplingFollowsTheSender(t *testing.T) {
	sender := func(flags trace.TraceFlags) context.Context {
		return trace.ContextWithRemoteSpanContext(t.Context(),
			trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}, TraceFlags: flags}))
	}
	for _, c := range []struct {
		parent   context.Context
		sampling string
		want     int
	}{
		{t.Context(), "{ enabled: true, ratio: 0 }", 0},
		{t.Context(), "{ enabled: true, ratio: 1 }", 1},
		{t.Context(), "{ ratio: 0 }", 1},
		{sender(trace.FlagsSampled), "{ enabled: true, ratio: 0 }", 1},
		{sender(0), "{}", 0},
	} {
		var got collector
		record(c.parent, t, 1, "{ sampling: %s, http: [ { address: %q } ] }", c.sampling, serve(t, &got))
		assert.Equal(t, c.want, got.spans, c.sampling)
	}
}

func TestSecureMeansTLSWhateverTheEnvironmentSays(t *testing.T) {
	var got collector
	server := httptest.NewTLSServer(&got)
	defer server.Close()
	root := filepath.Join(t.TempDir(), "root.pem")
	require.NoError(t, os.WriteFile(root, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	const fields = "http: [ { address: %q, secure: true } ]"
	address := server.Listener.Addr().String()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+address)

	record(t.Context(), t, 1, fields, address)
	assert.Zero(t, got.spans, "the certificate is not trusted yet")
	t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", root)
	record(t.Context(), t, 1, fields, address)
	assert.Equal(t, 1, got.spans)
}

func TestASilentCollectorHoldsUpNeitherTheStopNorAnother(t *testing.T) {
	var healthy collector
	stopped := make(chan struct{})
	silent := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-stopped }))
	defer close(stopped)
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")

	var log strings.Builder
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(fmt.Sprintf(`
http: { enabled: false }
input: { generate: { count: 1, mapping: root = 1 } }
output: { drop: {} }
tracer: { open_telemetry_collector: { http: [ { address: %q }, { address: %q } ] } }`, silent, serve(t, &healthy))))
	builder.SetLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))

	assert.Positive(t, healthy.spans)
	assert.Contains(t, log.String(), "Spans are lost")
}

func TestMistakesAreRefusedWithTheirFix(t *testing.T) {
	for fields, want := range map[string]string{
		"{}": "name a collector",
		"http: [ { address: 'https://a:4318' } ]":                              "http[0].address must be a host and port",
		"http: [ { address: 'a:4318/v1/traces' } ]":                            "no scheme or path",
		"grpc: [ { address: a }, { address: 'me:hunter2@a' } ]":                "grpc[1].address",
		"grpc: [ { address: '' } ]":                                            "grpc[0].address",
		"{ grpc: [ { address: a } ], sampling: { enabled: true } }":            "from 0 to 1",
		"{ grpc: [ { address: a } ], sampling: { enabled: true, ratio: 50 } }": "from 0 to 1",
	} {
		_, err := build("%s", fields)
		if assert.ErrorContains(t, err, want, fields) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
