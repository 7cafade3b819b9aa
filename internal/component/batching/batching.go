// Package batching runs the batching.processors of our outputs.
//
// Benthos 4.60 never acks an output batch that those processors filter to nothing, and may ack one on
// which they failed. So Benthos gets the policy's triggers alone, and the processors run within the write.
package batching

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// Apply gives the output and the policy that a constructor should return, by the config's batching field.
// The output is never given an empty batch.
func Apply(conf *service.ParsedConfig, out service.BatchOutput) (service.BatchOutput, service.BatchPolicy, error) {
	whole, err := conf.FieldBatchPolicy(fields.Batching)
	triggers := service.BatchPolicy{Count: whole.Count, ByteSize: whole.ByteSize, Period: whole.Period, Check: whole.Check}
	if err != nil || (triggers.IsNoop() && triggers.Count < 1) {
		return out, whole, err // Benthos itself refuses processors that have no trigger.
	}
	processors, err := conf.FieldProcessorList(fields.Batching, "processors")
	if err != nil || len(processors) == 0 {
		return out, triggers, err
	}
	if triggers.IsNoop() {
		triggers.Check = "true" // For a count of 1, Benthos would leave out its batcher, which WriteBatch relies on.
	}
	return &processed{BatchOutput: out, processors: processors}, triggers, nil
}

// processed is an output that runs processors on each batch before it writes.
type processed struct {
	service.BatchOutput
	processors []*service.OwnedProcessor
	// interrupted keeps what the processors made of each batch that Benthos will write again once it has
	// reconnected. They must not run twice: a dedupe would drop the whole batch the second time.
	interrupted sync.Map
}

func (p *processed) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	// Benthos's batcher gives each message a context of its own, so the first one identifies the batch.
	key := batch[0].Context()
	if kept, ok := p.interrupted.LoadAndDelete(key); ok {
		batch = kept.(service.MessageBatch)
	} else {
		batches, err := service.ExecuteProcessors(ctx, p.processors, batch.Copy())
		if batch = slices.Concat(batches...); err != nil || len(batch) == 0 {
			return err
		}
	}
	err := p.BatchOutput.WriteBatch(ctx, batch)
	if errors.Is(err, service.ErrNotConnected) {
		p.interrupted.Store(key, batch)
	}
	return err
}

func (p *processed) Close(ctx context.Context) error {
	err := p.BatchOutput.Close(ctx)
	for _, processor := range p.processors {
		err = errors.Join(err, processor.Close(ctx))
	}
	return err
}
