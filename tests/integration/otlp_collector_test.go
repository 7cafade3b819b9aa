//go:build heavy

package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestOneTraceReachesTheOpenTelemetryCollector(t *testing.T) {
	t.Parallel()
	collector := harness.PrivateServer(t, "otelcol")
	followOneTrace(t, collector.Addr(), fmt.Sprint("127.0.0.1:", collector.Port()+1), func() (spans []receivedSpan) {
		for line := range strings.Lines(collector.Logs()) {
			var printed struct {
				ResourceSpans []struct {
					ScopeSpans []struct{ Spans []receivedSpan }
				}
			}
			_ = json.Unmarshal([]byte(line), &printed) // The other lines are the Collector's log.
			for _, resource := range printed.ResourceSpans {
				for _, scope := range resource.ScopeSpans {
					spans = append(spans, scope.Spans...)
				}
			}
		}
		return spans
	})
}
