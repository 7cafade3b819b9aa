package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/program"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

var yamlBlock = regexp.MustCompile("(?ms)^ *```yaml\n(.*?)^ *```")

// places says where each of our components goes in a config.
var places = map[string]string{
	"jms_input":   "input: { jms_input: %s }",
	"jms_output":  "output: { jms_output: %s }",
	"jms_request": "pipeline: { processors: [ { jms_request: %s } ] }",
}

// lintBlock lints sections of a config, one of our components, or some fields of one.
func lintBlock(t *testing.T, block string) []service.Lint {
	linter := service.GlobalEnvironment().FullConfigSchema("", "").NewStreamConfigLinter().SetSkipEnvVarCheck(true)
	lint := func(config string) []service.Lint {
		lints, err := linter.LintYAML([]byte(config))
		if err != nil {
			return []service.Lint{{What: err.Error()}}
		}
		return lints
	}
	lints := lint(block)
	var fields object
	if len(lints) == 0 || yaml.Unmarshal([]byte(block), &fields) != nil {
		return lints
	}
	for name, place := range places {
		if component, named := fields[name]; named && len(fields) == 1 {
			return lint(fmt.Sprintf(place, jsonOf(t, component, "")))
		}
	}
	if fields["destination"] == nil {
		fields["destination"] = "orders"
	}
	if fields["urls"] == nil && fields["jndi"] == nil && fields["transactions"] != "join" {
		fields["urls"] = []string{"amqps://localhost"}
	}
	for _, place := range places {
		if len(lint(fmt.Sprintf(place, jsonOf(t, fields, "")))) == 0 {
			return nil
		}
	}
	return lints
}

// manualPages gives the path of every page, from the top of the repository.
func manualPages(t *testing.T) (pages []string) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		matches, err := fs.Glob(os.DirFS(root), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, matches, pattern)
		pages = append(pages, matches...)
	}
	return pages
}

func TestEveryConfigInTheManualLints(t *testing.T) {
	blocks := 0
	for _, page := range manualPages(t) {
		text, err := os.ReadFile(filepath.Join(root, page))
		require.NoError(t, err)
		for _, match := range yamlBlock.FindAllStringSubmatch(string(text), -1) {
			blocks++
			assert.Empty(t, lintBlock(t, match[1]), "%s (fence YAML that is not for benthos-jms as yml):\n%s", page, match[1])
		}
	}
	assert.Positive(t, blocks)
}

func TestNoSampleDrawsAWarning(t *testing.T) {
	samples, err := filepath.Glob(filepath.Join(root, "config", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, samples)
	var printed strings.Builder
	assert.True(t, program.Lint(&printed, samples, shape.Options{}))
	assert.Empty(t, printed.String())
}

func TestTheManualsLintKnowsGoodFromBad(t *testing.T) {
	for block, good := range map[string]bool{
		"input: { jms_input: { urls: [ amqp://a ], destination: a } }": true,
		"input: { jms_input: { destination: a } }":                     false,
		"jms_output: { destination: a, transactions: join }":           true,
		"jms_output: { destination: a, transaction: join }":            false,
		"redelivery: { max_attempts: 3 }":                              true,
		"redelivery: { max_attempts: 0 }":                              false,
		"not: [ yaml":                                                  false,
	} {
		assert.Equal(t, good, len(lintBlock(t, block)) == 0, block)
	}
}
