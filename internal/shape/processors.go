package shape

import (
	"regexp"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// trait is something that a processor can do to the messages that pass it.
type trait uint8

const (
	fails     trait = 1 << iota // it can flag a message as failed
	filters                     // it can remove every message of a batch
	merges                      // its result for one message depends on the others in the batch
	collapses                   // it can make a batch into fewer messages, which keep only their own flags
)

// plainProcessors hold no other processors.
var plainProcessors = map[string]trait{
	"archive": fails | merges | collapses, "insert_part": merges, "select_parts": filters | merges | collapses,
	"bounds_check": filters, "dedupe": filters, "jq": fails | filters, "unarchive": fails,

	"bloblang": fails, "cache": fails, "command": fails, "compress": fails, "decompress": fails, "grok": fails,
	"http": fails, "jmespath": fails, "jms_request": fails, "json_schema": fails, "mapping": fails,
	"mutation": fails, "parse_log": fails, "subprocess": fails,

	"benchmark": 0, "crash": 0, "group_by_value": 0, "log": 0, "metric": 0, "noop": 0, "rate_limit": 0,
	"sleep": 0, "split": 0, "sync_response": 0,
}

// Bloblang can stand in almost any field, so the walk searches the text of them all.
var (
	readsBatch     = regexp.MustCompile(`\.(\s|#.*\n)*(from_all|from)\s*\(`)
	mayReadBatch   = regexp.MustCompile(`\b(from|import)\s+"|\bbatch_(index|size)\(`)
	deletesMessage = regexp.MustCompile(`(?m)(^\s*|\broot\s*=[^=\n]*|[{>]\s*)deleted\(\)`)
)

// nested names the fields in which a processor holds other processors.
var nested = []string{"processors", "branches"}

func (w *walker) processors(f flow, list node) flow {
	for _, n := range list.items() {
		f = w.processor(f, n)
	}
	return f
}

func (w *walker) processor(f flow, n node) flow {
	c := w.enter(Processor, n)
	defer w.leave()
	if standIn, ok := w.standIn(Processor, c); ok {
		return w.processor(f, standIn)
	}

	switch c.Name {
	case "processors":
		return w.processors(f, c.fields)
	case "try":
		return singly(f, c.fields, w.try)
	case "for_each":
		return singly(f, c.fields, w.processors)
	case "catch":
		lost := f.lost
		f = singly(f, c.fields, w.processors)
		f.flags, f.lost = flags{}, lost
		return f
	}

	f = w.bloblang(f, c, nested...)
	switch c.Name {
	case "parallel":
		return singly(f, c.fields.field("processors"), w.processors)
	case "while":
		return w.processors(f, c.fields.field("processors"))
	case "retry":
		if f.failure.exists() {
			first(&f.lost.cleared, c)
		}
		return w.processors(f, c.fields.field("processors"))
	case "cached":
		return w.cached(f, c)
	case "switch", "group_by":
		return w.cases(f, c)
	case "branch":
		return w.branch(f, c.fields).failedBy(c)
	case "workflow":
		return w.workflow(f, c)
	}
	return w.plainProcessor(f, c)
}

func (w *walker) plainProcessor(f flow, c component) flow {
	traits, known := plainProcessors[c.Name]
	if !known {
		w.unseen(f, c)
		return f
	}
	isMapping := slices.Contains([]string{"mapping", "mutation", "bloblang"}, c.Name)
	switch {
	case c.Name == "dedupe":
		first(&f.dedupe, c)
	case c.Name == "unarchive":
		f.single = false
		if f.tracker.exists() {
			first(&f.unpacker, c)
		}
	case c.Name == "http" && c.fields.field("batch_as_multipart").flag():
		traits |= merges | collapses
	case c.Name == "archive" && c.fields.field("format").text() != "json_array":
		traits &^= fails // only that format parses the messages
	case isMapping && c.fields.mentions(deletesMessage):
		traits |= filters
	}

	if traits&merges != 0 {
		f = w.merge(f, c)
	}
	if traits&filters != 0 {
		first(&f.filter, c)
		f = f.divertedBy(c, c.fields.text())
	}
	if traits&collapses != 0 {
		f = f.collapsedBy(c)
	}
	switch {
	case isMapping:
		return f.mappedBy(c)
	case traits&fails != 0:
		return f.failedBy(c)
	}
	return f
}

// bloblang follows the mappings and interpolations in a component's own fields.
func (w *walker) bloblang(f flow, c component, except ...string) flow {
	// An imported file may read across the batch. A mapping that asks for its place in the batch may be
	// gathering the batch through a cache.
	if c.fields.mentions(mayReadBatch, except...) {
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
func singly(f flow, list node, follow func(flow, node) flow) flow {
	batcher, single, apart := f.batcher, f.single, f.apart
	f.batcher, f.single, f.apart = Site{}, true, true
	f = follow(f, list)
	f.batcher, f.single, f.apart = batcher, single && f.single, apart
	return f
}

// cases follows a switch or a group_by. Any case may apply, so the flow takes on the traits of each.
func (w *walker) cases(f flow, c component) flow {
	for i, each := range c.fields.items() {
		check, others := each.field("check"), f.flags
		handles := check.mentions(selectsFailures) || check.mentions(readsFailedBranch)
		if handles {
			f = f.handledBy(check)
		}
		f = w.processors(f, each.field("processors"))
		// A catch in one case does nothing for the other messages, unless the case takes all that failed.
		if i > 0 || strings.TrimSpace(check.text()) != "errored()" {
			f.flags = others.or(f.flags)
		}
		if handles {
			f = f.handledBy(check)
		}
	}
	return f
}

// branch follows processors that work on a copy of each message. They can bring the data of other
// messages into it, but cannot remove or multiply it: a branch that tries to do so fails.
func (w *walker) branch(f flow, fields node) flow {
	copied := f
	copied.flags = flags{}
	copied = w.processors(copied, fields.field("processors"))
	f.merger, f.blended, f.lost = copied.merger, copied.blended, copied.lost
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
			after := w.processor(f, branch)
			f.merger, f.blended, f.lost = after.merger, after.blended, after.lost
		} else {
			w.unseen(f, c)
		}
	}

	if scalar(c.fields.field("meta_path"), "meta.workflow") == "" {
		f = f.failedBy(c)
	} else {
		first(&f.branchFailure, c)
	}
	return f
}
