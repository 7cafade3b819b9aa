package sql

import (
	"cmp"
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/component/batching"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/host"
)

func init() {
	const name = "sql_output"
	spec := fields.WithLint(name, outputSpec(), func(r *fields.Reader) { readOutput(r) })
	service.MustRegisterBatchOutput(name, spec, newOutput)
	inspect.Stores[name] = inspect.Store{Spec: spec, Check: checkOutput, StandIn: newStandIn}
}

type output struct {
	outputSettings
	db      *database.DB
	writer  database.Output
	target  database.Targets
	joiner  *joiner // This is nil without transactions: join.
	log     *service.Logger
	metrics outputMetrics
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	r := &fields.Reader{Conf: conf}
	s := readOutput(r)
	if r.Err != nil {
		return nil, service.BatchPolicy{}, 0, r.Err
	}
	open, position, name := database.Open, host.PositionOf(res), ""
	if s.joins {
		open, name = database.OpenJoined, cmp.Or(res.Label(), position.Path())
	}
	db, err := open(s.database)
	if err != nil {
		return nil, service.BatchPolicy{}, 0, err
	}
	targets := s.targets(name)
	o := &output{outputSettings: s, db: db, writer: db.NewOutput(targets...), target: targets, log: res.Logger(), metrics: newOutputMetrics(res.Metrics())}
	if s.joins {
		o.joiner = newJoiner(o.writer.NewInbox(s.inboxTable, s.retention), position, o.metrics, res)
	}
	out, policy, err := batching.Apply(conf, o)
	if err != nil {
		db.Close()
	}
	return out, policy, s.maxInFlight, err
}

// Connect is called once. The pool replaces a connection that is lost after that.
func (o *output) Connect(ctx context.Context) error {
	return newTrouble(o.log).persist(ctx, func(ctx context.Context) error {
		server, err := o.db.Connect(ctx)
		if err == nil {
			err = o.writer.Verify(ctx)
		}
		if err == nil && o.joins {
			err = o.joiner.start(ctx)
		}
		if err != nil {
			return err
		}
		o.log.Infof("Writing to %s on %s: %s", o.target, server.Version, o.guarantee())
		if warning := durabilityWarning(server); warning != "" {
			o.log.Warn(warning)
		}
		return nil
	})
}

func (s outputSettings) guarantee() string {
	if s.joins {
		return "exactly once, within the " + s.retention.String() + " for which " + s.inboxTable + " remembers a message"
	}
	return inspect.AtLeastOnce(true, "batch")
}

// WriteBatch fails a batch whole, since Benthos loses track of partial failures. Our inputs then narrow
// the failure down to its message.
func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	batch, changes, err := o.changesOf(batch)
	if err != nil {
		return failure.Error{Err: err, Kind: failure.Ordinary}
	}
	if len(changes) == 0 {
		return nil
	}
	if o.joins {
		return o.joiner.stage(batch, changes)
	}
	started, rows := time.Now(), 0
	for _, change := range changes {
		rows += change.Count()
	}
	switch err := o.writer.Write(ctx, changes...); {
	case err == nil:
		o.metrics.transaction(sink.Committed, rows, started)
		return nil
	case sqlerr.Refused(err):
		o.metrics.transaction(sink.Refused, rows, started)
		return failure.Error{Err: err, Kind: failure.Ordinary}
	default:
		o.metrics.transaction(sink.Unavailable, rows, started)
		return failure.Error{Err: err, Kind: failure.Outage}
	}
}

func (o *output) Close(context.Context) error {
	if o.joins {
		o.joiner.close()
	}
	o.db.Close()
	return nil
}

type outputMetrics struct {
	transactions, rows *service.MetricCounter
	latency            *service.MetricTimer
}

func newOutputMetrics(m *service.Metrics) outputMetrics {
	transactions := m.NewCounter("sql_transactions", "outcome")
	for _, outcome := range []sink.Outcome{sink.Committed, sink.Conflict, sink.Refused, sink.TooSlow, sink.Unavailable} {
		transactions.Incr(0, string(outcome))
	}
	return outputMetrics{transactions: transactions, rows: metrics.NewCounter(m, "sql_rows_written"), latency: m.NewTimer("sql_commit_latency_ns")}
}

func (m outputMetrics) transaction(outcome sink.Outcome, rows int, started time.Time) {
	m.transactions.Incr(1, string(outcome))
	if outcome == sink.Committed {
		m.rows.Incr(int64(rows))
		m.latency.Timing(time.Since(started).Nanoseconds())
	}
}
