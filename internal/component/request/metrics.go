package request

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
)

// requestMetrics is requester.Metrics on Benthos's API.
type requestMetrics struct {
	pending              *service.MetricGauge
	timedOut, reconnects *service.MetricCounter
}

func newRequestMetrics(m *service.Metrics) *requestMetrics {
	return &requestMetrics{
		pending:    m.NewGauge("jms_requests_pending"),
		timedOut:   metrics.NewCounter(m, "jms_requests_timed_out"),
		reconnects: metrics.NewCounter(m, metrics.Reconnects),
	}
}

func (m *requestMetrics) Pending(requests int) { m.pending.Set(int64(requests)) }
func (m *requestMetrics) TimedOut()            { m.timedOut.Incr(1) }
func (m *requestMetrics) Reconnect()           { m.reconnects.Incr(1) }
