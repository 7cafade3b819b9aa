package jms

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// The metrics that an input and an output both have. docs/metrics.md describes them all.
const (
	metricCommitLatency = "jms_commit_latency_ns"
	metricReconnects    = "jms_reconnects"
)

// newCounter starts at zero, since Prometheus sees no increase in a series that is born at one.
func newCounter(m *service.Metrics, name string) *service.MetricCounter {
	counter := m.NewCounter(name)
	counter.Incr(0)
	return counter
}

// inputMetrics is consumer.Metrics on Benthos's API.
type inputMetrics struct {
	windowMessages, windowBytes, epochSize *service.MetricGauge
	commitLatency                          *service.MetricTimer

	epochs, committed, retries, redeliveries, deadLetters, setAside, reconnects *service.MetricCounter
}

func newInputMetrics(m *service.Metrics) *inputMetrics {
	epochs := m.NewCounter("jms_epochs", "outcome")
	for _, outcome := range []consumer.Outcome{consumer.Committed, consumer.RolledBack, consumer.InDoubt} {
		epochs.Incr(0, string(outcome))
	}
	return &inputMetrics{
		windowMessages: m.NewGauge("jms_window_messages"),
		windowBytes:    m.NewGauge("jms_window_bytes"),
		commitLatency:  m.NewTimer(metricCommitLatency),
		epochSize:      m.NewGauge("jms_epoch_size"),
		epochs:         epochs,
		committed:      newCounter(m, "jms_committed_messages"),
		retries:        newCounter(m, "jms_retries"),
		redeliveries:   newCounter(m, "jms_redeliveries"),
		deadLetters:    newCounter(m, "jms_dead_letters"),
		setAside:       newCounter(m, "jms_set_aside"),
		reconnects:     newCounter(m, metricReconnects),
	}
}

func (m *inputMetrics) Window(held epoch.Amount) {
	m.windowMessages.Set(held.Messages)
	m.windowBytes.Set(held.Bytes)
}

func (m *inputMetrics) Epochs(outcome consumer.Outcome, n int) {
	m.epochs.Incr(int64(n), string(outcome))
}

func (m *inputMetrics) Commit(messages int, latency time.Duration) {
	m.committed.Incr(int64(messages))
	m.commitLatency.Timing(latency.Nanoseconds())
}

func (m *inputMetrics) Retry()             { m.retries.Incr(1) }
func (m *inputMetrics) Redeliveries(n int) { m.redeliveries.Incr(int64(n)) }
func (m *inputMetrics) DeadLetter()        { m.deadLetters.Incr(1) }
func (m *inputMetrics) SetAside()          { m.setAside.Incr(1) }
func (m *inputMetrics) Reconnect()         { m.reconnects.Incr(1) }

// requestMetrics is requester.Metrics on Benthos's API.
type requestMetrics struct {
	pending              *service.MetricGauge
	timedOut, reconnects *service.MetricCounter
}

func newRequestMetrics(m *service.Metrics) *requestMetrics {
	return &requestMetrics{
		pending:    m.NewGauge("jms_requests_pending"),
		timedOut:   newCounter(m, "jms_requests_timed_out"),
		reconnects: newCounter(m, metricReconnects),
	}
}

func (m *requestMetrics) Pending(requests int) { m.pending.Set(int64(requests)) }
func (m *requestMetrics) TimedOut()            { m.timedOut.Incr(1) }
func (m *requestMetrics) Reconnect()           { m.reconnects.Incr(1) }
