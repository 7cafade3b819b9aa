package shape

import "regexp"

// Benthos marks a message whose processor failed with a flag, and passes it on. This file follows the flag.

var (
	readsFailure      = regexp.MustCompile(`\berror(ed|_source_\w+)?\(\)`)
	readsFailedBranch = regexp.MustCompile(`\.failed\b`)
	selectsFailures   = regexp.MustCompile(`(^|[^!])\berror(ed|_source_\w+)?\(\)`)
	throwsError       = regexp.MustCompile(`\bthrow\(`)
)

// flags is what may be on the messages of a flow. A catch and a reject_errored clear it all.
type flags struct {
	// flagged means that a message may carry the flag. Looking at the flag does not remove it.
	flagged bool
	// failure may have flagged a message, and nothing has looked at the flag.
	failure Site
	// exposed means that a message may carry the flag while the first of its batch does not.
	exposed bool
}

// or gives the flags of a flow in which some messages have these and some have the others.
func (f flags) or(others flags) flags {
	if !f.failure.exists() {
		f.failure = others.failure
	}
	return flags{f.flagged || others.flagged, f.failure, f.exposed || others.exposed}
}

// lostFlags holds the processors that can lose a flag, so that nothing after them sees the failure.
type lostFlags struct {
	merged, cleared, cached Site
	// mergedSeen lost flags that the config had looked at. That matters only if it goes on to rely on them.
	mergedSeen Site
}

// failedBy notes that a processor can flag any message.
func (f flow) failedBy(c component) flow {
	f.flags = f.or(flags{flagged: true, failure: c.Site, exposed: true})
	return f
}

// collapsedBy notes that a processor makes a batch into fewer messages, which keep only their own flags.
func (f flow) collapsedBy(c component) flow {
	switch {
	case f.single || !f.exposed:
	case f.failure.exists():
		first(&f.lost.merged, c)
	default:
		first(&f.lost.mergedSeen, c)
	}
	return f
}

// relyingOnFlags notes that an output acts on the flags that reach it.
func (f flow) relyingOnFlags() flow {
	if !f.lost.merged.exists() {
		f.lost.merged = f.lost.mergedSeen
	}
	return f
}

// mappedBy follows a mapping. One that throws passes a failure on, rather than dealing with it.
func (f flow) mappedBy(c component) flow {
	mapping := c.fields
	asks, throws := mapping.mentions(readsFailure), mapping.mentions(throwsError)
	gathers, deletes := mapping.mentions(readsBatch), mapping.mentions(deletesMessage)
	if gathers && deletes && !asks {
		f = f.collapsedBy(c)
	}
	f = f.failedBy(c)
	failure := f.failure
	if f = f.handledBy(mapping); throws {
		f.failure = failure
	}
	if asks && (gathers && throws || deletes && !throws) {
		f.exposed = false // it fails the first message too, as failFirst does, or it removes those that failed
	}
	return f
}

// handledBy takes Bloblang that asks about failures for a sign that the config's author deals with them.
func (f flow) handledBy(bloblang node) flow {
	if bloblang.mentions(readsFailure) {
		f.failure = Site{}
	}
	if bloblang.mentions(readsFailedBranch) {
		f.branchFailure = Site{}
	}
	return f
}

// try follows processors that a flagged message skips. Of the parts of a message, it looks only at the first.
func (w *walker) try(f flow, list node) flow {
	for _, n := range list.items() {
		var skipping flags
		if f.single {
			skipping, f.flags = f.flags, flags{}
		}
		f = w.processor(f, n)
		f.flags = skipping.or(f.flags)
	}
	return f
}

// cached follows processors whose results are kept without their flags.
func (w *walker) cached(f flow, c component) flow {
	before := f.flags
	f.flags = flags{}
	f = w.processors(f, c.fields.field("processors"))
	if f.failure.exists() && !c.fields.field("skip_on").mentions(readsFailure) {
		first(&f.lost.cached, c)
	}
	f.flags = before.or(f.flags)
	return f
}
