package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"text/template"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

var update = flag.Bool("update", false, "write the generated files instead of comparing them")

const root = "../.."

var ourNames = regexp.MustCompile(`^(jms|sql|kafka|s3|schema_registry)_`)

// ourPlugins gives what the specs of our components say.
func ourPlugins(t *testing.T) (plugins []service.TemplateDataPlugin) {
	add := func(name string, view *service.ConfigView) {
		if ourNames.MatchString(name) {
			plugin, err := view.TemplateData()
			require.NoError(t, err)
			plugins = append(plugins, plugin)
		}
	}
	env := service.GlobalEnvironment()
	env.WalkInputs(add)
	env.WalkOutputs(add)
	env.WalkProcessors(add)
	for name := range inspect.Stores {
		require.Regexp(t, ourNames, name)
	}
	return plugins
}

func checkGenerated(t *testing.T, path, want string) {
	file := filepath.Join(root, path)
	if *update {
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(t, os.WriteFile(file, []byte(want), 0o644))
	}
	got, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.True(t, string(got) == want, "%s is stale: run make docs", path)
}

var (
	asciiDocLink = regexp.MustCompile(`(?:xref:|https?://)[^\s\[]+\[([^\]^]*)\^?\]`)
	paragraphEnd = regexp.MustCompile(`(?s)\n\s*\n.*`)
)

// cell fits a description into a table. Benthos writes those of its own fields in AsciiDoc.
func cell(text string) string {
	text = asciiDocLink.ReplaceAllString(paragraphEnd.ReplaceAllString(text, ""), "$1")
	return strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "|", `\|`)
}

func TestGeneratedReferenceIsCurrent(t *testing.T) {
	page := template.Must(template.New("reference.md.tmpl").
		Funcs(template.FuncMap{"cell": cell, "trim": strings.TrimSpace, "json": func(v any) string { return jsonOf(t, v, "") }}).
		ParseFiles("testdata/reference.md.tmpl"))
	for _, plugin := range ourPlugins(t) {
		var text strings.Builder
		require.NoError(t, page.Execute(&text, plugin))
		checkGenerated(t, "docs/reference/"+plugin.Name+".md", text.String())
	}
}

// Benthos defines the fields inside these.
var benthosFields = regexp.MustCompile(`^(tls|batching|metadata)\.|\boauth2\.tls\.`)

func TestEveryFieldHasADescriptionAndAnExample(t *testing.T) {
	for _, plugin := range ourPlugins(t) {
		assert.NotEmpty(t, plugin.Summary, plugin.Name)
		assert.NotEmpty(t, plugin.Examples, plugin.Name)
		for i, field := range plugin.Fields {
			if benthosFields.MatchString(field.FullName) {
				continue
			}
			name := plugin.Name + "." + field.FullName
			assert.NotContains(t, field.Description, "missing documentation", name)
			// The fields of an object are its example, and so are the options of a choice.
			isObject := i+1 < len(plugin.Fields) && strings.HasPrefix(plugin.Fields[i+1].FullName, field.FullName+".")
			assert.True(t, isObject || len(field.Examples)+len(field.Options)+len(field.AnnotatedOptions) > 0, "%s has no example", name)
		}
	}
}
