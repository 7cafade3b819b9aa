package shape

import (
	"encoding/base64"
	"os"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// Rereadable reports whether a file can be read here and by Benthos too, which a pipe cannot.
func Rereadable(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

// variable matches ${NAME}, ${NAME:default} and either with |base64decode, and the escape ${{NAME}}.
var variable = regexp.MustCompile(`\$\{(\{[\w.]+[^}]*\})\}|\$\{([\w.]+)(?::((?:\$\{[^}]+\}|[^}])*?))?(\|base64decode)?\}`)

// Parse reads the text of a config, with its environment variables filled in. Benthos offers no way to
// do that which keeps the line numbers, and which accepts a variable that is not set, as lint must.
func Parse(text string) (*yaml.Node, error) {
	text = variable.ReplaceAllStringFunc(text, func(match string) string {
		parts := variable.FindStringSubmatch(match)
		escaped, name, fallback, encoded := parts[1], parts[2], parts[3], parts[4] != ""
		if escaped != "" {
			return "$" + escaped
		}
		value := os.Getenv(name)
		if value == "" {
			value = fallback
		}
		if decoded, err := base64.StdEncoding.DecodeString(value); encoded && err == nil {
			value = string(decoded)
		}
		return strings.ReplaceAll(value, "\n", `\n`)
	})
	var document yaml.Node
	return &document, yaml.Unmarshal([]byte(text), &document)
}
