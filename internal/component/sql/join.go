package sql

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
	"github.com/benthos-jms/benthos-jms/internal/host"
)

// joiner is the sink.Sink and sink.Sharer of an output with transactions: join. It also keeps the inbox purged.
type joiner struct {
	*database.Inbox
	label    string
	position host.Position
	log      *service.Logger
	metrics  outputMetrics
	purged   *service.MetricCounter

	open    context.Context // This ends when the output is closed.
	cancel  context.CancelFunc
	purging sync.WaitGroup
}

func newJoiner(inbox *database.Inbox, position host.Position, m outputMetrics, res *service.Resources) *joiner {
	j := &joiner{Inbox: inbox, label: res.Label(), position: position, log: res.Logger(), metrics: m}
	j.purged = metrics.NewCounter(res.Metrics(), "sql_inbox_purged")
	j.open, j.cancel = context.WithCancel(context.Background())
	return j
}

// start must succeed only once.
func (j *joiner) start(ctx context.Context) error {
	for _, step := range []func(context.Context) error{j.VerifyTarget, j.Create, j.Verify} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	j.purging.Go(j.keepPurging)
	return nil
}

func (j *joiner) keepPurging() {
	warned := false
	for awake := true; awake; awake = sleep(j.open, j.PurgeInterval()) {
		err := j.Purge(j.open, func(claims int64) { j.purged.Incr(claims) })
		if err != nil && !warned && !j.Closed() {
			j.log.Warnf("The inbox grows until this passes: %v", err)
		}
		warned = err != nil
	}
}

func (j *joiner) stage(batch service.MessageBatch, changes []*database.Change) error {
	writes := make([]sink.Write, len(changes))
	for i, change := range changes {
		change.Turn, writes[i] = database.Turn(host.TurnOf(batch[i].Context())), change
	}
	return join.StageWrites(j, batch, writes)
}

func (j *joiner) Scope() sink.Scope { return sink.Scope{Target: j.Target(), Label: j.label} }

func (j *joiner) Commit(ctx context.Context, work sink.Work) sink.Result {
	return j.CommitShared(ctx, []sink.Part{{Sink: j, Work: work}})
}

func (j *joiner) SharesWith(other sink.Sink) bool {
	o, ok := other.(*joiner)
	return ok && j.Inbox.SharesWith(o.Inbox)
}

// CommitShared counts the transaction in the metrics of each output that has a part in it.
func (j *joiner) CommitShared(ctx context.Context, parts []sink.Part) sink.Result {
	started := time.Now()
	var ordered []database.Part
	byPosition := func(a, b sink.Part) int { return a.Sink.(*joiner).position.Compare(b.Sink.(*joiner).position) }
	for _, p := range slices.SortedFunc(slices.Values(parts), byPosition) {
		ordered = append(ordered, database.Part{Inbox: p.Sink.(*joiner).Inbox, Work: p.Work, Places: p.Places})
	}
	result := database.Commit(ctx, ordered...)
	for _, p := range parts {
		rows := 0
		for _, write := range p.Writes {
			rows += write.(*database.Change).Count()
		}
		p.Sink.(*joiner).metrics.transaction(result.Outcome, rows, started)
	}
	return result
}

// Release has nothing to do, since claims are forgotten by their age.
func (j *joiner) Release([]sink.ID) {}

func (j *joiner) Closed() bool { return j.open.Err() != nil }

func (j *joiner) close() {
	j.cancel()
	j.purging.Wait()
}
