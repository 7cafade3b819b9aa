package mask

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Scrubbed is what Benthos shows in place of a secret field.
const Scrubbed = "!!!SECRET_SCRUBBED!!!"

var (
	// Any other header may be a login, whatever its name.
	plainHeader = regexp.MustCompile(`(?i)^(content-|accept|user-agent$)`)
	// A value that is all one interpolation says where a secret comes from, and not what it is.
	interpolation = regexp.MustCompile(`^\$\{![^}]*\}$`)
)

// Fields are the fields that components declare to be secret. Each is a path that starts with the name of the component,
// such as jms_input.tls.client_certs.key.
type Fields map[string]bool

// YAML scrubs the secrets of a config, or of any document that holds one. It does not rely on the config being valid.
func (secret Fields) YAML(document []byte) ([]byte, error) {
	var node yaml.Node
	if err := yaml.Unmarshal(document, &node); err != nil {
		return nil, err
	}
	secret.scrubNode(&node, nil)
	var scrubbed bytes.Buffer
	encoder := yaml.NewEncoder(&scrubbed)
	encoder.SetIndent(2)
	err := encoder.Encode(&node)
	return scrubbed.Bytes(), err
}

// JSON does the same for JSON.
func (secret Fields) JSON(document []byte) ([]byte, error) {
	// YAML's parser would refuse some of the characters that JSON allows in a string.
	var value any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(secret.scrubValue(value, nil))
}

func (secret Fields) scrubValue(value any, path []string) any {
	switch value := value.(type) {
	case map[string]any:
		kind, _ := value["type"].(string)
		for name, field := range value {
			value[name] = secret.scrubValue(field, within(path, name, kind))
		}
	case []any:
		for i, element := range value {
			value[i] = secret.scrubValue(element, path)
		}
	case string:
		return secret.shown(value, path)
	case json.Number:
		if shown := secret.shown(value.String(), path); shown != value.String() {
			return shown
		}
	}
	return value
}

func (secret Fields) scrubNode(node *yaml.Node, path []string) {
	switch node.Kind {
	case yaml.MappingNode:
		var component struct{ Type string }
		_ = node.Decode(&component) // Without a type, the names of the fields still count.
		for entry := range slices.Chunk(node.Content, 2) {
			secret.scrubNode(entry[1], within(path, entry[0].Value, component.Type))
		}
	case yaml.ScalarNode:
		if shown := secret.shown(node.Value, path); shown != node.Value && node.ShortTag() != "!!null" && node.ShortTag() != "!!bool" {
			node.SetString(shown)
		}
	default:
		for _, child := range node.Content {
			secret.scrubNode(child, path)
		}
	}
}

// within gives the path of a field. A component can also be written as { type: KIND, plugin: FIELDS }.
func within(path []string, name, kind string) []string {
	if name == "plugin" {
		name = kind
	}
	return append(slices.Clip(path), name)
}

// shown gives what may be shown of a value. It has the same mark for any secret, so that the API can refuse a config
// that was copied from its own answer.
func (secret Fields) shown(value string, path []string) string {
	switch {
	case value == "" || len(path) == 0:
		return value
	case secret.covers(path), namesSecret(path) && !interpolation.MatchString(value):
		return Scrubbed
	case path[len(path)-1] == "config_raw": // The list of dynamic inputs has each config twice, once as text.
		scrubbed, _ := secret.YAML([]byte(value))
		return string(scrubbed)
	}
	return replaceSecrets(value, Scrubbed)
}

// covers reports whether a path leads to a secret field, or into one.
func (secret Fields) covers(path []string) bool {
	for start := range path {
		for end := start + 2; end <= len(path); end++ {
			if secret[strings.Join(path[start:end], ".")] {
				return true
			}
		}
	}
	return false
}

// namesSecret judges by name, since Benthos does not declare headers to be secret, and a template can declare nothing.
func namesSecret(path []string) bool {
	name := path[len(path)-1]
	isHeader := len(path) > 1 && path[len(path)-2] == "headers"
	return secretName.MatchString(name) || isHeader && !plainHeader.MatchString(name)
}
