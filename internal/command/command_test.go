package command

import (
	"os"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io" // the default input and output
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
)

func TestCommandSeesSecretsAndVariables(t *testing.T) {
	t.Setenv("BROKER_PASSWORD", "0123")
	file := t.TempDir() + "/config.yaml"
	require.NoError(t, os.WriteFile(file, []byte(`input_resources:
  - label: billing
    jms_input: { urls: [ "amqp://u:p@localhost" ], password: ${BROKER_PASSWORD}, destination: "topic://${TOPIC:prices}" }`), 0o600))
	inputs, err := readComponents(file, "jms_input")
	require.NoError(t, err)
	require.Len(t, inputs, 1)
	r, err := inputs[0].reader(input.Spec())
	require.NoError(t, err)
	assert.Equal(t, []string{"billing", "0123", "topic://prices"}, []string{inputs[0].label, r.Text("password"), r.Text(fields.Destination)})
}
