package host

import (
	"reflect"

	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// yamlOf turns Benthos's struct for a component back into YAML. The struct cannot simply be marshalled,
// because its fields may refer to an anchor elsewhere in the file.
func yamlOf(config any) *yaml.Node {
	value := reflect.ValueOf(config)
	name := value.FieldByName("Type").String()
	fields := map[string]*yaml.Node{"type": shape.Text(name)}
	if label := value.FieldByName("Label"); label.IsValid() {
		fields["label"] = shape.Text(label.String())
	}
	if list := value.FieldByName("Processors"); list.IsValid() {
		var processors []*yaml.Node
		for _, processor := range list.Seq2() {
			processors = append(processors, yamlOf(processor.Interface()))
		}
		fields["processors"] = shape.List(processors...)
	}
	plugin := value.FieldByName("Plugin").Interface()
	own, isYAML := plugin.(*yaml.Node)
	if !isYAML {
		own = new(yaml.Node)
		_ = own.Encode(plugin) // a default of Benthos's, which is plain data
	}
	fields[name] = own
	return shape.Object(fields)
}
