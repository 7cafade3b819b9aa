package shape

import (
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// The rules of this file need every flow, so they run when the walk has ended.

// arrival is a flow at an output with transactions: join.
type arrival struct {
	flow
	output component
}

// misfit gives the rule against an output that cannot join this kind of input, or nil.
func (a arrival) misfit() *rule {
	switch {
	case a.origin == scanned && a.output.Name != "sql_output":
		return scanJoined
	case a.origin == stored && !a.output.isSink():
		return stateQueueMissing
	}
	return nil
}

// unfedJoins reports each joined output that gets messages which it can never write. It passes over one that
// may be meant for the messages of another input.
func (w *walker) unfedJoins() {
	for _, a := range w.arrivals {
		fed := slices.ContainsFunc(w.arrivals, func(b arrival) bool {
			return b.output.Path == a.output.Path && b.origin.joinable() && b.misfit() == nil
		})
		switch output := a.output.Site; {
		case a.misfit() != nil && (!fed || !a.optional):
			w.report(a.misfit(), output, a.input, a.input, output)
		case fed:
		case a.optional && !a.output.isSink():
			w.report(optionalJoinUnfed, output, Site{}, output)
		default:
			w.report(joinUnfed, output, Site{}, output)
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
			w.report(connectionsUnseen, w.shape.Unseen[0], a.input, a.input, a.output.Site)
		default:
			w.report(connectionsUnproven, a.input, a.output.Site, a.input, a.output.Site)
		}
	}
}

// idleIdentities reports each jms_input whose identity will drop no repeats.
func (w *walker) idleIdentities() {
	hidesSink := func(c component) bool { return c.kind == Output && slices.Contains(w.shape.Unseen, c.Site) }
	if slices.ContainsFunc(w.met, hidesSink) {
		return
	}
	for _, c := range w.met {
		reaches := func(is func(component) bool) bool {
			return slices.ContainsFunc(w.arrivals, func(a arrival) bool { return a.input.Path == c.Path && is(a.output) })
		}
		switch {
		case c.Name != "jms_input" || c.fields.field("identity").text() == "" || reaches(component.keepsKeys):
		case reaches(component.isToken):
			w.report(identityOnlyNames, c.Site, Site{})
		default:
			w.report(identityIdle, c.Site, Site{})
		}
	}
}
