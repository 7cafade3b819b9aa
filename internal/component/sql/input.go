package sql

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/time/rate"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/component/reading"
)

func init() {
	const name = "sql_input"
	spec := fields.WithLint(name, inputSpec(), func(r *fields.Reader) { readInput(r) })
	service.MustRegisterBatchInput(name, spec, newInput)
	inspect.Stores[name] = inspect.Store{Spec: spec, Check: inputCheck{}.run, CheckJoined: inputCheck{joined: true}.run}
}

const inputGuarantee = "at least once, with a stable message id"

// readBefore is what a joined output's claim on a row means, where the rows stay in their table.
var readBefore = engine.RepeatWords{
	Why:    "the joined output has written a row with the same key and columns, in an earlier run",
	Advice: "To write the whole table again, give the output a new label",
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	r := &fields.Reader{Conf: conf}
	s := readInput(r)
	if r.Err != nil {
		return nil, r.Err
	}
	db, err := database.Open(s.database)
	if err != nil {
		return nil, err
	}
	config := feed.Config{
		Engine: s.engine, Subject: "table " + s.source.Table, Convert: converter(res.Logger()),
		Close: func(context.Context) error { db.Close(); return nil },
		Connect: func(_ int, config engine.Config) feed.Connection {
			reader := s.reader(db)
			// With one batch at a time, an output that waits to fill its own would never get more than a paced epoch.
			if reader.Whole = config.Ledger.Mixing != epoch.Separate; reader.Whole {
				config.Ledger.Policy = epoch.Policy{Period: time.Nanosecond, Draining: config.Ledger.Policy.Draining}
				config.Ledger.PaceWindow = false
			}
			if config.Origin = reader.Outbox.Origin(); s.source.Kept {
				scan := newScan(reader, res.Logger())
				config.Source = scan
				return feed.Connection{Reader: drain.New(engine.New(config), scan, s.database.Timeout)}
			}
			config.Source = newSource(reader, res)
			return feed.Connection{Reader: reconnecting{engine.New(config)}, Prepare: noteTries}
		},
	}
	if s.source.Kept {
		config.Verb, config.Engine.Repeats = "reading", readBefore
	}
	return service.InputBatchedWithMaxInFlight(1, feed.New(res, config)), nil // This keeps the order of the keys.
}

func converter(log *service.Logger) feed.Convert {
	return func(ctx context.Context, d *engine.Delivery, _ int64) *service.Message {
		row, msg := d.Message.(*database.Record), service.NewMessage(nil).WithContext(ctx)
		msg.SetStructured(row.Columns) // A processor that changes it gets a copy, so a retry finds it as it was.
		if err := row.Garbled(); err != nil {
			log.Errorf("Message %q fails: %v", row.MessageID, err)
			msg.SetError(err)
		}
		return reading.Mark(convert.WithStableID(msg, row.MessageID))
	}
}

// noteTries tells each row how it has been tried.
func noteTries(_ context.Context, a *engine.Attempt, batch service.MessageBatch) (service.MessageBatch, func(error) error, error) {
	return batch, func(answer error) error {
		for _, item := range a.Epoch().Items {
			item.Delivery.Message.(*database.Record).Tried(len(a.Epoch().Items), answer)
		}
		return answer
	}, nil
}

// reconnecting begins the next session by itself. Sessions also end while the database is well, which Benthos
// would report as a lost connection.
type reconnecting struct{ *engine.Engine }

func (r reconnecting) Next(ctx context.Context) (*engine.Attempt, error) {
	for {
		if a, err := r.Engine.Next(ctx); !errors.Is(err, engine.ErrDisconnected) {
			return a, err
		}
		if err := r.Connect(ctx); err != nil {
			return nil, err
		}
	}
}

// source is a database.Reader that prepares the database, waits after a failure, and reports. It is the reader's
// Observer. No session is open while Open runs, so it needs no lock.
type source struct {
	*database.Reader
	log     *service.Logger
	deleted *service.MetricCounter
	failing *service.MetricGauge
	trouble *trouble
	passing rate.Sometimes

	prepared bool
	resume   time.Time // No session begins before this.
	// halted says that the rows which were sent cannot be deleted, so that going on would send the same rows for ever.
	halted bool
}

func newSource(reader *database.Reader, res *service.Resources) *source {
	s := &source{
		Reader: reader, log: res.Logger(), trouble: newTrouble(res.Logger()), passing: rate.Sometimes{Interval: engine.RepeatEvery},
		deleted: metrics.NewCounter(res.Metrics(), "sql_rows_deleted"), failing: res.Metrics().NewGauge("sql_rows_failing"),
	}
	s.Observer = s
	s.failing.Set(0)
	return s
}

func (s *source) Open(ctx context.Context) (engine.Session, error) {
	if s.halted {
		<-ctx.Done()
	}
	if s.halted || !sleep(ctx, time.Until(s.resume)) {
		return nil, ctx.Err()
	}
	if !s.prepared {
		if err := s.trouble.persist(ctx, func(ctx context.Context) error { return prepare(ctx, s.Reader, s.log) }); err != nil {
			return nil, err
		}
		s.prepared = true
	}
	return s.Reader.Open(ctx)
}

func prepare(ctx context.Context, r *database.Reader, log *service.Logger) error {
	server, err := r.Outbox.DB.Connect(ctx)
	if err == nil {
		err = r.Outbox.Verify(ctx)
	}
	if err == nil && r.DeadLetters != nil {
		err = r.DeadLetters.Create(ctx)
	}
	if err == nil {
		log.Infof("Reading table %s on %s: %s", r.Outbox.Source.Table, server.Version, inputGuarantee)
	}
	return err
}

func (s *source) Deleted(rows int) {
	s.deleted.Incr(int64(rows))
	s.trouble.passed()
}

func (s *source) Failing(rows, passedOver int64) {
	if s.failing.Set(rows); passedOver > 0 {
		s.passing.Do(func() {
			s.log.Warnf("So many rows keep failing that the input passes over them. They stay in table %s, and will be tried again: "+
				"mend the cause or the rows, or raise batch_size and set redelivery.dead_letter", s.Outbox.Source.Table)
		})
	}
}

func (s *source) Failed(cause error, undeleted int) {
	switch {
	case undeleted == 0:
	case sqlerr.CauseOf(cause) == sqlerr.BadKey:
		s.halted = true
		s.log.Errorf("No more rows will be read until a restart: %v", cause)
		return
	default:
		s.log.Warnf("%d rows may be sent again: %v", undeleted, cause)
	}
	s.resume = time.Now().Add(s.trouble.failed(cause))
}
