package shape

import (
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// The rules of this file need every flow, so they run when the walk has ended.

// arrival is a flow at an output with transactions: join.
type arrival struct {
	flow
	output Site
}

// toSink reports whether the output is a database or Kafka, which commits before the broker does.
func (a arrival) toSink() bool { return a.output.Name != "jms_output" }

// unfedJoins reports each joined output that only gets messages which belong to no epoch.
func (w *walker) unfedJoins() {
	for _, a := range w.arrivals {
		fed := slices.ContainsFunc(w.arrivals, func(b arrival) bool { return b.output.Path == a.output.Path && b.origin.joinable() })
		switch {
		case fed:
		case a.optional && !a.toSink():
			w.report(optionalJoinUnfed, a.output, Site{}, a.output)
		default:
			w.report(joinUnfed, a.output, Site{}, a.output)
		}
	}
}

// secondSinks reports each input that reaches more than one sink. Its consumer keeps the first that it
// meets, so the others could never write.
func (w *walker) secondSinks() {
	firstSinks := map[string]Site{}
	for _, a := range w.arrivals {
		if a.origin != consumed || !a.toSink() {
			continue
		}
		w.report(sinkCopied, a.copier, a.output, a.input, a.output)
		if first, ok := firstSinks[a.input.Path]; !ok {
			firstSinks[a.input.Path] = a.output
		} else if first.Path != a.output.Path {
			w.report(secondSink, a.output, first, a.input, a.output, first)
		}
	}
}

// mergedConnections reports each input with several connections that joins an output, unless nothing can merge
// their messages. The input refuses to join by the same Mixing.
func (w *walker) mergedConnections() {
	for _, a := range w.arrivals {
		switch {
		case !a.spread || w.shape.Mixing != epoch.MayMerge:
		case a.merger.exists(): // That is refused with any number of connections.
		case len(w.shape.Unseen) > 0:
			w.report(connectionsUnseen, w.shape.Unseen[0], a.input, a.input, a.output)
		default:
			w.report(connectionsUnproven, a.input, a.output, a.input, a.output)
		}
	}
}

// idleIdentities reports each jms_input whose identity no sink will claim.
func (w *walker) idleIdentities() {
	hidesSink := func(c component) bool { return c.kind == Output && slices.Contains(w.shape.Unseen, c.Site) }
	if slices.ContainsFunc(w.met, hidesSink) {
		return
	}
	for _, c := range w.met {
		claimed := slices.ContainsFunc(w.arrivals, func(a arrival) bool { return a.input.Path == c.Path && a.toSink() })
		if c.Name == "jms_input" && c.fields.field("identity").text() != "" && !claimed {
			w.report(identityIdle, c.Site, Site{})
		}
	}
}
