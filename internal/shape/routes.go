package shape

import "slices"

// Route says that the messages which one of our inputs consumes can reach one of our outputs.
type Route struct {
	Input, Output Site
	// Joins is set if the output has transactions: join. Rides is set if it then sends in the input's own transaction, and
	// so has no guarantee without one.
	Joins, Rides bool
}

// routed notes the route of a flow that has reached an output.
func (w *walker) routed(f flow, output component) {
	same := func(r Route) bool { return r.Input.Path == f.input.Path && r.Output.Path == output.Path }
	if f.origin.acked() && slices.Contains(ownOutputs, output.Name) && !slices.ContainsFunc(w.shape.Routes, same) {
		w.shape.Routes = append(w.shape.Routes, Route{Input: f.input, Output: output.Site, Joins: output.joins(), Rides: output.joins() && !output.isSink()})
	}
}

func (c component) joins() bool {
	return slices.Contains(ownOutputs, c.Name) && c.fields.field("transactions").text() == "join"
}

// GuaranteeOn is Guarantee for a pair of ends. Any refusal bears on it, since no part of that stream would run.
func (s Shape) GuaranteeOn(r Route) string {
	return s.gravest(func(f Finding) bool {
		return f.Refused() || slices.Contains(f.affects, r.Input.Path) && slices.Contains(f.affects, r.Output.Path)
	})
}
