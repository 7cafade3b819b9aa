package integration

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// receivedSpan has the names that OTLP's JSON gives its fields, and ids in hex as that does.
type receivedSpan struct{ TraceID, SpanID, ParentSpanID, Name string }

// followOneTrace posts an order to one sample, which sends it to a queue, from which another writes it to a table.
// The first exports over HTTP and the second over gRPC.
func followOneTrace(t *testing.T, overHTTP, overGRPC string, received func() []receivedSpan) {
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	orders, addr, db := tidyQueue(t, tg.Broker), harness.FreeAddr(t), harness.NewDatabase(t, harness.SQLite)
	start := func(sample, protocol, collector string, env ...string) *harness.Process {
		tracer := fmt.Sprintf("tracer: { open_telemetry_collector: { %s: [ { address: %q } ] } }", protocol, collector)
		// With so long a delay, only the stop sends any span.
		env = append(env, "JMS_URL="+tg.URL(), "ORDERS="+orders, "OTEL_BSP_SCHEDULE_DELAY=3600000")
		return harness.Run(t, readText(t, harness.Root(), "config", sample)+"http: {}\n"+tracer, env...)
	}

	front := start("http_to_queue.yaml", "http", overHTTP, "HTTP_ADDRESS="+addr)
	front.WaitLog("Sending to")
	harness.Eventually(t, "the post to be accepted", func() bool {
		status, _ := tryHTTP(t, http.MethodPost, "http://"+addr+"/orders", `{"id":7,"price":2}`, http.Header{"Traceparent": {javaParent}})
		return status == http.StatusOK
	})
	back := start("queue_to_sql.yaml", "grpc", overGRPC, "HTTP_ADDRESS=127.0.0.1:0", "SQL_DSN="+db.DSN(), "MODE=drain")
	require.Zero(t, front.Stop())
	require.Zero(t, back.Wait())
	require.Equal(t, []int{7}, db.Numbers("SELECT id FROM orders"))

	var path []string
	harness.Eventually(t, "a path of spans from the table back to the caller", func() bool {
		spans := received()
		path = nil
		at := slices.IndexFunc(spans, func(s receivedSpan) bool { return s.Name == "output_sql_output" })
		for at >= 0 && spans[at].TraceID == javaTrace {
			span := spans[at]
			if path = slices.Insert(path, 0, span.Name); span.ParentSpanID == javaSpan {
				return true
			}
			at = slices.IndexFunc(spans, func(s receivedSpan) bool { return s.SpanID == span.ParentSpanID })
		}
		return false
	})
	assert.Equal(t, []string{"input_http_server_post", "input_jms_input", "output_sql_output"}, path)
}

// otlpReceiver takes spans over both protocols, with OTLP's own types.
type otlpReceiver struct {
	collectorpb.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []receivedSpan
}

func (r *otlpReceiver) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				r.spans = append(r.spans, receivedSpan{hex.EncodeToString(s.TraceId), hex.EncodeToString(s.SpanId), hex.EncodeToString(s.ParentSpanId), s.Name})
			}
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func (r *otlpReceiver) ServeHTTP(w http.ResponseWriter, post *http.Request) {
	var request collectorpb.ExportTraceServiceRequest
	if body, err := io.ReadAll(post.Body); err != nil || post.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	_, _ = r.Export(post.Context(), &request) // It never fails.
}

func (r *otlpReceiver) received() []receivedSpan {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.spans)
}

func TestOneTraceRunsFromARequestThroughAQueueToATable(t *testing.T) {
	t.Parallel()
	var receiver otlpReceiver
	overHTTP := httptest.NewServer(&receiver)
	t.Cleanup(overHTTP.Close)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	overGRPC := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(overGRPC, &receiver)
	go func() { _ = overGRPC.Serve(listener) }() // It returns when it is stopped.
	t.Cleanup(overGRPC.Stop)

	followOneTrace(t, overHTTP.Listener.Addr().String(), listener.Addr().String(), receiver.received)
}
