package host

import (
	"reflect"

	"gopkg.in/yaml.v3"
)

// yamlOf turns Benthos's struct for a component back into YAML. The struct cannot simply be marshalled,
// because its fields may refer to an anchor elsewhere in the file.
func yamlOf(config any) *yaml.Node {
	value := reflect.ValueOf(config)
	name := value.FieldByName("Type").String()
	fields := map[string]*yaml.Node{"type": scalar(name)}
	if label := value.FieldByName("Label"); label.IsValid() {
		fields["label"] = scalar(label.String())
	}
	if list := value.FieldByName("Processors"); list.IsValid() {
		var processors []*yaml.Node
		for _, processor := range list.Seq2() {
			processors = append(processors, yamlOf(processor.Interface()))
		}
		fields["processors"] = sequence(processors)
	}
	plugin := value.FieldByName("Plugin").Interface()
	own, isYAML := plugin.(*yaml.Node)
	if !isYAML {
		own = new(yaml.Node)
		_ = own.Encode(plugin) // a default of Benthos's, which is plain data
	}
	fields[name] = own
	return mapping(fields)
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func sequence(items []*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

func mapping(fields map[string]*yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for name, value := range fields {
		n.Content = append(n.Content, scalar(name), value)
	}
	return n
}
