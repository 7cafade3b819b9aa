package shape

import (
	"fmt"
	"os"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// Templates holds the Benthos templates that a config may use.
type Templates map[templateKey]template

type templateKey struct {
	kind Kind
	name string
}

type template struct {
	Name    string
	Type    Kind
	Mapping string
	Fields  []struct {
		Name    string
		Default any
	}
}

// ReadTemplates reads the files that Benthos's flag --templates names.
func ReadTemplates(patterns ...string) (Templates, error) {
	files, err := service.Globs(service.OSFS(), patterns...)
	if err != nil {
		return nil, err
	}
	templates := Templates{}
	for _, file := range files {
		if !Rereadable(file) {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var t template
		if err := yaml.Unmarshal(text, &t); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		templates[templateKey{t.Type, t.Name}] = t
	}
	return templates, nil
}

// expand returns the config that the template makes of a component, or nil if it makes none. Benthos
// reports the reason when it builds the component.
func (t template) expand(c component) *yaml.Node {
	fields := map[string]any{}
	for _, field := range t.Fields {
		if field.Default != nil {
			fields[field.Name] = field.Default
		}
	}
	if c.fields.is(yaml.MappingNode) && c.fields.yaml.Decode(&fields) != nil {
		return nil
	}
	mapping, err := bloblang.Parse(t.Mapping)
	if err != nil {
		return nil
	}
	msg := service.NewMessage(nil)
	msg.SetStructuredMut(fields)
	msg.MetaSetMut("label", c.Label)
	if msg, err = msg.BloblangQuery(mapping); err != nil || msg == nil {
		return nil
	}
	config, err := msg.AsStructured()
	var made yaml.Node
	if err != nil || made.Encode(config) != nil {
		return nil
	}
	return &made
}
