package shape

import "gopkg.in/yaml.v3"

// Need says what must be connected before an output can be written to.
type Need uint8

const (
	// NeedsItself is an output that has a connection of its own, or whose workings are unknown.
	NeedsItself Need = iota
	// NeedsAll is an output that stops as soon as any of those that it holds does.
	NeedsAll
	// NeedsOne is an output that chooses among those that it holds.
	NeedsOne
	// NeedsResource is an output that stands for a resource.
	NeedsResource
	// NeedsNothing is an output that can do its work with no connection.
	NeedsNothing
	// NeverWrites is an output that fails every message. It needs nothing, but is no alternative to another.
	NeverWrites
)

// NeedOf reads the config of one output. With NeedsResource, it also returns the resource's label.
func NeedOf(output *yaml.Node) (need Need, resource string) {
	c := componentAt(Output, rootOf(output))
	switch {
	case c.Name == "resource":
		return NeedsResource, c.fields.text()
	case c.Name == "reject":
		return NeverWrites, ""
	case c.Name == "dynamic", c.Name == "drop_on" && c.fields.field("back_pressure").duration() > 0:
		return NeedsNothing, ""
	case c.Name == "fallback", c.Name == "switch", c.Name == "broker" && c.fields.field("pattern").text() == "greedy":
		return NeedsOne, ""
	// Without back_pressure, a drop_on waits for its output to connect like any other.
	case c.Name == "broker", c.Name == "reject_errored", c.Name == "retry", c.Name == "drop_on":
		return NeedsAll, ""
	}
	return NeedsItself, ""
}
