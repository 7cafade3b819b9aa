package kafka

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

func init() {
	const name = "kafka_input"
	service.MustRegisterBatchInput(name, fields.WithLint(name, inputSpec(), func(r *fields.Reader) { readInput(r) }), newInput)
	inspect.Stores[name] = inspect.Store{Spec: inputSpec(), Check: checkInput}
}

// member is kafka_input. Benthos calls its methods from one goroutine.
type member struct {
	config kafka.ReaderConfig
	reader *kafka.Reader // It is nil until Connect has succeeded, and reconnects by itself after that.
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	r := &fields.Reader{Conf: conf}
	config := readInput(r)
	config.Log, config.Metrics = res.Logger(), newReaderMetrics(res.Metrics())
	return &member{config: config}, r.Err
}

func (m *member) Connect(ctx context.Context) (err error) {
	if m.reader == nil {
		m.reader, err = kafka.OpenReader(ctx, m.config)
	}
	return err
}

func (m *member) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	if m.reader == nil {
		return nil, nil, service.ErrNotConnected
	}
	records, answer, err := m.reader.Next(ctx)
	if err != nil {
		return nil, nil, err
	}
	batch := make(service.MessageBatch, len(records))
	for i, record := range records {
		batch[i] = decode(record)
	}
	return batch, func(_ context.Context, err error) error {
		answer(err)
		return nil
	}, nil
}

func (m *member) Close(ctx context.Context) error {
	if m.reader == nil {
		return nil
	}
	err := m.reader.Close(ctx)
	if err != nil {
		m.config.Log.Warnf("Stopping: %v", err) // Benthos drops the error of an input's Close.
	}
	return err
}
