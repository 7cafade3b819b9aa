// Package input is the jms_input plugin.
package input

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func init() {
	const name = "jms_input"
	service.MustRegisterBatchInput(name, fields.WithLint(name, Spec(), func(r *fields.Reader) { readSettings(r, "") }), New)
}

// settings is a validated config.
type settings struct {
	conn     connection.Settings
	request  *subscription.Request
	format   convert.Format
	batching *batching
	consumer consumer.Config // New adds the parts that report to Benthos
}

// readSettings holds every rule of the input's config. It starts nothing, since lint and the jms
// command call it too.
func readSettings(r *fields.Reader, label string) settings {
	s := settings{conn: connection.ReadForInput(r), format: convert.ReadFormat(r)}
	s.request = readRequest(r, s.conn, label)
	s.conn.ClientIDFor = clientIDFor(s.request)
	s.batching = readBatching(r, s.request.Consumers)
	s.consumer = consumer.Config{
		Dialer: dial.New(s.conn.Config),
		Source: transport.Source{
			Destination:     s.request.Destination,
			Window:          s.batching.window,
			AssumedSize:     s.batching.assumedSize(),
			MaxMessageBytes: r.Size(fieldMaxMessageBytes),
		},
		Transactions: commit.Transactions(r.Choice(fields.Transactions, "auto", "required", "none")),
		Drain:        r.Choice(fieldMode, modeStream, modeDrain, modeBrowse) != modeStream,
	}
	s.consumer.Ledger.Policy = s.batching.policy
	s.consumer.Ledger.Policy.Draining = s.consumer.Drain
	readRedelivery(r, s.conn, &s.consumer)
	return s
}

// input adapts a consumer to Benthos: an epoch is a batch, and the batch's ack commits it.
type input struct {
	consumer *consumer.Consumer
	source   *source
	format   convert.Format
	batching *batching
	metrics  *inputMetrics
	progress *progress
	traced   bool

	unwatch func()
}

// New is the constructor of jms_input.
func New(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	r := &fields.Reader{Conf: conf}
	s := readSettings(r, res.Label())
	if r.Err == nil {
		s.batching.build(r, res)
	}
	if r.Err != nil {
		return nil, r.Err
	}
	in := &input{
		source:   &source{request: s.request, log: res.Logger()},
		format:   s.format,
		batching: s.batching,
		metrics:  newInputMetrics(res.Metrics()),
		traced:   convert.HasTracer(res),
	}
	config := s.consumer
	config.Adapt, config.Check = in.source.adapt, in.batching.check(in.format)
	config.Log, config.Metrics = res.Logger(), in.metrics
	in.progress = trackProgress(&config, r.Text(fieldMode))
	in.consumer = consumer.New(config)
	in.unwatch = connection.Watch(res, "jms_input", in.consumer.Lost)
	return in, nil
}

func (in *input) Connect(ctx context.Context) error {
	return in.source.connect(ctx, in.consumer.Connect)
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	in.progress.start()
	for {
		trip, err := in.consumer.Next(ctx)
		switch {
		case errors.Is(err, consumer.ErrDisconnected):
			return nil, nil, service.ErrNotConnected
		case errors.Is(err, consumer.ErrDrained):
			in.progress.end("Finished")
			return nil, nil, service.ErrEndOfInput
		case err != nil:
			return nil, nil, err
		}
		batch, err := in.batching.process(ctx, in.source.selected(in.batchOf(trip)))
		// Processors that a stop interrupts may seem to have failed, or to have filtered everything.
		// That is no verdict on the epoch, which Close gives back.
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if err != nil || len(batch) == 0 {
			trip.Finish(err) // Benthos never acks an empty batch
			continue
		}
		// The ack waits for its commit, because Benthos bounds the wait for acks by its shutdown
		// timeout, and gives Close no deadline at all.
		return batch, func(ctx context.Context, cause error) error {
			trip.Finish(cause)
			return trip.Wait(ctx)
		}, nil
	}
}

func (in *input) batchOf(trip *consumer.Trip) service.MessageBatch {
	e, ctx := trip.Epoch(), context.WithValue(context.Background(), tripKey{}, trip)
	in.metrics.epochSize.Set(int64(len(e.Items)))
	batch := make(service.MessageBatch, len(e.Items))
	for i, item := range e.Items {
		ctx := ctx
		if in.traced {
			ctx = convert.ContinueTrace(ctx, item.Delivery.Message)
		}
		batch[i] = in.format.Inbound(ctx, item.Delivery.Message, item.Delivery.Key.String(), e.Number)
	}
	return batch
}

func (in *input) Close(ctx context.Context) error {
	in.unwatch()
	in.consumer.Close(ctx)
	in.progress.end("Stopped")
	return in.batching.close(ctx)
}

// tripKey finds the consumer.Trip in the context of a received message.
type tripKey struct{}

// TripOf returns the attempt that msg belongs to, or nil if it did not come straight from a jms_input.
func TripOf(msg *service.Message) *consumer.Trip {
	trip, _ := msg.Context().Value(tripKey{}).(*consumer.Trip)
	return trip
}
