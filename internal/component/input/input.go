// Package input is the jms_input plugin.
package input

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
	"github.com/benthos-jms/benthos-jms/internal/shape"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func init() {
	const name = "jms_input"
	service.MustRegisterBatchInput(name, fields.WithLint(name, Spec(), func(r *fields.Reader) { readSettings(r, "") }), New)
}

// patienceFactor times idle_timeout is how long a drain gives a broker to drop a lost connection. At the default
// that is two minutes, twice what the slowest broker takes as it ships.
const patienceFactor = 4

// settings is a validated config.
type settings struct {
	conn     connection.Settings
	request  *subscription.Request
	format   convert.Format
	batching *batching
	ordering ordering
	identity *service.InterpolatedString // It is nil where a message's own id is claimed.
	consumer consumer.Config             // New adds the parts that report to Benthos

	backlogInterval time.Duration
}

// readSettings holds every rule of the input's config. It starts nothing, since lint and the jms
// command call it too.
func readSettings(r *fields.Reader, label string) settings {
	s := settings{conn: connection.ReadForInput(r), format: convert.ReadFormat(r)}
	s.request = readRequest(r, s.conn, label)
	s.conn.ClientIDFor = clientIDFor(s.request)
	s.batching = readBatching(r, s.request.Consumers)
	s.ordering = readOrdering(r, s.request.Consumers)
	s.identity = readIdentity(r)
	s.backlogInterval = readBacklogInterval(r, s.request.Destination)
	s.consumer = consumer.Config{
		Origin:   s.request.Origin(),
		Dialer:   dial.New(s.conn.Config),
		Patience: patienceFactor * s.conn.Options.IdleTimeout,
		Source: transport.Source{
			Destination:     s.request.Destination,
			Window:          s.batching.window,
			AssumedSize:     s.batching.assumedSize(),
			MaxMessageBytes: r.Size(fieldMaxMessageBytes),
		},
		Transactions: commit.Transactions(r.Choice(fields.Transactions, "auto", "required", "none")),
		Drain:        r.Choice(fieldMode, modeStream, modeDrain, modeBrowse) != modeStream,
	}
	s.consumer.Ledger = epoch.Config{
		Policy:     s.batching.policy,
		PaceWindow: s.batching.derived && s.batching.policy.Eager,
		Consumers:  s.request.Consumers,
		Ordering:   s.ordering.mode,
	}
	s.consumer.Ledger.Policy.Draining = s.consumer.Drain
	readRedelivery(r, s.conn, s.request, &s.consumer)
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
	res      *service.Resources

	unwatch, stopBacklog func()
}

var mixings = map[shape.Mixing]epoch.Mixing{shape.MayMerge: epoch.MayMerge, shape.MayBatch: epoch.MayBatch, shape.Separate: epoch.Separate}

// New is the constructor of jms_input.
func New(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	return NewLabelled(conf, res, res.Label())
}

// Finite is an input as the jms command runs it, in mode drain or browse.
type Finite interface {
	service.BatchInput
	// SetAside counts the messages that it has set aside.
	SetAside() int
}

// NewLabelled is New for a caller whose resources lack the input's label, which can name its subscription.
func NewLabelled(conf *service.ParsedConfig, res *service.Resources, label string) (Finite, error) {
	r := &fields.Reader{Conf: conf}
	s := readSettings(r, label)
	if r.Err == nil {
		s.batching.build(r, res)
	}
	if r.Err != nil {
		return nil, r.Err
	}
	in := &input{
		source:   &source{request: s.request, ordering: s.ordering, log: res.Logger(), limitsDeliveries: r.Number(fieldMaxDeliveries, 0, maxAttemptsLimit) > 0},
		format:   s.format,
		res:      res,
		batching: s.batching,
		metrics:  newInputMetrics(res.Metrics()),
		traced:   convert.HasTracer(res),
	}
	config := s.consumer
	config.Adapt, config.Check = in.source.adapt, in.batching.check(in.format)
	config.OrderingKey = s.ordering.keyFunc(in.format, res.Logger())
	config.Identity = identityFunc(s.identity, in.format)
	config.Ledger.Mixing = mixings[shape.MixingOf(res)]
	config.Log, config.Metrics = res.Logger(), in.metrics
	in.progress = trackProgress(&config, r.Text(fieldMode), res)
	in.consumer = consumer.New(config)
	in.unwatch = connection.Watch(res, "jms_input", in.consumer.Lost)
	in.stopBacklog = watchBacklog(s, res)
	return in, nil
}

func (in *input) Connect(ctx context.Context) error {
	err := in.source.connect(ctx, in.consumer.Connect)
	switch misconfigured := in.source.misconfigured(err); {
	case misconfigured && in.progress == nil:
		outcome.Begin(in.res, "connecting to "+in.source.request.Destination.String()).End(err)
	case misconfigured || errors.As(err, new(consumer.Unfinished)):
		in.progress.finish(err)
	default:
		return err
	}
	return service.ErrEndOfInput
}

func (in *input) SetAside() int {
	in.progress.mu.Lock()
	defer in.progress.mu.Unlock()
	return in.progress.setAside
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	in.progress.start()
	for {
		attempt, err := in.consumer.Next(ctx)
		switch {
		case errors.Is(err, consumer.ErrDisconnected):
			return nil, nil, service.ErrNotConnected
		case errors.Is(err, consumer.ErrDrained):
			in.progress.finish(nil)
			return nil, nil, service.ErrEndOfInput
		case errors.As(err, new(consumer.Unfinished)):
			in.progress.finish(err)
			return nil, nil, service.ErrEndOfInput
		case err != nil:
			return nil, nil, err
		}
		batch, err := in.batching.process(ctx, in.source.selected(in.batchOf(attempt)))
		// Processors that a stop interrupts may seem to have failed, or to have filtered everything.
		// That says nothing about the epoch, which Close gives back.
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if err != nil || len(batch) == 0 {
			attempt.Finish(err) // Benthos never acks an empty batch
			continue
		}
		// The ack waits for its commit, because Benthos bounds the wait for acks by its shutdown
		// timeout, and gives Close no deadline at all.
		return batch, func(ctx context.Context, cause error) error {
			attempt.Finish(cause)
			return attempt.Wait(ctx)
		}, nil
	}
}

func (in *input) batchOf(attempt *consumer.Attempt) service.MessageBatch {
	e, ctx := attempt.Epoch(), context.WithValue(context.Background(), attemptKey{}, attempt)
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
	in.stopBacklog()
	in.progress.end("Stopped")
	return in.batching.close(ctx)
}
