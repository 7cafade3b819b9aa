// Package metrics holds what the components' metrics have in common.
package metrics

import (
	"github.com/redpanda-data/benthos/v4/public/service"
)

// The metrics that an input and an output both have. docs/metrics.md describes them all.
const (
	CommitLatency = "jms_commit_latency_ns"
	Reconnects    = "jms_reconnects"
)

// NewCounter starts at zero, since Prometheus sees no increase in a series that is born at one.
func NewCounter(m *service.Metrics, name string) *service.MetricCounter {
	counter := m.NewCounter(name)
	counter.Incr(0)
	return counter
}
