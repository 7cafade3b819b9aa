package input

import (
	"context"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	fieldBatchCount      = fields.Batching + ".count"
	fieldBatchByteSize   = fields.Batching + ".byte_size"
	fieldBatchPeriod     = fields.Batching + ".period"
	fieldBatchCheck      = fields.Batching + ".check"
	fieldBatchProcessors = fields.Batching + ".processors"

	// defaultEpoch is the most messages in an epoch that no policy seals.
	defaultEpoch = 500
	// assumedSize turns bytes into messages before any has been seen.
	assumedSize = 1 << 10
)

// batching is the Benthos batch policy, taken apart: the ledger seals, and the processors run afresh
// on each attempt. Benthos's own Batcher would hide whether they failed or filtered.
type batching struct {
	policy     epoch.Policy
	window     message.Amount // that of one connection
	derived    bool           // window.Messages follows from the policy
	checkText  string
	processors []*service.OwnedProcessor
}

// readBatching reads the policy field by field, since FieldBatchPolicy fails on a processor that lint does not know.
func readBatching(r *fields.Reader, consumers, connections int) *batching {
	b := &batching{
		policy: epoch.Policy{
			Count: fields.Read(r, fieldBatchCount, r.Conf.FieldInt),
			Bytes: int64(fields.Read(r, fieldBatchByteSize, r.Conf.FieldInt)),
		},
		window: message.Amount{
			Messages: int64(r.Number(fieldMaxInFlightMessages, 0, maxInFlight)),
			Bytes:    max(1, r.Size(feed.FieldMaxInFlightBytes)/int64(connections)),
		},
		checkText: r.Text(fieldBatchCheck),
	}
	r.Require(b.policy.Count >= 0 && b.policy.Bytes >= 0, fields.Batching, "count and byte_size must not be negative")
	if r.Text(fieldBatchPeriod) != "" {
		b.policy.Period = r.Duration(fieldBatchPeriod, 0)
	}

	b.derived = b.window.Messages == 0
	b.window.Messages /= int64(connections)
	if b.derived {
		perEpoch := int64(b.policy.Count)
		if perEpoch == 0 {
			perEpoch = max(defaultEpoch, b.policy.Bytes/assumedSize)
		}
		b.window.Messages = max(epoch.EpochsInWindow*min(perEpoch, maxInFlight/epoch.EpochsInWindow), int64(consumers))
	}
	r.Require(b.window.Messages >= int64(consumers), fieldMaxInFlightMessages, "must be at least consumers, for each of the connections")
	if b.policy == (epoch.Policy{}) && b.checkText == "" {
		b.policy = feed.Paced(int(max(1, b.window.Messages/epoch.EpochsInWindow)), b.window)
	}
	return b
}

// build makes the policy's processors, which only a running input needs.
func (b *batching) build(r *fields.Reader) {
	b.processors = fields.Read(r, fieldBatchProcessors, r.Conf.FieldProcessorList)
}

// windowOn gives the window for a broker. One that the user has not set shrinks to what suits the broker, but still
// holds two whole epochs. The caller has made sure that no output waits to fill a batch from more.
func (b *batching) windowOn(broker transport.Broker) message.Amount {
	window := b.window
	if b.derived && b.policy.Count > 0 && broker.BestWindow > 0 {
		window.Messages = min(window.Messages, max(broker.BestWindow, 2*int64(b.policy.Count)))
	}
	return window
}

// assumedSize is a transport.Source.AssumedSize. A window that follows from a policy must hold whole epochs.
func (b *batching) assumedSize() int64 {
	if b.derived && !b.policy.Eager {
		return assumedSize
	}
	return 0
}

// check gives the policy's check the open epoch of one connection, as Benthos would.
func (b *batching) check(r *fields.Reader, res *service.Resources, convert feed.Convert) func(*engine.Delivery, bool) bool {
	if b.checkText == "" {
		return nil
	}
	checker, err := service.BatchPolicy{Check: b.checkText}.NewBatcher(res)
	r.Check(fieldBatchCheck, err)
	return func(d *engine.Delivery, firstOfEpoch bool) bool {
		ctx := context.Background()
		if firstOfEpoch {
			_, _ = checker.Flush(ctx) // with no processors it only empties itself
		}
		return checker.Add(convert(ctx, d, 0))
	}
}

// process runs the policy's processors, and joins what they split, so that one ack covers the epoch.
func (b *batching) process(ctx context.Context, batch service.MessageBatch) (service.MessageBatch, error) {
	if len(b.processors) == 0 || len(batch) == 0 {
		return batch, nil
	}
	batches, err := service.ExecuteProcessors(ctx, b.processors, batch)
	return slices.Concat(batches...), err
}

func (b *batching) close(ctx context.Context) error {
	for _, p := range b.processors {
		if err := p.Close(ctx); err != nil {
			return err
		}
	}
	return nil
}
