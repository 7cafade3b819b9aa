package shape

import "slices"

// written reports what has happened to a flow whose messages an output acknowledges.
func (w *walker) written(f flow, output component) {
	var affected []Site
	if slices.Contains(ownOutputs, output.Name) {
		affected = append(affected, output.Site)
	}
	if f.origin.acked() {
		affected = append(affected, f.input)
		w.report(failureAcked, f.failure, Site{}, affected...)
		w.report(branchFailureAcked, f.branchFailure, Site{}, affected...)
		w.report(failureMerged, f.lost.merged, Site{}, affected...)
		w.report(failureCleared, f.lost.cleared, Site{}, affected...)
		w.report(failureCached, f.lost.cached, Site{}, affected...)
	}
	if len(affected) > 0 {
		w.report(bufferAcks, f.memoryBuffer, Site{}, affected...)
		w.report(windowDrops, f.window, Site{}, affected...)
		w.report(dedupeDropsRetries, f.dedupe, Site{}, affected...)
		w.report(failureDropped, f.dropper, Site{}, affected...)
	}
}

// joined reports what has happened to a flow that reaches an output with transactions: join.
func (w *walker) joined(f flow, output component) {
	a := arrival{f, output.Site}
	w.arrivals = append(w.arrivals, a)
	// Wherever a delivery is blamed, its staged writes are discarded. This one may hold other deliveries too.
	w.taps.doubted = w.taps.doubted || f.blended && f.origin != foreign
	// The output itself refuses any other message, whatever the config.
	if !f.origin.joinable() {
		return
	}
	w.report(bufferBeforeJoin, f.memoryBuffer, output.Site, f.input, output.Site)
	w.report(dedupeBeforeJoin, f.dedupe, output.Site, f.input, output.Site)
	if a.toSink() {
		w.report(keyUsedUp, f.diverter, output.Site, f.input, output.Site)
	}
	f.memoryBuffer, f.dedupe = Site{}, Site{}
	w.written(f, output)

	if !f.merger.exists() {
		return
	}
	w.report(epochsMerged, f.merger, output.Site, output.Site)
	key := merging{f.batcher.Path, f.merger.Path}
	if !slices.Contains(w.mergedInputs[key], f.input) {
		w.mergedInputs[key] = append(w.mergedInputs[key], f.input)
	}
	if inputs := w.mergedInputs[key]; len(inputs) > 1 {
		w.report(inputsMerged, f.merger, output.Site, append(slices.Clone(inputs), output.Site)...)
	}
}

// merging names a batcher and a processor that merges its batches, by their paths.
type merging struct{ batcher, merger string }

// failsInPart reports on a flow that reaches an output which can fail some messages of a batch. Benthos's
// batcher stops looking for failures once it has seen one part of each message that it took in.
func (w *walker) failsInPart(f flow, joined ...Site) {
	if f.origin.acked() {
		w.report(partFailureLost, f.unpacker, f.tracker, append(slices.Clone(joined), f.input)...)
	}
}
