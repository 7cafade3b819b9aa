package kafka

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/component/batching"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
)

func init() {
	const name = "kafka_output"
	service.MustRegisterBatchOutput(name, fields.WithLint(name, outputSpec(), func(r *fields.Reader) { readOutput(r) }), newOutput)
	inspect.Stores[name] = inspect.Store{Spec: outputSpec(), Check: checkOutput}
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	r := &fields.Reader{Conf: conf}
	s := readOutput(r)
	if r.Err != nil {
		return nil, service.BatchPolicy{}, 0, r.Err
	}
	var out service.BatchOutput
	if s.claims == nil {
		out = &direct{encoder: s.encoder, writer: kafka.NewWriter(s.Producing), metrics: newWriteMetrics(res.Metrics())}
	} else {
		target, err := s.newSink(kafka.SinkConfig{
			Producing: s.Producing, Scope: sink.Scope{Kind: sink.Topic, Target: s.target, Label: res.Label()},
			Claims: *s.claims, Log: res.Logger(), Metrics: newSinkMetrics(res.Metrics()),
		})
		if err != nil {
			return nil, service.BatchPolicy{}, 0, err
		}
		out = &joined{encoder: s.encoder, sink: target}
	}
	out, policy, err := batching.Apply(conf, announced{BatchOutput: out, settings: s, log: res.Logger()})
	return out, policy, s.maxInFlight, err
}

// store is a sink as its output sees it.
type store interface {
	sink.Sink
	Connect(context.Context) error
	Close(context.Context)
}

func (s outputSettings) newSink(config kafka.SinkConfig) (store, error) {
	if s.namesClaims {
		return kafka.NewSink(config)
	}
	return kafka.NewFinder(config)
}

// announced logs the guarantee in force once its output has connected.
type announced struct {
	service.BatchOutput
	settings outputSettings
	log      *service.Logger
}

func (a announced) Connect(ctx context.Context) error {
	err := a.BatchOutput.Connect(ctx)
	if err == nil {
		a.log.Infof("Writing to %s: %s", a.settings.Cluster, a.settings.guarantee())
	}
	return err
}

func (s outputSettings) guarantee() string {
	if s.claims == nil {
		return "at least once"
	}
	return "exactly once, for read_committed readers"
}

// direct writes each batch as it comes.
type direct struct {
	encoder
	writer  *kafka.Writer
	metrics writeMetrics
}

func (d *direct) Connect(ctx context.Context) error { return d.writer.Connect(ctx) }

func (d *direct) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	records, err := d.encode(batch)
	if err != nil {
		return err
	}
	started := time.Now()
	if err := d.writer.Write(ctx, records); err != nil {
		return err
	}
	d.metrics.written(len(records), time.Since(started))
	return nil
}

func (d *direct) Close(context.Context) error {
	d.writer.Close()
	return nil
}

// joined stages each record on its epoch, whose commit writes it.
type joined struct {
	encoder
	sink store
}

func (j *joined) Connect(ctx context.Context) error { return j.sink.Connect(ctx) }

func (j *joined) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	records, err := j.encode(batch)
	if err != nil {
		return err
	}
	writes := make([]sink.Write, len(records))
	for i, record := range records {
		writes[i] = record
	}
	return join.StageWrites(j.sink, batch, writes)
}

func (j *joined) Close(ctx context.Context) error {
	j.sink.Close(ctx)
	return nil
}
