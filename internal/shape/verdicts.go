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
	}
	if len(affected) > 0 && w.config.Lenient {
		w.report(failureAcked, f.failure, Site{}, affected...)
	}
	if len(affected) > 0 && !w.config.Lenient && f.failure.exists() {
		w.report(failureBuffered, f.memoryBuffer, f.failure, affected...)
	}
	if len(affected) > 0 {
		w.report(bufferAcks, f.memoryBuffer, Site{}, affected...)
		w.report(fileDeletedEarly, f.earlyDelete, Site{}, affected...)
		w.report(windowDrops, f.window, Site{}, affected...)
		w.report(dedupeDropsRetries, f.dedupe, Site{}, affected...)
		w.report(failureDropped, f.dropper, Site{}, affected...)
	}
}

// joined reports what has happened to a flow that reaches an output with transactions: join.
func (w *walker) joined(f flow, output component) {
	w.arrivals = append(w.arrivals, arrival{f, output})
	// Wherever a delivery is blamed, its staged writes are discarded. This one may hold other deliveries too.
	w.taps.doubted = w.taps.doubted || f.blended && f.origin != foreign
	// The output itself refuses any other message, whatever the config.
	if !f.origin.joinable() {
		return
	}
	w.report(bufferBeforeJoin, f.memoryBuffer, output.Site, f.input, output.Site)
	w.report(bufferBeforeJoin, f.window, output.Site, f.input, output.Site)
	w.report(dedupeBeforeJoin, f.dedupe, output.Site, f.input, output.Site)
	f.memoryBuffer, f.window, f.dedupe = Site{}, Site{}, Site{}
	w.written(f, output)

	w.report(epochsMerged, f.merger, output.Site, f.input, output.Site)
}

// failsInPart reports on a flow that reaches an output which can fail some messages of a batch. Benthos's
// batcher stops looking for failures once it has seen one part of each message that it took in.
func (w *walker) failsInPart(f flow, joined ...Site) {
	if f.origin.acked() {
		w.report(partFailureLost, f.unpacker, f.tracker, append(slices.Clone(joined), f.input)...)
	}
}
