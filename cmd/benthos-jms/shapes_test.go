package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

func TestTheSamplesAndTheManualRaiseNoAlarm(t *testing.T) {
	patterns := []string{root + "/config/...", root + "/*.md", root + "/docs/*.md", root + "/docs/*/*.md"}
	configs := 0
	for _, file := range lintTargets(patterns) {
		configs += len(documentsIn(file))
	}
	require.Greater(t, configs, 50)

	var printed strings.Builder
	assert.True(t, lintShapes(&printed, patterns, shape.Options{}))
	assert.Empty(t, printed.String())
}

func TestLintNamesTheLineOnAMarkdownPage(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(page, []byte("# A page\n\n```yaml\ninput: { jms_input: {} }\nbuffer: { memory: {} }\n```\n"), 0o600))
	var printed strings.Builder
	assert.True(t, lintShapes(&printed, []string{page}, shape.Options{}))
	assert.Contains(t, printed.String(), page+"(5,1) warning: the memory buffer")
}

// Benthos's own lint reads a variable that is not set as empty, even with --skip-env-var-check.
func TestLintReadsASubscriptionsNameFromItsVariable(t *testing.T) {
	file := filepath.Join(t.TempDir(), "topic.yaml")
	const config = `input: { jms_input: { destination: "topic://t", subscription: { name: "${NAME}" } } }`
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	for name, ok := range map[string]bool{"billing": true, "": false} {
		t.Setenv("NAME", name)
		assert.Equal(t, ok, lintShapes(io.Discard, []string{file}, shape.Options{}), name)
	}
}

// A component that the walk does not know is safe, but costs every pipeline that uses it the cautious ledger.
func TestTheWalkKnowsEveryComponentOfTheBinary(t *testing.T) {
	var unknown []string
	try := func(kind shape.Kind, config string) func(string, *service.ConfigView) {
		return func(name string, _ *service.ConfigView) {
			file, err := shape.Parse(fmt.Sprintf(config, name))
			require.NoError(t, err)
			unseen := shape.Of(shape.Config{Stream: file}).Unseen
			if len(unseen) > 0 && unseen[0].Name == name && name != "resource" {
				unknown = append(unknown, string(kind)+" "+name)
			}
		}
	}
	const input = "input: { jms_input: {} }\n"
	env := service.GlobalEnvironment()
	env.WalkInputs(try(shape.Input, "input: { %s: {} }"))
	env.WalkBuffers(try(shape.Buffer, input+"buffer: { %s: {} }"))
	env.WalkProcessors(try(shape.Processor, input+"pipeline: { processors: [ { %s: {} } ] }"))
	env.WalkOutputs(try(shape.Output, input+"output: { %s: {} }"))
	assert.ElementsMatch(t, []string{"input dynamic", "input inproc", "output dynamic", "output inproc"}, unknown,
		"add new components to the tables in internal/shape")
}

// The walk reads a batch policy that is left out as none. An output that batched by default would mix
// epochs while the ledger believed them separate.
func TestNoOutputBatchesByDefault(t *testing.T) {
	type field struct {
		Name     string
		Default  any
		Children []field
	}
	policies := 0
	service.GlobalEnvironment().WalkOutputs(func(name string, view *service.ConfigView) {
		text, err := view.FormatJSON()
		require.NoError(t, err)
		var spec struct{ Config field }
		require.NoError(t, json.Unmarshal(text, &spec))
		for _, policy := range spec.Config.Children {
			if policy.Name != "batching" {
				continue
			}
			policies++
			assert.Empty(t, policy.Default, name)
			for _, trigger := range policy.Children {
				assert.Empty(t, trigger.Default, "%s: batching.%s", name, trigger.Name)
			}
		}
	})
	assert.Positive(t, policies)
}
