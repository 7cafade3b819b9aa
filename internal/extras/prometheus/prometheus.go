// Package prometheus registers a metrics exporter. Only cmd imports it, because other builds of Benthos
// have one of this name.
package prometheus

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"
)

func init() {
	spec := service.NewConfigSpec().
		Summary("Serves metrics to Prometheus at `/metrics` on the service-wide HTTP server.").
		Description("This is the default. Timers are summaries in nanoseconds. The Go runtime's and the process's metrics are included.").
		Field(service.NewObjectField("").Default(map[string]any{}))
	service.MustRegisterMetricsExporter("prometheus", spec,
		func(_ *service.ParsedConfig, log *service.Logger) (service.MetricsExporter, error) {
			return newExporter(log), nil
		})
}

// exporter is an unchecked Prometheus collector, since Benthos may use one name with several sets of labels.
type exporter struct {
	log *service.Logger

	mu      sync.Mutex
	vectors map[string]prometheus.Collector // by type, name and label names
}

func newExporter(log *service.Logger) *exporter {
	return &exporter{log: log, vectors: map[string]prometheus.Collector{}}
}

const help = "A metric of Benthos or of a plugin."

var quantiles = map[float64]float64{0.5: 0.05, 0.9: 0.01, 0.99: 0.001}

func (e *exporter) NewCounterCtor(name string, labels ...string) service.MetricsExporterCounterCtor {
	v := vector(e, name, labels, func(name string, labels []string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	})
	return func(values ...string) service.MetricsExporterCounter {
		return counter{v.WithLabelValues(validValues(values, len(labels))...)}
	}
}

func (e *exporter) NewGaugeCtor(name string, labels ...string) service.MetricsExporterGaugeCtor {
	v := vector(e, name, labels, func(name string, labels []string) *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	})
	return func(values ...string) service.MetricsExporterGauge {
		return gauge{v.WithLabelValues(validValues(values, len(labels))...)}
	}
}

func (e *exporter) NewTimerCtor(name string, labels ...string) service.MetricsExporterTimerCtor {
	v := vector(e, name, labels, func(name string, labels []string) *prometheus.SummaryVec {
		if i := slices.Index(labels, "quantile"); i >= 0 {
			labels[i] = "exported_quantile" // a summary has its own
		}
		return prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: name, Help: help, Objectives: quantiles}, labels)
	})
	return func(values ...string) service.MetricsExporterTimer {
		return timer{v.WithLabelValues(validValues(values, len(labels))...)}
	}
}

// vector finds or makes a vector. A component that is reloaded so carries on with its counts.
func vector[V prometheus.Collector](e *exporter, name string, labels []string, create func(string, []string) V) V {
	name, labels = validName(name), slices.Clone(labels)
	for i, label := range labels {
		labels[i] = validName(label)
	}
	key := fmt.Sprintf("%T %s %s", *new(V), name, labels)

	e.mu.Lock()
	defer e.mu.Unlock()
	v, found := e.vectors[key].(V)
	if !found {
		v = create(name, labels)
		e.vectors[key] = v
	}
	return v
}

var notInName = regexp.MustCompile(`^[0-9]|[^a-zA-Z0-9_]`)

func validName(name string) string { return notInName.ReplaceAllString(name, "_") }

// validValues mends what Prometheus would panic at. The metric processor takes values from messages.
func validValues(values []string, n int) []string {
	valid := make([]string, n)
	for i := range min(n, len(values)) {
		valid[i] = strings.ToValidUTF8(values[i], "\uFFFD")
	}
	return valid
}

func (e *exporter) Describe(chan<- *prometheus.Desc) {}

func (e *exporter) Collect(metrics chan<- prometheus.Metric) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, v := range e.vectors {
		v.Collect(metrics)
	}
}

// HandlerFunc is what Benthos serves at /metrics. One faulty metric does not hide the rest.
func (e *exporter) HandlerFunc() http.HandlerFunc {
	registry := prometheus.NewRegistry()
	registry.MustRegister(e, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: e}).ServeHTTP
}

// Println is promhttp's log.
func (e *exporter) Println(words ...any) { e.log.Warn(strings.TrimSpace(fmt.Sprintln(words...))) }

func (e *exporter) Close(context.Context) error { return nil }

type (
	counter struct{ metric prometheus.Counter }
	gauge   struct{ metric prometheus.Gauge }
	timer   struct{ metric prometheus.Observer }
)

func (c counter) Incr(n int64)           { c.IncrFloat64(float64(n)) }
func (c counter) IncrFloat64(n float64)  { c.metric.Add(max(n, 0)) }
func (g gauge) Set(value int64)          { g.metric.Set(float64(value)) }
func (g gauge) SetFloat64(value float64) { g.metric.Set(value) }
func (t timer) Timing(ns int64)          { t.metric.Observe(float64(ns)) }
