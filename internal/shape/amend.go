package shape

import (
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"
)

// Some components hold processors or checks whose failures nothing outside of them can see. This file amends their
// configs. It only ever appends to a list, so every component that the user wrote keeps its path.

// These are processors that package host supplies.
const (
	// MarkHandled records that the config has handled the failure of each message that reaches it.
	MarkHandled = "jms_handled"
	// Raise turns a failure that nothing has handled into an error of the component that holds it.
	Raise = "jms_raise"
	// EndLoop does the same where nothing will handle that failure. The steps that would end a while loop skip the message.
	EndLoop = "jms_end_loop"
	// ReadJSON prepares the results of a branch, or of an output's batch policy, for the Bloblang that then reads them.
	ReadJSON = "jms_read_json"
)

const autoReplay = "auto_replay_nacks"

// Amended returns the fields with which a component is to be built, or nil if they need no change.
func Amended(kind Kind, config *yaml.Node) *yaml.Node {
	c := componentAt(kind, rootOf(config))
	switch {
	case kind == Processor && (c.Name == "switch" || c.Name == "group_by"):
		fields := c.fields.yaml
		for _, i := range handlingCases(c) {
			fields = appended(fields, ofType(MarkHandled), strconv.Itoa(i), "processors")
		}
		return changed(fields, c)
	case kind == Processor && c.Name == "cached" && !c.fields.field("skip_on").asks():
		// A result is cached without its flag, so the next attempt would succeed with it. An error is never cached.
		return changed(appended(c.fields.yaml, ofType(Raise), "processors"), c)
	case kind == Processor && c.Name == "while":
		return appended(c.fields.yaml, ofType(EndLoop), "processors")
	case kind == Processor && c.Name == "branch" && c.fields.field("result_map").readsJSON():
		return appended(c.fields.yaml, ofType(ReadJSON), "processors")
	case kind == Processor && c.Name == "workflow":
		fields := c.fields.yaml
		for _, name := range c.fields.field("branches").keys() {
			if c.fields.field("branches").field(name).field("result_map").readsJSON() {
				fields = appended(fields, ofType(ReadJSON), "branches", name, "processors")
			}
		}
		return changed(fields, c)
	case kind == Output && slices.Contains(ownOutputs, c.Name) && c.processesBatches():
		fields := c.fields.yaml
		if c.fields.readsJSON("batching") {
			fields = appended(fields, ofType(ReadJSON), "batching", "processors")
		}
		return appended(fields, ofType(Raise), "batching", "processors")
	case kind == Input && (c.Name == "file" || c.Name == "csv") && scalar(c.fields.field(autoReplay), true):
		// Package host retries for these in Benthos's place.
		fields := omitting(c.fields, autoReplay)
		fields.Content = append(fields.Content, Text(autoReplay), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: "false"})
		return fields
	}
	return nil
}

// Outlet is how an output is kept from writing a message that has failed.
type Outlet struct {
	// Gated is set if it needs a gate before it, wherever it stands, since it writes whatever it is given.
	Gated bool
	// Rejects is set for reject_errored, which refuses a failed message even if the config has handled it.
	Rejects bool
	// Refuses is set for reject, with which the config fails a message on purpose.
	Refuses bool
	// Switches is set for a switch.
	Switches bool
	// Checks are those of a switch that drops what none of them picks. Benthos takes a check that fails for one that is
	// false, so they must be tried before it.
	Checks []string
	// Batching is a batch policy whose processors could fail behind that gate. It must be run in front of the gate,
	// and the output be built with the fields in Unbatched.
	Batching, Unbatched *yaml.Node
}

// OutletOf reads the config of one output.
func OutletOf(config *yaml.Node, templates Templates) Outlet {
	c := componentAt(Output, rootOf(config))
	_, isTemplate := templates[templateKey{Output, c.Name}]
	switch {
	case isTemplate || slices.Contains(holdingOutputs, c.Name) || c.Name == "reject":
		return Outlet{Rejects: c.Name == "reject_errored", Refuses: c.Name == "reject", Switches: c.Name == "switch", Checks: c.droppingChecks()}
	case c.fields.asks("batching"):
		return Outlet{}
	case !c.processesBatches():
		return Outlet{Gated: true}
	case slices.Contains(ownOutputs, c.Name):
		return Outlet{} // See Amended.
	}
	return Outlet{Gated: true, Batching: c.fields.field("batching").yaml, Unbatched: omitting(c.fields, "batching")}
}

// droppingChecks gives the checks of a switch output that has no case for all other messages.
func (c component) droppingChecks() (checks []string) {
	if c.Name != "switch" || c.fields.field("strict_mode").flag() {
		return nil
	}
	for _, each := range c.fields.field("cases").items() {
		checks = append(checks, each.field("check").text())
	}
	if slices.Contains(checks, "") {
		return nil
	}
	return checks
}

// omitting returns a copy of some fields that lacks one of them.
func omitting(fields node, name string) *yaml.Node {
	rest := Entries{}
	for _, key := range fields.keys() {
		rest[key] = fields.field(key).yaml
	}
	delete(rest, name)
	return Object(rest)
}

func (c component) processesBatches() bool {
	return len(c.fields.field("batching").field("processors").items()) > 0
}

// appended returns a copy of a node in which the list at a path has one more item. It returns the node itself if there
// is no such list, which Benthos will report.
func appended(root, item *yaml.Node, path ...string) *yaml.Node {
	n := rootOf(root)
	if n.yaml == nil || len(path) == 0 && !n.is(yaml.SequenceNode) {
		return root
	}
	copied := *n.yaml
	copied.Anchor, copied.Content = "", slices.Clone(copied.Content)
	if len(path) == 0 {
		copied.Content = append(copied.Content, item)
		return &copied
	}
	at, err := strconv.Atoi(path[0])
	if err != nil || n.is(yaml.MappingNode) {
		at = 2*slices.Index(n.keys(), path[0]) + 1
	}
	if at < 0 {
		return root
	}
	copied.Content[at] = appended(copied.Content[at], item, path[1:]...)
	return &copied
}

func changed(fields *yaml.Node, c component) *yaml.Node {
	if fields == c.fields.yaml {
		return nil
	}
	return fields
}
