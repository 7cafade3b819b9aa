package shape

import (
	"slices"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// batching follows a flow through one of Benthos's batch policies, which belongs to the component.
func (w *walker) batching(f flow, c component, policy node) flow {
	count, processors := policy.field("count").number(), policy.field("processors")
	active := count > 1 || policy.field("byte_size").number() > 0 || len(processors.items()) > 0 ||
		policy.field("check").text() != "" || policy.field("period").text() != ""
	if !active {
		return f
	}
	first(&f.tracker, c)
	// A batcher takes in a whole batch before it asks whether it is full, so a count of one never waits.
	if count != 1 {
		f = w.batch(f, c)
		period := policy.field("period").duration()
		if f.origin.awaited() && period <= 0 {
			w.report(batchNeverFills, c.Site, Site{}, f.input)
		}
		if f.origin.acked() {
			w.poisonBatched(f, c, period)
		}
	}

	f.filter = Site{}
	f = w.processors(f, processors)
	// Our outputs run these processors within the write, where an empty result is acknowledged.
	if f.origin.awaited() && !slices.Contains(ownOutputs, c.Name) {
		w.report(batchFiltered, f.filter, c.Site, f.input)
	}
	return f
}

// poisonBatched reports a batcher that keeps an input from telling a poison message from the good ones
// that fail with it. The input does that by running a suspect alone, but cannot hold back another input.
func (w *walker) poisonBatched(f flow, c component, period time.Duration) {
	if f.deadLetters && (period <= 0 || period > epoch.FirstPatience) {
		w.report(poisonFoundSlowly, c.Site, Site{})
	}
	if f.deadLetters && f.spread {
		w.report(poisonSpread, c.Site, Site{})
	}
	for _, other := range w.batched[c.Path] {
		if other.input.Path != f.input.Path && (f.deadLetters || other.deadLetters) {
			w.report(poisonShared, c.Site, Site{})
		}
	}
	w.batched[c.Path] = append(w.batched[c.Path], f)
}

// batch notes that a component puts messages of several epochs in one batch.
func (w *walker) batch(f flow, c component) flow {
	if f.origin != foreign {
		first(&f.batcher, c)
		w.mix(epoch.MayBatch)
	}
	return f
}

func (w *walker) buffer(f flow, n node) flow {
	c := componentAt(Buffer, n)
	site := c
	site.Name = "the " + c.Name + " buffer"
	switch {
	case n.yaml == nil || c.Name == "none":
		return f
	case c.Name == "memory":
		// The buffer has acknowledged every epoch by the time that it batches, so its policy strands none.
		f.memoryBuffer = site.Site
		if policy := c.fields.field("batch_policy"); policy.field("enabled").flag() {
			f = w.processors(w.batch(f, c), policy.field("processors"))
		}
	case c.Name == "system_window":
		f.window = site.Site
		f = w.batch(f, c)
	default:
		w.unseen(f, c)
	}
	f.detached = true
	return f
}
