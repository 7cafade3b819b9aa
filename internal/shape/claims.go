package shape

var keysForgotten = &rule{
	harm: refused, guarantee: noGuarantee,
	text: "%s keeps the keys of the identity of %s in memory, and would forget each after ten minutes. " +
		"Set its claims.retention to the longest time after which a sender may repeat a message",
}

// forgottenKeys reports each kafka_output that is to drop a sender's repeats, and has not been told for how long.
func (w *walker) forgottenKeys() {
	for _, a := range w.arrivals {
		if a.output.Name != "kafka_output" || a.identity == "" {
			continue
		}
		// An output that lacks its topic has an error of its own.
		if output := a.output.fields; output.field("topic").yaml != nil && output.field("claims").field("retention").yaml == nil {
			w.report(keysForgotten, a.output.Site, a.input, a.input, a.output.Site)
		}
	}
}
