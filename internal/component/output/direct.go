package output

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/producer"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// direct is the sender of an output that has a connection of its own.
type direct struct {
	*producer.Producer
	unwatch func()
}

func newDirect(config producer.Config, res *service.Resources) *direct {
	config.Log = res.Logger()
	config.Metrics = producerMetrics{
		commitLatency: res.Metrics().NewTimer(metrics.CommitLatency),
		reconnects:    metrics.NewCounter(res.Metrics(), metrics.Reconnects),
		inDoubt:       metrics.NewCounter(res.Metrics(), "jms_batches_in_doubt"),
	}
	p := producer.New(config)
	host.WatchConnection(res, p.Lost)
	return &direct{Producer: p, unwatch: connection.Watch(res, "jms_output", p.Lost)}
}

func (d *direct) send(ctx context.Context, _ service.MessageBatch, messages []*message.Message) error {
	err := d.Send(ctx, messages)
	if errors.Is(err, producer.ErrDisconnected) {
		return service.ErrNotConnected // Benthos connects, and writes the batch again
	}
	return err
}

func (d *direct) Close(ctx context.Context) error {
	d.unwatch()
	d.Producer.Close(ctx)
	return nil
}

// producerMetrics is producer.Metrics on Benthos's API.
type producerMetrics struct {
	commitLatency       *service.MetricTimer
	reconnects, inDoubt *service.MetricCounter
}

func (m producerMetrics) Commit(latency time.Duration) { m.commitLatency.Timing(latency.Nanoseconds()) }
func (m producerMetrics) InDoubt()                     { m.inDoubt.Incr(1) }
func (m producerMetrics) Reconnect()                   { m.reconnects.Incr(1) }
