package command

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/output"
)

func TestAConfigLendsOnlyItsConnectionAndDestination(t *testing.T) {
	t.Setenv("BROKER_PASSWORD", "0123")
	file := t.TempDir() + "/config.yaml"
	require.NoError(t, os.WriteFile(file, []byte(`
input:
  label: from
  jms_input: { urls: [ amqp://a ], destination: orders }
output:
  label: to
  jms_output: { urls: [ amqps://b ], username: u, password: ${BROKER_PASSWORD}, tls: { skip_cert_verify: true }, destination: invoices, priority: "9" }
`), 0o600))

	_, _, err := side{}.configuredBroker(file, "", nil)
	assert.ErrorContains(t, err, "choose one of from, to with --label")

	s, label, err := side{}.configuredBroker(file, "to", nil)
	require.NoError(t, err)
	assert.Empty(t, label, "an output's label would name a subscription")
	assert.NotContains(t, slices.Collect(maps.Keys(s)), "priority")
	conf, err := s.parse(output.Spec())
	require.NoError(t, err)
	r := &fields.Reader{Conf: conf}
	assert.Equal(t, []any{"0123", "invoices", true}, []any{r.Text("password"), r.Text(fields.Destination), r.Flag("tls.skip_cert_verify")})
}
