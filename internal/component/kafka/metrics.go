package kafka

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
)

// writeMetrics are those of every kafka_output. docs/metrics.md describes all the metrics in this file.
type writeMetrics struct {
	records *service.MetricCounter
	latency *service.MetricTimer
}

func newWriteMetrics(m *service.Metrics) writeMetrics {
	return writeMetrics{records: metrics.NewCounter(m, "kafka_records_written"), latency: m.NewTimer("kafka_write_latency_ns")}
}

func (m writeMetrics) written(records int, latency time.Duration) {
	m.records.Incr(int64(records))
	m.latency.Timing(latency.Nanoseconds())
}

// sinkMetrics is kafka.SinkMetrics on Benthos's API.
type sinkMetrics struct {
	writeMetrics
	commits *service.MetricCounter
	claims  *service.MetricGauge
}

func newSinkMetrics(m *service.Metrics) sinkMetrics {
	commits := m.NewCounter("kafka_commits", "outcome")
	for _, outcome := range []sink.Outcome{sink.Committed, sink.Conflict, sink.Refused, sink.Unavailable, sink.TooSlow} {
		commits.Incr(0, string(outcome))
	}
	return sinkMetrics{writeMetrics: newWriteMetrics(m), commits: commits, claims: m.NewGauge("kafka_claimed_ids")}
}

func (m sinkMetrics) Claims(ids int) { m.claims.Set(int64(ids)) }

func (m sinkMetrics) Commit(outcome sink.Outcome, records int, latency time.Duration) {
	m.commits.Incr(1, string(outcome))
	if outcome == sink.Committed {
		m.written(records, latency)
	}
}

// readerMetrics is kafka.ReaderMetrics on Benthos's API.
type readerMetrics struct {
	uncommitted *service.MetricGauge
	committed   *service.MetricCounter
}

func newReaderMetrics(m *service.Metrics) readerMetrics {
	return readerMetrics{
		uncommitted: m.NewGauge("kafka_uncommitted_offsets"),
		committed:   metrics.NewCounter(m, "kafka_committed_offsets"),
	}
}

func (m readerMetrics) Uncommitted(records int) { m.uncommitted.Set(int64(records)) }
func (m readerMetrics) Committed(records int)   { m.committed.Incr(int64(records)) }
