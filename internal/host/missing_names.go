package host

import (
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

var httpNames = [][]string{{"url"}, {"headers", "Idempotency-Key"}}

// namingFields has, for Benthos's own outputs and processors, the path of each interpolated field that names or
// identifies something.
var namingFields = map[string][][]string{
	"file": {{"path"}}, "http_client": httpNames, "http": httpNames, "cache": {{"key"}}, "cached": {{"key"}}, "dedupe": {{"key"}},
}

// withGuardedNames returns the config of an output or a processor, with GuardMissing applied to its namingFields.
func withGuardedNames[Config any](config Config) Config {
	value := reflect.ValueOf(&config).Elem()
	name, plugin := value.FieldByName("Type").String(), value.FieldByName("Plugin")
	fields, isYAML := plugin.Interface().(*yaml.Node)
	if !isYAML || namingFields[name] == nil {
		return config
	}
	method := ""
	if name == "dedupe" {
		method = ".catch(uuid_v4())" // It drops a message whose key fails. With a key that no other has, the message passes.
	}
	for _, path := range namingFields[name] {
		fields = guardAt(fields, path, method)
	}
	plugin.Set(reflect.ValueOf(fields))
	return config
}

// guardAt returns a node with the text at a path guarded. It changes nothing, since the service keeps its config.
func guardAt(node *yaml.Node, path []string, method string) *yaml.Node {
	if len(path) == 0 {
		var text string
		if node.Decode(&text) != nil || !strings.Contains(text, "${!") {
			return node
		}
		text, _ = guardEach(text, method)
		return shape.Text(text)
	}
	var fields map[string]yaml.Node // Decoding resolves aliases and merges.
	if node.Decode(&fields) != nil {
		return node
	}
	guarded, changed := map[string]*yaml.Node{}, false
	for name, field := range fields {
		if guarded[name] = &field; strings.EqualFold(name, path[0]) {
			guarded[name] = guardAt(&field, path[1:], method)
			changed = changed || guarded[name] != &field
		}
	}
	if !changed {
		return node
	}
	return shape.Object(guarded)
}
