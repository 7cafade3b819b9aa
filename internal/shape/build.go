package shape

import "gopkg.in/yaml.v3"

// Entries are the fields of an Object.
type Entries = map[string]*yaml.Node

// Text makes a YAML string.
func Text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// List makes a YAML sequence.
func List(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

// Object makes a YAML mapping.
func Object(entries Entries) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for name, value := range entries {
		n.Content = append(n.Content, Text(name), value)
	}
	return n
}

func ofType(name string) *yaml.Node { return Object(Entries{"type": Text(name)}) }
