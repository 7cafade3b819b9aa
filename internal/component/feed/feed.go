// Package feed is what jms_input, kafka_input and sql_input share: it makes a Benthos input of an engine, and has the
// fields and the metrics that belong to the engine. An input itself adds only its source, and how to convert a message.
package feed

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// Config describes one input.
type Config struct {
	// Engine is shared by the connections. New fills in what depends on Benthos, and Connect the source.
	Engine engine.Config
	// Subject names what is read, such as "queue://orders".
	Subject string
	// Verb is "draining" or "browsing" for an input that has an end, and empty for a stream.
	Verb    string
	Convert Convert
	// Ordering comes from ReadOrdering.
	Ordering Ordering

	// Connections is how many there are, where 0 means one. Connect makes each, from the finished config.
	Connections int
	Connect     func(i int, config engine.Config) Connection
	// Close, if set, is called once the connections are closed.
	Close func(context.Context) error
}

// Convert makes the message of a delivery, afresh each time. Its context must be ctx, or be derived from that.
// The epoch is 0 for a delivery that is not yet in one.
type Convert func(ctx context.Context, d *engine.Delivery, epoch int64) *service.Message

// Connection is one of an input's connections.
type Connection struct {
	// Reader is an engine.Engine for a stream, and otherwise a drain.Reader.
	Reader Reader
	// Connect, if set, is called in place of Reader.Connect. An error that is Misconfigured ends the input.
	Connect func(context.Context) error
	// Selects, if set, says which messages the pipeline gets. The others are acked with the rest of their epoch.
	Selects func(*service.Message) bool
	// Prepare, if set, has the last word on a batch before the pipeline gets it. Its error fails the attempt. The verdict
	// may be nil, and otherwise has the last word on the attempt's answer.
	Prepare func(context.Context, *engine.Attempt, service.MessageBatch) (_ service.MessageBatch, verdict func(error) error, _ error)
}

// Reader hands out the attempts of one connection.
type Reader interface {
	Connect(ctx context.Context) error
	Next(ctx context.Context) (*engine.Attempt, error)
	Lost() error
	Close(ctx context.Context)
}

// Input is a service.BatchInput.
type Input struct {
	config   Config
	receiver receiver
	progress *progress
	res      *service.Resources
}

// New connects to nothing.
func New(res *service.Resources, config Config) *Input {
	connections, shared := max(1, config.Connections), config.Engine
	metrics := NewMetrics(res.Metrics(), shared.Prefix)
	shared.Group, shared.Metrics = engine.NewGroup(connections), metrics
	shared.Ledger.Ordering, shared.OrderingKey = config.Ordering.Mode, config.Ordering.keyFunc(config.Convert)
	downstream := shape.DownstreamOf(res)
	shared.Ledger.Mixing, shared.Ledger.Parses, shared.Outputs = downstream.Mixing, downstream.Parses, downstream.Connected
	shared.Distinct = downstream.Distinct
	in := &Input{config: config, res: res}
	if shared.Ledger.Policy.Draining = config.Verb != ""; config.Verb != "" {
		in.progress = &progress{Metrics: metrics, infof: res.Logger().Infof, job: config.Verb + " " + config.Subject, home: shared.Home}
		in.progress.repeatAdvice = shared.RepeatWords().Advice
		in.progress.outcome, shared.Metrics = outcome.Begin(res, in.progress.job), in.progress
	}
	in.receiver = newReceiver(connections, res.Logger(), func(i int, log *service.Logger) receiver {
		shared.Log = log
		return &single{Connection: config.Connect(i, shared), convert: config.Convert, ordering: config.Ordering}
	})
	return in
}

// Connect is the service.BatchInput's.
func (in *Input) Connect(ctx context.Context) error { return in.forBenthos(in.receiver.connect(ctx)) }

// ReadBatch is the service.BatchInput's.
func (in *Input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	in.progress.start()
	batch, ack, err := in.receiver.read(ctx)
	return batch, ack, in.forBenthos(err)
}

// forBenthos turns a receiver's error into the one that steers Benthos, and records how the input has ended.
func (in *Input) forBenthos(err error) error {
	switch {
	case errors.Is(err, engine.ErrDisconnected):
		return service.ErrNotConnected
	case !endsInput(err):
		return err
	case errors.Is(err, drain.ErrDrained):
		in.progress.finish(nil)
	case in.progress == nil:
		outcome.Begin(in.res, "connecting to "+in.config.Subject).End(err)
	default:
		in.progress.finish(err)
	}
	if errors.As(err, new(engine.OutputsDown)) {
		outcome.Abandon(in.res)
	}
	return service.ErrEndOfInput
}

// Lost says why a connection has ended, if one has. Any goroutine may call it.
func (in *Input) Lost() error { return in.receiver.lost() }

// Close is the service.BatchInput's.
func (in *Input) Close(ctx context.Context) error {
	in.receiver.close(ctx)
	in.progress.end("Stopped")
	if in.config.Close == nil {
		return nil
	}
	return in.config.Close(ctx)
}
