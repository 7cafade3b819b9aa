package feed

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// metricSet is engine.Metrics on Benthos's API.
type metricSet struct {
	windowMessages, windowBytes, epochSize, outage *service.MetricGauge
	commitLatency                                  *service.MetricTimer

	epochs, committed, retries, reruns, alreadyWritten, repeatsDropped, redeliveries, deadLetters, setAside, reconnects *service.MetricCounter
}

// NewMetrics gives each name a prefix, such as "jms".
func NewMetrics(m *service.Metrics, prefix string) engine.Metrics {
	epochs := m.NewCounter(prefix+"_epochs", "outcome")
	for _, outcome := range []transport.Outcome{transport.Committed, transport.RolledBack, transport.InDoubt} {
		epochs.Incr(0, string(outcome))
	}
	outage := m.NewGauge(prefix + "_outage")
	outage.Set(0)
	return &metricSet{
		outage:         outage,
		windowMessages: m.NewGauge(prefix + "_window_messages"),
		windowBytes:    m.NewGauge(prefix + "_window_bytes"),
		commitLatency:  m.NewTimer(prefix + "_commit_latency_ns"),
		epochSize:      m.NewGauge(prefix + "_epoch_size"),
		epochs:         epochs,
		committed:      metrics.NewCounter(m, prefix+"_committed_messages"),
		retries:        metrics.NewCounter(m, prefix+"_retries"),
		reruns:         metrics.NewCounter(m, prefix+"_reruns"),
		alreadyWritten: metrics.NewCounter(m, prefix+"_already_written"),
		repeatsDropped: metrics.NewCounter(m, prefix+"_repeats_dropped"),
		redeliveries:   metrics.NewCounter(m, prefix+"_redeliveries"),
		deadLetters:    metrics.NewCounter(m, prefix+"_dead_letters"),
		setAside:       metrics.NewCounter(m, prefix+"_set_aside"),
		reconnects:     metrics.NewCounter(m, prefix+"_reconnects"),
	}
}

func (m *metricSet) Window(held message.Amount) {
	m.windowMessages.Set(held.Messages)
	m.windowBytes.Set(held.Bytes)
}

func (m *metricSet) Epochs(outcome transport.Outcome, n int) {
	m.epochs.Incr(int64(n), string(outcome))
}

func (m *metricSet) Commit(messages int, latency time.Duration) {
	m.committed.Incr(int64(messages))
	m.commitLatency.Timing(latency.Nanoseconds())
}

func (m *metricSet) Outage(ongoing bool) {
	if ongoing {
		m.outage.Set(1)
	} else {
		m.outage.Set(0)
	}
}

func (m *metricSet) AlreadyWritten(n, first int) {
	m.alreadyWritten.Incr(int64(n))
	m.repeatsDropped.Incr(int64(first))
}

func (m *metricSet) HandedOut(messages int) { m.epochSize.Set(int64(messages)) }
func (m *metricSet) Rerun()                 { m.reruns.Incr(1) }
func (m *metricSet) Retry()                 { m.retries.Incr(1) }
func (m *metricSet) Redeliveries(n int)     { m.redeliveries.Incr(int64(n)) }
func (m *metricSet) DeadLetter()            { m.deadLetters.Incr(1) }
func (m *metricSet) SetAside()              { m.setAside.Incr(1) }
func (m *metricSet) Reconnect()             { m.reconnects.Incr(1) }
