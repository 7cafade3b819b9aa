package shape

import (
	"slices"
	"strings"
)

// ownOutputs are this project's. Each has a guarantee that a config can weaken.
var ownOutputs = []string{"jms_output", "kafka_output", "s3_output", "sql_output"}

// foreignOutputs write elsewhere, and hold no other output.
var foreignOutputs = []string{"cache", "file", "http_client", "http_server", "socket", "subprocess", "websocket"}

// holdingOutputs pass their messages on to other outputs, or to another stream.
var holdingOutputs = []string{"broker", "drop_on", "fallback", "inproc", "reject_errored", "resource", "retry", "switch"}

// outcome is how an output, with all that it holds, can answer a write.
//
// A joined write only stages its messages on their epoch. If an output above it then writes the batch
// again because another part failed, the messages are staged twice, and one commit sends both copies.
// A joined write that fails by itself has staged nothing, so it is safe to retry on its own.
type outcome struct {
	fails  bool
	joined []Site
	// stagedInFailure holds the joined outputs that may have staged messages when the write fails.
	stagedInFailure []Site
}

// failing is the outcome of an output that can fail after its child has succeeded.
func (o outcome) failing() outcome {
	return outcome{fails: true, joined: o.joined, stagedInFailure: o.joined}
}

// succeeding is the outcome of an output that hides the failures of its child.
func (o outcome) succeeding() outcome { return outcome{joined: o.joined} }

// together is the outcome of outputs that share a batch, and fail it if any of them fails.
func together(parts []outcome) (all outcome) {
	for i, part := range parts {
		othersFail := slices.ContainsFunc(slices.Concat(parts[:i], parts[i+1:]), func(o outcome) bool { return o.fails })
		all.fails = all.fails || part.fails
		if othersFail {
			part = part.failing()
		}
		all.joined = append(all.joined, part.joined...)
		all.stagedInFailure = append(all.stagedInFailure, part.stagedInFailure...)
	}
	return all
}

func (w *walker) output(f flow, n node) outcome {
	if n.yaml == nil {
		w.written(f, component{}) // the default is stdout
		return outcome{}
	}
	c := w.enter(Output, n)
	defer w.leave()

	arrived := f
	f = w.processors(f, c.whole.field("processors"))
	o := w.gated(f, c)
	// A gate fails a whole write before any of it is staged, unless the processors have made several writes of it.
	o.fails = o.fails || f.failure != arrived.failure && f.failure.exists()
	if o.fails && f.divider != arrived.divider {
		return o.failing()
	}
	return o
}

// gated follows an output from the place of its gate, which is after its own processors.
func (w *walker) gated(f flow, c component) outcome {
	if c.Name == "reject_errored" {
		return w.rejectErrored(f, c)
	}
	if !w.config.Lenient {
		// An output that retries or falls back does so for writes. It was not asked to for a processor's failure.
		unasked := f
		unasked.intercepted = false
		w.taps.mayGate(unasked, c.whole)
		f = passing(f, w.gates, c.Path)
	}
	if standIn, ok := w.standIn(Output, c); ok {
		if c.Name == "resource" {
			f.copier = Site{} // every copy refers to the one resource
		}
		return w.output(f, standIn)
	}
	switch c.Name {
	case "broker":
		return w.broker(f, c)
	case "switch":
		return w.switchOutput(f, c)
	case "fallback":
		return w.fallback(f, c)
	case "retry":
		return w.retry(f, c)
	case "drop_on":
		return w.dropOn(f, c)
	}
	return w.plainOutput(f, c)
}

func (w *walker) rejectErrored(f flow, c component) outcome {
	// What catches its error handles the failure. That may be so in any stream that uses a resource.
	gated, flagged := !f.caught && !c.whole.borrowed, f.failure.exists()
	if gated {
		w.taps.mayGate(f, c.whole)
		passing(f, w.gates, c.Path)
	} else if f.caught {
		w.heed(f)
		w.rejections++
	}
	f.trail, f.failure = nil, Site{}
	o := w.output(f, c.fields)
	if gated || !flagged {
		o.fails = o.fails || flagged
		return o
	}
	// Without a gate, it passes the good messages on, and then fails the batch.
	w.failsInPart(f, o.joined...)
	return o.failing()
}

func (w *walker) broker(f flow, c component) outcome {
	f = w.batching(f, c, c.fields.field("batching"))
	pattern := scalar(c.fields.field("pattern"), "fan_out")
	if scalar(c.fields.field("copies"), 1) > 1 {
		first(&f.copier, c)
	}
	children := c.fields.field("outputs").items()
	if len(children) > 1 && !strings.HasPrefix(pattern, "fan_out") {
		f = f.divertedBy(c, "")
	}
	if strings.HasPrefix(pattern, "fan_out_sequential") {
		f.intercepted = true // A failure keeps the batch from the outputs that follow.
	}
	var parts []outcome
	var reached [][]arrival
	for _, child := range children {
		earlier := len(w.arrivals)
		if pattern == "fan_out" || pattern == "fan_out_sequential" {
			first(&f.retrier, c)
			parts = append(parts, w.retried(f, c, child).succeeding())
		} else {
			parts = append(parts, w.output(f, child))
		}
		reached = append(reached, w.arrivals[earlier:])
	}
	if !strings.HasPrefix(pattern, "fan_out") {
		w.pickedByChance(sinkByChance, c, reached)
	}
	return w.sharing(f, c, parts, strings.HasSuffix(pattern, "_fail_fast"))
}

// sharing is the outcome of an output that gives parts of a batch to others. If one of those looks at failures, the
// others may be given failed messages too, and each then refuses them by itself.
func (w *walker) sharing(f flow, c component, parts []outcome, mayRefuse bool) outcome {
	gate := w.gates[c.Path]
	if len(parts) > 1 && mayRefuse && f.failure.exists() && gate != nil && !gate.Final {
		return together(parts).failing()
	}
	return together(parts)
}

func (w *walker) switchOutput(f flow, c component) outcome {
	f = w.bloblang(f, c, "output")
	f.optional = true
	cases, retries := c.fields.field("cases").items(), c.fields.field("retry_until_success").flag()
	var parts []outcome
	var reached [][]arrival
	left := false // An earlier case has left the failed messages to the later ones.
	for _, each := range cases {
		check, output, routed := each.field("check"), each.field("output"), f
		if check.text() != "" {
			routed = routed.divertedBy(c, check.text())
		}
		if !each.field("continue").flag() {
			f.diverter = routed.diverter
		}
		itself, others := picks(check)
		if itself || left {
			w.heed(routed)
			routed.failure, routed.failedOnly = Site{}, itself || f.failedOnly
			w.handlers = append(w.handlers, output.path)
		}
		left = left || others
		f.failedOnly = f.failedOnly || strings.TrimSpace(check.text()) == "!errored()"
		if sortsFailures(cases) {
			routed.failure = Site{}
		}
		earlier := len(w.arrivals)
		if retries {
			parts = append(parts, w.retried(routed, c, output).succeeding())
		} else {
			w.taps.mayTapWrites(routed, output)
			parts = append(parts, w.output(routed, output))
		}
		reached = append(reached, w.arrivals[earlier:])
	}
	w.switchedByChance(c, cases, reached)
	all := w.sharing(f, c, parts, !retries && !sortsFailures(cases))
	if all.fails {
		w.failsInPart(f, all.joined...)
	}
	all.fails = all.fails || len(c.droppingChecks()) > 0 // Those are tried before anything is staged.
	return all
}

// fallback gives each output the messages that the one before it failed, so only the last can fail it.
func (w *walker) fallback(f flow, c component) (all outcome) {
	tiers, caught, rejections := c.fields.items(), f.caught, w.rejections
	f.optional, f.intercepted = true, true
	if len(tiers) > 1 {
		f = f.divertedBy(c, "")
	}
	for i, tier := range tiers {
		if w.rejections > rejections {
			f.failure, w.handlers = Site{}, append(w.handlers, tier.path)
		}
		f.caught = caught || i < len(tiers)-1
		o := w.output(f, tier)
		all = outcome{o.fails, append(all.joined, o.joined...), append(all.stagedInFailure, o.stagedInFailure...)}
		f.failedOnly = true
	}
	if !all.fails {
		return all.succeeding()
	}
	return all
}

func (w *walker) retry(f flow, c component) outcome {
	o := w.retried(f, c, c.fields.field("output"))
	if c.fields.field("max_retries").number() > 0 || c.fields.field("backoff").field("max_elapsed_time").duration() > 0 {
		return o
	}
	return o.succeeding()
}

// retried follows a child to which its parent writes the whole batch again after any failure.
func (w *walker) retried(f flow, parent component, child node) outcome {
	f.tracker, f.unpacker = Site{}, Site{} // the parent never reports that only a part failed
	f.intercepted = true
	o := w.output(f, child)
	for _, joined := range o.stagedInFailure {
		w.report(retriedAboveJoin, parent.Site, joined, joined)
	}
	return o
}

func (w *walker) dropOn(f flow, c component) outcome {
	f.intercepted = true
	dropsAll := c.fields.field("error").flag()
	if dropsAll || len(c.fields.field("error_patterns").items()) > 0 {
		first(&f.dropper, c)
		f.optional, f.caught = true, true
	}
	o := w.output(f, c.fields.field("output"))
	switch {
	case dropsAll:
		return o.succeeding()
	case c.fields.field("back_pressure").duration() > 0:
		return o.failing() // without `error`, back pressure fails a write that may yet succeed
	}
	return o
}

func (w *walker) plainOutput(f flow, c component) outcome {
	f = w.batching(f, c, c.fields.field("batching"))
	f = w.bloblang(f, c, "batching")
	answers := c.Name == "sync_response" && f.answersFailures
	if answers {
		w.handlers = append(w.handlers, c.Path)
	}
	if answers || c.Name != "reject" && c.fields.asks("batching") || slices.Contains(holdingOutputs, c.Name) {
		w.heed(f)
		f.failure = Site{}
	}
	w.routed(f, c)
	switch {
	case c.joins():
		w.joined(f, c)
		// A sink runs mappings of its own, which can fail after an output beside it has staged.
		return outcome{fails: c.isSink() || c.processesBatches(), joined: []Site{c.Site}}
	case c.Name == "jms_output":
		w.written(f, c)
	case c.Name == "reject":
	case c.Name == "drop":
		if f.failedOnly {
			first(&f.dropper, c)
		}
		w.written(f, c)
		return outcome{}
	case c.Name == "stdout" || c.Name == "sync_response":
		w.written(f, c)
		return outcome{}
	case slices.Contains(ownOutputs, c.Name) || slices.Contains(foreignOutputs, c.Name):
		w.failsInPart(f)
		w.written(f, c)
	default:
		w.unseen(f, c)
		w.written(f, c)
	}
	return outcome{fails: true}
}
