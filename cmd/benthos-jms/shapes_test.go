package main

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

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
