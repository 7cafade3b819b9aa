package sql

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/component/reading"
)

func init() {
	const name = "sql_input"
	spec := fields.WithLint(name, inputSpec(), func(r *fields.Reader) { readInput(r) })
	service.MustRegisterBatchInput(name, spec, newOutboxInput)
	inspect.Stores[name] = inspect.Store{Spec: spec, Check: checkInput}
}

const inputGuarantee = "at least once, with a stable message id"

var outages = failure.Classifier{Outage: []*regexp.Regexp{regexp.MustCompile("(?:" + strings.Join(failure.DefaultOutagePatterns, ")|(?:") + ")")}}

// outboxInput has one batch in the pipeline at a time, which keeps the order of the keys.
type outboxInput struct {
	inputSettings
	db      *database.DB
	outbox  *database.Outbox
	log     *service.Logger
	deleted *service.MetricCounter
	failing *service.MetricGauge

	// turn is the lock on the fields below. ReadBatch takes it, and the batch's ack gives it back.
	turn    chan struct{}
	sweep   sweep
	lease   *database.Lease // This is nil between leases.
	resume  time.Time       // No lease is made before this.
	trouble *trouble
	// halted says that the rows which were sent cannot be deleted, so that going on would send the same rows for ever.
	halted bool
}

func newOutboxInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	r := &fields.Reader{Conf: conf}
	s := readInput(r)
	if r.Err != nil {
		return nil, r.Err
	}
	db, err := database.Open(s.database)
	if err != nil {
		return nil, err
	}
	in := &outboxInput{
		inputSettings: s, db: db, outbox: db.NewOutbox(s.source), log: res.Logger(),
		deleted: metrics.NewCounter(res.Metrics(), "sql_rows_deleted"), failing: res.Metrics().NewGauge("sql_rows_failing"),
		turn: make(chan struct{}, 1), sweep: sweep{failing: map[string]failures{}}, trouble: newTrouble(res.Logger()),
	}
	in.failing.Set(0)
	return in, nil
}

// Connect is called once. The pool replaces a connection that is lost after that.
func (in *outboxInput) Connect(ctx context.Context) error {
	return newTrouble(in.log).persist(ctx, func(ctx context.Context) error {
		server, err := in.db.Connect(ctx)
		if err == nil {
			err = in.outbox.Verify(ctx)
		}
		if err == nil {
			in.log.Infof("Reading table %s on %s: %s", in.source.Table, server.Version, inputGuarantee)
		}
		return err
	})
}

func (in *outboxInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	select {
	case in.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	for in.lease == nil && ctx.Err() == nil {
		in.leaseMore(ctx)
	}
	if ctx.Err() != nil || !sleep(ctx, in.sweep.pause()) {
		<-in.turn
		return nil, nil, ctx.Err()
	}
	batch := make(service.MessageBatch, len(in.sweep.pending[0]))
	for i, record := range in.sweep.pending[0] {
		msg := service.NewMessage(nil)
		msg.SetStructured(record.Columns) // A processor that changes it gets a copy, so a retry finds it as it was.
		batch[i] = reading.Mark(convert.WithStableID(msg, record.MessageID))
	}
	return batch, in.ack, nil
}

// leaseMore leaves lease set only if it has something to send.
func (in *outboxInput) leaseMore(ctx context.Context) {
	if in.halted {
		<-ctx.Done()
	}
	if !sleep(ctx, time.Until(in.resume)) {
		return
	}
	lease, err := in.outbox.Lease(ctx, in.sweep.cursor, in.batchSize)
	switch {
	case ctx.Err() != nil && err != nil:
	case err != nil:
		in.resume = time.Now().Add(in.trouble.failed(err))
	case lease == nil:
		in.trouble.passed()
		in.advance()
	default:
		in.lease = lease
		in.sweep.begin(lease.Records, time.Now())
		in.finishIfDone(ctx)
	}
}

func (in *outboxInput) ack(ctx context.Context, cause error) error {
	defer func() { <-in.turn }()
	if cause == nil {
		in.sweep.succeeded()
	} else if record := in.sweep.failed(outages.Classify(cause).Kind == failure.Outage, time.Now()); record != nil {
		in.log.Warnf("Message %q failed, so its row stays in table %s and will be tried again", record.MessageID, in.source.Table)
	}
	in.finishIfDone(ctx)
	return nil
}

func (in *outboxInput) finishIfDone(ctx context.Context) {
	if len(in.sweep.pending) > 0 {
		return
	}
	sent := in.sweep.sent
	err := in.lease.Finish(ctx, sent)
	in.lease = nil
	in.advance()
	switch {
	case err == nil:
		in.deleted.Incr(int64(len(sent)))
		in.trouble.passed()
	case sqlerr.CauseOf(err) == sqlerr.BadKey:
		in.halted = true
		in.log.Errorf("No more rows will be read until a restart: %v", err)
	default:
		in.log.Warnf("%d rows may be sent again: %v", len(sent), err)
		in.resume = time.Now().Add(in.trouble.failed(err))
	}
}

func (in *outboxInput) advance() {
	if in.sweep.advance(in.batchSize, time.Now()) {
		in.resume = time.Now().Add(in.pollInterval)
	}
	in.failing.Set(int64(len(in.sweep.failing)))
}

// Close deletes what has been sent of the present lease, and frees the rest. Benthos calls it after the
// last read and the last ack, though it may have dropped a batch without any ack.
func (in *outboxInput) Close(ctx context.Context) error {
	if in.lease != nil {
		in.sweep.pending = nil
		in.finishIfDone(ctx)
	}
	in.db.Close()
	return nil
}
