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
	"github.com/benthos-jms/benthos-jms/internal/message"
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
	s.batching = readBatching(r, s.request.Consumers, s.request.Connections)
	s.ordering = readOrdering(r, s.request.Consumers, s.request.Connections)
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

// input adapts a receiver to Benthos.
type input struct {
	receiver receiver
	from     message.Destination
	batching *batching
	progress *progress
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
	var checks []func(consumer.Delivery, bool) bool
	for len(checks) < s.request.Connections && r.Err == nil {
		checks = append(checks, s.batching.check(r, res, s.format))
	}
	if r.Err == nil {
		s.batching.build(r)
	}
	if r.Err != nil {
		return nil, r.Err
	}
	metrics, shared := newInputMetrics(res.Metrics()), s.consumer
	shared.Group = consumer.NewGroup(s.request.Connections)
	shared.OrderingKey = s.ordering.keyFunc(s.format, res.Logger())
	shared.Identity = identityFunc(s.identity, s.format)
	shared.Ledger.Mixing = mixings[shape.MixingOf(res)]
	shared.Log, shared.Metrics = res.Logger(), metrics
	in := &input{from: s.request.Destination, batching: s.batching, res: res, progress: trackProgress(&shared, r.Text(fieldMode), res)}

	in.receiver = newReceiver(s.request.Connections, res.Logger(), func(i int, log *service.Logger) receiver {
		source := &source{request: s.request, ordering: s.ordering, log: log, limitsDeliveries: r.Number(fieldMaxDeliveries, 0, maxAttemptsLimit) > 0}
		// An output that batches may need the whole window, and so may an ordering, to take all that comes back.
		if shared.Ledger.Mixing == epoch.Separate && s.ordering.mode == epoch.Unordered {
			source.windowOn = s.batching.windowOn
		}
		config := shared
		config.Dialer, config.Adapt, config.Check, config.Log = dial.New(s.conn.Config), source.adapt, checks[i], log
		return &single{
			consumer: consumer.New(config), source: source, format: s.format, batching: s.batching, metrics: metrics,
			traced: convert.HasTracer(res), res: res,
		}
	})
	in.unwatch = connection.Watch(res, "jms_input", in.receiver.lost)
	in.stopBacklog = watchBacklog(s, res)
	return in, nil
}

func (in *input) Connect(ctx context.Context) error { return in.forBenthos(in.receiver.connect(ctx)) }

// forBenthos turns a receiver's error into the one that steers Benthos, and records how the input has ended.
func (in *input) forBenthos(err error) error {
	switch {
	case errors.Is(err, consumer.ErrDisconnected):
		return service.ErrNotConnected
	case !endsInput(err):
		return err
	case errors.Is(err, consumer.ErrDrained):
		in.progress.finish(nil)
	case in.progress == nil:
		outcome.Begin(in.res, "connecting to "+in.from.String()).End(err)
	default:
		in.progress.finish(err)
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
	batch, ack, err := in.receiver.read(ctx)
	return batch, ack, in.forBenthos(err)
}

func (in *input) Close(ctx context.Context) error {
	in.unwatch()
	in.receiver.close(ctx)
	in.stopBacklog()
	in.progress.end("Stopped")
	return in.batching.close(ctx)
}
