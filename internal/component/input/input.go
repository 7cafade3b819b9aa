// Package input is the jms_input plugin.
package input

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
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
	identity *fields.Interpolated // It is nil where a message's own id is claimed.
	// Each connection adds its own parts to these two.
	consumer consumer.Config
	engine   engine.Config

	mode string
	// limitsDeliveries is set if the user has chosen a max_deliveries.
	limitsDeliveries bool
	backlogInterval  time.Duration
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
		Source: transport.Source{
			Destination:     s.request.Destination,
			Window:          s.batching.window,
			AssumedSize:     s.batching.assumedSize(),
			MaxMessageBytes: r.Size(fieldMaxMessageBytes),
		},
		Transactions: commit.Transactions(r.Choice(fields.Transactions, "auto", "required", "none")),
		Ordered:      s.ordering.Mode != epoch.Unordered,
	}
	s.mode = r.Choice(fieldMode, modeStream, modeDrain, modeBrowse)
	s.engine = engine.Config{
		Prefix: "jms", Home: "on the broker", KeyName: "JMSXGroupID", WindowField: fieldMaxInFlightMessages, Origin: s.origin(),
		Ledger: epoch.Config{Policy: s.batching.policy, PaceWindow: s.batching.derived && s.batching.policy.Eager, Consumers: s.request.Consumers},
	}
	s.readRedelivery(r)
	return s
}

func (s settings) newJob(connections int) *drain.Job {
	return drain.NewJob(connections, patienceFactor*s.conn.Options.IdleTimeout)
}

// New is the constructor of jms_input.
func New(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	return newInput(conf, res, res.Label(), false)
}

// NewForCommand is New for the jms command, at which a person waits. Its resources lack the input's label, which can name
// the subscription.
func NewForCommand(conf *service.ParsedConfig, res *service.Resources, label string) (service.BatchInput, error) {
	return newInput(conf, res, label, true)
}

// input is a feed that also watches its connections and its backlog.
type input struct {
	*feed.Input
	unwatch, stopBacklog func()
}

func (in input) Close(ctx context.Context) error {
	in.unwatch()
	defer in.stopBacklog()
	return in.Input.Close(ctx)
}

func newInput(conf *service.ParsedConfig, res *service.Resources, label string, hurried bool) (service.BatchInput, error) {
	r := &fields.Reader{Conf: conf}
	s := readSettings(r, label)
	inbound := s.inbound(convert.HasTracer(res))
	var checks []func(*engine.Delivery, bool) bool
	for len(checks) < s.request.Connections && r.Err == nil {
		checks = append(checks, s.batching.check(r, res, inbound))
	}
	if r.Err == nil {
		s.batching.build(r)
	}
	if r.Err != nil {
		return nil, r.Err
	}
	s.engine.Identity = identityFunc(s.identity, inbound)
	job := s.newJob(s.request.Connections)
	if hurried {
		job.Hurry()
	}
	s.consumer.MustRenew, s.consumer.JoinsSends = s.isLasting() && !hurried, shape.DownstreamOf(res).JoinsSends
	s.consumer.HasToken = func() bool { return join.HasToken(res) }

	in := feed.New(res, feed.Config{
		Engine: s.engine, Subject: s.request.Destination.String(), Verb: map[string]string{modeDrain: "draining", modeBrowse: "browsing"}[s.mode],
		Convert: inbound, Ordering: s.ordering.Ordering, Connections: s.request.Connections, Close: s.batching.close,
		Connect: func(i int, config engine.Config) feed.Connection {
			source := &source{settings: s, res: res, log: config.Log, browsesOnce: s.mode == modeBrowse && !hurried}
			// An output that batches may need the whole window, and so may an ordering, to take all that comes back.
			if config.Ledger.Mixing == epoch.Separate && !s.consumer.Ordered {
				source.windowOn = s.batching.windowOn
			}
			if config.Check = checks[i]; s.mode == modeStream {
				config.Source = consumer.New(source.consumerConfig(config.Metrics))
				source.reader = engine.New(config)
			} else {
				source.doubt = job.DoubtSubscription
				source.reader, _ = job.Reader(source.consumerConfig(config.Metrics), config)
			}
			return feed.Connection{Reader: source.reader, Connect: source.connect, Selects: source.selects, Prepare: source.prepare}
		},
	})
	return input{Input: in, unwatch: connection.Watch(res, "jms_input", in.Lost), stopBacklog: watchBacklog(s, res)}, nil
}

// inbound is a feed.Convert.
func (s settings) inbound(traced bool) feed.Convert {
	return func(ctx context.Context, d *engine.Delivery, epoch int64) *service.Message {
		m := consumer.MessageOf(d)
		if traced {
			ctx = convert.ContinueTrace(ctx, m)
		}
		return s.format.Inbound(ctx, m, d.Key.String(), epoch)
	}
}
