package shape

import (
	"slices"
	"strconv"
	"time"

	"gopkg.in/yaml.v3"
)

// node is a place in a config. A node that is absent answers every question with a zero value, which is
// also Benthos's default for nearly every field that the walk reads.
type node struct {
	yaml *yaml.Node // nil if absent
	path string
	line int
	// borrowed is set within a resource or a template, whose own lines may be those of another file.
	borrowed bool
}

func rootOf(document *yaml.Node) node { return node{}.child("", document) }

func (n node) child(name string, value *yaml.Node) node {
	if value != nil && value.Kind == yaml.DocumentNode && len(value.Content) > 0 {
		value = value.Content[0]
	}
	c := node{yaml: value, path: name, line: n.line, borrowed: n.borrowed}
	if n.path != "" {
		c.path = n.path + "." + name
	}
	if value != nil && !n.borrowed {
		c.line = value.Line
	}
	if value != nil && value.Alias != nil {
		c.yaml = value.Alias
	}
	return c
}

// borrow returns a node from elsewhere that stands in for n.
func (n node) borrow(value *yaml.Node, path string) node {
	return node{line: n.line, borrowed: true}.child(path, value)
}

func (n node) is(kind yaml.Kind) bool { return n.yaml != nil && n.yaml.Kind == kind }

func (n node) keys() (keys []string) {
	for i := 0; n.is(yaml.MappingNode) && i+1 < len(n.yaml.Content); i += 2 {
		keys = append(keys, n.yaml.Content[i].Value)
	}
	return keys
}

// field does not follow the merge key <<, because Benthos does not when it builds a component.
func (n node) field(name string) node {
	if i := slices.Index(n.keys(), name); i >= 0 {
		return n.child(name, n.yaml.Content[2*i+1])
	}
	return n.child(name, nil)
}

func (n node) items() (items []node) {
	for i := 0; n.is(yaml.SequenceNode) && i < len(n.yaml.Content); i++ {
		items = append(items, n.child(strconv.Itoa(i), n.yaml.Content[i]))
	}
	return items
}

// scalar returns the node's value, or the fallback if it has none of that type.
func scalar[T string | bool | int](n node, fallback T) T {
	value := fallback
	if !n.is(yaml.ScalarNode) || n.yaml.Decode(&value) != nil {
		return fallback
	}
	return value
}

func (n node) text() string { return scalar(n, "") }
func (n node) flag() bool   { return scalar(n, false) }
func (n node) number() int  { return scalar(n, 0) }

func (n node) duration() time.Duration {
	d, _ := time.ParseDuration(n.text()) // Benthos refuses a malformed one
	return d
}

// texts lists the scalars within the node, leaving out the fields with the given names.
func (n node) texts(except ...string) (all []string) {
	seen := map[*yaml.Node]bool{}
	var gather func(node)
	gather = func(n node) {
		if n.yaml == nil || seen[n.yaml] {
			return
		}
		seen[n.yaml] = true
		for _, key := range n.keys() {
			if !slices.Contains(except, key) {
				gather(n.field(key))
			}
		}
		for _, item := range n.items() {
			gather(item)
		}
		if text := n.text(); text != "" {
			all = append(all, text)
		}
	}
	gather(n)
	return all
}

// component is an input, a buffer, a processor or an output.
type component struct {
	Site
	kind Kind
	// whole also holds the label and the processors, while fields holds the component's own.
	whole, fields node
}

// componentAt reads both of Benthos's forms, `name: fields` and `type: name` with `plugin: fields`.
// The name is empty if the node does not name exactly one component.
func componentAt(kind Kind, n node) component {
	name := n.field("type").text()
	if name == "" {
		names := slices.DeleteFunc(n.keys(), func(key string) bool {
			return key == "label" || key == "meta" || key == "plugin" || key == "processors" && kind != Processor
		})
		if len(names) == 1 {
			name = names[0]
		}
	}
	fields := n.field(name)
	if fields.yaml == nil {
		fields.yaml = n.field("plugin").yaml
	}
	return component{Site{Name: name, Label: n.field("label").text(), Path: n.path, Line: n.line}, kind, n, fields}
}
