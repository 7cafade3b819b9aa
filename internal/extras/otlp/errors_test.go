package otlp

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Benthos means to give a span the text of its error, but pairs the arguments wrongly, and so drops it. A version that
// mends this needs an exporter that passes the events through mask.Text.
func TestASpanShowsThatItFailedAndNoValue(t *testing.T) {
	var sent atomic.Value
	address := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent.Store(string(body))
	}))
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(fmt.Sprintf(`
logger: { level: none }
tracer: { open_telemetry_collector: { http: [ address: %q ] } }
input: { generate: { count: 1, interval: "", mapping: 'root.card = "4929017x"' } }
pipeline: { processors: [ bloblang: root = this.card.number(), catch: [] ] }
output: { drop: {} }`, address)))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	assert.Contains(t, sent.Load(), "error")
	assert.NotContains(t, sent.Load(), "4929017")
}
