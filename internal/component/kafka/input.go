package kafka

import (
	"context"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

func init() {
	const name = "kafka_input"
	service.MustRegisterBatchInput(name, fields.WithLint(name, inputSpec(), func(r *fields.Reader) { readInput(r) }), newInput)
	inspect.Stores[name] = inspect.Store{Spec: inputSpec(), Check: checkInput}
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	r := &fields.Reader{Conf: conf}
	s := readInput(r)
	if r.Err != nil {
		return nil, r.Err
	}
	s.Log, s.Metrics, s.Letter = res.Logger(), newReaderMetrics(res.Metrics()), s.deadLetter
	source := kafka.NewReader(s.ReaderConfig)
	s.engine.Source = source
	config := feed.Config{
		Engine: s.engine, Subject: strings.Join(s.Topics, ", "), Convert: decode, Ordering: s.ordering,
		Connect: func(_ int, config engine.Config) feed.Connection {
			if s.drains {
				return feed.Connection{Reader: drain.New(engine.New(config), source, s.Timeout)}
			}
			return feed.Connection{Reader: engine.New(config)}
		},
		Close: func(ctx context.Context) error {
			source.Close(ctx)
			return nil
		},
	}
	if s.drains {
		config.Verb = "draining"
	}
	return feed.New(res, config), nil
}
