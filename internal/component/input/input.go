// Package input is the jms_input plugin.
package input

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func init() {
	service.MustRegisterBatchInput("jms_input", Spec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			return New(conf, res)
		})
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

	attempts dial.Reconnector
	unwatch  func()
}

func New(conf *service.ParsedConfig, res *service.Resources) (*input, error) {
	r := &fields.Reader{Conf: conf}
	conn := connection.ReadForInput(r)
	request := readRequest(r, conn, res.Label())
	conn.ClientIDFor = clientIDFor(request)
	in := &input{source: &source{request: request, log: res.Logger()}, batching: readBatching(r, res, request.Consumers)}
	in.metrics, in.traced = newInputMetrics(res.Metrics()), convert.HasTracer(res)
	var err error
	if in.format, err = convert.ParseFormat(conf); err != nil {
		return nil, err
	}

	config := consumer.Config{
		Dialer: conn.Dialer(r),
		Source: transport.Source{
			Destination:     request.Destination,
			Window:          in.batching.window,
			AssumedSize:     in.batching.assumedSize(),
			MaxMessageBytes: r.Size(fieldMaxMessageBytes),
		},
		Transactions: commit.Transactions(r.Choice(fields.Transactions, "auto", "required", "none")),
		Drain:        r.Choice(fieldMode, modeStream, modeDrain, modeBrowse) != modeStream,
		Adapt:        in.source.adapt,
		Check:        in.batching.check(in.format),
		Log:          res.Logger(),
		Metrics:      in.metrics,
	}
	config.Ledger.Policy = in.batching.policy
	config.Ledger.Policy.Draining = config.Drain
	readRedelivery(r, conn, &config)
	if r.Err != nil {
		return nil, r.Err
	}
	in.progress = trackProgress(&config, r.Text(fieldMode))
	in.consumer = consumer.New(config)
	in.unwatch = connection.Watch(res, "jms_input", in.consumer.Lost)
	return in, nil
}

func (in *input) Connect(ctx context.Context) error {
	return in.attempts.Connect(ctx, func(ctx context.Context) error { return in.source.connect(ctx, in.consumer.Connect) })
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
