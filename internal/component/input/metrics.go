package input

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// inputMetrics is consumer.Metrics on Benthos's API.
type inputMetrics struct {
	windowMessages, windowBytes, epochSize, outage *service.MetricGauge
	commitLatency                                  *service.MetricTimer

	epochs, committed, retries, reruns, alreadyWritten, redeliveries, deadLetters, setAside, reconnects *service.MetricCounter
}

func newInputMetrics(m *service.Metrics) *inputMetrics {
	epochs := m.NewCounter("jms_epochs", "outcome")
	for _, outcome := range []transport.Outcome{transport.Committed, transport.RolledBack, transport.InDoubt} {
		epochs.Incr(0, string(outcome))
	}
	outage := m.NewGauge("jms_outage")
	outage.Set(0)
	return &inputMetrics{
		outage:         outage,
		windowMessages: m.NewGauge("jms_window_messages"),
		windowBytes:    m.NewGauge("jms_window_bytes"),
		commitLatency:  m.NewTimer(metrics.CommitLatency),
		epochSize:      m.NewGauge("jms_epoch_size"),
		epochs:         epochs,
		committed:      metrics.NewCounter(m, "jms_committed_messages"),
		retries:        metrics.NewCounter(m, "jms_retries"),
		reruns:         metrics.NewCounter(m, "jms_reruns"),
		alreadyWritten: metrics.NewCounter(m, "jms_already_written"),
		redeliveries:   metrics.NewCounter(m, "jms_redeliveries"),
		deadLetters:    metrics.NewCounter(m, "jms_dead_letters"),
		setAside:       metrics.NewCounter(m, "jms_set_aside"),
		reconnects:     metrics.NewCounter(m, metrics.Reconnects),
	}
}

func (m *inputMetrics) Window(held message.Amount) {
	m.windowMessages.Set(held.Messages)
	m.windowBytes.Set(held.Bytes)
}

func (m *inputMetrics) Epochs(outcome transport.Outcome, n int) {
	m.epochs.Incr(int64(n), string(outcome))
}

func (m *inputMetrics) Commit(messages int, latency time.Duration) {
	m.committed.Incr(int64(messages))
	m.commitLatency.Timing(latency.Nanoseconds())
}

func (m *inputMetrics) Outage(ongoing bool) {
	if ongoing {
		m.outage.Set(1)
	} else {
		m.outage.Set(0)
	}
}

func (m *inputMetrics) AlreadyWritten(n int) { m.alreadyWritten.Incr(int64(n)) }

func (m *inputMetrics) Rerun()             { m.reruns.Incr(1) }
func (m *inputMetrics) Retry()             { m.retries.Incr(1) }
func (m *inputMetrics) Redeliveries(n int) { m.redeliveries.Incr(int64(n)) }
func (m *inputMetrics) DeadLetter()        { m.deadLetters.Incr(1) }
func (m *inputMetrics) SetAside()          { m.setAside.Incr(1) }
func (m *inputMetrics) Reconnect()         { m.reconnects.Incr(1) }
