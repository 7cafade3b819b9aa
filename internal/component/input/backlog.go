package input

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	fieldBacklogInterval = "backlog_interval"

	// unknownDepth stands in the gauge while the broker cannot be asked, since Benthos cannot withdraw a series.
	unknownDepth = -1
)

// backlogBrowse bounds each browse for the gauge, since the broker sends every message that is counted.
var backlogBrowse = message.Amount{Messages: 10_000, Bytes: 64 << 20}

func backlogField() *service.ConfigField {
	return service.NewStringField(fieldBacklogInterval).
		Description("How often to ask the broker for the queue's depth, on a short connection of its own, for the gauge `jms_queue_depth`. " +
			"With none, it is never asked. Where the broker has no counters to give, the queue is browsed, up to 10,000 messages or 64 MiB.").
		Example("15s").Default("").Advanced()
}

// readBacklogInterval gives 0 where the gauge is off.
func readBacklogInterval(r *fields.Reader, from message.Destination) time.Duration {
	if r.Text(fieldBacklogInterval) == "" {
		return 0
	}
	r.Require(from.Kind == message.Queue, fieldBacklogInterval, "needs a queue as the destination")
	return r.Duration(fieldBacklogInterval, time.Second)
}

// watchBacklog keeps the gauge up to date, if the config asks for it, until stop is called.
func watchBacklog(s settings, res *service.Resources) (stop func()) {
	if s.backlogInterval == 0 {
		return func() {}
	}
	b := &backlog{queue: s.request.Destination, question: queueOf(s).Question(), gauge: res.Metrics().NewGauge("jms_queue_depth"), log: res.Logger()}
	b.question.Enough = backlogBrowse
	b.gauge.Set(unknownDepth)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer b.gauge.Set(unknownDepth)
		for ctx.Err() == nil {
			b.measure(ctx)
			select {
			case <-time.After(s.backlogInterval):
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// backlog feeds the gauge. It logs a failure, or a fall back to browsing, once for as long as that lasts.
type backlog struct {
	queue    message.Destination
	question queuestats.Question
	gauge    *service.MetricGauge
	log      *service.Logger

	failing, browsing bool
}

func (b *backlog) measure(ctx context.Context) {
	depth, err := b.question.Depth(ctx)
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		depth.Messages = unknownDepth
		if !b.failing {
			b.log.Warnf("jms_queue_depth is %d until %s can be counted: %v", unknownDepth, b.queue, err)
		}
	case depth.Browsed != "" && !b.browsing:
		b.log.Infof("jms_queue_depth counts only what a browser of %s is shown, up to %d messages, as %s gave no count: %s",
			b.queue, backlogBrowse.Messages, depth.Broker.Provider.Title, depth.Browsed)
	}
	b.failing, b.browsing = err != nil, depth.Browsed != ""
	b.gauge.Set(depth.Messages)
}
