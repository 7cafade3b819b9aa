package jsonschema

import (
	"regexp"
	"slices"
)

// gojsonschema tries every alternative at every level. If two alternatives of a recursive schema share a property, each
// level of a payload doubles its work. So a payload is refused unchecked if it would take more steps than these allow.
const (
	stepsForAny   = 50_000
	stepsPerValue = 50
)

// A node is a translated schema, with the schemas that it applies. Those tell what checking a value would cost.
type node struct {
	keywords map[string]any

	inPlace    []*node // These apply to the value itself.
	properties map[string]*node
	patterns   []patterned
	others     *node   // This applies to the remaining properties.
	positions  []*node // These each apply to the item at their index.
	forItems   []*node
}

type patterned struct {
	pattern *regexp.Regexp
	node    *node
}

// require adds schemas that the value must also fit.
func (n *node) require(schemas ...any) {
	earlier, _ := n.keywords["allOf"].([]any)
	n.keywords["allOf"] = append(earlier, schemas...)
}

func (n *node) addInPlace(child *node)  { n.inPlace = append(n.inPlace, child) }
func (n *node) addForItems(child *node) { n.forItems = append(n.forItems, child) }

func (n *node) addProperty(name string, child *node) {
	if n.properties == nil {
		n.properties = map[string]*node{}
	}
	n.properties[name] = child
}

// loops reports whether a schema applies itself to the same value, on which gojsonschema would overflow the stack.
func (t *translator) loops() bool {
	entered, left := map[*node]bool{}, map[*node]bool{}
	var loopsFrom func(*node) bool
	loopsFrom = func(n *node) bool {
		if entered[n] {
			return !left[n]
		}
		entered[n] = true
		left[n] = !slices.ContainsFunc(n.inPlace, loopsFrom)
		return !left[n]
	}
	for _, d := range t.targets {
		if loopsFrom(&d.node) {
			return true
		}
	}
	return false
}

// within takes a step for each schema that may be applied to each part of a value, and reports whether the steps sufficed.
func (n *node) within(steps *int, value any) bool {
	if n == nil {
		return true
	}
	if *steps--; *steps < 0 || !allWithin(n.inPlace, steps, value) {
		return false
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if i < len(n.positions) && !n.positions[i].within(steps, item) || !allWithin(n.forItems, steps, item) {
				return false
			}
		}
	case map[string]any:
		for key, member := range value {
			if !allWithin(n.forProperty(key), steps, member) {
				return false
			}
		}
	}
	return true
}

func allWithin(nodes []*node, steps *int, value any) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !n.within(steps, value) })
}

func (n *node) forProperty(key string) (nodes []*node) {
	if child, ok := n.properties[key]; ok {
		nodes = append(nodes, child)
	}
	for _, p := range n.patterns {
		if p.pattern.MatchString(key) {
			nodes = append(nodes, p.node)
		}
	}
	if len(nodes) == 0 && n.others != nil {
		nodes = append(nodes, n.others)
	}
	return nodes
}
