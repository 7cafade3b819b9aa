package shape

import (
	"regexp"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// trait is something that a processor can do to the messages that pass it.
type trait uint8

const (
	fails     trait = 1 << iota // it can flag a message as failed
	filters                     // it can remove every message of a batch
	merges                      // its result for one message depends on the others in the batch
	collapses                   // it can make a batch into fewer messages, which keep only their own flags
	divides                     // it can make a batch into several, which are written one by one
	idle                        // it neither changes a message nor shows it to anyone
)

// plainProcessors hold no other processors.
var plainProcessors = map[string]trait{
	"archive": fails | merges | collapses, "insert_part": merges, "select_parts": filters | merges | collapses,
	"bounds_check": filters, "dedupe": filters, "jq": fails | filters, "unarchive": fails,

	"bloblang": fails, "cache": fails, "command": fails, "compress": fails, "decompress": fails, "grok": fails,
	"http": fails, "jmespath": fails, "jms_request": fails, "json_schema": fails, "mapping": fails,
	"mutation": fails, "parse_log": fails, "sql_lookup": fails, "subprocess": fails,
	"schema_registry_decode": fails, "schema_registry_encode": fails,

	"crash": 0, "log": 0, "metric": 0, "sync_response": 0,
	"benchmark": idle, "group_by_value": idle | divides, "noop": idle, "rate_limit": idle, "sleep": idle, "split": idle | divides,
}

var (
	readsBatch     = regexp.MustCompile(`\.(\s|#.*\n)*(from_all|from)\s*\(`)
	mayReadBatch   = regexp.MustCompile(`\bbatch_(index|size)\(`)
	deletesMessage = regexp.MustCompile(`(?m)(^\s*|\broot\s*=[^=\n]*|[{>]\s*)deleted\(\)`)
)

// nested names the fields in which a processor holds other processors.
var nested = []string{"processors", "branches"}

func (w *walker) processors(f flow, list node) flow {
	w.rewrittenXML(list)
	for _, n := range list.items() {
		f = w.processor(f, n)
	}
	return f
}

func (w *walker) processor(f flow, n node) flow {
	c := w.enter(Processor, n)
	defer w.leave()
	f = passing(f, w.steps, c.Path)
	w.open = append(w.open, f.trail.Step)
	defer func() { w.open = w.open[:len(w.open)-1] }()
	if standIn, ok := w.standIn(Processor, c); ok {
		return w.processor(f, standIn)
	}

	switch c.Name {
	case "processors":
		return w.processors(f, c.fields)
	case "try", "for_each":
		return w.singly(f, c.fields)
	case "catch":
		f = w.singly(f, c.fields)
		w.heed(f) // It removes the flags of its own processors too.
		f.failure = Site{}
		return f
	}

	if c.treatment().Manner == Handles {
		w.heed(f)
	}
	f = w.bloblang(f, c, nested...)
	switch c.Name {
	case "parallel":
		return w.singly(f, c.fields.field("processors"))
	case "while":
		if c.fields.field("check").asks() {
			w.heed(f)
		}
		after := w.processors(f.afresh(), c.fields.field("processors"))
		if !f.trail.FinalWithin {
			w.heed(after) // What looks at failures in one round sees those of the round before.
		}
		return after.resuming(f)
	case "retry", "cached":
		return w.processors(f.afresh(), c.fields.field("processors")).resuming(f)
	case "switch", "group_by":
		return w.cases(f, c)
	case "branch":
		return w.branch(f, c.fields).failedBy(c)
	case "workflow":
		return w.workflow(f, c).failedBy(c)
	}
	return w.plainProcessor(f, c)
}

// traits reports false for a processor that holds others, or is unknown.
func (c component) traits() (_ trait, plain bool) {
	traits, plain := plainProcessors[c.Name]
	switch {
	case c.Name == "http" && c.fields.field("batch_as_multipart").flag():
		traits |= merges | collapses
	case c.Name == "archive" && c.fields.field("format").text() != "json_array":
		traits &^= fails // only that format parses the messages
	case slices.Contains(mappingProcessors, c.Name) && c.fields.mentions(deletesMessage):
		if traits |= filters; c.fields.mentions(readsBatch) {
			traits |= collapses
		}
	}
	return traits, plain
}

func (w *walker) plainProcessor(f flow, c component) flow {
	traits, known := c.traits()
	if !known {
		w.heed(f)
		w.unseen(f, c)
		return f
	}
	switch c.Name {
	case "dedupe":
		first(&f.dedupe, c)
	case "unarchive":
		if f.tracker.exists() {
			first(&f.unpacker, c)
		}
	}

	if traits&merges != 0 {
		f = w.merge(f, c)
	}
	if traits&filters != 0 {
		first(&f.filter, c)
		f = f.divertedBy(c, c.fields.text())
	}
	if traits&divides != 0 {
		f.divider = c.Site
	}
	if traits&fails != 0 {
		f = f.failedBy(c)
	}
	return f
}

// failedBy notes that a processor can flag any message.
func (f flow) failedBy(c component) flow {
	f.failure = c.Site
	return f
}

// bloblang follows the mappings and interpolations in a component's own fields.
func (w *walker) bloblang(f flow, c component, except ...string) flow {
	// A file that cannot be read here may read across the batch. A mapping that asks for its place in the batch may be
	// gathering the batch through a cache.
	if _, whole := c.fields.bloblang(except...); !whole || c.fields.mentions(mayReadBatch, except...) {
		if f = f.blending(); f.batcher.exists() {
			w.mix(epoch.MayMerge)
		}
	}
	if c.fields.mentions(readsBatch, except...) {
		return w.merge(f, c)
	}
	return f
}

// merge notes that a component reads across its batch, which may hold several epochs.
func (w *walker) merge(f flow, c component) flow {
	if f.batcher.exists() {
		first(&f.merger, c)
		w.mix(epoch.MayMerge)
	}
	return f.blending()
}

// singly follows processors that are given each message in a batch of its own.
func (w *walker) singly(f flow, list node) flow {
	batcher, apart := f.batcher, f.apart
	f.batcher, f.apart = Site{}, true
	f = w.processors(f, list)
	f.batcher, f.apart = batcher, apart
	return f
}

// cases follows a switch or a group_by. Any case may apply, so the flow takes on the traits of each.
func (w *walker) cases(f flow, c component) flow {
	handling := handlingCases(c)
	for i, each := range c.fields.items() {
		if f = w.processors(f, each.field("processors")); slices.Contains(handling, i) {
			w.heed(f)
		}
	}
	if c.Name == "group_by" {
		f.divider = c.Site
	}
	return f.failedBy(c)
}

// branch follows processors that work on a copy of each message. They can bring the data of other
// messages into it, but cannot remove or multiply it: a branch that tries to do so fails.
func (w *walker) branch(f flow, fields node) flow {
	copied := w.processors(f.afresh(), fields.field("processors"))
	f.merger, f.blended = copied.merger, copied.blended
	return f
}

func (w *walker) workflow(f flow, c component) flow {
	branches, labels := c.fields.field("branches"), c.fields.field("branch_resources").items()
	for _, name := range branches.keys() {
		branch := component{Site: c.Site, fields: branches.field(name)}
		f = w.branch(w.bloblang(f, branch, nested...), branch.fields)
	}
	// A name in the order that is not among the branches is that of a resource.
	for _, tier := range c.fields.field("order").items() {
		for _, name := range tier.items() {
			if !slices.Contains(branches.keys(), name.text()) {
				labels = append(labels, name)
			}
		}
	}
	for _, label := range labels {
		if branch, ok := w.resource(Processor, label); ok {
			after := w.processor(f.afresh(), branch)
			f.merger, f.blended = after.merger, after.blended
		} else {
			w.unseen(f, c)
		}
	}
	return f
}
