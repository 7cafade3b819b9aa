package avro

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/twmb/avro"

	"github.com/benthos-jms/benthos-jms/internal/exact"
	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// parse has the library read a schema. Registries have long taken defaults of the wrong type, for which the library
// refuses the whole schema. So a second try hides them, and each is judged only once a message lacks its field.
func parse(source schema.Source) (*avro.Schema, error) {
	if parsed, err := parseEdited(source, false); err == nil {
		return parsed, nil
	}
	return parseEdited(source, true)
}

func parseEdited(source schema.Source, hideDefaults bool) (*avro.Schema, error) {
	var known avro.SchemaCache
	e := editor{hideDefaults: hideDefaults, defined: map[string]string{}}
	for _, reference := range source.References {
		if _, err := known.Parse(e.text(reference.Text), laxNames()); err != nil {
			return nil, fmt.Errorf("its reference %s: %w", reference.Name, err)
		}
	}
	return known.Parse(e.text(source.Text), laxNames())
}

// laxNames takes any name, as Java does in a namespace.
func laxNames() avro.SchemaOpt { return avro.WithLaxNames(func(string) error { return nil }) }

// hiddenDefault is the property of a field that has the JSON text of its default, if that is hidden.
const hiddenDefault = "benthos-jms.default"

// editor rewrites what Java takes in a schema and the library does not. No edit changes the bytes of a value.
type editor struct {
	hideDefaults bool
	// defined has the JSON of each named type so far, by its full name.
	defined map[string]string
}

func (e editor) text(source string) string {
	if !json.Valid([]byte(source)) {
		return source // The library says what is wrong.
	}
	return jsonOf(e.edit(treeOf(source), ""))
}

// edit takes the namespace that encloses a type.
func (e editor) edit(tree any, namespace string) any {
	if branches, ok := tree.([]any); ok {
		for i := range branches {
			branches[i] = e.edit(branches[i], namespace)
		}
	}
	t, ok := tree.(map[string]any)
	if !ok {
		return tree
	}
	switch t["type"] {
	case "array":
		t["items"] = e.edit(t["items"], namespace)
	case "map":
		t["values"] = e.edit(t["values"], namespace)
	case "bytes":
		widenDecimal(t)
	case "record", "error", "enum", "fixed":
		return e.named(t, namespace)
	}
	return t
}

// named gives only the name of a type that was defined before in the same words, as in two references that share it.
func (e editor) named(t map[string]any, namespace string) any {
	if own, ok := t["namespace"].(string); ok {
		namespace = own
	}
	name, _ := t["name"].(string)
	name = strings.TrimPrefix(qualified(name, namespace), ".")
	body := maps.Clone(t)
	delete(body, "name")
	delete(body, "namespace")
	definition := jsonOf(body)
	if e.defined[name] == definition {
		if namespaceOf(name) == "" {
			return "." + name // Without the dot it would be looked up in the enclosing namespace first.
		}
		return name
	}
	e.defined[name] = definition

	delete(t, "default") // An enum's is only for a reader that lacks a writer's symbol.
	fields, _ := t["fields"].([]any)
	for _, f := range fields {
		if f, ok := f.(map[string]any); ok {
			f["type"] = e.edit(f["type"], namespaceOf(name))
			delete(f, "order")
			if value, has := f["default"]; has && e.hideDefaults {
				f[hiddenDefault] = jsonOf(value)
				delete(f, "default")
			}
		}
	}
	return t
}

// widenDecimal gives the most digits to a decimal whose precision is missing, vast or below its scale. Kafka Connect
// goes by the scale alone. Java's Avro would give bytes, but then a number in text could be taken for base64.
func widenDecimal(t map[string]any) {
	if t["logicalType"] != "decimal" {
		return
	}
	scale, _ := exact.Int(t["scale"], 0, exact.MaxDigits)
	if _, err := exact.Int(t["precision"], max(1, scale), exact.MaxDigits); err != nil {
		t["precision"] = exact.MaxDigits
	}
}

// treeOf takes valid JSON, and keeps every digit of its numbers.
func treeOf(text string) (tree any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

func jsonOf(tree any) string {
	text, _ := json.Marshal(tree) // It was parsed from JSON.
	return string(text)
}
